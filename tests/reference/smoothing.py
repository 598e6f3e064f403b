"""Kernel regression as the textbook has it: one weighted least-squares fit for each query."""

from itertools import combinations_with_replacement

import numpy as np

PROFILES = {
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "cauchy": lambda u: 1 / (1 + u**2),
    "picard": lambda u: np.exp(-u),
    "uniform": lambda u: 1.0 * (u <= 1),
    "triangle": lambda u: (1 - u) * (u <= 1),
    "cosine": lambda u: np.cos(np.pi * u / 2) * (u <= 1),
    "epanechnikov1": lambda u: (1 - u**2) * (u <= 1),
    "epanechnikov2": lambda u: (1 - u**2) ** 2 * (u <= 1),
    "epanechnikov3": lambda u: (1 - u**2) ** 3 * (u <= 1),
}


def kernel_weights(X, query, h, kernel="gaussian", product=False, powers=(1,)):
    u = np.abs(X - query) / h
    u = u if product else np.linalg.norm(u, axis=1, keepdims=True)
    return PROFILES[kernel](sum(u**p for p in powers)).prod(axis=1)


def design(X, query, degree):
    terms = [c for k in range(degree + 1) for c in combinations_with_replacement(range(X.shape[1]), k)]
    return np.column_stack([(X - query)[:, list(term)].prod(axis=1) for term in terms])


def smoother(X, query, weights, degree):
    """The matrix that takes y to the local polynomial's coefficients: the constant, the slopes, the rest."""
    rows = design(X, query, degree)
    return np.linalg.solve(rows.T * weights @ rows, rows.T * weights)


def hat(X, queries, h, degree=0, weights=1.0, leave_out=False, **kernel):
    """The matrix that takes y to the fits at the queries."""
    rows = []
    for i, query in enumerate(queries):
        k = weights * kernel_weights(X, query, h, **kernel)
        if leave_out:
            k[i] = 0
        rows.append(smoother(X, query, k, degree)[0])
    return np.array(rows)


def leave_one_out(X, y, h, degree=0, **options):
    return np.mean((hat(X, X, h, degree, leave_out=True, **options) @ y - y) ** 2)


def corrected_aic(X, y, h, degree=0, **options):
    matrix, n = hat(X, X, h, degree, **options), len(X)
    return np.log(np.mean((matrix @ y - y) ** 2)) + (n + matrix.trace()) / (n - matrix.trace() - 2)
