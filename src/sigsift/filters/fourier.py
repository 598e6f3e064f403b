"""Random Fourier features (Rahimi and Recht, 2007): a fixed basis whose products approximate a kernel."""

import math
from dataclasses import dataclass, field

import numpy as np

from sigsift import gram
from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.filters.base import setting
from sigsift.filters.dictionary import (
    COUNT,
    HEADER,
    Dictionary,
    KernelFilter,
    kernel_rule,
    predict,
    size_of,
    whole_tiles,
)
from sigsift.filters.driver import Settings
from sigsift.filters.levels import Level
from sigsift.filters.rls import RLS, rls_update
from sigsift.kernels import RadialKernel
from sigsift.simd import Array, add_conjugate


@dataclass(eq=False)
class FourierFilter(KernelFilter):
    """A linear filter on cosines and sines of the regressor. Its `centres` are their frequencies.

    n_features: how many; an even number.
    seed: of the frequencies.
    """

    n_features: int = field(default=256, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        require_count(self.n_features, "n_features", self.most_centres)
        require_count(self.seed, "seed", least=0)
        if self.n_features % 2:
            raise InputError(
                f"n_features must be even, for pairs of a cosine and a sine, not {self.n_features}"
            )
        super().__post_init__()
        if not isinstance(self.kernel, RadialKernel):
            raise InputError("random Fourier features need a Gaussian, Laplacian or Cauchy kernel")

    def _spec(self) -> gram.Spec:
        return float(gram.FOURIER), math.sqrt(2 / self.n_features), 0.0, 0.0

    def _capacity(self) -> int:
        return self.n_features

    def _most_in_use(self, capacity: int) -> int:
        return self.n_features

    def _blank(self, size: int, capacity: int) -> Array:
        assert isinstance(self.kernel, RadialKernel)
        work = super()._blank(size, capacity)
        rng, pairs = np.random.default_rng(self.seed), self.n_features // 2
        drawn = rng.standard_normal((pairs, size)) * self.kernel.spread(rng, pairs)[:, None]
        frequencies = np.zeros((whole_tiles(capacity), size))
        frequencies[: self.n_features] = drawn.repeat(2, axis=0) / (math.tau * self.kernel.width)
        work[HEADER + 2 * len(frequencies) :][: frequencies.size] = gram.tile(frequencies)
        work[COUNT] = self.n_features
        return work


@dataclass(eq=False)
class FourierLMS(FourierFilter):
    """LMS on the features, which have unit energy (Singh, Ahuja and Moulin, 2012)."""

    step_size: float = setting("(0, 2)", 0.5)

    @staticmethod
    @kernel_rule
    def rule(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
        y = predict(dictionary)
        add_conjugate(dictionary.weights, settings[0] * (d - y), dictionary.values[: size_of(dictionary)])
        return y


@dataclass(eq=False)
class FourierRLS(FourierFilter):
    """RLS on the features (Bouboulis, Pougkakiotis and Theodoridis, 2016).

    forgetting: λ, as in RLS.
    regularization: the ridge that it starts with, which is the noise's variance over the signal's.
    """

    forgetting: float = setting("(0, 1]", 1.0)
    regularization: float = setting("[1e-12, inf)", 1e-4)

    most_centres = RLS.max_weights

    def _own_size(self, capacity: int, size: int) -> int:
        return len(RLS._new_work(self.n_features, np.dtype(float)))

    @staticmethod
    @kernel_rule
    def rule(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
        count, level = size_of(dictionary), Level(1.0, 1.0, 1.0, sample)
        weights, features = dictionary.weights[:count], dictionary.values[:count]
        return rls_update(weights, features, d, level, dictionary.own, (settings[0], 1 / settings[1]))
