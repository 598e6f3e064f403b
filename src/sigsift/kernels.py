"""Kernels: how alike two vectors are. Below, r is the Euclidean distance between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numba
import numpy as np
from numpy.typing import ArrayLike

from sigsift import gram
from sigsift.checks import as_samples, require_count, require_finite, require_within
from sigsift.errors import InputError
from sigsift.store import Model

__all__ = [
    "KERNELS",
    "WEIGHTINGS",
    "Cauchy",
    "Cosine",
    "Custom",
    "Epanechnikov",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Polynomial",
    "Triangle",
    "Uniform",
    "Weighting",
]


@dataclass(frozen=True)
class Weighting(Model):
    """Any kernel. Kernel filters need one that is positive definite: a `Kernel`."""

    @property
    def spec(self) -> gram.Spec:
        """The kernel as compiled code knows it."""
        raise NotImplementedError

    def __call__(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """The matrix of k(a[i], b[j]), for points that are rows or single numbers.

        >>> Gaussian(2.0)([[0, 0]], [[0, 0], [0, 2]]).round(4)
        array([[1.    , 0.6065]])
        """
        left, right = _points(a, "a"), _points(b, "b")
        if left.shape[1] != right.shape[1]:
            raise InputError(f"a has {left.shape[1]} columns but b has {right.shape[1]}")
        return gram.matrix(self.spec, left, right)

    def diagonal(self, a: ArrayLike) -> np.ndarray:
        """k(a[i], a[i]) for each point."""
        return gram.diagonal(self.spec, _points(a, "a"))


def _points(values: ArrayLike, name: str) -> np.ndarray:
    points = as_samples(values, name)
    if points.dtype.kind == "c":
        raise InputError(f"kernels take real vectors, but {name} is complex")
    require_finite(points, name)
    return np.array(points[:, None] if points.ndim == 1 else points, float, order="C")


@dataclass(frozen=True)
class Kernel(Weighting):
    """A positive-definite kernel."""


@dataclass(frozen=True)
class Radial(Weighting):
    """A function of r / width, with k(u, u) = 1. The width is in the units of the vectors."""

    width: float = 1.0

    _code: ClassVar[int]

    def __post_init__(self) -> None:
        require_within(self.width, "width", "[1e-100, 1e100]")

    @property
    def spec(self) -> gram.Spec:
        return float(self._code), float(self.width) ** -2, 0.0, 0.0


@dataclass(frozen=True)
class RadialKernel(Radial, Kernel):
    def spread(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Each of these kernels is a mixture of Gaussians. Draw width / their widths."""
        raise NotImplementedError


@dataclass(frozen=True)
class Gaussian(RadialKernel):
    """exp(-r² / (2·width²))."""

    _code = gram.GAUSSIAN

    def spread(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.ones(count)


@dataclass(frozen=True)
class Laplacian(RadialKernel):
    """exp(-r / width), for functions with kinks."""

    _code = gram.LAPLACIAN

    def spread(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return 1 / np.abs(rng.standard_normal(count))


@dataclass(frozen=True)
class Cauchy(RadialKernel):
    """1 / (1 + r² / width²), which has long tails."""

    _code = gram.CAUCHY

    def spread(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.sqrt(2 * rng.exponential(size=count))


@dataclass(frozen=True)
class Uniform(Radial):
    """1 where r ≤ width, and 0 beyond."""

    _code = gram.UNIFORM


@dataclass(frozen=True)
class Triangle(Radial):
    """1 - r / width, and 0 beyond the width."""

    _code = gram.TRIANGLE


@dataclass(frozen=True)
class Cosine(Radial):
    """cos(π·r / (2·width)), and 0 beyond the width."""

    _code = gram.COSINE


@dataclass(frozen=True)
class Epanechnikov(Radial):
    """(1 - r² / width²)^order, and 0 beyond the width. Orders 2 and 3 are the biweight and the triweight."""

    order: int = 1

    _code = gram.EPANECHNIKOV

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(self.order, "order", 3)

    @property
    def spec(self) -> gram.Spec:
        return *super().spec[:3], float(self.order)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(a·b / width² + constant)^degree."""

    degree: int = 2
    constant: float = 1.0
    width: float = 1.0

    def __post_init__(self) -> None:
        require_count(self.degree, "degree", 20)
        require_within(self.constant, "constant", "[0, inf)")
        require_within(self.width, "width", "[1e-100, 1e100]")

    @property
    def spec(self) -> gram.Spec:
        return float(gram.POLYNOMIAL), float(self.width) ** -2, float(self.constant), float(self.degree)


@dataclass(frozen=True)
class Custom(Kernel):
    """Your own positive-definite `function(a, b) -> float` of two vectors, which numba compiles.

    For regression it need only be a function of the distance that is never negative.
    A model with such a kernel cannot be saved, because a model file holds no code.
    """

    function: Callable[[np.ndarray, np.ndarray], float]

    def __post_init__(self) -> None:
        try:
            _ = self._callback
        except (numba.core.errors.NumbaError, TypeError) as error:
            raise InputError(
                f"numba cannot compile this kernel as function(a, b) -> float: {error}"
            ) from error

    @cached_property
    def _callback(self) -> Any:
        inner = numba.njit(getattr(self.function, "py_func", self.function), error_model="numpy")

        def call(a: Any, stride: int, b: Any, size: int) -> float:
            return inner(numba.carray(a, (size - 1) * stride + 1)[::stride], numba.carray(b, size))

        pointer = numba.types.CPointer(numba.float64)
        return numba.cfunc(numba.float64(pointer, numba.intp, pointer, numba.intp))(call)

    @property
    def spec(self) -> gram.Spec:
        return float(gram.CUSTOM), *map(float, divmod(self._callback.address, 1 << 32)), 0.0  # type: ignore[return-value]

    def __reduce__(self) -> tuple[Any, ...]:
        return Custom, (self.function,)  # the callback's address means nothing to another process

    def parameters(self) -> dict[str, Any]:
        raise InputError("a Custom kernel cannot be saved, because a model file holds no code")


KERNELS: dict[str, Callable[..., Kernel]] = {
    "gaussian": Gaussian,
    "laplacian": Laplacian,
    "cauchy": Cauchy,
    "polynomial": Polynomial,
}
WEIGHTINGS: dict[str, Radial] = {  # what kernel regression knows by name
    "gaussian": Gaussian(),
    "cauchy": Cauchy(),
    "picard": Laplacian(),
    "laplacian": Laplacian(),
    "uniform": Uniform(),
    "triangle": Triangle(),
    "cosine": Cosine(),
    "epanechnikov": Epanechnikov(),
    **{f"epanechnikov{order}": Epanechnikov(order=order) for order in (1, 2, 3)},
}
