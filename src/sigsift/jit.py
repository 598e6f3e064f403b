"""Compile options and the cache of machine code."""

import contextlib
import functools
import hashlib
import inspect
import marshal
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would delete the checks for NaN.
OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


def inline(function: Function) -> Function:
    """Make a function part of the compiled loops that call it. It may slice arrays but not allocate them.

    Reference counting is off inside it: the atomic counts of one slice cost as much as a short filter.
    """
    return _part(function, forceinline=True)


def summation(function: Function) -> Function:
    """Like `inline`, but free to reorder arithmetic, which vectorises sums.

    Elsewhere that freedom moves divisions into the chain from one sample to the next.
    """
    return _part(function, forceinline=True, fastmath={"contract", "reassoc"})


def comparison(function: Function) -> Function:
    """Like `inline`, for min and max over numbers that are never NaN. That promise vectorises them."""
    return _part(function, forceinline=True, fastmath={"nnan", "nsz", "reassoc"})


def subroutine(function: Function) -> Function:
    """Like `inline`, for code that is too large or too rarely run to copy into each caller."""
    return _part(function)


def _part(function: Function, **options: Any) -> Function:
    return register_jitable(_nrt=False, **OPTIONS | options)(function)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    numba only notices edits to the function's own file, so the name that it is cached
    under carries a digest of the whole package.
    """
    function.__qualname__ += "_" + _package_digest()
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile on each run
        dispatcher.enable_caching()
    return dispatcher


def named_after(rule: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a closure over `rule` its own name, so that closures never share cached machine code."""
    try:
        source = Path(inspect.getfile(rule)).read_bytes()
    except OSError:  # typed at a prompt
        source = marshal.dumps(rule.__code__)
    digest = _digest(source + rule.__qualname__.encode())

    def rename(closure: Function) -> Function:
        closure.__qualname__ = f"{closure.__name__}_{rule.__name__}_{digest}"
        return closure

    return rename


@functools.cache
def _package_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return _digest(b"".join(source for source in sources if b"sigsift.jit" in source or b"numba" in source))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
