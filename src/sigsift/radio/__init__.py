"""Radio signals: making them, learning their modulations, and recognising them in recordings."""

import importlib
from typing import Any

# Each name's module is imported on first use, so that no job waits for another's libraries.
_HOMES = {
    "Channel": "channel",
    "CumulantClassifier": "cumulants",
    "Dataset": "datasets",
    "Evaluation": "evaluation",
    "Frames": "generator",
    "MODULATIONS": "modulators",
    "Style": "modulators",
    "TrainedNetwork": "network",
    "evaluate": "evaluation",
    "generate": "generator",
    "generate_blocks": "generator",
    "modulate": "modulators",
    "name_frames": "evaluation",
    "open_dataset": "framefiles",
    "train": "training",
    "transmit": "modulators",
    "write_dataset": "framefiles",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sigsift.radio' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sigsift.radio.{_HOMES[name]}"), name)
