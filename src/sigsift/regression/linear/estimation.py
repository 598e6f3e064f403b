"""Maximum likelihood in y = Ax + n."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtr

from sigsift.checks import require_count, require_within
from sigsift.errors import InputError
from sigsift.regression.linear import accuracy, inputs, norms
from sigsift.regression.linear.design import REMEDY, Problem, prepare
from sigsift.regression.linear.fit import LinearFit, Spread
from sigsift.regression.linear.noise import Whitener, noise_named

MAX_DEGREE = 30
NEARLY_DEPENDENT = 1e6  # the condition number at which data of six digits no longer fix the coefficients
SIMULATION_WORK = 3e9  # for the errors of a minimax fit: about two seconds


class _Solution(NamedTuple):
    unknowns: np.ndarray  # a column for each right-hand side
    residuals: np.ndarray  # whitened, with any ridge's rows
    method: str
    find_spread: Callable[[], Spread] | None
    rank: int
    is_centred: bool  # whether there is a constant column
    condition: float = 1.0  # of the scaled columns, if known


def estimate(
    A: Any,
    y: ArrayLike,
    noise: str = "gaussian",
    *,
    intercept: bool = False,
    degree: int = 1,
    weights: ArrayLike | None = None,
    noise_cov: ArrayLike | None = None,
    noise_std: float | None = None,
    ridge: float = 0.0,
    minimum_norm: bool = False,
    names: Sequence[str] | None = None,
    seed: int = 0,
) -> LinearFit:
    """The most likely x in y = Ax + n, for y of shape (rows,) or (rows, right-hand sides).

    A: an array, a sparse matrix or a LinearOperator. With Gaussian noise, A and y may be complex.
    noise: "gaussian" gives least squares, "laplace" least absolute error and "uniform" the minimax fit.
    intercept: add a constant term.
    degree: also fit the powers of each column, up to this one.
    weights: one a row, in proportion to 1 / the noise's variance there. A row of weight 0 is ignored.
    noise_cov: the noise's known covariance matrix, or its known variance in each row.
    noise_std: the noise's known deviation (where the weight is 1). By default it is estimated.
    ridge: add ridge·|x|² to the sum of squares. The errors are then those of the Bayesian posterior.
    minimum_norm: of many equally good fits, return the shortest x, in place of an error.
    names: of A's columns, for messages.
    seed: of the simulation that gives a minimax fit its errors.

    >>> estimate([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).coef
    array([1., 2.])
    """
    noise = noise_named(noise)
    require_count(degree, "degree", MAX_DEGREE)
    require_count(seed, "seed", least=0)
    require_within(ridge, "ridge", "[0, inf)")
    if noise_std is not None:
        require_within(noise_std, "noise_std", "(0, inf)")
    if names is None and hasattr(A, "columns"):
        names = list(map(str, A.columns))
    A, Y = inputs.matrix(A, noise != "gaussian" or degree > 1), inputs.numbers(y, "y")
    if len(Y) != A.shape[0]:
        hint = "; is A transposed?" * (len(Y) == A.shape[1])
        raise InputError(
            f"A has {A.shape[0]:,} rows and {A.shape[1]:,} columns, but y has {len(Y):,} rows{hint}"
        )
    terms = list(map(str, range(A.shape[1]) if names is None else names))
    if len(terms) != A.shape[1]:
        raise InputError(f"there are {len(terms)} names for the {A.shape[1]} columns of A")
    origin = inputs.origin(A, intercept, degree) if degree > 1 else None
    columns = A
    if origin is not None:
        columns = inputs.numbers(inputs.powers(A, degree, origin), "a power of A")
        terms = inputs.power_names(terms, degree, origin)

    problem = Problem(bool(intercept), Whitener.of(len(Y), weights, noise_cov), ridge, minimum_norm, terms)
    white = problem.whiten(Y)
    is_complex = "c" in (np.dtype(A.dtype).kind, white.dtype.kind)
    if noise != "gaussian" and (is_complex or ridge or problem.whiten.lower is not None):
        what = "complex numbers" if is_complex else "a ridge" if ridge else "a full noise covariance"
        raise InputError(f"only Gaussian noise goes with {what}")
    gains, count = problem.whiten.gains, len(terms) + problem.intercept
    n_rows = len(Y) if gains is None else int(np.count_nonzero(gains))
    if not n_rows or (n_rows < count and not (ridge or minimum_norm)):
        raise InputError(
            f"there are fewer rows than unknowns: {n_rows:,} sample{'s' * (n_rows != 1)}"
            f"{' of weight above zero' * (n_rows < len(Y))} for {count:,}. {REMEDY}"
        )
    known_std = 1.0 if noise_std is None and noise_cov is not None else noise_std
    found = None if isinstance(columns, np.ndarray) else _solve_iteratively(A, white, problem, is_complex)
    if found is None:
        columns = columns if isinstance(columns, np.ndarray) else inputs.dense(A)
        found = _solve_dense(columns, white, problem, noise, seed, bool(known_std))

    dof = max(n_rows + len(terms) * bool(ridge) - found.rank, 0)
    std = accuracy.noise_level(found.residuals, noise, n_rows, dof)
    fit = LinearFit(found.unknowns.T, problem.intercept, terms, noise, std, dof=dof, method=found.method)
    fit.degree, fit.origin, fit.find_spread, fit.known_std = degree, origin, found.find_spread, known_std
    if noise != "uniform" and not ridge and found.rank == count and found.find_spread:
        fit.efficiency = 1.0 if noise == "gaussian" else 0.5 / accuracy.laplace_variance(n_rows, count)
    fit.y, fit.residuals = Y, found.residuals[: len(Y)] if gains is None else Y - fit.predict(A)
    fit.r2 = accuracy.explained(Y, fit.residuals, gains, found.is_centred)
    fit.notes = _notes(fit, found, is_complex)
    if np.ndim(y) == 1:
        fit.unknowns, fit.noise_std, fit.r2 = fit.unknowns[0], std[0], fit.r2[0]
        fit.y, fit.residuals = Y[:, 0], fit.residuals[:, 0]
    return fit


def _solve_dense(
    A: np.ndarray, y: np.ndarray, problem: Problem, noise: str, seed: int, is_known: bool
) -> _Solution:
    if noise != "gaussian" and (gains := problem.whiten.gains) is not None and not gains.all():
        kept = gains[:, 0] > 0
        A, y, problem = A[kept], y[kept], replace(problem, whiten=Whitener(gains[kept]))
    solver, unknowns = prepare(A, problem)
    m, n = solver.B.shape
    (z, low), residuals = solver.solve(np.pad(y, ((0, m - len(y)), (0, 0))) if problem.ridge else y)
    is_centred = problem.intercept or bool((A[:, unknowns.anchor] == A[0, unknowns.anchor]).all())
    rank = A.shape[1] + problem.intercept if problem.ridge else n
    found = partial(_Solution, rank=rank, is_centred=is_centred, condition=solver.condition)
    spread = partial(accuracy.proportional_spread, unknowns, solver.triangle)
    if noise == "gaussian":
        return found(unknowns(z, low), residuals, solver.method, partial(spread, 1.0) if n == rank else None)

    root = solver.triangle.root()
    Q = solver.B @ (root * solver.units[:, None])
    change = norms.fit(Q, np.ascontiguousarray(residuals.T), noise).T
    find_spread: Any = partial(spread, accuracy.laplace_variance(m, n) ** 0.5)
    if noise == "uniform":
        trials = min(int(SIMULATION_WORK / norms.minimax_work(m, n)), 1000)
        simulate = partial(
            accuracy.simulated_spread, Q, unknowns(root.copy()), max(trials, 100), seed, is_known
        )
        find_spread = simulate if trials >= 5 else None
    return found(unknowns(z + root @ change), residuals - Q @ change, "interior point", find_spread)


def _solve_iteratively(A: Any, y: np.ndarray, problem: Problem, is_complex: bool) -> _Solution | None:
    """None if A is too badly conditioned for that, but small enough to be made dense."""
    from sigsift.regression.linear.iterative import MAX_STDERR_UNKNOWNS, Iterative

    solver, is_small = Iterative(A, problem, is_complex), np.prod(A.shape) <= inputs.MOST_DENSE
    try:
        if not (problem.ridge or problem.minimum_norm or solver.is_well_conditioned()):
            if is_small:
                return None
            solver.require_independent()
        unknowns, residuals = solver.solve(y)
    except InputError:
        if is_small:
            return None
        raise
    has_errors = A.shape[1] <= MAX_STDERR_UNKNOWNS and bool(problem.ridge or not problem.minimum_norm)
    method, find_spread = f"LSQR in {solver.n_iterations:,} steps", solver.spread if has_errors else None
    return _Solution(unknowns, residuals, method, find_spread, len(unknowns), solver.is_centred)


def _notes(fit: LinearFit, found: _Solution, is_complex: bool) -> list[str]:
    notes = []
    if found.rank < (count := fit.unknowns.shape[-1]):
        notes.append(
            f"A has rank {found.rank:,} for {count:,} unknowns, so this is the shortest of many equally good"
            " fits. Its standard errors leave out the directions that the data do not show."
        )
    if found.condition > NEARLY_DEPENDENT:
        notes.append(
            f"The columns are nearly dependent (condition number {found.condition:.0e}). The fit is exact for"
            " the numbers given, but their rounding may change the coefficients."
        )
    if not fit.dof and not fit.known_std:
        notes.append("No row is left over to measure the noise with; give its level for standard errors.")
    if fit.find_spread is None:
        notes.append("There are no standard errors: here they would take far longer than the fit.")
    if fit.known_std and fit.dof and fit.noise == "gaussian":
        ratios, dof = fit.noise_std / fit.known_std, fit.dof * (1 + is_complex)
        if (is_odd := np.abs(chdtr(dof, dof * ratios**2) - 0.5) > 0.4995).any():
            notes.append(
                f"The residuals are {ratios[is_odd][0]:.3g} times the size of the noise that was given,"
                " on which the standard errors rest."
            )
    return notes
