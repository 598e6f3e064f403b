"""Kernel filters that follow a gradient, at a cost proportional to their number of centres."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigsift import gram
from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.filters.base import setting
from sigsift.filters.dictionary import (
    CAPACITY,
    COUNT,
    Dictionary,
    KernelFilter,
    add_centre,
    kernel_rule,
    predict,
    size_of,
)
from sigsift.filters.driver import Settings
from sigsift.filters.lms import RUNAWAY
from sigsift.filters.projection import solve
from sigsift.gram import TILE
from sigsift.jit import inline
from sigsift.simd import Array, add_conjugate, copy, dot, padded


@dataclass(eq=False)
class KernelGradientFilter(KernelFilter):
    """step_size: μ. Any below 2 is stable if k(u, u) ≤ 1, as it is for the radial kernels."""

    step_size: float = setting("(0, 2)", 0.5)

    _runaway = RUNAWAY

    def _advice(self, x: Array, d: Array) -> tuple[str, float | None]:
        peak = np.abs(x).max(axis=0) / np.array(self.scales or 1.0)
        largest = self.kernel.diagonal([np.tile(peak, 1 if self.regressors else self.n_taps)])[0]
        if not 1 < largest < np.inf:
            return super()._advice(x, d)
        step = min(self.step_size / 2, float(1 / largest))
        return f"the step {self.step_size:.3g} is too large for this kernel; {step:.3g} is a safe step", step


@dataclass(eq=False)
class KLMS(KernelGradientFilter):
    """Kernel LMS (Liu, Pokharel and Príncipe, 2008): every regressor becomes a centre, of weight μ·e.

    Its time and memory for a sample grow without bound; QKLMS is the bounded form.

    >>> from sigsift.kernels import Gaussian
    >>> x = np.random.default_rng(0).uniform(-1, 1, 2000)
    >>> f = KLMS(n_taps=1, step_size=0.5, kernel=Gaussian(0.5))
    >>> result = f.process(x, x**2)
    >>> f.apply([0.0, 0.7]).round(1) + 0
    array([0. , 0.5])
    """

    def _reserve(self, n: int) -> None:
        needed, work, size = self.n_centres + n, self._state[2], len(self._state[0])
        if needed > self.most_centres:
            raise InputError(f"KLMS keeps every sample, and at most {self.most_centres:,}; use QKLMS")
        if needed > work[CAPACITY]:
            old = self._parts()
            larger = self._blank(size, needed + self.n_centres // 4)
            larger[COUNT] = work[COUNT]
            self._state = *self._state[:2], larger, self._state[3]
            for new, kept in zip(self._parts(), old, strict=True):
                new[: len(kept)] = kept

    def _like_saved(self, state: dict[str, Any]) -> None:
        capacity = len(state["work"]) // (2 + len(self._state[0]))  # an upper bound on a true one
        require_count(int(state["work"][CAPACITY]), "its capacity", capacity)
        work = self._blank(len(self._state[0]), int(state["work"][CAPACITY]))
        self._state = *self._state[:2], work, self._state[3]

    @staticmethod
    @kernel_rule
    def rule(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
        y = predict(dictionary)
        dictionary.weights[size_of(dictionary)] = settings[0] * (d - y)
        add_centre(dictionary)
        return y


@dataclass(eq=False)
class QKLMS(KernelGradientFilter):
    """Quantised KLMS (Chen, Zhao, Zhu and Príncipe, 2012): a regressor near a centre adds its weight to it.

    radius: how near, in the units of x. None is a quarter of the kernel's width.
    max_centres: once there are this many, every regressor counts as near.
    """

    radius: float | None = setting("[0, inf)", None)
    max_centres: int = setting("[1, inf)", 1000)

    def _settings(self) -> tuple[float, ...]:
        *common, radius, max_centres = super()._settings()
        if math.isnan(radius):
            if not hasattr(self.kernel, "width"):
                raise InputError("QKLMS needs a radius, since this kernel has no width")
            radius = self.kernel.width / 4
        return *common, radius, max_centres

    @staticmethod
    @kernel_rule
    def rule(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
        step, radius, max_centres = settings
        y, count, distances = predict(dictionary), size_of(dictionary), dictionary.values
        gram.squared_distances(dictionary.centres, count, dictionary.u, distances)
        nearest, least = 0, np.inf
        for j in range(count):
            if distances[j] < least:
                nearest, least = j, distances[j]
        if least > radius**2 and count < max_centres:
            nearest = count
            add_centre(dictionary)
        dictionary.weights[nearest] += step * (d - y)
        return y


@inline
def _admit(dictionary: Dictionary, coherence: float, max_centres: float) -> bool:
    """Make u a centre if it is unlike all the others. The rule's state starts with each centre's √k(c, c)."""
    count, norms, values = size_of(dictionary), dictionary.own, dictionary.values
    own = gram.with_itself(dictionary.spec, dictionary.u)
    if count >= max_centres or not own > 0:
        return False
    limit, alike = coherence * math.sqrt(own), 0
    for j in range(count):
        alike += abs(values[j]) > limit * norms[j]
    if alike:
        return False
    norms[count], values[count] = math.sqrt(own), own
    add_centre(dictionary)
    return True


@dataclass(eq=False)
class KNLMS(KernelGradientFilter):
    """Kernel NLMS (Richard, Bermudez and Honeine, 2009): NLMS on the kernel values k of a sparse dictionary.

    coherence: a regressor becomes a centre if its normalised kernel with each of them is at most this.
    max_centres: no more than this many are added.
    regularization: ε in weights += μ·e·k / (|k|² + ε).
    """

    coherence: float = setting("(0, 1)", 0.9)
    max_centres: int = setting("[1, inf)", 1000)
    regularization: float = setting("(0, inf)", 0.01)

    def _own_size(self, capacity: int, size: int) -> int:
        return capacity

    @staticmethod
    @kernel_rule
    def rule(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
        step, coherence, max_centres, regularization = settings
        y = predict(dictionary)
        _admit(dictionary, coherence, max_centres)
        values = dictionary.values[: size_of(dictionary)]
        add_conjugate(dictionary.weights, step * (d - y) / (dot(values, values) + regularization), values)
        return y


@dataclass(eq=False)
class KernelAffineProjection(KNLMS):
    """Kernel affine projection, from the same paper: KNLMS on the last `order` samples."""

    order: int = setting("[1, inf)", 4)

    def __post_init__(self) -> None:
        require_count(self.order, "order", TILE)
        super().__post_init__()

    def _own_size(self, capacity: int, size: int) -> int:
        return capacity * (1 + self.order) + TILE * (size + 3 + 2 * TILE)

    @staticmethod
    @kernel_rule
    def rule(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
        step, coherence, max_centres, regularization = settings[:4]
        order, capacity, u = int(settings[4]), len(dictionary.weights), dictionary.u
        rows, recent = dictionary.own[capacity:], dictionary.own[capacity * (1 + order) :]
        targets = recent[TILE * len(u) :]
        errors, gains, products = targets[TILE:], targets[2 * TILE :], targets[3 * TILE :]
        y, newest, filled = predict(dictionary), sample % order, min(sample + 1, order)
        gram.put(recent, newest, u)
        targets[newest] = d
        if _admit(dictionary, coherence, max_centres):  # the earlier rows gain a column
            gram.evaluate(dictionary.spec, recent, filled, u, gains)
            for i in range(filled):
                rows[i * capacity + size_of(dictionary) - 1] = gains[i]
        copy(rows[newest * capacity :], dictionary.values[: size_of(dictionary)])
        width = padded(size_of(dictionary), rows)
        for i in range(filled):
            row = rows[i * capacity :][:width]
            errors[i] = targets[i] - dot(dictionary.weights, row)
            for j in range(i + 1):
                products[i * filled + j] = dot(rows[j * capacity :], row)
        solve(products, regularization, errors[:filled], products[TILE * TILE :], gains)
        for i in range(filled):
            add_conjugate(dictionary.weights, step * gains[i], rows[i * capacity :][:width])
        return y
