"""Reading and writing sets of frames."""

import os
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sigsift.atomic import PathLike, replacing, require_suffix
from sigsift.errors import InputError
from sigsift.io import iq, radioml, sources
from sigsift.io.rows import blocks, numpy_arrays
from sigsift.radio.datasets import Dataset, FrameView

MAX_CLASSES = 4096
_NAMES = {
    "x": ("x", "frames", "iq", "data", "signals", "samples"),
    "labels": ("labels", "label", "y", "modulation", "modulations", "mod", "mods"),
    "snr_db": ("snr_db", "snr", "snrs", "z"),
    "classes": ("classes", "class_names", "names"),
}
_READERS = {  # by a file's first bytes
    (b"PK", b"\x93NUMPY"): numpy_arrays,
    (b"\x89HDF",): radioml.hdf5_arrays,
    (b"(dp", b"}q", b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"): radioml.pickle_arrays,
}


def open_dataset(source: Any, length: int | None = None) -> Dataset:
    """The frames of a RadioML pickle, of an HDF5, npz or npy file, or of what `generate` returns.

    Or those of SigMF recordings (one, a list or a folder), whose labelled annotations are cut into frames
    of `length` samples, 128 by default.
    """
    if isinstance(source, Dataset):
        return source
    if hasattr(source, "labels"):
        arrays = {name: np.asarray(getattr(source, name)) for name in _NAMES if hasattr(source, name)}
        return _from_arrays(arrays)
    specs = source if isinstance(source, list | tuple) else [source]
    if not specs or not all(isinstance(spec, str | os.PathLike) for spec in specs):
        raise InputError("a data set is a file, a list of recordings, or frames with labels")
    specs = [found for spec in specs for found in _expanded(spec)]
    paths = [sources.split_spec(spec)[0] for spec in specs]
    if all(map(iq.is_recording, paths)):
        from sigsift.radio.excerpts import cut_frames

        return cut_frames([*map(iq.open_recording, specs)], 128 if length is None else length)
    if len(paths) > 1:
        raise InputError(f"{', '.join(specs[:4])}: only SigMF recordings can be joined into one data set")
    with sources.reading(path := paths[0]):
        if not (reader := _reader(path)):
            raise InputError("is not a RadioML pickle, HDF5, npz, npy or SigMF; if it is packed, unpack it")
        return _from_arrays(reader(path), path)


def find_dataset(path: PathLike) -> Dataset | None:
    """The labelled frames in a file, or None if it is meant as something else."""
    if not (path := Path(path)).is_file() or not (reader := _reader(path)) or iq.is_recording(path):
        return None
    if reader is not numpy_arrays:
        return open_dataset(path)
    with suppress(InputError):
        if (dataset := open_dataset(path)).classes:
            return dataset
    return None


def _expanded(spec: PathLike) -> list[str]:
    if not Path(spec).is_dir():
        return [str(spec)]
    if not (found := sorted([*Path(spec).glob("*.sigmf-meta"), *Path(spec).glob("*.sigmf")])):
        raise InputError(f"{spec}: is a folder without SigMF recordings")
    return [*map(str, found)]


def _reader(path: Path) -> Callable[[Path], dict[str, Any]] | None:
    with path.open("rb") as file:
        start = file.read(6)
    return next((reader for magic, reader in _READERS.items() if start.startswith(magic)), None)


def _from_arrays(arrays: dict[str, Any], path: Path | None = None) -> Dataset:
    folded = {key.lower(): array for key, array in arrays.items()}
    found = {role: folded[key] for role, keys in _NAMES.items() for key in reversed(keys) if key in folded}
    if "x" not in found or not found["x"].shape or 0 in found["x"].shape:
        raise InputError(f"has no frames in an array x; it has {', '.join(arrays) or 'no arrays'}")
    x = FrameView(found["x"], str(path or "the frames"), path)
    for role in sorted(found.keys() & {"labels", "snr_db"}):
        if found[role].shape[:1] != (len(x),) and (role, found[role].shape) != ("snr_db", ()):
            raise InputError(f"has {len(x):,} frames, but {role} of shape {found[role].shape}")
    snr_db = found.get("snr_db", np.array(np.nan))
    snr_db = snr_db[:].reshape(len(x)) if snr_db.shape else np.full(len(x), snr_db)
    labels, classes = np.full(len(x), -1), tuple[str, ...]()
    if "labels" in found:
        labels, classes = _classes(found["labels"], _texts(found["classes"][:]) if "classes" in found else ())
    return Dataset(x, labels, snr_db.astype(np.float32), classes, np.arange(len(x)), (path,) if path else ())


def _texts(values: np.ndarray) -> tuple[str, ...]:
    words = values.ravel().tolist()
    return tuple(word.decode(errors="replace") if isinstance(word, bytes) else str(word) for word in words)


def _classes(labels: Any, names: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Indices and names, from labels that are one-hot rows, numbers or text."""
    if labels.shape[1:] not in ((), (1,)):
        if any((np.count_nonzero(block, axis=1) != 1).any() for block in blocks(labels)):
            raise InputError(f"its labels of shape {labels.shape} must mark one class in each row")
        labels = np.concatenate([block.argmax(axis=1) for block in blocks(labels)])
    values, indices = np.unique(labels[:].ravel(), return_inverse=True)
    if max(len(values), len(names)) > MAX_CLASSES:
        raise InputError(f"has more than {MAX_CLASSES:,} classes")
    if values.dtype.kind in "SUO":
        return indices, _texts(values)
    if not np.isfinite(values).all() or (values % 1).any():
        raise InputError("its labels must be whole numbers or text")
    if not names:
        return indices, _texts(values.astype(int))
    if values[0] < 0 or values[-1] >= len(names) or len(set(names)) < len(names):
        raise InputError(
            f"its labels run from {values[0]:g} to {values[-1]:g}, but must count its"
            f" {len(set(names))} different classes from 0"
        )
    return values.astype(int)[indices], tuple(names)


def write_dataset(
    path: PathLike, pieces: Iterable[Any], n_frames: int, progress: Callable[[float], object] | None = None
) -> None:
    """Write the `n_frames` frames of `generate_blocks` as .npz, atomically and without holding them all."""
    require_suffix(path, [".npz"])
    labels, snrs = list[np.ndarray](), list[np.ndarray]()
    with replacing(path) as target, zipfile.ZipFile(target, "w") as archive:
        with archive.open("x.npy", "w", force_zip64=True) as file:
            for piece in pieces:
                if not labels:
                    header = {"descr": "<f4", "fortran_order": False, "shape": (n_frames, *piece.x.shape[1:])}
                    np.lib.format.write_array_header_1_0(file, header)
                file.write(np.ascontiguousarray(piece.x, "<f4").data)
                labels.append(piece.labels)
                snrs.append(piece.snr_db)
                if progress:
                    progress(sum(map(len, labels)) / n_frames)
        if sum(map(len, labels)) != n_frames or not labels:
            raise InputError(f"{path}: was to have {n_frames:,} frames, but got {sum(map(len, labels)):,}")
        rest = {"labels": np.concatenate(labels), "snr_db": np.concatenate(snrs), "classes": piece.classes}
        for name, values in rest.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values)
