"""A radio recording that is read in blocks, and samples as they lie in a file."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sigsift.checks import require_finite
from sigsift.errors import InputError

DATATYPE = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?")  # SigMF's names
_CHUNK = 1 << 15  # samples converted at a time, so that they stay in the cache

Fill = Callable[[int, np.ndarray], None]  # puts the samples from a start into an array of (n, 1 or 2) float32


@dataclass(frozen=True)
class Stored:
    """Samples of one SigMF datatype that lie in a file, or in bytes. No file is kept open or mapped."""

    source: Path | bytes
    datatype: str
    n_samples: int
    runs: tuple[tuple[int, int], ...] = ((0, 0),)  # the first sample and first byte of each unbroken run
    n_channels: int = 1
    channel: int = 0
    zero: float | None = None  # the unsigned value that means 0, if not the one with only its top bit set

    def open(self) -> BinaryIO:
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")

    def __call__(self, start: int, out: np.ndarray) -> None:
        number, parts = component(self.datatype), out.shape[1]
        buffer = np.empty((min(len(out), _CHUNK), self.n_channels, parts), number)
        full_scale = 1 if number.kind == "f" else 2 ** (8 * number.itemsize - 1)
        ends = [first for first, _ in self.runs[1:]] + [self.n_samples]
        with self.open() as file:
            for (first, byte), end in zip(self.runs, ends, strict=True):
                stop = min(end, start + len(out))
                for at in range(max(first, start), stop, _CHUNK):
                    raw = buffer[: stop - at]
                    file.seek(byte + (at - first) * buffer.strides[0])
                    if file.readinto(raw) < raw.nbytes:  # type: ignore[attr-defined]
                        raise OSError(f"it has become shorter than {at + len(raw):,} samples")
                    block = out[at - start :][: len(raw)]
                    block[:] = raw[:, self.channel]
                    if number.kind == "u":
                        block -= self.zero or full_scale
                    if full_scale > 1:
                        block *= 1 / full_scale


def component(datatype: str) -> np.dtype:
    """The type of a real sample, or of half a complex one."""
    if not (match := DATATYPE.fullmatch(datatype)):
        raise InputError(f"has the unknown datatype {datatype!r}")
    return np.dtype(f"{'>' if match[3] == 'b' else '<'}{match[2][0]}{int(match[2][1:]) // 8}")


def sample_bytes(datatype: str) -> int:
    return component(datatype).itemsize * (2 if datatype[0] == "c" else 1)


@dataclass(frozen=True)
class Recording:
    """One stream of I/Q or real samples. Integers in a raw, SigMF or audio file are scaled to ±1."""

    name: str
    n_samples: int
    fill: Fill = field(repr=False)
    is_real: bool = False
    rate: float | None = None
    center: float | None = None
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    # Each has start and count in samples, low and high in Hz from the centre (or None), label and comment.
    annotations: tuple[dict[str, Any], ...] = field(default=(), repr=False)
    metadata: dict[str, Any] = field(default_factory=dict, repr=False)  # a SigMF file's own

    def __post_init__(self) -> None:
        if self.n_samples < 1:
            raise InputError("has no samples")

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Samples [start, stop) as a new complex64 or float32 array; zeros beyond the ends. Thread-safe."""
        start, stop = int(start), self.n_samples if stop is None else int(stop)
        parts = np.empty((max(stop - start, 0), 1 if self.is_real else 2), np.float32)
        samples = parts.view(np.float32 if self.is_real else np.complex64)[:, 0]
        first = max(start, 0)
        last = max(min(stop, self.n_samples), first)
        parts[: first - start] = parts[last - start :] = 0
        if first < last:
            inside = slice(first - start, last - start)
            try:
                with np.errstate(over="ignore", invalid="ignore"):
                    self.fill(first, parts[inside])
            except OSError as error:
                raise InputError(f"{self.name}: cannot be read: {error.strerror or error}") from error
            is_integer = isinstance(self.fill, Stored) and self.fill.datatype[1] != "f"
            if not (is_integer or np.isfinite(parts[inside]).all()):
                require_finite(samples[inside], self.name, first)
        return samples
