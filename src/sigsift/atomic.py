"""Writing files whole or not at all."""

import os
import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from sigsift.errors import InputError

PathLike = str | os.PathLike[str]


_pending: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("pending", default=None)


@contextmanager
def together() -> Iterator[list[tuple[Path, Path]]]:
    """The files written inside this block take their places when it ends: all of them, or none."""
    if (moves := _pending.get()) is not None:
        yield moves
        return
    token = _pending.set(moves := [])
    try:
        yield moves
        for temporary, target in moves:
            temporary.replace(target)
    finally:
        _pending.reset(token)
        for temporary, _ in moves:
            temporary.unlink(missing_ok=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block ends without an exception."""
    check_outputs([path])
    target = Path(path).resolve()  # write through a link, not over it
    temporary = target.with_name(f".{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        with together() as moves:
            moves.append((temporary, target))
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                temporary.chmod(target.stat().st_mode)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy something."""
    paths, inputs = [Path(output) for output in outputs if output is not None], list(inputs)
    for index, path in enumerate(paths):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is a folder or a device; name a file")
        if not path.resolve().parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist")
        if not os.access(path.resolve().parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{path}: cannot be written: permission denied")
        if path.exists() and any(path.samefile(source) for source in inputs):
            raise InputError(f"{path}: is also an input, and would be overwritten")
        if path.resolve() in (other.resolve() for other in paths[:index]):
            raise InputError(f"{path}: is named for two outputs")


def require_suffix(path: PathLike, suffixes: Collection[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise InputError(f"{path}: cannot write this type of file; use one of {', '.join(suffixes)}")
    return suffix
