"""The saved progress of a long run, from which it resumes after a kill."""

import contextvars
import hashlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sigsift import store
from sigsift.atomic import PathLike, check_outputs
from sigsift.errors import InputError


class Checkpoint:
    """One file of progress, tied to a job, its data and its settings. Without a path it does nothing.

        checkpoint = Checkpoint(path, "descent", data=(X, y), settings={"seed": seed})
        state = checkpoint.load() or {"step": 0, "weights": np.zeros(n)}
        while state["step"] < n_steps:
            ...
            if checkpoint.is_due():
                checkpoint.save(state)
        checkpoint.save(state)

    The state, data and settings are whatever `store.flatten` takes, such as a generator's
    `bit_generator.state`. Leave out of `settings` what a later run may raise, such as the number of steps.
    """

    def __init__(
        self,
        path: PathLike | None,
        job: str,
        data: Any = None,
        settings: dict[str, Any] | None = None,
        every: float = 1.0,
    ) -> None:
        self.path, self._every, self._due = path, every, time.monotonic() + every
        if path is not None:
            check_outputs([path])
            shown = {name: _shown(value) for name, value in (settings or {}).items()}
            self._run: dict[str, Any] = {"job": job, "data": _digest(store.flatten(data)), "settings": shown}

    def load(self) -> Any:
        """The last state saved, or None. Any other file is refused, so that it is not overwritten."""
        if self.path is None or not Path(self.path).exists():
            return None
        saved = store.load(self.path)
        if difference := self._difference(saved):
            raise InputError(f"{self.path}: {difference}; delete it or name another checkpoint")
        return saved.progress

    def _difference(self, saved: Any) -> str | None:
        if not isinstance(saved, SavedProgress):
            return "is a model, not a checkpoint"
        if saved.run["job"] != self._run["job"]:
            return f"is a checkpoint of {saved.run['job']}, not of {self._run['job']}"
        if saved.run["data"] != self._run["data"]:
            return "was made from other data"
        old, new = saved.run["settings"], self._run["settings"]
        changes = [f"{k} was {old.get(k)}, not {new.get(k)}" for k in old | new if old.get(k) != new.get(k)]
        return f"was made with other settings ({'; '.join(changes)})" if changes else None

    def is_due(self) -> bool:
        """Whether it is time to save: after `every` seconds, or more if saving is slow."""
        return self.path is not None and time.monotonic() >= self._due

    def save(self, state: Any) -> None:
        """Replace the file, atomically."""
        if self.path is not None:
            start = time.monotonic()
            # In a new context: within atomic.together, the file would appear only when the run has ended.
            contextvars.Context().run(store.save, SavedProgress(self._run, state), self.path)
            self._due = time.monotonic() + max(self._every, 20 * (time.monotonic() - start))


@dataclass
class SavedProgress(store.Model):
    """A checkpoint as a model file."""

    run: dict[str, Any] = field(default_factory=dict)
    progress: Any = None

    def parameters(self) -> dict[str, Any]:
        return {}

    def state(self) -> dict[str, np.ndarray]:
        return store.flatten([self.run, self.progress])

    def restore(self, state: dict[str, np.ndarray]) -> "SavedProgress":
        run, self.progress = store.unflatten(state)
        self.run = {"job": run["job"], "data": run["data"], "settings": dict(run["settings"])}
        return self

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        lines = [f"  {name}: {value}" for name, value in self.run["settings"].items()]
        return {"kind": "checkpoint", **self.run}, [f"A checkpoint of {self.run['job']}", *lines]


def _shown(value: Any) -> str:
    """A setting as short text, which is equal for equal settings."""
    try:
        return json.dumps(value.item() if isinstance(value, np.generic) else value, sort_keys=True)
    except TypeError:
        return _digest(store.flatten(value))[:16]


def _digest(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(array.dtype.str.encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
