"""The classical way to name a modulation: a decision tree on higher-order cumulants."""

from typing import Any, Self

import numpy as np

WIDTHS = 1, 3, 6  # samples averaged first, which stands in for the matched filter of an unknown pulse
MAX_FRAMES = 100_000  # to learn from
_PIECE = 1 << 15  # samples at a time, so that they stay in the cache


def cumulants(z: np.ndarray) -> np.ndarray:
    """|C20|, |C40|, |C41|, C42, |C60| and C63 of each row, at unit power. No phase changes them.

    >>> cumulants(np.array([[1, -1, 1, -1], [1, 1j, -1, -1j]])).round(3) + 0  # BPSK and QPSK
    array([[ 1.,  2.,  2., -2., 16., 16.],
           [ 0.,  1.,  0., -1.,  0.,  4.]])
    """
    power = z.real**2 + z.imag**2
    scale = 1 / (power.mean(axis=1, keepdims=True) + 1e-30)
    power, square = power * scale, z * z * scale
    fourth = square * square
    terms = square, fourth, square * power, power**2, fourth * square, power**3
    m20, m40, m41, m42, m60, m63 = (term.mean(axis=1) for term in terms)
    c60 = m60 - 15 * m20 * m40 + 30 * m20**3
    c63 = m63 - 9 * m42 + 12 - 6 * (m20 * m41.conj()).real + 18 * abs(m20) ** 2
    columns = abs(m20), abs(m40 - 3 * m20**2), abs(m41 - 3 * m20), m42 - abs(m20) ** 2 - 2, abs(c60), c63
    return np.column_stack(columns)


def features(frames: np.ndarray) -> np.ndarray:
    """For each of `WIDTHS`, the cumulants and the power that is left; and the carrier's amplitude."""
    z = frames[:, 0] + 1j * frames[:, 1]
    z /= np.sqrt(2 * np.mean(frames**2, axis=(1, 2)) + 1e-36)[:, None]
    columns = [abs(z.mean(axis=1))]
    for width in np.minimum(WIDTHS, z.shape[1]).tolist():
        smooth = np.add.reduce([z[:, lag : z.shape[1] - width + 1 + lag] for lag in range(width)])
        columns += [np.mean(smooth.real**2 + smooth.imag**2, axis=1), cumulants(smooth)]
    return np.column_stack(columns)


class CumulantClassifier:
    """The baseline beside which networks are tested. It takes frames of shape (n, 2, samples)."""

    def fit(self, x: Any, labels: np.ndarray) -> Self:
        from sklearn.tree import DecisionTreeClassifier

        rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:MAX_FRAMES])
        pieces = np.array_split(rows, min(len(rows), 1 + len(rows) * x.shape[2] // _PIECE))
        self.tree = DecisionTreeClassifier(min_samples_leaf=1 + int(len(rows) ** 0.5 / 4), random_state=0)
        self.tree.fit(np.vstack([features(x[piece]) for piece in pieces]), labels[rows])
        return self

    def predict(self, x: Any) -> np.ndarray:
        step = 1 + _PIECE // x.shape[2]
        return self.tree.predict(np.vstack([features(x[at : at + step]) for at in range(0, len(x), step)]))
