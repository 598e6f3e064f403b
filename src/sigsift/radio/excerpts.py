"""Frames cut from the labelled annotations of recordings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.io.recording import Recording
from sigsift.io.rows import Rows, spool
from sigsift.radio.datasets import Dataset, FrameView

SHARE = 0.25  # of a frame's band, which an annotated band takes at most after it is decimated
MAX_LENGTH = 1 << 16
_BLOCK = 1 << 20  # samples of a recording
_WIDEST = 0.75  # of the recording's band; a wider annotation is not filtered


def cut_frames(recordings: Sequence[Recording], length: int) -> Dataset:
    """Frames that follow one another in each labelled annotation or, if there is none at all, throughout.

    An annotation that has a band is centred, filtered to that band and decimated.
    """
    require_count(length, "length", MAX_LENGTH, least=16)
    paths = tuple(path for recording in recordings for path in recording.paths)
    # A recording is known by two names, so a pattern such as data/* gives it twice.
    recordings = list({(r.paths[0].resolve(), repr(r.fill)): r for r in recordings}.values())
    name = recordings[0].name + f" and {len(recordings) - 1} more" * (len(recordings) > 1)
    boxes = [(r, box) for r in recordings for box in r.annotations if (box["label"] or "").strip()]
    boxes = boxes or [(r, {"start": 0, "count": r.n_samples, "label": ""}) for r in recordings]
    counts = np.array([box["count"] // (_band(r, box)[2] * length) for r, box in boxes])
    if not counts.any():
        raise InputError(f"{name}: no signal in it is as long as a frame of {length} samples")
    names = np.array([box["label"].strip() for _, box in boxes])
    classes, labels = np.unique(names[counts > 0], return_inverse=True)
    pieces = (piece.data for r, box in boxes for piece in _samples(r, box, length))
    x = FrameView(Rows((int(counts.sum()), length), np.complex64, lambda: spool(pieces)), name)
    groups = np.repeat(np.arange(len(labels)), counts[counts > 0])
    n_short = int(np.count_nonzero(counts == 0))
    notes = (f"{n_short:,} of {len(boxes):,} signals were left out: shorter than a frame.",) * (n_short > 0)
    known = (labels[groups], tuple(classes.tolist())) if names[0] else (np.full(len(x), -1), ())
    return Dataset(x, known[0], np.full(len(x), np.nan, np.float32), known[1], groups, paths, notes)


def _band(recording: Recording, box: dict[str, Any]) -> tuple[float, float, int]:
    """Its centre and width in cycles a sample, and by how much it is decimated."""
    if box.get("low") is None or not recording.rate or not box["high"] > box["low"]:
        return 0.0, 1.0, 1
    low, high = box["low"] / recording.rate, box["high"] / recording.rate
    if abs(low + high) > 1:
        raise InputError(f"{recording.name}: the annotation at sample {box['start']:,} is outside its band")
    return (low + high) / 2, high - low, max(1, int(SHARE / (high - low)))


def _samples(recording: Recording, box: dict[str, Any], length: int) -> Iterator[np.ndarray]:
    import scipy.signal

    center, width, step = _band(recording, box)
    span = step * length
    end, size = box["start"] + box["count"] // span * span, max(1, _BLOCK // span) * span
    for start in range(box["start"], end, size):
        margin = 0 if width > _WIDEST else step * int(np.ceil(8 / width / step))
        x = recording.read(first := start - margin, min(start + size, end) + margin)
        if center:
            x = x * np.exp(-2j * np.pi * center * np.arange(first, first + len(x)))
        if margin:
            taps = scipy.signal.firwin(2 * margin + 1, 1.2 * width)
            x = scipy.signal.oaconvolve(x, taps, "valid")[::step]
        yield np.ascontiguousarray(x, np.complex64)
