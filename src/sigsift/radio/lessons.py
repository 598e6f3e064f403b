"""Labelled measures, from generated scenes that pass through the same front end as a real recording."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sigsift.radio.air.scenes import Scene, make_scene
from sigsift.radio.air.strangers import TAUGHT
from sigsift.radio.frontend.boxes import Box
from sigsift.radio.frontend.cutout import Cutout
from sigsift.radio.frontend.measures import measure
from sigsift.radio.frontend.piece import Piece
from sigsift.radio.recognizer import NAMES, NOISE, UNKNOWN
from sigsift.radio.variety import pick, spread

CLASSES = (*NAMES, UNKNOWN, NOISE)
# Scenes of each kind, in proportion. The kinds that vary most get most.
_ODDS = dict.fromkeys(NAMES, 1.0) | {"OOK": 2, "2FSK": 2, "4FSK": 1.3, "FM": 1.3, "BPSK": 1.2, "carrier": 0.6}
_ODDS |= dict.fromkeys(TAUGHT, 0.4) | {"many_tones": 0.6, "scattered": 0.8, NOISE: 0.6, "": 0.8}


class Lessons(NamedTuple):
    measures: np.ndarray  # a row for each frame
    labels: np.ndarray  # indices into CLASSES
    bursts: np.ndarray  # the same for the frames of one signal


def lessons(seed: int, numbers: range) -> Lessons:
    """From the scenes with these numbers."""
    found = [item for number in numbers for item in _lesson(np.random.default_rng([seed, number]))]
    counts = [len(measures) for measures, _ in found]
    labels = np.repeat([CLASSES.index(name) for _, name in found], counts)
    return Lessons(
        np.concatenate([m for m, _ in found]).astype(np.float16), labels, np.repeat(range(len(found)), counts)
    )


def _lesson(rng: np.random.Generator) -> list[tuple[np.ndarray, str]]:
    kind = pick(rng, **_ODDS)
    snr_db = rng.uniform(8, 25) if rng.random() < 0.6 else rng.uniform(2, 45)
    scene = make_scene(kind, rng, snr_db, spread(rng, 100 if rng.random() < 0.3 else 300, 5000))
    size = None
    if rng.random() < 0.25:  # as coarse in time as in a long recording
        size = min(1 << int(np.log2(len(scene.x)) // 2 + rng.integers(1, 3)), 1024)
        size = size if len(scene.x) >= 16 * size else None
    piece = Piece(scene.x, size)
    own = [box for box in piece.boxes if _is_on(box, scene, piece.view.size)]
    chosen = [(box, kind) for box in sorted(own, key=lambda box: -box.power * (box.stop - box.start))[:1]]
    empty = [box for box in piece.boxes if _is_empty(box, scene, piece.view.size, bool(own))]
    if empty and rng.random() < (0.12 if kind else 1):
        chosen.append((empty[rng.integers(len(empty))], NOISE))
    return [
        (measure(_shortened(cutout))[0], UNKNOWN if name in TAUGHT else name)
        for box, name in chosen
        if (cutout := piece.cut_out(box)) and not (name == NOISE and cutout.is_bare)
    ]


def _shortened(cutout: Cutout) -> Cutout:
    """Later frames would teach little more than the first."""
    return replace(cutout, frames=cutout.frames[:2])


def _time_share(box: Box, scene: Scene) -> float:
    start, stop = box.clean or (box.start, box.stop)
    return max(min(stop, scene.stop) - max(start, scene.start), 0) / max(stop - start, 1)


def _is_floor(box: Box, scene: Scene, size: int) -> bool:
    """Whether a box is a wide band of noise, in which the signal is only a detail."""
    return box.is_steady and box.high - box.low > max(5 * scene.width, 24 / size)


def _is_on(box: Box, scene: Scene, size: int) -> bool:
    overlaps = box.low < scene.center + scene.width / 2 and box.high > scene.center - scene.width / 2
    is_on_time = _time_share(box, scene) > (0.5 if box.is_steady else 0.1)
    return bool(scene.kind) and overlaps and is_on_time and not _is_floor(box, scene, size)


def _is_empty(box: Box, scene: Scene, size: int, was_found: bool) -> bool:
    is_passband = not scene.kind and box.low < scene.center < box.high
    if box.is_steady and box.high - box.low < 12 / size and not is_passband:  # a spur
        return False
    return (
        not scene.kind
        or not _time_share(box, scene)
        or (was_found and _is_floor(box, scene, size) and box.inner < 0.5)
    )
