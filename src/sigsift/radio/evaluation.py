"""Testing networks on frames that they have not seen, beside the cumulant baseline."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigsift import workers
from sigsift.errors import InputError
from sigsift.io.iq import is_recording
from sigsift.radio.cumulants import CumulantClassifier
from sigsift.radio.datasets import Dataset
from sigsift.radio.framefiles import open_dataset
from sigsift.radio.network import TrainedNetwork

BASELINE = "cumulant tree"
_BLOCK = 1 << 19  # samples


@dataclass(frozen=True, eq=False)
class Score:
    """Accuracies are fractions."""

    name: str
    accuracy: float
    standard_error: float  # if the frames are independent
    by_snr: dict[float, float]
    by_class: dict[str, float]
    confusion: np.ndarray  # counts, with a row for each true class and a column for each answer
    n_parameters: int  # of a network; the baseline's are its tree's nodes
    frames_per_second: float  # on one thread
    history: list[dict[str, float]]


@dataclass(frozen=True, eq=False)
class Evaluation:
    scores: list[Score]  # the baseline is last
    classes: list[str]
    n_frames: int
    is_test_part: bool
    notes: tuple[str, ...]

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Rows of accuracies in percent, with a column for each model."""

        def rows(heading: str, part: str, label: str) -> list[dict[str, Any]]:
            return [
                {heading: label.format(key)} | {s.name: 100 * getattr(s, part)[key] for s in self.scores}
                for key in getattr(self.scores[0], part)
            ]

        tables = {"by SNR": rows("SNR", "by_snr", "{:g} dB"), "by class": rows("class", "by_class", "{}")}
        return {title: table for title, table in tables.items() if table}

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        part = "the test part" if self.is_test_part else "all of the data"
        width = 2 + max(12, *map(len, [*self.classes, *(score.name for score in self.scores)]))
        head = f"{'':{width}}{'accuracy':>14}{'parameters':>12}{'frames/s':>11}"
        lines = [f"On {self.n_frames:,} frames, {part}:", head] + [
            f"{s.name:{width}}{100 * s.accuracy:8.1f} ±{s.standard_error:4.1%}"
            f"{s.n_parameters:12,}{s.frames_per_second:11,.0f}"
            for s in self.scores
        ]
        for title, table in self.tables().items():
            names = [score.name for score in self.scores]
            lines += ["", f"{'% ' + title:{width}}" + "".join(f"{name:>{width}}" for name in names)]
            for label, *values in (row.values() for row in table):
                lines.append(f"{label:{width}}" + "".join(f"{value:{width}.1f}" for value in values))
        scores = [vars(s) | {"by_snr": {f"{k:g}": v for k, v in s.by_snr.items()}} for s in self.scores]
        return vars(self) | {"scores": scores, "accuracy": self.scores[0].accuracy}, lines


def evaluate(
    networks: TrainedNetwork | Mapping[str, TrainedNetwork],
    data: Any,
    jobs: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Evaluation:
    """Test one network, or any number by name, on whatever `open_dataset` takes.

    If a network was trained on these data, only their test part is used, and the baseline learns from the
    training part. Otherwise all frames are, and the baseline learns from each half to name the other.
    """
    networks = {networks.architecture: networks} if isinstance(networks, TrainedNetwork) else dict(networks)
    dataset = open_dataset(data, max((network.shape[-1] for network in networks.values()), default=None))
    dataset.require_labels()
    if any(map(is_recording, dataset.paths)) and {n.shape[-1] for n in networks.values()} - {
        dataset.x.shape[2]
    }:
        # Frames of another length are split elsewhere, so those that a network has seen would go unnoticed.
        raise InputError(f"{dataset.x.name}: is cut to one length of frame, which must be each network's own")
    fingerprint = dataset.fingerprint()
    strangers = {name: n for name, n in networks.items() if n.provenance.get("data") != fingerprint}
    if is_test_part := len(strangers) < len(networks):
        parts = dataset.split()
        test, notes = _known(parts["test"], networks)
        folds = [(_known(parts["training"], networks)[0], np.arange(len(test)))]
    else:
        test, notes = _known(dataset, networks)
        halves = np.flatnonzero(is_early := test.places() < 0.5), np.flatnonzero(~is_early)
        if not len(halves[0]):
            raise InputError(f"{dataset.x.name}: has too few frames for a test")
        folds = [(test.subset(halves[1]), halves[0]), (test.subset(halves[0]), halves[1])]
    _require_unseen(test, strangers)
    present = [dataset.classes[label] for label in np.unique(test.labels)]
    classes = list(dict.fromkeys([*present, *(name for n in networks.values() for name in n.classes)]))

    scores = []
    for name, network in networks.items():
        network.predict(test.x[:1])  # the start is not timed
        answers, seconds = _timed(network.predict, test, jobs)
        named = _renumbered(answers, network.classes, classes)
        scores.append(_score(name, named, test, classes, network.n_parameters, seconds, network.history))
        if progress:
            progress(len(scores) / (len(networks) + 1))
    answers, seconds = np.empty(len(test), int), 0.0
    for known, rows in folds:
        baseline = CumulantClassifier().fit(known.x, known.labels)
        answers[rows], spent = _timed(baseline.predict, test.subset(rows), jobs)
        seconds += spent
    named = _renumbered(answers, dataset.classes, classes)
    scores.append(_score(BASELINE, named, test, classes, baseline.tree.tree_.node_count, seconds, []))
    return Evaluation(scores, classes, len(test), is_test_part, (*dataset.notes, *notes))


def name_frames(network: TrainedNetwork, data: Any, jobs: int | None = None) -> dict[str, np.ndarray]:
    """Each frame's likeliest `modulation` and its `probability`, after its `label` if it has one."""

    def best(x: np.ndarray) -> np.ndarray:
        shares = network.probabilities(x)
        return np.column_stack([shares.argmax(axis=1), shares.max(axis=1)])

    dataset = open_dataset(data, network.shape[-1])
    _require_fit(dataset, network)
    answers, shares = _timed(best, dataset, jobs)[0].T
    labels = {"label": np.array(dataset.classes)[dataset.labels]} if dataset.classes else {}
    return labels | {"modulation": np.array(network.classes)[answers.astype(int)], "probability": shares}


def _require_fit(dataset: Dataset, network: TrainedNetwork) -> None:
    try:
        network.require_shape(dataset.x.shape[1:])
    except InputError as error:
        raise InputError(f"{dataset.x.name}: {error}") from error


def _known(dataset: Dataset, networks: dict[str, TrainedNetwork]) -> tuple[Dataset, list[str]]:
    """The frames of the classes that every network was taught."""
    for network in networks.values():
        _require_fit(dataset, network)
    is_known = np.array([all(name in n.classes for n in networks.values()) for name in dataset.classes])
    unknown = ", ".join(dataset.classes[label] for label in np.unique(dataset.labels) if not is_known[label])
    if not (is_kept := is_known[dataset.labels]).any():
        taught = ", ".join(next(iter(networks.values())).classes)
        raise InputError(f"{dataset.x.name}: has the classes {unknown}, but the network knows {taught}")
    notes = [f"Classes that a network was not taught were left out: {unknown}."] if unknown else []
    return dataset.subset(np.flatnonzero(is_kept)), notes


def _require_unseen(test: Dataset, networks: dict[str, TrainedNetwork]) -> None:
    """Two generated sets with one seed begin alike, whatever their sizes."""
    digests = test.digests() if networks else np.empty(0)
    for name, network in networks.items():
        if len(np.intersect1d(digests, network.provenance.get("seen", []))) > 1:  # one may be mere silence
            raise InputError(
                f"{test.x.name}: has frames that {name} was trained on. Name the whole set that it learnt"
                " from, whose test part is then used, or generate frames with another seed"
            )


def _timed(predict: Callable[[Any], Any], dataset: Dataset, jobs: int | None) -> tuple[np.ndarray, float]:
    """The answers, and the processor time that they took, without the reading."""
    step = 1 + _BLOCK // dataset.x.shape[2]

    def answer(first: int) -> tuple[np.ndarray, float]:
        x, start = dataset.x[first : first + step], time.thread_time()
        return predict(x), time.thread_time() - start

    answers, seconds = zip(*workers.run(answer, range(0, len(dataset), step), jobs), strict=True)
    return np.concatenate(answers), sum(seconds)


def _renumbered(labels: np.ndarray, names: Any, classes: list[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(classes)}
    return np.array([numbers.get(name, -1) for name in names])[labels]


def _score(
    name: str, answers: np.ndarray, test: Dataset, classes: list[str], size: int, seconds: float, history: Any
) -> Score:
    truth, levels = _renumbered(test.labels, test.classes, classes), test.snr_levels()
    is_right, confusion = answers == truth, np.zeros((truth.max() + 1, len(classes)), int)
    np.add.at(confusion, (truth, answers), 1)
    by_snr = {float(at): float(is_right[levels == at].mean()) for at in np.unique(levels) if np.isfinite(at)}
    by_class = dict(zip(classes, (confusion.diagonal() / confusion.sum(axis=1)).tolist(), strict=False))
    error, speed = float(is_right.std() / len(test) ** 0.5), len(test) / max(seconds, 1e-6)
    return Score(name, float(is_right.mean()), error, by_snr, by_class, confusion, size, speed, history)
