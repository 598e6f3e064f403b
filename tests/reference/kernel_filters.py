"""Kernel filters as their papers state them. Each takes the regressors and returns the a priori outputs."""

import numpy as np
from scipy.spatial.distance import cdist


def gram(kernel, a, b):
    a, b = np.atleast_2d(a), np.atleast_2d(b)
    if not (a.size and b.size):
        return np.zeros((len(a) if a.size else 0, len(b) if b.size else 0))
    r = cdist(a, b) / kernel.width
    return {
        "Gaussian": lambda: np.exp(-(r**2) / 2),
        "Laplacian": lambda: np.exp(-r),
        "Cauchy": lambda: 1 / (1 + r**2),
        "Polynomial": lambda: (a @ b.T / kernel.width**2 + kernel.constant) ** kernel.degree,
    }[type(kernel).__name__]()


def values(f, centres, u):
    return gram(f.kernel, centres, u)[:, 0]


def own(f, u):
    return values(f, u, u)[0]


def KLMS(f, rows, d):
    weights = []
    for n, u in enumerate(rows):
        yield (y := values(f, rows[:n], u) @ weights)
        weights.append(f.step_size * (d[n] - y))


def QKLMS(f, rows, d):
    centres, weights = [], []
    for u, desired in zip(rows, d, strict=True):
        yield (y := values(f, centres, u) @ weights)
        distances = [np.linalg.norm(c - u) for c in centres]
        if min(distances, default=np.inf) > f.radius and len(centres) < f.max_centres:
            centres.append(u)
            weights.append(f.step_size * (desired - y))
        else:
            weights[np.argmin(distances)] += f.step_size * (desired - y)


def KernelAffineProjection(f, rows, d):
    centres, weights, order = [], np.zeros(0), getattr(f, "order", 1)
    for n, u in enumerate(rows):
        yield values(f, centres, u) @ weights
        coherence = np.abs(values(f, centres, u)) / np.sqrt([own(f, c) * own(f, u) for c in centres])
        if np.all(coherence <= f.coherence) and len(centres) < f.max_centres:
            centres, weights = [*centres, u], np.append(weights, 0)
        recent = slice(max(n + 1 - order, 0), n + 1)
        h = gram(f.kernel, rows[recent], centres)
        solved = np.linalg.solve(h @ h.T + f.regularization * np.eye(len(h)), d[recent] - h @ weights)
        weights = weights + f.step_size * h.T @ solved


KNLMS = KernelAffineProjection


def features(f, rows):
    """On the filter's own frequencies; another test checks that they approximate the kernel."""
    phases = 2 * np.pi * rows @ f.centres.reshape(f.n_features, -1).T
    return np.sqrt(2 / f.n_features) * np.where(np.arange(f.n_features) % 2, np.sin(phases), np.cos(phases))


def FourierLMS(f, rows, d):
    weights = np.zeros(f.n_features)
    for z, desired in zip(features(f, rows), d, strict=True):
        yield (y := weights @ z)
        weights += f.step_size * (desired - y) * z


def FourierRLS(f, rows, d):
    matrix, cross = f.regularization * np.eye(f.n_features), np.zeros(f.n_features)
    for z, desired in zip(features(f, rows), d, strict=True):
        yield z @ np.linalg.solve(matrix, cross)
        matrix, cross = f.forgetting * matrix + np.outer(z, z), f.forgetting * cross + z * desired


def KRLS(f, rows, d):
    """Engel's problem, min |A·K·w - d|² + c·wᵀKw, solved afresh at each sample."""
    centres, combinations, weights = [], np.zeros((0, 0)), np.zeros(0)
    for n, u in enumerate(rows):
        k = values(f, centres, u)
        yield k @ weights
        a = np.linalg.solve(gram(f.kernel, centres, centres), k)
        if own(f, u) - k @ a > f.threshold * own(f, u) and len(centres) < f.max_centres:
            centres, combinations = [*centres, u], np.pad(combinations, ((0, 0), (0, 1)))
            a = np.eye(len(centres))[-1]
        combinations, matrix = np.vstack([combinations, a]), gram(f.kernel, centres, centres)
        left = combinations.T @ combinations @ matrix + f.regularization * np.eye(len(a))
        weights = np.linalg.solve(left, combinations.T @ d[: n + 1])


def _ridge(f, rows, d, drop):
    def fit(kept):
        matrix = gram(f.kernel, rows[kept], rows[kept])
        inverse = np.linalg.inv(matrix + f.regularization * np.diag(matrix.diagonal()))
        return inverse @ d[kept], inverse

    kept = []
    for n, u in enumerate(rows):
        yield values(f, rows[kept], u) @ fit(kept)[0]
        kept.append(n)
        if len(kept) > f.max_centres:
            del kept[drop(*fit(kept))]


def SlidingWindowKRLS(f, rows, d):
    return _ridge(f, rows, d, lambda weights, inverse: 0)


def FixedBudgetKRLS(f, rows, d):
    return _ridge(f, rows, d, lambda weights, inverse: np.argmin(np.abs(weights) / inverse.diagonal()))


def KRLST(f, rows, d, jitter=1e-6):
    """A Gaussian process, held as the mean and covariance of its values at the centres."""

    def prior(kept):
        matrix = gram(f.kernel, rows[kept], rows[kept])
        return matrix + jitter * np.diag(matrix.diagonal())

    kept, mean, covariance, fade = [], np.zeros(0), np.zeros((0, 0)), f.forgetting
    for n, u in enumerate(rows):
        k = values(f, rows[kept], u)
        q = np.linalg.solve(prior(kept), k)
        yield q @ mean
        mean, covariance = np.sqrt(fade) * mean, fade * covariance + (1 - fade) * prior(kept)
        lift = np.vstack([np.eye(len(kept)), q])
        kept, mean, covariance = [*kept, n], lift @ mean, lift @ covariance @ lift.T
        covariance[-1, -1] += own(f, u) * (1 + jitter) - k @ q
        gain = covariance[-1] / (covariance[-1, -1] + f.regularization)
        mean, covariance = mean + gain * (d[n] - mean[-1]), covariance - np.outer(gain, covariance[-1])
        if len(kept) > f.max_centres:
            inverse = np.linalg.inv(prior(kept))
            rest = np.arange(len(kept)) != np.argmin(np.abs(inverse @ mean) / inverse.diagonal())
            kept, mean, covariance = list(np.array(kept)[rest]), mean[rest], covariance[rest][:, rest]
