"""Training the recogniser on generated scenes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from sigsift import workers
from sigsift.atomic import PathLike
from sigsift.checkpoint import Checkpoint
from sigsift.checks import require_count
from sigsift.radio.frontend.measures import VERSION
from sigsift.radio.lessons import CLASSES, Lessons, lessons
from sigsift.radio.network import TrainedNetwork
from sigsift.radio.recognizer import Recognizer

Progress = Callable[[float], object] | None
MAX_SCENES = 10_000_000
_BATCH = 50  # scenes a task
_HELD_OUT = 20  # one burst in this many picks the epoch and sets the confidence


def teach(
    scenes: int = 120_000,
    epochs: int = 40,
    seed: int = 0,
    jobs: int | None = None,
    cluster: Any = None,
    checkpoint: PathLike | None = None,
    progress: Progress = None,
) -> Recognizer:
    """A new recogniser. The defaults made the one that comes with sigsift.

    Making the scenes takes most of the time; that is what `cluster` spreads and `checkpoint` keeps.
    """
    from sigsift.radio import nets

    require_count(epochs, "epochs")
    x, labels, bursts = data = gather(scenes, seed, jobs, cluster, checkpoint, part(progress, 0, 0.85))
    held = bursts % _HELD_OUT == 0
    module = nets.build("MeasureNet", {"n_measures": x.shape[1], "n_classes": len(CLASSES)}, seed)
    assert isinstance(module, nets.MeasureNet)
    module.standardise(x[:50_000])
    options: dict[str, Any] = {
        "batch_size": 256,
        "learning_rate": 2e-3,
        "weight_decay": 0.1,
        "patience": None,
    }
    options |= {"epochs": epochs, "seed": seed, "jobs": jobs, "progress": part(progress, 0.85, 1)}
    history = nets.fit(module, (x[~held], labels[~held]), (x[held], labels[held]), **options)
    network = nets.freeze(module, CLASSES, x.shape[1:], history)
    network.provenance = {"scenes": scenes, "frames": len(x), "epochs": epochs, "seed": seed}
    return calibrated(network, Lessons(*(column[held] for column in data)))


def part(progress: Progress, start: float, stop: float) -> Progress:
    return progress and (lambda done: progress(start + done * (stop - start)))


def gather(
    scenes: int,
    seed: int,
    jobs: int | None = None,
    cluster: Any = None,
    checkpoint: PathLike | None = None,
    progress: Progress = None,
) -> Lessons:
    require_count(scenes, "scenes", MAX_SCENES, least=_BATCH)
    require_count(seed, "seed", least=0)
    saved = Checkpoint(
        checkpoint, "a recogniser's scenes", None, {"seed": seed, "measures": VERSION}, every=60
    )
    batches = [range(start, start + _BATCH) for start in range(0, scenes, _BATCH)]
    done = saved.load() or []
    for batch in workers.stream(partial(lessons, seed), batches[len(done) :], jobs, cluster):
        done.append(tuple(batch))
        if saved.is_due() or len(done) == len(batches):
            saved.save(done)
        if progress:
            progress(len(done) / len(batches))
    return joined([Lessons(*batch) for batch in done[: len(batches)]])


def joined(parts: list[Lessons]) -> Lessons:
    measures, labels, _ = map(np.concatenate, zip(*parts, strict=True))
    is_new = np.concatenate([np.diff(part.bursts, prepend=-1) != 0 for part in parts])
    return Lessons(measures, labels, np.cumsum(is_new) - 1)


def calibrated(network: TrainedNetwork, held_out: Lessons) -> Recognizer:
    """A recogniser whose temperature makes the names of unseen bursts likeliest."""
    _, firsts, counts = np.unique(held_out.bursts, return_index=True, return_counts=True)
    logits = np.add.reduceat(network.logits(held_out.measures), firsts) / counts[:, None]
    truth = np.arange(len(firsts)), held_out.labels[firsts]
    best = minimize_scalar(lambda t: -log_softmax(logits / t, axis=1)[truth].mean(), bounds=(0.5, 5))
    model = Recognizer(float(best.x))
    model.network = network
    return model
