"""The Monte Carlo engine: seeded trials over a sweep of parameters, on threads or on a cluster."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from sigsift import workers
from sigsift.atomic import PathLike
from sigsift.checkpoint import Checkpoint
from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.study.moments import Moments, stacked

MAX_TRIALS = 10**12
Figures = dict[str, Moments]


@dataclass(frozen=True, eq=False)
class Study:
    """`study[name]` holds the moments of one figure, with a leading axis for each parameter of the sweep."""

    sweep: dict[str, list[Any]]
    results: list[Figures]  # at each point of the sweep, whose last parameter changes fastest
    earlier: list[list[Figures]]  # the results after 10, 20, 50, 100 ... trials, if a history was asked for

    def __getitem__(self, name: str) -> Moments:
        return self._figure(name, [self.results], ())

    def history(self, name: str) -> Moments:
        """The figure after 10, 20, 50, 100 ... and all trials, along one more leading axis."""
        return self._figure(name, [*self.earlier, self.results], (len(self.earlier) + 1,))

    def _figure(self, name: str, stages: list[list[Figures]], shape: tuple[int, ...]) -> Moments:
        if name not in self.results[0]:
            raise InputError(f"the trials gave no figure {name!r}, only {', '.join(self.results[0])}")
        parts = [figures[name] for results in stages for figures in results]
        if len({np.shape(part.mean) for part in parts}) > 1:
            raise InputError(f"{name!r} changes shape over the sweep; take it from `results`")
        return stacked(parts, shape + tuple(map(len, self.sweep.values())))


class _Task(NamedTuple):
    point: int
    start: int  # the first trial, which with the seed fixes the random numbers
    stop: int


def monte_carlo(
    trial: Callable[..., Mapping[str, Any]],
    n_trials: int,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    *,
    seed: int = 0,
    batch: int = 20,
    vectorised: bool = False,
    history: bool = False,
    jobs: int | None = None,
    cluster: Any = None,
    checkpoint: PathLike | None = None,
    progress: Callable[[float], object] | None = None,
) -> Study:
    """Run `trial(rng, **parameters)` n_trials times for each combination of the sweep's values.

    trial: returns real numbers or arrays by name, and draws its randomness from `rng` alone. Every point of
        the sweep sees the same random numbers, which makes differences between points more exact.
    batch: the most trials in one task. The result depends on it and on the seed, but not on the workers.
    vectorised: call `trial(rng, count, **parameters)` once a task; its figures have a first axis of `count`.
    jobs, cluster: threads, by default all cores; or the address of a Dask scheduler, or a Client.
    checkpoint: a file from which a killed run resumes, and with which a finished one goes on to more trials.
    progress: is called with the share that is done.

    >>> study = monte_carlo(lambda rng, n: {"mean": rng.random(n).mean()}, 2000, {"n": [1, 100]})
    >>> (12 * study["mean"].variance).round(2), (12 * study["mean"].variance_error).round(4)
    (array([0.96, 0.01]), array([0.0193, 0.0003]))
    """
    require_count(n_trials, "n_trials", MAX_TRIALS, least=2)
    require_count(seed, "seed", least=0)
    require_count(batch, "batch")
    for name, values in (sweep or {}).items():
        if isinstance(values, str) or not np.iterable(values):
            raise InputError(f"the sweep needs a list of values for {name}, such as [{values!r}]")
    axes = {name: list(values) for name, values in (sweep or {}).items()}
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    if not points:
        raise InputError("a parameter of the sweep has no values")
    run = partial(workers.stream, partial(_run, trial, points, seed, vectorised), jobs=jobs, cluster=cluster)
    settings: dict[str, Any] = {"seed": seed, "batch": batch, "history": history, "points": len(points)}
    settings |= {f"the sweep of {name}": [*map(_label, values)] for name, values in axes.items()}
    file = Checkpoint(checkpoint, "a Monte Carlo study", settings=settings)
    state = _resume(file, run, n_trials) or _State(0, [{}] * len(points), [], [])

    def tasks(first: int) -> Iterator[_Task]:
        for start, stop in _spans(first, n_trials, batch):
            yield from (_Task(point, start, stop) for point in range(len(points)))

    results, earlier, first = list(state.results), state.earlier, state.first
    try:
        with closing(run(tasks(state.done))) as outcomes:
            for task, figures in outcomes:
                old, results[task.point] = results[task.point], _merged(results[task.point], figures)
                # A rare event, like a bit error, is in none of the first trials, which then prove little.
                if checkpoint and (not old or _n_varied(results[task.point]) > _n_varied(old)):
                    first = [*first, (task, figures)]
                if task.point < len(points) - 1:
                    continue
                if history and task.stop == _next_mark(task.start):
                    earlier = [*earlier, list(results)]
                # A last batch that is cut short is not kept: a longer run would draw other numbers for it.
                if task.stop in (task.start + batch, _next_mark(task.start)):
                    state = _State(task.stop, list(results), earlier, first)
                    if file.is_due():
                        file.save(state)
                if progress:
                    progress(task.stop / n_trials)
    finally:
        if state.done:
            file.save(state)
    return Study(axes, results, [stage for stage in earlier if _count(stage) < n_trials])


class _State(NamedTuple):
    done: int  # trials, at every point
    results: list[Figures]
    earlier: list[list[Figures]]
    first: list[tuple[_Task, Figures]]


def _label(value: Any) -> Any:
    """A swept value, as far as it is the same in every process."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float | str | None) else type(value).__name__


def _n_varied(figures: Figures) -> int:
    return sum(bool(figure.m2.any()) for figure in figures.values())


def _count(results: list[Figures]) -> int:
    return next(iter(results[0].values())).n


def _resume(file: Checkpoint, run: Callable[..., Any], n_trials: int) -> _State | None:
    """A function cannot be compared with a saved one, but what it gave in some trials can."""
    if (saved := file.load()) is None:
        return None

    def restored(figures: dict[str, Any]) -> Figures:
        return {name: Moments(*sums) for name, sums in figures.items()}

    done, results, earlier, first = saved
    if done > n_trials:
        raise InputError(f"{file.path}: already holds {done:,} trials; ask for at least as many")
    again = list(run(_Task(*task) for task, _ in first))
    for (_, new), (_, old) in zip(again, first, strict=True):
        if new.keys() != old.keys() or not all(_agree(new[name], Moments(*old[name])) for name in new):
            raise InputError(
                f"{file.path}: was made from other data or settings, since its trials now come out"
                " differently; delete it or name another checkpoint"
            )
    return _State(done, [*map(restored, results)], [[*map(restored, stage)] for stage in earlier], again)


def _agree(new: Moments, old: Moments) -> bool:
    """To within the rounding of another processor."""
    size = np.abs(old.mean).max(initial=0) + np.sqrt(old.m2).max(initial=0)
    pairs = (new.mean, old.mean), (np.sqrt(new.m2), np.sqrt(old.m2))
    return all(np.shape(a) == np.shape(b) and np.allclose(a, b, 0, 1e-9 * size) for a, b in pairs)


def _next_mark(done: int) -> int:
    """The next of 10, 20, 50, 100, 200 and so on."""
    decade = 10 ** max(len(str(done)) - 1, 1)
    return next(mark for mark in (decade, 2 * decade, 5 * decade, 10 * decade) if mark > done)


def _spans(start: int, n_trials: int, batch: int) -> Iterator[tuple[int, int]]:
    while start < n_trials:
        stop = min(start + batch, _next_mark(start), n_trials)
        yield start, stop
        start = stop


def _run(
    trial: Callable[..., Any], points: list[dict[str, Any]], seed: int, vectorised: bool, task: _Task
) -> tuple[_Task, Figures]:
    _keep_freed_memory()
    count, point = task.stop - task.start, points[task.point]
    rng = np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=[task.start])))
    # Copies, since a trial may return an array that the next one overwrites.
    outcomes = (
        [trial(rng, count, **point)] if vectorised else [_copied(trial(rng, **point)) for _ in range(count)]
    )
    if not all(isinstance(o, Mapping) and o and o.keys() == outcomes[0].keys() for o in outcomes):
        raise InputError("every trial must return a dictionary of the same figures")
    figures = {}
    for name in outcomes[0]:
        parts = [np.asarray(outcome[name]) for outcome in outcomes]
        if any(part.dtype.kind not in "biuf" or part.shape != parts[0].shape for part in parts):
            raise InputError(f"the figure {name!r} must be real numbers, of one shape in every trial")
        values = np.asarray(parts[0] if vectorised else parts, float)
        if values.shape[:1] != (count,):
            raise InputError(f"the figure {name!r} has shape {values.shape} for {count} trials")
        with np.errstate(invalid="ignore", over="ignore"):
            figures[name] = Moments.of(values)
        if not np.isfinite(figures[name].m2).all():
            where = f"trials {task.start} to {task.stop - 1}" + f" at {point}" * bool(point)
            raise InputError(f"the figure {name!r} is NaN or infinite in one of {where}")
    return task, figures


def _copied(outcome: Any) -> Any:
    return {k: np.array(value) for k, value in outcome.items()} if isinstance(outcome, Mapping) else outcome


@cache
def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands each
    task's arrays back to the system, and the page faults cost more than vectorised trials do."""
    np.empty(1 << 21)


def _merged(old: Figures, new: Figures) -> Figures:
    if old and {k: np.shape(v.mean) for k, v in old.items()} != {k: np.shape(v.mean) for k, v in new.items()}:
        raise InputError("every trial must return the same figures, in the same shapes")
    return {name: old[name].merged(part) for name, part in new.items()} if old else new
