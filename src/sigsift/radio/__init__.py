"""Radio signals: making them, learning their modulations, and recognising them in recordings."""

from sigsift.lazy import exports

_HOMES = {
    "Channel": "channel",
    "CumulantClassifier": "cumulants",
    "Dataset": "datasets",
    "Evaluation": "evaluation",
    "Frames": "generator",
    "MODULATIONS": "modulators",
    "Recognizer": "recognizer",
    "Style": "modulators",
    "TrainedNetwork": "network",
    "evaluate": "evaluation",
    "generate": "generator",
    "generate_blocks": "generator",
    "modulate": "modulators",
    "name_frames": "evaluation",
    "open_dataset": "framefiles",
    "recognize": "recognition",
    "recognize_all": "recognition",
    "teach": "teaching",
    "train": "training",
    "transmit": "modulators",
    "tune": "tuning",
    "write_dataset": "framefiles",
}
__all__, __getattr__, __dir__ = exports(__name__, _HOMES)
