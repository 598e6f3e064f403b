"""Labelled frames, and their split into training, validation and test parts."""

import hashlib
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sigsift.errors import InputError
from sigsift.io.rows import blocks
from sigsift.io.sources import reading

SHARES = {"training": 0.7, "validation": 0.1, "test": 0.2}
MIN_FRAMES = 10  # of a class, for a split
MAX_STRATA = 64  # of SNR; finer labels are grouped


class FrameView:
    """Chosen rows of an array, in memory or on disk, read as float32 frames of shape (n, 2, samples)."""

    def __init__(
        self, source: Any, name: str, path: Path | None = None, rows: np.ndarray | None = None
    ) -> None:
        self.source, self.name, self.path = source, name, path
        self.rows = np.arange(len(source)) if rows is None else rows
        sizes, kind = source.shape[1:], source.dtype.kind
        if not ((kind == "c" and len(sizes) == 1) or (kind in "iuf" and len(sizes) == 2 and 2 in sizes)):
            raise InputError(
                f"frames must be real with shape (n, 2, samples) or (n, samples, 2), or complex with"
                f" shape (n, samples); these are {source.dtype} with shape {source.shape}"
            )
        self.shape = len(self.rows), 2, sizes[-1] if sizes[0] == 2 else sizes[0]
        self.dtype = np.dtype(np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        with reading(self.path) if self.path else nullcontext():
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
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def subset(self, rows: np.ndarray) -> "Dataset":
        x = FrameView(self.x.source, self.x.name, self.x.path, self.x.rows[rows])
        return replace(
            self, x=x, labels=self.labels[rows], snr_db=self.snr_db[rows], groups=self.groups[rows]
        )

    def require_labels(self) -> None:
        if not self.classes:
            raise InputError(f"{self.x.name}: has no labels: neither an array `labels`, nor annotations")

    def split(self) -> dict[str, "Dataset"]:
        """The `training`, `validation` and `test` parts: 70, 10 and 20% of each class, even over SNR.

        They are the same every time, so that any two networks can be compared.
        """
        self.require_labels()
        for label, count in enumerate(np.bincount(self.labels)):
            if 0 < count < MIN_FRAMES:
                name = self.classes[label]
                raise InputError(f"{self.x.name}: {name} has {count} frames; a class needs {MIN_FRAMES}")
        parts = np.searchsorted(np.cumsum(list(SHARES.values())), self.places())
        return {name: self.subset(np.flatnonzero(parts == index)) for index, name in enumerate(SHARES)}

    def places(self) -> np.ndarray:
        """Each frame's place, from 0 to 1, in a fixed shuffle of its class.

        A signal's frames stay together and in order, so a cut divides at most one signal at each SNR.
        """
        rng = np.random.default_rng(0)
        groups = np.unique(self.groups, return_inverse=True)[1]
        strata = np.unique(self.snr_levels(), return_inverse=True)[1] + self.labels * (MAX_STRATA + 2)
        in_stratum = _places(strata, rng.permutation(groups.max() + 1)[groups])
        return _places(self.labels, in_stratum + 1e-9 * rng.random(strata.max() + 1)[strata])

    def snr_levels(self) -> np.ndarray:
        """The SNR of each frame, rounded if there are too many values for a table."""
        levels, step = self.snr_db, 2
        while len(np.unique(levels)) > MAX_STRATA:
            levels, step = step * np.round(self.snr_db / step), 2 * step
        return levels

    def fingerprint(self) -> str:
        """Equal for the same frames with the same split, whatever file they are in."""
        parts = self.x[:: 1 + len(self) // 256], self.labels.astype("<i8"), self.places()
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    def digests(self, step: int = 1) -> np.ndarray:
        """A number for every `step`th frame, by which it is known in another set."""
        frames = (frame for block in blocks(self.subset(np.arange(0, len(self), step)).x) for frame in block)
        return np.frombuffer(b"".join(hashlib.sha256(frame).digest()[:8] for frame in frames), "<i8")

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        sizes = np.bincount(self.labels + 1, minlength=len(self.classes) + 1)[1:].tolist()
        counts, known = dict(zip(self.classes, sizes, strict=True)), self.snr_db[np.isfinite(self.snr_db)]
        snrs = [float(known.min()), float(known.max())] if known.size else None
        facts = {"kind": "frames", "n_frames": len(self), "length": self.x.shape[2], "classes": counts}
        head = f"{len(self):,} frames of {self.x.shape[2]:,} samples"
        head += ", at {:g} to {:g} dB SNR".format(*snrs) if snrs else ""
        facts |= {"snr_db": snrs, "notes": self.notes}
        return facts, [head, *(f"{count:11,}  {name}" for name, count in counts.items())]


def _places(strata: np.ndarray, keys: np.ndarray) -> np.ndarray:
    order, sizes = np.lexsort((keys, strata)), np.bincount(strata)
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order))
    return (ranks - (np.cumsum(sizes) - sizes)[strata] + 0.5) / sizes[strata]
