"""Exact kernel ridge regression on a fixed number of remembered samples."""

import math
from dataclasses import dataclass

from sigsift import gram
from sigsift.filters import basis
from sigsift.filters.base import setting
from sigsift.filters.basis import BasisFilter
from sigsift.filters.dictionary import (
    Dictionary,
    kernel_rule,
    size_of,
)
from sigsift.filters.driver import Settings
from sigsift.jit import inline


@dataclass(eq=False)
class RidgeFilter(BasisFilter):
    """max_centres: how many samples it remembers.
    regularization: the ridge c, as a share of k(u, u). It keeps repeated samples from making K singular.
    """

    max_centres: int = setting("[1, inf)", 100)
    regularization: float = setting("[1e-8, inf)", 1e-3)


@inline
def _remember(dictionary: Dictionary, d: float, regularization: float) -> float:
    """Add the sample, in the basis of K + ridge·I. Returns the output from before."""
    own_kernel = gram.with_itself(dictionary.spec, dictionary.u)
    y, novelty = basis.project(dictionary, own_kernel, False)
    novelty += regularization * (own_kernel if own_kernel > 0 else 1)
    dictionary.own[size_of(dictionary)] = (d - y) / math.sqrt(novelty)
    basis.grow(dictionary, novelty)
    return y


def _slide(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
    max_centres, y = int(settings[0]), _remember(dictionary, d, settings[1])
    if size_of(dictionary) > max_centres:
        basis.drop(dictionary, sample % max_centres)  # each sample takes the place of the oldest
    return y


def _keep_useful(dictionary: Dictionary, d: float, sample: int, settings: Settings) -> float:
    y = _remember(dictionary, d, settings[1])
    if size_of(dictionary) > settings[0]:
        basis.drop(dictionary, basis.least_useful(dictionary))
    return y


@dataclass(eq=False)
class SlidingWindowKRLS(RidgeFilter):
    """Sliding-window KRLS (Van Vaerenbergh, Vía and Santamaría, 2006): it remembers the latest samples."""

    rule = staticmethod(kernel_rule(_slide, basis.find_weights))


@dataclass(eq=False)
class FixedBudgetKRLS(RidgeFilter):
    """Fixed-budget KRLS (Van Vaerenbergh, Santamaría, Liu and Príncipe, 2010), without the label update.

    It drops the sample that the others predict best. In noise it therefore collects outliers; KRLST does not.
    """

    rule = staticmethod(kernel_rule(_keep_useful, basis.find_weights))
