"""sigsift learns from noisy signals."""

from sigsift.errors import DivergenceError, InputError, SigsiftError

__version__ = "0.1.0"
__all__ = ["DivergenceError", "InputError", "SigsiftError", "load", "save"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sigsift.store import load, save


def __getattr__(name: str) -> object:
    # On first use, so that `sigsift --help` does not wait for numpy.
    if name in ("load", "save"):
        from sigsift import store

        return getattr(store, name)
    raise AttributeError(f"module 'sigsift' has no attribute {name!r}")
