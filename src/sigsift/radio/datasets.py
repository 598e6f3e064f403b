"""Labelled frames from any source, and their split into training, validation and test parts."""

import hashlib
import pickle
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sigsift.atomic import PathLike, replacing, require_suffix
from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.io import radioml
from sigsift.io.rows import blocks, numpy_arrays

SHARES = {"training": 0.7, "validation": 0.1, "test": 0.2}
MAX_CLASSES = 4096
MAX_STRATA = 64  # of SNR; finer labels are grouped
_NAMES = {
    "x": ("x", "frames", "iq", "data", "signals", "samples"),
    "labels": ("labels", "label", "y", "modulation", "modulations", "mod", "mods"),
    "snr_db": ("snr_db", "snr", "snrs", "z"),
    "classes": ("classes", "class_names", "names"),
}
_READERS = {b"PK": numpy_arrays, b"\x93N": numpy_arrays, b"\x89H": radioml.hdf5_arrays}


class FrameView:
    """Chosen rows of an array, in memory or on disk, read as float32 frames of shape (n, 2, samples)."""

    def __init__(self, source: Any, name: str, rows: np.ndarray | None = None) -> None:
        self.source, self.name = source, name
        self.rows = np.arange(len(source)) if rows is None else rows
        sizes, kind = source.shape[1:], source.dtype.kind
        if not ((kind == "c" and len(sizes) == 1) or (kind in "iuf" and len(sizes) == 2 and 2 in sizes)):
            raise InputError(
                f"{name}: frames must be real with shape (n, 2, samples) or (n, samples, 2), or complex with"
                f" shape (n, samples); these are {source.dtype} with shape {source.shape}"
            )
        self.shape = len(self.rows), 2, sizes[-1] if sizes[0] == 2 else sizes[0]
        self.dtype = np.dtype(np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        with _reading(self.name):
            x = self.source[self.rows[index]]
        if x.dtype.kind == "u":  # a receiver's unsigned counts have their zero in the middle
            x = x - np.iinfo(x.dtype).max / 2
        x = np.stack([x.real, x.imag], 1) if x.ndim == 2 else x if x.shape[1] == 2 else x.transpose(0, 2, 1)
        if not np.isfinite(x).all():
            row = self.rows[index][np.argwhere(~np.isfinite(x))[0, 0]]
            raise InputError(f"{self.name}: frame {row:,} has NaN or infinity")
        return np.ascontiguousarray(x, np.float32)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Frames that may stay on disk, with what is known of each."""

    x: FrameView
    labels: np.ndarray  # indices into `classes`; -1 in a file without labels
    snr_db: np.ndarray  # NaN where it is not known
    classes: tuple[str, ...]
    groups: np.ndarray  # frames that are cut from one signal share a number
    paths: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def subset(self, rows: np.ndarray) -> "Dataset":
        x = FrameView(self.x.source, self.x.name, self.x.rows[rows])
        return replace(
            self, x=x, labels=self.labels[rows], snr_db=self.snr_db[rows], groups=self.groups[rows]
        )

    def require_labels(self) -> None:
        if not self.classes:
            raise InputError(
                f"{self.x.name}: has no labels; name their array one of {', '.join(_NAMES['labels'])}"
            )

    def split(self, seed: int = 0) -> dict[str, "Dataset"]:
        """The `training`, `validation` and `test` parts: 70, 10 and 20% of each class, even over SNR.

        A signal's frames stay in order, so only one that lies across a boundary is in two parts.
        """
        self.require_labels()
        require_count(seed, "seed", least=0)
        rng = np.random.default_rng(seed)
        groups = np.unique(self.groups, return_inverse=True)[1]
        strata = np.unique(self.snr_levels(), return_inverse=True)[1] + self.labels * (MAX_STRATA + 2)
        # Each frame's place in its stratum, and from that in its class, as a fraction.
        place = _places(strata, rng.permutation(groups.max() + 1)[groups])
        place = _places(self.labels, place + 1e-9 * rng.random(strata.max() + 1)[strata])
        parts = np.searchsorted(np.cumsum(list(SHARES.values())), place)
        for label, name in enumerate(self.classes):
            if 0 < (count := np.count_nonzero(self.labels == label)) < 10:
                raise InputError(f"{self.x.name}: {name} has {count} frames; a split needs 10 of each class")
        return {name: self.subset(np.flatnonzero(parts == index)) for index, name in enumerate(SHARES)}

    def snr_levels(self) -> np.ndarray:
        """The SNR of each frame, rounded if there are too many values for a table."""
        levels, step = self.snr_db, 2
        while len(np.unique(levels)) > MAX_STRATA:
            levels, step = step * np.round(self.snr_db / step), 2 * step
        return levels

    def fingerprint(self) -> str:
        """Equal for the same frames in the same order, whatever file they are in."""
        sample = self.x[:: 1 + len(self) // 256]
        return hashlib.sha256(sample.tobytes() + str(len(self)).encode()).hexdigest()

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        sizes = np.bincount(self.labels + 1, minlength=len(self.classes) + 1)[1:].tolist()
        counts, known = dict(zip(self.classes, sizes, strict=True)), self.snr_db[np.isfinite(self.snr_db)]
        snrs = [float(known.min()), float(known.max())] if known.size else None
        facts = {"kind": "frames", "n_frames": len(self), "length": self.x.shape[2], "classes": counts}
        head = f"{len(self):,} frames of {self.x.shape[2]:,} samples"
        head += ", at {:g} to {:g} dB SNR".format(*snrs) if snrs else ""
        return facts | {"snr_db": snrs}, [head, *(f"{count:11,}  {name}" for name, count in counts.items())]


def _places(strata: np.ndarray, keys: np.ndarray) -> np.ndarray:
    order, sizes = np.lexsort((keys, strata)), np.bincount(strata)
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order))
    return (ranks - (np.cumsum(sizes) - sizes)[strata] + 0.5) / sizes[strata]


def open_dataset(source: Any, length: int | None = None) -> Dataset:
    """The frames of a RadioML pickle, an HDF5, npz or npy file, or of what `generate` returns."""
    if isinstance(source, Dataset):
        return source
    if hasattr(source, "labels"):
        return _from_arrays({name: np.asarray(getattr(source, name)) for name in _NAMES}, "the frames")
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    with _reading(str(path)), path.open("rb") as file:
        arrays = _READERS.get(file.read(2), radioml.pickle_arrays)(path)
        return replace(_from_arrays(arrays, str(path)), paths=(path,))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    damage = ValueError, LookupError, TypeError, AttributeError, EOFError, OverflowError, OSError
    try:
        yield
    except InputError:
        raise
    except (*damage, pickle.UnpicklingError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error)[:200] or "it ends too soon"
        raise InputError(f"{name}: cannot be read as a set of frames: {cause}") from error


def _from_arrays(arrays: dict[str, Any], name: str) -> Dataset:
    folded = {key.lower(): array for key, array in arrays.items()}
    found = {role: folded[key] for role, keys in _NAMES.items() for key in reversed(keys) if key in folded}
    if "x" not in found or not np.prod(found["x"].shape) or not found["x"].shape:
        raise InputError(f"{name}: has no frames in an array x; it has {', '.join(arrays) or 'no arrays'}")
    x = FrameView(found["x"], name)
    for role in found.keys() & {"labels", "snr_db"}:
        if found[role].shape[:1] != (len(x),):
            raise InputError(f"{name}: has {len(x):,} frames, but {role} of shape {found[role].shape}")
    snr_db = found["snr_db"][:].reshape(len(x)) if "snr_db" in found else np.full(len(x), np.nan)
    labels, classes = np.full(len(x), -1), tuple[str, ...]()
    if "labels" in found:
        labels, classes = _classes(
            found["labels"], _texts(found["classes"][:]) if "classes" in found else (), name
        )
    return Dataset(x, labels, snr_db.astype(np.float32), classes, np.arange(len(x)))


def _texts(values: np.ndarray) -> tuple[str, ...]:
    return tuple(
        v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values.ravel().tolist()
    )


def _classes(labels: Any, names: Sequence[str], name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Indices and names, from labels that are one-hot rows, numbers or text."""
    if labels.shape[1:] not in ((), (1,)):
        if any((np.count_nonzero(block, axis=1) != 1).any() for block in blocks(labels)):
            raise InputError(f"{name}: its labels of shape {labels.shape} must mark one class in each row")
        labels = np.concatenate([block.argmax(axis=1) for block in blocks(labels)])
    values, indices = np.unique(labels[:].ravel(), return_inverse=True)
    if max(len(values), len(names)) > MAX_CLASSES:
        raise InputError(f"{name}: has more than {MAX_CLASSES:,} classes")
    if values.dtype.kind in "SUO":
        return indices, _texts(values)
    if not np.isfinite(values).all() or (values != np.round(values)).any():
        raise InputError(f"{name}: its labels must be whole numbers or text")
    if not names:
        return indices, _texts(values.astype(int))
    if values[0] < 0 or values[-1] >= len(names) or len(set(names)) < len(names):
        raise InputError(
            f"{name}: its labels run from {values[0]:g} to {values[-1]:g}, but must count its"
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
