"""The noise level that residuals show, and the spread of the estimates, for each kind of noise."""

import numpy as np
import scipy.linalg

from sigsift.regression.linear import norms
from sigsift.regression.linear.design import Unknowns
from sigsift.regression.linear.fit import Spread
from sigsift.regression.linear.noise import draw
from sigsift.regression.linear.squares import Triangle


def proportional_spread(unknowns: Unknowns, triangle: Triangle, factor: float) -> Spread:
    root = unknowns.root(triangle)
    root *= factor
    return Spread(root)


def laplace_variance(m: int, n: int) -> float:
    """That of least absolute error, over that of least squares: ½ in the limit, and fitted to simulations."""
    return (1 + 1.85 * (n / m) ** 0.5) / 2


def simulated_spread(Q: np.ndarray, root: np.ndarray, trials: int, seed: int, is_known: bool) -> Spread:
    """A minimax fit's error, over its noise level, depends on neither x nor that level, so fit pure noise."""
    (m, n), rng, errors, stds = Q.shape, np.random.default_rng(seed), [], []
    for count in map(len, np.array_split(range(trials), min(trials, 1 + (trials * m >> 20)))):
        noise = draw(rng, "uniform", (count, m))
        errors.append(norms.fit(Q, noise, "uniform"))
        stds.append(noise_level((noise - errors[-1] @ Q.T).T, "uniform", m, m - n))
    sample = root @ np.vstack(errors).T / trials**0.5
    pivots = (
        np.abs(sample)
        * trials**0.5
        / (column_norms(sample.T)[:, None] + 1e-300)
        / (1 if is_known else np.concatenate(stds))
    )
    return Spread(np.linalg.qr(sample.T).R.T, np.quantile(pivots, np.linspace(0, 1, 1001)))


def column_norms(columns: np.ndarray) -> np.ndarray:
    """Free of overflow, and of underflow."""
    squares = np.einsum("ij,ij->j", columns.conj(), columns).real
    if ((squares > 1e-250) & (squares < np.inf)).all():
        return np.sqrt(squares)
    return np.array([scipy.linalg.norm(column, check_finite=False) for column in columns.T])


def explained(y: np.ndarray, residuals: np.ndarray, gains: np.ndarray | None, is_centred: bool) -> np.ndarray:
    """R², or NaN if there is nothing to explain."""
    if is_centred:
        y = y - y[0 if gains is None else np.argmax(gains)]  # which leaves a constant as exact zeros
        y -= np.average(y, 0, None if gains is None else gains[:, 0] ** 2)
    left, total = (column_norms(part if gains is None else part * gains) for part in (residuals, y))
    return 1 - (left / np.where(total > 0, total, np.nan)) ** 2


def noise_level(residuals: np.ndarray, noise: str, m: int, dof: int) -> np.ndarray:
    """The most likely level, corrected for what the fit absorbed. The power ⅓ is fitted to simulations."""
    if not dof:
        return np.full(residuals.shape[1], np.nan)
    if noise == "gaussian":
        return column_norms(residuals) / dof**0.5
    sizes = np.abs(residuals)
    total = 2**0.5 * sizes.sum(axis=0) if noise == "laplace" else (m + 1) * sizes.max(axis=0) / 3**0.5
    return total / dof * (dof / m) ** (1 / 3)
