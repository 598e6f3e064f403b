"""Opening a radio recording, whatever its format."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sigsift.atomic import PathLike
from sigsift.checks import as_samples, require_within
from sigsift.errors import InputError
from sigsift.io import sources
from sigsift.io.iq_names import datatype_of, named_datatype, named_tuning
from sigsift.io.recording import Recording, Stored, sample_bytes
from sigsift.io.signal import Signal

__all__ = ["Recording", "open_recording", "write_annotations"]

_SIGMF = (".sigmf-meta", ".sigmf-data", ".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_TABLES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"}
_CENTER = re.compile(r"f_?c|(cent(er|re)|carrier)_?freq(uency)?|f_?cent(er|re)|cent(er|re)", re.IGNORECASE)
_HALVES = {"i": "q", "re": "im", "real": "imag"}


def open_recording(
    source: PathLike | np.ndarray | Recording,
    rate: float | None = None,
    center: float | None = None,
    format: str | None = None,
) -> Recording:
    """Open FILE, FILE:NAME or an array. `format` is the sample type of a file that has no header.

    The rate and centre in Hz are those given, or else the metadata's, or else those in the file's name.

    >>> open_recording(np.array([[1, 2], [3, 4], [5, 6]])).read(2, 4)
    array([5.+6.j, 0.+0.j], dtype=complex64)
    """
    if rate is not None:
        require_within(rate, "the sample rate", "(0, inf)")
    if center is not None:
        require_within(center, "the centre frequency", "(-inf, inf)")
    if isinstance(source, Recording):
        recording = source
    elif isinstance(source, np.ndarray):
        try:
            recording = _from_array("array", lambda: source, [])
        except InputError as error:
            raise InputError(f"the array {error}") from error
    else:
        recording = _from_file(str(source), format and datatype_of(format), rate)
    return replace(
        recording,
        rate=recording.rate if rate is None else float(rate),
        center=recording.center if center is None else float(center),
    )


def write_annotations(path: PathLike, recording: Recording, boxes: Iterable[Mapping[str, Any]]) -> list[Path]:
    """Write a .sigmf-meta with the recording's own metadata and `boxes`, and return the files written.

    A box has `start` and `count` in samples, `low` and `high` in Hz from the centre (or None), `label` and
    `comment`. The file points to the recording if SigMF can; if not, the samples are written beside it.
    """
    from sigsift.io import iq_sigmf

    return iq_sigmf.write(path, recording, boxes)


def is_recording(path: Path) -> bool:
    """Whether a file's name shows that it is SigMF or raw I/Q."""
    return path.name.lower().endswith(_SIGMF) or named_datatype(path) is not None


def open_signal(spec: PathLike, rate: float | None) -> Signal:
    """A recording, for the commands that filter."""
    r = open_recording(spec, rate)

    def fetch(start: int, stop: int) -> np.ndarray:
        return r.read(start, stop)[:, None]

    return Signal(r.name, r.n_samples, 1, fetch, r.rate, not r.is_real, paths=r.paths, notes=r.notes)


def describe(spec: PathLike) -> dict[str, Any]:
    r = open_recording(spec)
    assert isinstance(r.fill, Stored)
    part: dict[str, Any] = {"name": "", "shape": [r.n_samples, 1], "type": r.fill.datatype, "rate": r.rate}
    part |= {"center": r.center, "annotations": r.annotations}
    return {"kind": "recording", "contents": [part], "notes": r.notes}


def _from_file(spec: str, datatype: str | None, given_rate: float | None) -> Recording:
    path, part = sources.split_spec(spec)
    suffix = path.suffix.lower()
    if suffix == ".sigmf-data" and (path.with_suffix(".sigmf-meta").is_file() or not datatype):
        path, _ = sources.split_spec(str(path.with_suffix(".sigmf-meta")))
    if suffix in sources.ARRAYS:
        recording = _from_arrays(path, spec, part)
    elif suffix in _TABLES and not datatype:
        (signal,) = sources.open_signals([spec])
        samples = signal.read()
        with sources.reading(path):
            recording = replace(_from_array(spec, lambda: samples, []), rate=signal.rate, notes=signal.notes)
    else:
        with sources.reading(path):
            recording = _from_stream(path, spec, part, datatype)

    named = named_tuning(path, recording.rate)
    if recording.center is None and not recording.is_real:  # a receiver's sound is not about its tuning
        recording = replace(recording, center=named.center)
    if named.guess and not given_rate:
        note = f"The {named.guess} in {path.name} was taken for the sample rate. If it is not, give --rate."
        recording = replace(recording, notes=(*recording.notes, note))
    return replace(recording, rate=named.rate, paths=recording.paths or (path,))


def _from_stream(path: Path, spec: str, part: str, datatype: str | None) -> Recording:
    if path.name.lower().endswith(_SIGMF) and path.suffix.lower() != ".sigmf-data":
        from sigsift.io.iq_sigmf import open_sigmf

        return open_sigmf(path, spec, part)
    with path.open("rb") as file:
        is_wav = file.read(12)[8:] == b"WAVE"
    if is_wav or path.suffix.lower() in sources.AUDIO:
        from sigsift.io.iq_audio import open_audio_recording

        return open_audio_recording(path, spec, _channels(part))
    if not (datatype := datatype or named_datatype(path)):
        raise InputError(
            "its name does not say what type its samples are; give --format: cu8 (rtl_sdr),"
            " cs8 (HackRF), cs16 (most other receivers) or cf32 (GNU Radio)"
        )
    if part not in ("", "0"):
        raise InputError(f"has no {part!r}; it holds one signal")
    count, spare = divmod(path.stat().st_size, sample_bytes(datatype))
    # An RTL-SDR's values lie evenly about 127.5.
    stored = Stored(path.absolute(), datatype, count, zero=127.5 if datatype == "cu8" else None)
    notes = (f"{path} ends within a sample: it is cut off, or is not {datatype}.",) if spare else ()
    return Recording(spec, count, stored, datatype[0] == "r", notes=notes)


def _channels(part: str) -> list[int]:
    if not re.fullmatch(r"(\d+(,\d+)?)?", part):
        raise InputError(f"has no channel {part!r}; name one by its number, or I and Q as in FILE:0,1")
    return [int(number) for number in part.split(",") if number]


def _from_arrays(path: Path, spec: str, part: str) -> Recording:
    head, _, rest = ("", "", part) if part[:1].isdigit() else part.partition(":")
    arrays = sources.read_arrays(path)
    with sources.reading(path):
        keys = [sources.lookup(arrays, name) or "" for name in head.split(",")] if head else _likely(arrays)
        if not (all(keys) and 0 < len(keys) <= 2):
            listed = sources.listing(list(arrays))
            raise InputError(f"name an array as in FILE:NAME, or I and Q as in FILE:I,Q; it holds {listed}")
        array = arrays[keys[0]]
        if len(keys) == 2:
            if array.shape != arrays[keys[1]].shape or array.size != max(array.shape, default=0):
                raise InputError(f"{keys[0]} and {keys[1]} are not two vectors of one length")
            array = np.column_stack([arrays[key].ravel() for key in keys])
        if isinstance(array, np.memmap) and array.flags.forc:
            # Pages that were read count as memory for as long as their map lasts, so each read has its own.
            order = "F" if np.isfortran(array) else "C"
            layout = path.absolute(), array.dtype, "r", array.offset, array.shape, order
            recording = _from_array(spec, lambda: np.memmap(*layout), _channels(rest))  # type: ignore[call-overload]
        else:
            recording = _from_array(spec, lambda: array, _channels(rest))
    center = sources.stated(arrays, keys[0], _CENTER)
    return replace(recording, rate=sources.stated(arrays, keys[0]), center=center)


def _likely(arrays: dict[str, np.ndarray]) -> list[str]:
    """The only array, or the only complex one, or a pair such as I and Q or rx_re and rx_im."""
    signals = [key for key, array in arrays.items() if array.size > 1]
    for candidates in signals, [key for key in signals if arrays[key].dtype.kind == "c"]:
        if len(candidates) == 1:
            return candidates
    pairs = [
        [key, other]
        for key in signals
        for first, second in _HALVES.items()
        if (other := sources.lookup(arrays, re.sub(rf"(?<![a-z]){first}(?![a-z])", second, key.lower())))
        if other != key
    ]
    return pairs[0] if len(pairs) == 1 else []


def _from_array(name: str, get: Callable[[], np.ndarray], channels: list[int]) -> Recording:
    """A complex or real vector, or I and Q side by side. Time runs along the longer side."""

    def matrix() -> np.ndarray:
        array = np.atleast_2d(np.asarray(get()).squeeze())
        return array.T if array.shape[0] < array.shape[1] else array

    if (array := matrix()).ndim > 2 or not array.size:
        raise InputError(f"has shape {get().shape}; a recording is one vector, or I and Q side by side")
    (count, width), kind = as_samples(array, "it", convert=False).shape, array.dtype.kind
    chosen = channels or list(range(min(width, 3)))
    if max(chosen) >= width or len(chosen) > (1 if kind == "c" else 2):
        raise InputError(f"holds {width} signals of {count:,} samples; name one, as in FILE:0")
    zero = np.iinfo(array.dtype).max / 2 if kind == "u" and len(chosen) == 2 else 0

    def fill(start: int, out: np.ndarray) -> None:
        block, target = matrix()[start : start + len(out)], out.view(np.complex64) if kind == "c" else out
        for index, channel in enumerate(chosen):
            target[:, index] = block[:, channel]
        if zero:
            out -= zero

    return Recording(name, count, fill, kind != "c" and len(chosen) == 1)
