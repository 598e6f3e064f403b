"""The search for one bandwidth a column, or one for all."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from sigsift import gram, workers
from sigsift.kernels import Epanechnikov
from sigsift.regression.smoothing.cells import CellCriterion
from sigsift.regression.smoothing.criteria import MOST_FOR_ALL, SUBSAMPLE, Criterion, PairCriterion, Problem
from sigsift.regression.smoothing.points import APART, FLAT, Recipe
from sigsift.regression.smoothing.space import DISTINCT, Space
from sigsift.simd import Array

PILOT_PAIRS = 1.5e6  # the cost of a gradient on the rows that the global search of a large table uses
MOST_PAIRS = 1.2e8  # and on those that its last descent uses
RESTART_PAIRS = 9e5  # Σ over restarts of a gradient's cost; the sixth to eighth columns each triple it
MOST_RESTARTS, PATIENCE = 48, 12  # the latter in pairs of restarts that bring nothing
SAME = 1e-3  # two minima whose criteria differ by less are taken for one
WIDE = 1.3  # chance alone hardly ever gives a column a greater precision
CHANCE = 8.0  # nor lowers n times the criterion by more
NEGLIGIBLE = 5e-4  # what smoothing a column away may add to the criterion


class Found(NamedTuple):
    value: float
    p: Array


def exact_criterion(problem: Problem, precisions: Array) -> Criterion:
    return (PairCriterion if PairCriterion.suits(problem) else Criterion)(problem, precisions)


def _best(candidates: list[Found]) -> Found:
    return min(candidates, key=lambda found: found.value)


def _scan(criterion: Criterion, space: Space, ratio: float) -> list[Found]:
    """The criterion along a common scale, from wide to narrower than the rows' spacing."""
    n, d = criterion.problem.rows.x.shape
    scale, line, best = 4.0 / space.bases.min() ** (space.size == 1), [], np.inf
    while scale > 1e-7:
        p = space.at_scale(scale)
        line.append(Found(value := criterion.value(space.precisions(p)), p))
        if value > best - 1e-6 and (scale < 0.3 * n ** (-1 / d) or criterion.is_hopeless(best)):
            break
        scale, best = scale / (ratio if scale < 2 else 2), min(best, value)
    return line


def _dips(line: list[Found]) -> list[Found]:
    """The local minima that could hold the global one, best first. Of a plateau, its wide end."""
    values = np.array([np.inf, *(found.value for found in line), np.inf])
    are_dips = (values[1:-1] < values[:-2] - 1e-9) & (values[1:-1] <= values[2:] + 1e-9)
    dips = sorted((line[k] for k in np.flatnonzero(are_dips)), key=lambda found: found.value)
    return [dip for dip in dips[:3] if dip.value < values.min() + 0.2] or [_best(line)]


def _descend(
    criterion: Criterion, space: Space, start: Array, tolerance: float, rival: Found | None = None
) -> Found:
    """L-BFGS. It gives up once it is plainly heading for its rival, or for somewhere worse."""
    seen: list[Found] = []
    grace = np.clip(3e6 / criterion.cost(), 8, 25)  # evaluations before a descent is judged
    gain = 3.0  # scipy's first step has length 1, which is too long in p

    def objective(z: Array) -> tuple[float, Array]:
        p = z / gain
        precisions, rates = space.unfold(p)
        value, by_precision, _ = criterion.gradient(precisions)
        seen.append(Found(value, p))
        if rival and (lead := _best(seen).value - rival.value) > 0:
            if np.abs(p - rival.p).max() < 0.15 and lead < 10 * SAME:
                seen.append(rival)
                raise StopIteration
            if len(seen) > grace and 5 * (_best(seen[:-5]).value - _best(seen).value) < lead:
                raise StopIteration
        return value, np.bincount(space.owners, by_precision) * rates / gain

    options = {"ftol": tolerance / 5, "gtol": tolerance, "maxfun": 150, "maxls": 6}
    bounds = Bounds(gain * space.least, gain * space.most)
    with suppress(StopIteration):
        minimize(objective, gain * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return _best(seen)


def _walk(
    criterion: Criterion, space: Space, start: Array, step: float, finest: float, span: int = 1
) -> Found:
    """Compass search, for a criterion that has no gradient or many kinks. It looks `span` steps each way."""
    known: dict[bytes, Found] = {}

    def visit(p: Array) -> Found:
        if (key := p.round(9).tobytes()) not in known:
            known[key] = Found(criterion.value(space.precisions(p)), p)
        return known[key]

    best, shift = visit(start), np.zeros(space.size)
    moves = [k for k in range(-span, span + 1) if k]
    while step >= finest and len(known) < 150 * span * space.size:
        before = best
        for axis in np.eye(space.size):
            best = _best([best, *(visit(space.clip(best.p + k * step * axis)) for k in moves)])
        if best.value > before.value - 1e-9:
            step /= 2 * span
    for axis in np.eye(space.size) * 2 * step if isinstance(criterion, CellCriterion) else []:
        ends = (known.get((best.p + side * axis).round(9).tobytes(), best) for side in (-1, 1))
        low, high = (end.value - best.value for end in ends)
        if min(low, high) > 0:  # on to the foot of the parabola through the last steps
            shift += axis * (low - high) / (2 * (low + high))
    return Found(best.value, best.p + shift)


def _globally(problem: Problem, space: Space) -> Found:
    """Descend from the dips of a scan, from much narrower single columns, and from random places."""
    n, d = problem.rows.x.shape
    criterion = exact_criterion(problem, space.precisions(space.at_scale(1.0)))
    line = _scan(criterion, space, 2**0.5 if space.size == 1 else 2.0)
    if space.size == 1:
        return _best([_descend(criterion, space, dip.p, 1e-8) for dip in _dips(line)])
    # Very narrow bandwidths make a plateau, on which a descent would stay.
    home = _best([each for each in line if each.p[0] <= space.at_scale(0.3 * n ** (-1 / (4 + d)))[0]])
    starts = [home, *(dip for dip in _dips(line) if dip is not home)]
    best = _best([_descend(criterion, space, start.p, 1e-5) for start in starts])
    for axis in np.eye(space.size)[space.is_numeric]:  # fine detail looks like noise from far away
        probes = [space.clip(best.p + step * axis) for step in (1.5, 3.0, 4.5) if step + best.p @ axis < 5.5]
        probe = _best([best, *(Found(criterion.value(space.precisions(p)), p) for p in probes)])
        if probe.value < best.value - SAME:
            best = _descend(criterion, space, probe.p, 1e-5)
    return _restarted(problem, space, home, best)


def _restarted(problem: Problem, space: Space, home: Found, best: Found) -> Found:
    """Restart in pairs, for longer if the restarts end in different minima."""
    n, alone = len(problem.rows.x), problem._replace(recipe=replace(problem.recipe, jobs=1))
    criterion = exact_criterion(alone, space.precisions(best.p))
    rng, is_rugged, quiet = np.random.default_rng(problem.seed), False, 0
    affordable = RESTART_PAIRS * 3.0 ** min(max(space.size - 5, 0), 3) / criterion.cost()
    rounds = int(np.clip(min(affordable, n / 6), 2, MOST_RESTARTS) / 2)
    for done in range(1, rounds + 1):
        starts = home.p + 0.3 + rng.normal(0, 0.8, (2, space.size))
        if is_rugged:  # the second becomes the best so far, widened, with about one column changed
            changed = rng.random(space.size) < 1 / space.size
            widened = space.scaled(best.p, math.exp(rng.random() * max(np.median(best.p - home.p), 1.1)))
            starts[1] = np.where(changed, starts[1] * rng.integers(2), widened)
        task = partial(_descend, criterion, space, tolerance=1e-4, rival=best)
        starts = space.clip(starts)
        found = (
            workers.run(task, starts, problem.recipe.jobs) if criterion.cost() > 1e6 else [*map(task, starts)]
        )
        is_rugged |= any(abs(each.value - best.value) > SAME for each in found)
        quiet += 1
        if _best(found).value < best.value - SAME:
            best, quiet = _descend(criterion, space, _best(found).p, 1e-6), 0
        if quiet == PATIENCE or (not is_rugged and done >= rounds / 6):
            break
    return best


def _thinned(problem: Problem, size: int) -> Problem:
    """With at most that many rows, drawn at random."""
    rng = np.random.default_rng(problem.seed)
    rows, held_out = (
        part and part.take(np.sort(rng.permutation(len(part.x))[:size]))
        for part in (problem.rows, problem.held_out)
    )
    return problem._replace(rows=rows or problem.rows, held_out=held_out)


def _shrinkage(recipe: Recipe, precisions: Array, growth: float) -> float:
    """What theory multiplies the best bandwidths by when the rows grow by that factor."""
    order = 8 if recipe.degree == 2 else 4
    return growth ** (-1 / (order + np.count_nonzero(precisions[: recipe.numeric] > 0.8)))


def _from_pilot(problem: Problem, space: Space, size: int) -> tuple[Found, int]:
    """Search a subsample globally, and from there as many rows as is affordable. Return their number too."""
    recipe, n = problem.recipe, len(problem.rows.x)
    p = _globally(_thinned(problem, size), space).p
    is_long = n > MOST_FOR_ALL  # then the criterion is of a subsample, whose noise makes precision idle
    pilot = space.precisions(p)
    expected = pilot / _shrinkage(recipe, pilot, n / size) ** 2
    if (work := recipe.work(expected, n, min(n, SUBSAMPLE))) > MOST_PAIRS:
        problem = _thinned(problem, n := max(int(n * MOST_PAIRS / work), min(n, 4000)))
    p = space.scaled(p, _shrinkage(recipe, pilot, n / size))
    criterion = exact_criterion(problem, space.precisions(p))
    line = [space.scaled(p, 2.0**-k) for k in range(1 + int(math.log2(n / size) / space.size))]
    if len(line) > 1:  # detail that the subsample was too sparse to show
        p = min(line, key=lambda each: criterion.value(space.precisions(each)))
    return _descend(criterion, space, p, 3e-4 if is_long else 1e-5), n


def _on_cells(problem: Problem, space: Space) -> tuple[Found, Criterion]:
    criterion = CellCriterion(problem, space.spreads)
    best = _dips(_scan(criterion, space, 2.0))[0]
    if space.size > 1:
        best = _walk(criterion, space, best.p, math.log(2), 0.5)
    criterion.levels = criterion.levels_for(space.precisions(best.p), 1.5 if space.size == 1 else 1.0)
    return _walk(criterion, space, best.p, 0.3, 0.15), criterion


def stand_in(recipe: Recipe) -> tuple[Recipe, float]:
    """A uniform kernel has no gradient. Epanechnikov's does, and smooths as much at 1.27 times its width."""
    return (replace(recipe, kernel=Epanechnikov()), 0.786) if recipe.code == gram.UNIFORM else (recipe, 1.0)


def search(problem: Problem, shared: bool) -> tuple[Array, Array, Criterion]:
    """The best precisions, which columns are irrelevant, and the criterion that said so."""
    space, n = Space(problem, shared), len(problem.rows.x)
    recipe, factor = stand_in(problem.recipe)
    smooth = problem._replace(recipe=recipe)
    if CellCriterion.suits(smooth):
        best, criterion = _on_cells(smooth, space)
        precisions, irrelevant = _drop_irrelevant(criterion, space.precisions(best.p), not shared)
        return np.where(precisions > 2 * FLAT, precisions / factor**2, precisions), irrelevant, criterion
    size = max(int(math.sqrt(PILOT_PAIRS / recipe.pair_cost)), 1100 if recipe.pair_cost < 5 else 400)
    best, used = _from_pilot(smooth, space, size) if n > 1.5 * size else (_globally(smooth, space), n)
    p = space.scaled(best.p, factor)
    criterion = exact_criterion(_thinned(problem, used) if used < n else problem, space.precisions(p))
    if recipe.code not in (gram.GAUSSIAN, gram.LAPLACIAN, gram.CAUCHY):
        # A kernel with an edge makes kinks, between which a descent stops. Look as widely as is cheap.
        span = int(np.clip(2e7 / (criterion.cost() * space.size**2), 1, 60))
        p = _walk(criterion, space, p, 0.2 if span < 4 else 0.8 / span, 0.003 if span > 1 else 0.15, span).p
    precisions = space.precisions(p)
    if (at_limit := ~space.is_numeric[space.owners] & (precisions > 0.99 * DISTINCT)).any():
        precisions = min(np.where(at_limit, APART, precisions), precisions, key=criterion.value)
    precisions, irrelevant = _drop_irrelevant(criterion, precisions, not shared)
    narrow = space.is_numeric[space.owners] & (precisions > 2 * FLAT)
    precisions[narrow] /= _shrinkage(recipe, precisions, n / used) ** 2
    return precisions, irrelevant, criterion


def _drop_irrelevant(criterion: Criterion, precisions: Array, may_change: bool) -> tuple[Array, Array]:
    """Smooth away the columns that add nothing. Also say which add no more than chance would."""
    recipe, irrelevant = criterion.problem.recipe, np.zeros(len(precisions), bool)
    if may_change:
        precisions[[column.min() == column.max() for column in criterion.problem.rows.x.T]] = FLAT
    suspects = np.flatnonzero(precisions < WIDE)
    base = criterion.value(precisions) if len(suspects) else 0.0
    for c in suspects:
        is_flat = precisions[c] < 2 * FLAT
        if is_flat and not (recipe.degree and c < recipe.numeric):
            irrelevant[c] = True
            continue
        trial = np.where(np.arange(len(precisions)) == c, 0.0, precisions)
        irrelevant[c] = criterion.value(trial) - base < max(CHANCE / criterion.size, 2e-5)
        if may_change and irrelevant[c] and not is_flat:
            trial[c] = FLAT
            precisions = trial if criterion.value(trial) < base + NEGLIGIBLE else precisions
    return precisions, irrelevant
