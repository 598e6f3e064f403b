"""The networks as PyTorch modules, and their training. Nothing else in sigsift imports torch."""

from sigsift.errors import InputError

try:
    import torch  # noqa: F401
except ImportError as error:
    raise InputError("training a network needs PyTorch: pip install 'sigsift[train]'") from error

from sigsift.radio.nets.baselines import CLDNN, CNN
from sigsift.radio.nets.compact import CompactNet
from sigsift.radio.nets.convert import freeze, thaw
from sigsift.radio.nets.fitting import Examples, fit
from sigsift.radio.nets.layers import Net, build, find, seeded
from sigsift.radio.nets.measured import MeasureNet

__all__ = [
    "CLDNN",
    "CNN",
    "CompactNet",
    "Examples",
    "MeasureNet",
    "Net",
    "build",
    "find",
    "fit",
    "freeze",
    "seeded",
    "thaw",
]
