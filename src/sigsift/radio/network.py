"""A trained network, which is saved, loaded and run without torch."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sigsift import store
from sigsift.atomic import PathLike, replacing, require_suffix
from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.radio.graph import INPUT, Graph

if TYPE_CHECKING:
    from sigsift.radio.nets import Net

# ONNX Runtime reports its use to its makers unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

BATCH_VALUES = 1 << 15  # of input a call: enough to hide its cost, and few enough for the cache
_LEARNT = "settings", "graph", "weights", "n_parameters", "history", "provenance"


@dataclass(eq=False)
class TrainedNetwork(store.Model):
    """A classifier from `train`, or from `nets.freeze`, that ONNX Runtime runs."""

    architecture: str  # a class in radio.nets
    classes: list[str]
    shape: list[int]  # of one input in training
    min_length: int | None = None  # if set, an input's last axis may have any length from this one up

    def __post_init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self.graph = Graph(0, [])
        self.weights: dict[str, np.ndarray] = {}
        self.n_parameters = 0
        self.history: list[dict[str, float]] = []  # what `nets.fit` returned
        self.provenance: dict[str, Any] = {}  # what it was trained on
        self._sessions: dict[int, Any] = {}

    def logits(self, x: Any, threads: int = 1) -> np.ndarray:
        """The outputs (n, classes) for inputs (n, *shape). Several threads may call this at once."""
        x = x if hasattr(x, "shape") else np.asarray(x)
        self.require_shape(x.shape[1:])
        session, step = self._session(threads), max(1, threads * BATCH_VALUES // int(np.prod(x.shape[1:])))
        parts = []
        for start in range(0, len(x), step):
            batch = x[start : start + step]
            if batch.dtype.kind not in "iuf":
                raise InputError(f"the network takes real numbers, with I and Q apart, not {batch.dtype}")
            batch = np.ascontiguousarray(batch, np.float32)
            if not np.isfinite(batch).all():
                row = start + np.argwhere(~np.isfinite(batch))[0, 0]
                raise InputError(f"frame {row} has NaN or infinity")
            with _refusing_damage():
                parts.append(session.run(None, {INPUT: batch})[0])
        return np.concatenate(parts) if parts else np.empty((0, len(self.classes)), np.float32)

    def probabilities(self, x: Any, threads: int = 1) -> np.ndarray:
        logits = self.logits(x, threads)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, x: Any, threads: int = 1) -> np.ndarray:
        """For each input, the index of its likeliest class."""
        return self.logits(x, threads).argmax(axis=1)

    def require_shape(self, shape: tuple[int, ...]) -> None:
        is_free = self.min_length and list(shape[:-1]) == self.shape[:-1] and shape[-1] >= self.min_length
        if not is_free and list(shape) != self.shape:
            last = f"{self.min_length} or more" if self.min_length else self.shape[-1]
            wanted, got = (" x ".join(map(str, sizes)) for sizes in ([*self.shape[:-1], last], shape))
            raise InputError(f"this {self.architecture} takes frames of {wanted} values, not of {got or 1}")

    def module(self) -> "Net":
        """The torch module with these weights, to train further. This needs the extra `train`."""
        from sigsift.radio.nets import thaw

        return thaw(self)

    def export(self, path: PathLike) -> None:
        """Write an ONNX file, from `input` to `logits`, whose property `classes` has the names as JSON."""
        require_suffix(path, [".onnx"])
        with replacing(path) as temporary:
            temporary.write_bytes(self._onnx())

    def _onnx(self) -> bytes:
        shape: list[Any] = [*self.shape[:-1], "samples"] if self.min_length else self.shape
        return self.graph.encode(self.weights, shape, {"classes": json.dumps(self.classes)})

    def _session(self, threads: int) -> Any:
        import onnxruntime

        if threads not in self._sessions:
            require_count(threads, "threads")
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = threads, 4
            with _refusing_damage():
                session = onnxruntime.InferenceSession(self._onnx(), options, ["CPUExecutionProvider"])
            self._sessions[threads] = session
        return self._sessions[threads]

    def __getstate__(self) -> dict[str, Any]:  # a session cannot travel to a cluster's workers
        return vars(self) | {"_sessions": {}}

    def state(self) -> dict[str, np.ndarray]:
        return store.flatten({name: getattr(self, name) for name in _LEARNT})

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        learnt = store.unflatten(state)
        vars(self).update({name: learnt[name] for name in _LEARNT}, graph=Graph(*learnt["graph"]))
        return self

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        facts = self.parameters() | {"settings": self.settings, "n_parameters": self.n_parameters}
        lines = [
            f"{self.architecture} with {self.n_parameters:,} parameters,"
            f" trained on frames of {' x '.join(map(str, self.shape))}",
            f"Classes: {', '.join(self.classes)}",
        ]
        if self.history:
            best, last = min(self.history, key=lambda row: row["validation_loss"]), self.history[-1]
            lines.append(
                f"{last['epoch']:.3g} epochs in {last['seconds'] / 60:.3g} minutes; kept epoch"
                f" {best['epoch']:.3g}, with a validation accuracy of {best['validation_accuracy']:.1%}"
            )
        return facts | {"history": self.history}, lines


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's exceptions have no root of their own
        raise InputError(f"ONNX Runtime cannot run the network: {error}") from error
