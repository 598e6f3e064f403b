"""One checkpoint file for all the parts of a comparison."""

from typing import Any

from sigsift.checkpoint import Checkpoint


class Part:
    """One entry of a shared checkpoint, with the methods of a checkpoint of its own."""

    def __init__(self, checkpoint: Checkpoint, entries: dict[str, Any], name: str) -> None:
        self._checkpoint, self._entries, self._name = checkpoint, entries, name

    def load(self) -> Any:
        return self._entries.get(self._name)

    def is_due(self) -> bool:
        return self._checkpoint.is_due()

    def save(self, state: Any) -> None:
        self._entries[self._name] = state
        self._checkpoint.save(self._entries)


def open_checkpoint(where: Any, model: Any, data: Any, extensible: str) -> Checkpoint | Part:
    """The checkpoint of a model's `fit`. A later run may change the setting `extensible`, and no other."""
    if isinstance(where, Part):
        return where
    settings = {name: value for name, value in model.get_params().items() if name != extensible}
    return Checkpoint(where, type(model).__name__, data, settings)
