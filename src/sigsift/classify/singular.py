"""Singular values, principal components, and the ridge path that one decomposition gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA
from sklearn.utils import check_array

from sigsift.classify.base import scaling
from sigsift.errors import InputError
from sigsift.estimator import input_errors

Decomposition = tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]]
N_ALPHAS = 50
_BLOCK = 1 << 16  # numbers, which stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Spectrum:
    singular_values: np.ndarray  # of the centred columns, largest first
    explained: np.ndarray  # each one's share of the variance
    components: np.ndarray  # one a row
    scores: np.ndarray  # the rows' coordinates along the components
    labels: np.ndarray | None


def spectrum(X: Any, labels: ArrayLike | None = None, scale: bool = True) -> Spectrum:
    """The singular values and principal components of a matrix, whose columns are first standardised."""
    with input_errors():
        X = check_array(X, dtype=np.float64, ensure_min_samples=2)
    offsets, gains = scaling(X, True, scale)
    with np.errstate(invalid="ignore"):  # shares of no variance
        scores = (pca := PCA(svd_solver="full")).fit_transform((X - offsets) * gains)
    shares, known = (
        np.nan_to_num(pca.explained_variance_ratio_),
        None if labels is None else np.asarray(labels),
    )
    return Spectrum(pca.singular_values_, shares, pca.components_, scores, known)


def thin_svd(Z: np.ndarray) -> Decomposition:
    """U, s and the product with V, where Z = U·diag(s)·Vᵀ; less the singular values that are only rounding.

    The eigenvectors of ZᵀZ or ZZᵀ are several times quicker to find, and are used if they keep eight digits.
    """
    tall = Z if len(Z) >= Z.shape[1] else Z.T
    squares, vectors = np.linalg.eigh(tall.T @ tall)
    is_clear = squares > 1e-8 * squares[-1]
    if np.linalg.norm(tall @ vectors[:, ~is_clear]) <= 1e-12 * np.sqrt(squares[-1]):
        s, vectors = np.sqrt(squares[is_clear][::-1]), vectors[:, is_clear][:, ::-1].copy()
        if tall is Z:
            return Z @ (vectors / s), s, vectors.__matmul__
        return vectors, s, lambda matrix: tall @ (vectors / s @ matrix)
    U, s, rows = np.linalg.svd(Z, full_matrices=False)
    rank = np.count_nonzero(s > s[0] * len(tall) * np.finfo(float).eps)
    return U[:, :rank], s[:rank], rows[:rank].T.__matmul__


def narrowed(Z: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """A wide matrix turned so that its n rows need n columns, and the way to turn weights back.

    Lengths and angles stay. The basis V·Uᵀ does not depend on the signs that the SVD happens to choose.
    """
    if Z.shape[1] <= len(Z):
        return Z, lambda weights: weights
    U, s, times_V = thin_svd(Z)
    return U * s @ U.T, lambda weights: times_V(U.T @ weights)


@dataclass(frozen=True, eq=False)
class RidgePath:
    """One value for each λ. Errors are shares of the rows, and weights are those of the scaled columns."""

    alphas: np.ndarray
    weight_norms: np.ndarray
    training_errors: np.ndarray
    loo_errors: np.ndarray  # each row predicted by a fit to all the others
    loo_mse: np.ndarray  # the same, as the mean squared distance from the targets of ±1


def choose_alphas(alphas: ArrayLike | None, s: np.ndarray) -> np.ndarray:
    """By default, from a λ that shrinks no direction to one that shrinks them all."""
    if alphas is None:
        return np.geomspace(s[-1] ** 2 / 100, s[0] ** 2 * 10, N_ALPHAS) if len(s) else np.ones(1)
    values = np.atleast_1d(alphas)
    if (
        values.dtype.kind not in "iuf"
        or values.ndim > 1
        or not (values.size and 0 < values.min() <= values.max() < np.inf)
    ):
        raise InputError(f"alphas must be positive numbers, not {alphas!r}")
    return values.astype(float)


def leave_one_out(U: np.ndarray, kept: np.ndarray, Y: np.ndarray, has_intercept: bool) -> np.ndarray:
    """The training error, and the exact leave-one-out error and MSE, of fits to the targets Y.

    Each column of `kept` is one fit: the share that it keeps of each singular direction. Leaving out a row
    divides its residual by 1 - h, where h is its leverage.
    """
    (n, n_scores), n_fits = Y.shape, kept.shape[1]
    mean = Y.mean(axis=0) * has_intercept
    weights = (((Y - mean).T @ U)[:, None] * kept.T).reshape(n_scores * n_fits, len(kept))
    totals, step = np.zeros((3, n_fits)), max(64, _BLOCK // (n_fits * n_scores))
    for start in range(0, n, step):
        rows, targets = U[start : start + step].T, Y[start : start + step].T[:, None].copy()
        residuals = (weights @ rows).reshape(n_scores, n_fits, rows.shape[1])
        np.subtract(targets - mean[:, None, None], residuals, out=residuals)
        totals[0] += _mistakes(targets, residuals)
        residuals *= 1 / np.maximum(1 - has_intercept / n - kept.T @ rows**2, 1e-14)
        totals[1] += _mistakes(targets, residuals)
        totals[2] += np.vecdot(residuals, residuals).mean(axis=0)
    return totals / n


def _mistakes(targets: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each fit, from arrays of (scores, fits, rows)."""
    if len(targets) == 1:
        return ((residuals[0] < targets[0]) != (targets[0] > 0)).sum(axis=1, dtype=np.int32)
    scores, classes = targets - residuals, targets[:, 0].argmax(axis=0)
    return (scores.max(axis=0) > scores[classes, :, np.arange(len(classes))].T).sum(axis=1, dtype=np.int32)
