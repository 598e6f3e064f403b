"""The fits of least absolute error (Laplace noise) and of least maximum error (uniform noise).

Both are the linear programme: minimise Σt subject to -t ≤ y - Qx ≤ t, with one t a row or one for all.
Mehrotra's predictor-corrector method solves it in some fifteen weighted least-squares steps, for many
right-hand sides at once. Q has orthonormal columns, and each row of Y is one right-hand side.
"""

import numpy as np

from sigsift.errors import InputError

_SIDES = np.array([1.0, -1.0])[:, None, None]
_BATCH = 1 << 14  # values of Y at a time, which keeps the work in the cache
_GAP = 1e-12  # between primal and dual, relative to the residuals, at which a fit is done


def fit(Q: np.ndarray, Y: np.ndarray, noise: str) -> np.ndarray:
    """The most likely x for each row of Y, which should already be near its residuals."""
    m, n = Q.shape
    if m == n:
        return Y @ Q
    if noise == "uniform" and m > 4 * (size := 40 * n + 40):
        return _on_extreme_rows(Q, Y, size)
    if noise == "laplace" and m > 4 * (size := int(2 * n**0.5 * m ** (2 / 3))):
        return np.array([_on_central_rows(Q, y, size) for y in Y])
    return _interior_point(Q, Y, noise == "uniform")


def minimax_work(m: int, n: int) -> float:
    """Roughly the nanoseconds that one minimax fit takes."""
    return 30 * m + m * n / 4 + min(m, 160 * n + 160) * (200 + 40 * n + n * n / 2)


def _on_extreme_rows(Q: np.ndarray, Y: np.ndarray, size: int) -> np.ndarray:
    """Only the rows with the largest errors bind a minimax fit. Add the worst until no other is worse."""
    X, errors = np.zeros((len(Y), Q.shape[1])), np.abs(Y)
    left, rows = np.arange(len(Y)), np.zeros((len(Y), 0), int)
    while len(left):
        if rows.shape[1] + size > len(Q) // 2:
            X[left] = _interior_point(Q, Y[left], True)
            break
        rows = np.hstack([rows, np.argpartition(errors, -size)[:, -size:]])
        X[left] = _interior_point(Q[rows], np.take_along_axis(Y[left], rows, 1), True)
        errors = np.abs(Y[left] - X[left] @ Q.T)
        is_open = errors.max(axis=1) > np.take_along_axis(errors, rows, 1).max(axis=1) * (1 + 1e-10)
        np.put_along_axis(errors, rows, -1, 1)
        left, rows, errors = left[is_open], rows[is_open], errors[is_open]
        size = rows.shape[1]
    return X


def _on_central_rows(Q: np.ndarray, y: np.ndarray, size: int) -> np.ndarray:
    """Rows far from a sample's fit keep their sign, so those on each side act as one, their sum.

    The idea is Portnoy and Koenker's. If every such sign holds, the fit is that of all the rows.
    """
    leverage = np.sqrt(np.einsum("ij,ij->i", Q, Q)) + 1e-6 / len(Q)  # a row may be all zeros
    sample = np.random.default_rng(0).random(len(Q)) < size * leverage / leverage.sum()
    x = _interior_point(Q[sample] / leverage[sample, None], (y / leverage)[None, sample], False)[0]
    errors = y - Q @ x
    distances, signs = np.abs(errors) / leverage, np.sign(errors)
    wrong = np.zeros(len(Q), bool)
    while size < len(Q) // 2:
        signs[distances <= np.partition(distances, size)[size]] = 0
        sides = np.array([signs > 0, signs < 0], float)
        near = signs == 0
        x = _interior_point(np.vstack([Q[near], sides @ Q]), np.r_[y[near], sides @ y][None], False)[0]
        wrong = signs * (y - Q @ x) < 0
        if not wrong.any():
            return x
        if wrong.sum() < size // 10:
            signs[wrong] = 0
        size = size + size // 8 if wrong.sum() < size // 10 else 2 * size
    return _interior_point(Q, y[None], False)[0]


def _interior_point(Q: np.ndarray, Y: np.ndarray, is_minimax: bool) -> np.ndarray:
    """Q is one matrix, or one for each row of Y."""
    if len(Y) > (count := max(1, min(_BATCH // Y.shape[1], 64 * _BATCH // (Y.shape[1] * Q.shape[-1])))):
        parts = [slice(start, start + count) for start in range(0, len(Y), count)]
        return np.vstack([_interior_point(Q[p] if Q.ndim > 2 else Q, Y[p], is_minimax) for p in parts])
    (k, m), n = Y.shape, Q.shape[-1]
    units = np.abs(Y).max(axis=1, keepdims=True) + 1e-300
    Y = Y / units
    bound = 1.1 if is_minimax else np.abs(Y) + np.abs(Y).mean(axis=1, keepdims=True) + 1e-9
    slack, dual = bound - _SIDES * Y, np.full((2, k, m), 0.5 / m if is_minimax else 0.5)
    X, left, QT = np.zeros((k, n)), np.arange(k), np.ascontiguousarray(Q.swapaxes(-1, -2))
    for _ in range(200):
        gap = np.einsum("ikm,ikm->k", slack, dual)
        # An outlier must not loosen the tolerance, so absolute errors are judged by their median.
        is_open = gap > _GAP * (1.0 if is_minimax else np.median(slack.sum(axis=0), axis=1) + 1e-9 * m)
        if not is_open.all():
            left, slack, dual, gap = left[is_open], slack[:, is_open], dual[:, is_open], gap[is_open]
            QT = QT[is_open] if QT.ndim > 2 else QT
            if not len(left):
                return X * units
        newton = _Newton(QT, dual / slack, is_minimax)
        _, d_slack, d_dual = newton.step(np.zeros((2, 1, 1)), dual)
        ahead = slack + _reach(slack, d_slack) * d_slack, dual + _reach(dual, d_dual) * d_dual
        target = (np.einsum("ikm,ikm->k", *ahead) / gap) ** 3 * gap / (2 * m)
        dx, d_slack, d_dual = newton.step((target[:, None] - d_slack * d_dual) / slack, dual)
        length = 0.999 * _reach(slack, d_slack)
        X[left] += length * dx
        slack += length * d_slack
        dual += 0.999 * _reach(dual, d_dual) * d_dual
    raise InputError("the fit did not converge; the columns of A may be nearly dependent")


def _reach(values: np.ndarray, step: np.ndarray) -> np.ndarray:
    """How much of each step, up to all of it, leaves the values positive."""
    return -1 / (step / values).min(axis=(0, 2), initial=-1)[:, None]


class _Newton:
    """The Newton equations at one point, with t eliminated. `ratio` is each dual over its slack."""

    def __init__(self, QT: np.ndarray, ratio: np.ndarray, is_minimax: bool) -> None:
        self.QT, self.ratio, self.is_minimax = QT, ratio, is_minimax
        self.tilt, both = ratio[0] - ratio[1], ratio[0] + ratio[1]
        self.total = self._pool(both)
        weighted = QT * np.sqrt(both if is_minimax else 4 * ratio[0] * ratio[1] / both)[:, None]
        self.matrix = weighted @ weighted.swapaxes(1, 2)
        diagonal = np.einsum("kii->ki", self.matrix)
        diagonal += 1e-14 * diagonal.max(axis=1, keepdims=True) + 1e-100  # the optimum need not be unique
        if is_minimax:
            cross = self._project(self.tilt) / np.sqrt(self.total)
            self.matrix -= cross[:, :, None] * cross[:, None]

    def _pool(self, values: np.ndarray) -> np.ndarray:
        """The sum over the rows that share a t."""
        return values.sum(axis=1, keepdims=True) if self.is_minimax else values

    def _project(self, values: np.ndarray) -> np.ndarray:
        return (self.QT @ values[..., None])[..., 0]

    def step(self, aim: np.ndarray, dual: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The changes of x, the slacks and the duals, after which the duals are aim - ratio·d_slack."""
        excess = (self._pool(aim[0] + aim[1]) - 1) / self.total
        right = self._project(aim[0] - aim[1] - self.tilt * excess)
        dx = np.linalg.solve(self.matrix, right[..., None])[..., 0]
        moved = (dx[:, None] @ self.QT)[:, 0]
        d_slack = excess - self._pool(self.tilt * moved) / self.total + _SIDES * moved
        return dx, d_slack, aim - self.ratio * d_slack - dual
