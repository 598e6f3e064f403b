"""Fine-tuning a recogniser on annotated SigMF recordings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigsift.atomic import PathLike
from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.io.iq import Recording, open_recording
from sigsift.radio.frontend.boxes import Box
from sigsift.radio.frontend.measures import measure
from sigsift.radio.frontend.piece import LENGTH, MIN_LENGTH, Piece
from sigsift.radio.lessons import Lessons
from sigsift.radio.pulses import gaussian_noise
from sigsift.radio.recognizer import Recognizer, as_recognizer
from sigsift.radio.teaching import Progress, calibrated, gather, joined, part

_SPELLINGS = {
    "OOK": "ASK 2ASK ASK2",
    "PAM4": "4PAM",
    "2FSK": "FSK FSK2 BFSK GFSK 2GFSK CPFSK",
    "MSK": "GMSK",
    "4FSK": "FSK4 4GFSK C4FM",
    "BPSK": "2PSK PSK2",
    "QPSK": "4PSK PSK4",
    "PI4-DQPSK": "Π4DQPSK Π4QPSK PI4QPSK",
    "8PSK": "PSK8",
    "QAM16": "16QAM",
    "QAM64": "64QAM",
    "APSK": "16APSK APSK16 32APSK APSK32",
    "AM-DSB": "AM",
    "AM-SSB": "SSB USB LSB",
    "FM": "NFM NBFM WFM WBFM",
}
_ALIASES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
MAX_LABELS = 100
_VIEWS = 24  # of each annotation at most, in more noise and for shorter times
_HELD_OUT = 4  # one annotation of a label in this many


@dataclass(frozen=True, eq=False)
class Tuning:
    model: Recognizer
    counts: dict[str, int]  # of the annotations that were used
    n_held_out: int
    accuracy_before: float | None  # on the held-out annotations
    accuracy: float | None
    notes: list[str]


def tune(
    recordings: Sequence[PathLike | Recording],
    model: Recognizer | PathLike | None = None,
    scenes: int = 4000,
    epochs: int = 6,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = None,
) -> Tuning:
    """Teach a recogniser the labelled annotations of SigMF recordings. A label that it lacks becomes a class.

    It goes over generated `scenes` too, so as not to forget. A quarter of the annotations only score it.
    """
    from sigsift.radio import nets

    require_count(seed, "seed", least=0)
    base, rng = as_recognizer(model), np.random.default_rng(seed)
    marked = [
        (r, a) for r in map(open_recording, recordings) for a in r.annotations if (a["label"] or "").strip()
    ]
    classes = list(base.classes)
    labels = [_class_of(annotation["label"], classes) for _, annotation in marked]
    if len(classes) > MAX_LABELS:
        raise InputError(
            f"the annotations have over {MAX_LABELS} different labels; a label names a kind of signal"
        )
    totals = Counter(labels)
    learnt: list[Lessons] = []
    held: list[tuple[np.ndarray, int]] = []
    counts: dict[str, int] = {}
    for index, ((recording, annotation), label) in enumerate(zip(marked, labels, strict=True)):
        is_held = counts.get(classes[label], 0) % _HELD_OUT == _HELD_OUT - 1
        count = 1 if is_held else int(np.clip(20 * _VIEWS // totals[label], 1, _VIEWS))
        if views := list(_views(recording, annotation, count, rng)):
            counts[classes[label]] = counts.get(classes[label], 0) + 1
            held += [(views[0], label)] * is_held
            learnt += [
                Lessons(v, np.full(len(v), label), np.zeros(len(v), int)) for v in views if not is_held
            ]
        if progress:
            progress(0.3 * (index + 1) / len(marked))
    if not learnt:
        raise InputError("the recordings have no SigMF annotation with a core:label and enough samples")

    own, old = joined(learnt), gather(scenes, seed + 1, jobs, progress=part(progress, 0.3, 0.9))
    is_spare = old.bursts % 5 == 0
    repeats = max(len(old.labels) // (3 * len(own.labels)), 1)  # so that they make about a quarter
    x, y, _ = joined([Lessons(*(column[~is_spare] for column in old)), *[own] * repeats])
    spare = Lessons(*(column[is_spare] for column in old))
    module = base.network.module()
    assert isinstance(module, nets.MeasureNet)
    with nets.seeded(seed):
        module.add_classes(len(classes) - len(base.classes))
    options: dict[str, Any] = {
        "epochs": epochs,
        "seed": seed,
        "jobs": jobs,
        "progress": part(progress, 0.9, 1),
    }
    history = nets.fit(module, (x, y), joined([spare, own])[:2], batch_size=64, learning_rate=2e-4, **options)
    network = nets.freeze(module, classes, x.shape[1:], history)
    network.provenance = base.network.provenance | {"tuned on": counts}
    tuned = calibrated(network, spare)

    def accuracy(m: Recognizer) -> float | None:
        return (
            float(np.mean([m.name(m.evidence(v))[0] == classes[label] for v, label in held]))
            if held
            else None
        )

    lost = len(marked) - sum(counts.values())
    notes = [f"{lost:,} annotations were too short to use."] * bool(lost)
    notes += [f"No label has {_HELD_OUT} annotations, so none was held out to score the model."] * (not held)
    return Tuning(tuned, counts, len(held), accuracy(base), accuracy(tuned), notes)


def _class_of(label: str, classes: list[str]) -> int:
    """The label's place in `classes`, which gains it if need be."""

    def key(name: str) -> str:
        plain = "".join(filter(str.isalnum, name)).upper()
        return key(_ALIASES[plain]) if plain in _ALIASES else plain or name

    if key(label) not in (keys := [*map(key, classes)]):
        classes.append(label.strip())
        return len(keys)
    return keys.index(key(label))


def _views(
    recording: Recording, annotation: dict[str, Any], count: int, rng: np.random.Generator
) -> Iterable[np.ndarray]:
    """The measures of an annotated signal as `recognize` would find it, and then of varied copies."""
    rate = recording.rate
    low, high = (-0.5 * (not recording.is_real), 0.5)
    if rate and annotation["low"] is not None and annotation["high"] is not None:
        low, high = max(annotation["low"] / rate, low), min(annotation["high"] / rate, high)
    for view in range(count):
        length = int(min(annotation["count"], LENGTH // 8) * (rng.uniform(0.4, 1) if view else 1))
        start = annotation["start"] + (int(rng.integers(annotation["count"] - length + 1)) if view else 0)
        first, last = max(start - length, 0), min(start + 2 * length, recording.n_samples)
        if min(last - start, length) < MIN_LENGTH or high <= low:
            continue
        x = recording.read(first, last)
        if view:
            noise = gaussian_noise(rng, len(x)) * float(
                np.std(x[start - first :][:length], dtype=complex).real
            )
            x += (noise.real if recording.is_real else noise) * 10 ** rng.uniform(-2, -0.6)
        piece = Piece(x)
        stop = min(start + length, last)
        box = Box(start - first, stop - first, low, high, 0, piece.noise)
        overlaps = [(_overlap(found, box), found) for found in piece.boxes]
        share, best = max(overlaps, key=lambda pair: pair[0] * pair[1].power, default=(0, box))
        if share:  # the front end's own band, but only the annotated time
            box = Box(
                max(box.start, best.start),
                min(box.stop, best.stop),
                best.low,
                best.high,
                0,
                best.noise,
                best.is_steady,
            )
        if cutout := piece.cut_out(box):
            yield measure(cutout)[0]


def _overlap(found: Box, marked: Box) -> float:
    """The share of the marked time that a box covers, if it lies mostly in the marked band."""
    shared = min(found.high, marked.high) - max(found.low, marked.low)
    time = (min(found.stop, marked.stop) - max(found.start, marked.start)) / (marked.stop - marked.start)
    return time if time > 0.3 and shared > 0.25 * (found.high - found.low) else 0
