"""A fitted linear model, and how far to trust it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import norm
from scipy.special import stdtrit

from sigsift import store
from sigsift.checks import require_within
from sigsift.errors import InputError
from sigsift.regression.linear import inputs


class Spread(NamedTuple):
    """The unknowns' covariance is root·rootᴴ times the noise's variance."""

    root: np.ndarray
    pivots: np.ndarray | None = None  # quantiles of |error| / standard error, if not those of Student's t


class Interval(NamedTuple):
    """For complex unknowns, the real and imaginary parts each have their own."""

    lower: np.ndarray
    upper: np.ndarray


@dataclass(eq=False, repr=False)
class LinearFit(store.Model):
    """What `estimate` returns. With several right-hand sides, each array gains a first axis for them.

    `stderr`, `covariance`, `interval` and `cramer_rao` are computed when first used. The last three cover
    all the `unknowns`, of which the intercept, if there is one, is the first. All are None if they would
    cost too much, and NaN if no row is left over to measure the noise with; a note then says so.
    """

    unknowns: np.ndarray = field(default_factory=lambda: np.zeros(0))
    has_intercept: bool = False
    terms: list[str] = field(default_factory=list)  # the name of each coefficient
    noise: str = "gaussian"
    noise_std: Any = np.nan  # as the residuals show it; for a noise covariance, relative to that
    known_std: float | None = None  # if given, the errors rest on this instead
    dof: int = 0  # rows less unknowns
    r2: Any = np.nan  # weighted as the rows are; about zero if there is no constant column
    efficiency: float | None = None  # the Cramér-Rao bound over the covariance, where the bound applies
    method: str = ""
    degree: int = 1
    origin: np.ndarray | None = None  # of the powers
    notes: list[str] = field(default_factory=list)
    y: np.ndarray | None = None  # y and the residuals are not saved
    residuals: np.ndarray | None = None
    find_spread: Callable[[], Spread] | None = None

    def __repr__(self) -> str:
        return f"<LinearFit of {len(self.terms)} coefficients in {self.noise} noise, by {self.method}>"

    @property
    def coef(self) -> np.ndarray:
        return self.unknowns[..., int(self.has_intercept) :]

    @property
    def intercept(self) -> Any:
        return (self.unknowns[..., 0] * 1 if self.has_intercept else np.zeros(self.coef.shape[:-1]))[()]

    def predict(self, A: Any) -> np.ndarray:
        """A data frame's columns may be in any order, if they have the fit's names."""
        count, given = len(self.terms) // self.degree, list(map(str, getattr(A, "columns", [])))
        names = self.terms[:count]
        if self.origin is not None and len(given) == count:
            names = [
                next((name for name in given if inputs.power_names([name], 1, [at]) == [term]), term)
                for term, at in zip(names, self.origin, strict=True)
            ]
        if given != names and sorted(given) == sorted(names):
            A = A[[A.columns[given.index(name)] for name in names]]
        A = inputs.matrix(A, self.degree > 1)
        if A.shape[1] != count:
            raise InputError(f"A has {A.shape[1]:,} columns, but the fit has {count:,}")
        return inputs.powers(A, self.degree, self.origin) @ self.coef.T + self.intercept

    @cached_property
    def spread(self) -> Spread | None:
        found = self.find_spread and self.find_spread()
        self.find_spread = None  # it may hold the whole matrix
        return found

    @property
    def _std(self) -> np.ndarray:
        return np.full((*np.shape(self.noise_std), 1), self.known_std or np.expand_dims(self.noise_std, -1))

    @cached_property
    def unknowns_stderr(self) -> np.ndarray | None:
        if self.spread is None:
            return None
        # scipy's norm, unlike numpy's, does not overflow.
        return self._std * np.array([norm(row, check_finite=False) for row in self.spread.root])

    @property
    def stderr(self) -> np.ndarray | None:
        """The standard error of each of `coef`."""
        return None if self.unknowns_stderr is None else self.unknowns_stderr[..., int(self.has_intercept) :]

    @property
    def intercept_stderr(self) -> Any:
        errors = self.unknowns_stderr
        return errors[..., 0][()] if errors is not None and self.has_intercept else None

    @cached_property
    def covariance(self) -> np.ndarray | None:
        if self.spread is None:
            return None
        return self._std[..., None] ** 2 * (self.spread.root @ self.spread.root.conj().T)

    @property
    def cramer_rao(self) -> np.ndarray | None:
        """The least covariance of any unbiased estimate. None for uniform noise, a ridge or least norm."""
        if self.efficiency is None or self.covariance is None:
            return None
        return self.efficiency * self.covariance

    def interval(self, level: float = 0.95) -> Interval | None:
        """Confidence intervals, each of which holds its unknown with this probability."""
        require_within(level, "level", "(0, 1)")
        if self.spread is None or self.unknowns_stderr is None:
            return None
        if self.spread.pivots is not None:
            factor = np.quantile(self.spread.pivots, level)
        else:
            parts = 2 if self.unknowns.dtype.kind == "c" else 1
            factor = stdtrit(np.inf if self.known_std else parts * self.dof, (1 + level) / 2)
            factor *= (1 + 1j) / 2**0.5 if parts == 2 else 1
        return Interval(*(self.unknowns + sign * factor * self.unknowns_stderr for sign in (-1, 1)))

    def parameters(self) -> dict[str, Any]:
        return {}

    def state(self) -> dict[str, np.ndarray]:
        saved = self.__dataclass_fields__.keys() - {"y", "residuals", "find_spread"}
        return store.flatten([{name: getattr(self, name) for name in sorted(saved)}, self.spread])

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        fields, spread = store.unflatten(state)
        fit = type(self)(**fields)
        fit.spread = spread and Spread(*spread)
        count = len(fit.terms) + fit.has_intercept
        if fit.unknowns.shape != (*np.shape(fit.noise_std), count) or (spread and len(spread[0]) != count):
            raise InputError("is damaged: its coefficients do not fit the rest of the model")
        return fit
