"""Compile options and the cache of machine code."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any, TypeVar

import numba
from numba.core import codegen, compiler
from numba.core.cgutils import if_unlikely, unpack_tuple
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would delete the checks for NaN.
OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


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


def subroutine(function: Function) -> Function:
    """Like `inline`, for code that is too large or too rarely run to copy into each caller."""
    return _part(function)


class _PartLibrary(codegen.JITCodeLibrary):
    """Numba would optimise each part and make machine code of it, and again inside each of its callers.

    A part never runs on its own, so it stays as LLVM's input. That nearly halves the time to compile.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _PartCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _PartLibrary(target.codegen(), "part"), *rest)


def _part(function: Function, **options: Any) -> Function:
    if function.__module__.startswith("sigsift."):  # others may print, which needs what is skipped
        options["pipeline_class"] = _PartCompiler
    return register_jitable(_nrt=False, **OPTIONS | options)(function)


def compiled(function: Callable[..., Any], **parts: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    `parts` take the place of the function's globals of those names. A closure would do the same,
    but numba keys its cache on a pickle of the closure, which differs from run to run.

    numba also notices edits to the function's own file alone, so the name that it is cached under
    carries a digest of the package. Parts from elsewhere could change unnoticed, and are not cached.
    """
    return _dispatcher(function, parts, nogil=True)


def entry_point(function: Callable[..., None], examples: tuple[Any, ...], **parts: Callable[..., Any]) -> int:
    """The address, for `call_at`, of a function compiled for arguments like these. It is cached likewise.

    numba compiles whatever a function calls anew inside it. What calls an address is compiled only once.
    """
    dispatcher = _dispatcher(function, parts, no_cpython_wrapper=True)
    dispatcher.compile(kinds := tuple(map(numba.typeof, examples)))
    result = dispatcher.overloads[kinds]
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call an `entry_point` with a tuple of arguments. Nothing checks that they are like its examples."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        convention, kinds, none = context.call_conv, tuple(arguments), numba.types.none
        function = builder.inttoptr(args[0], convention.get_function_type(none, kinds).as_pointer())
        status, _ = convention.call_function(builder, function, none, kinds, unpack_tuple(builder, args[1]))
        with if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return numba.types.void(address, arguments), emit


def _dispatcher(function: Callable[..., Any], parts: dict[str, Callable[..., Any]], **options: Any) -> Any:
    variant = FunctionType(function.__code__, function.__globals__ | parts)
    variant.__qualname__ = "_".join([function.__name__, *map(_label, parts.values()), _package_digest()])
    dispatcher = numba.njit(**OPTIONS | options)(variant)
    if all(part.__module__.startswith("sigsift.") for part in parts.values()):
        with contextlib.suppress(RuntimeError):  # no writable cache folder: compile on each run
            dispatcher.enable_caching()
    return dispatcher


def named_after(rule: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a closure over `rule` its name and home. Cached functions of one name would be confused."""

    def rename(closure: Function) -> Function:
        closure.__qualname__, closure.__module__ = f"{_label(rule)}_{closure.__name__}", rule.__module__
        return closure

    return rename


def _label(function: Callable[..., Any]) -> str:
    return re.sub(r"\W+", "_", function.__qualname__)


@functools.cache
def _package_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    relevant = (source for source in sources if re.search(rb"numba|sigsift\.(jit|simd)", source))
    return hashlib.sha256(b"".join(relevant)).hexdigest()[:12]
