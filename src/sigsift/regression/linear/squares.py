"""Dense least squares: as fast as the normal equations, and refined until the answer is exact."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from scipy.linalg import get_lapack_funcs

from sigsift.regression.linear import extended

CHOLESKY_CONDITION = 1e10  # of BᴴB; up to here its factor gives the standard errors to six digits
DEPENDENT = 2e-14  # a unit column this near the others' span differs from it only by rounding
# Beyond each of these numbers of products, one more step is tried in double precision. The answer stands
# if it had changed by less than this, relative to its second largest value; else extended precision follows.
PLAIN_STEPS = {1 << 14: 1e-12, 1 << 22: 1e-10}


@dataclass(frozen=True, eq=False)
class Triangle:
    """R, such that RᴴR = CᴴC, where C is B with its columns times `scale`."""

    R: np.ndarray
    scale: np.ndarray

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        return get_lapack_funcs("potrs", [self.R, gradient])(self.R, gradient)[0]

    def root(self) -> np.ndarray:
        """S, such that SSᴴ = (BᴴB)⁻¹. BS has orthonormal columns."""
        inverse = get_lapack_funcs("trtri", [self.R])(self.R)[0]
        inverse *= self.scale[:, None]
        return inverse


class LeastSquares:
    """A matrix B, factorised once for any number of right-hand sides.

    `offsets` are the norms of what was taken off each column, whose rounding errors are still in it.
    If the columns are dependent, B[:, dependent] = B[:, basis] @ relations, and nothing can be solved.
    The first `n_kept` columns are then sure to be in the basis.
    """

    def __init__(self, B: np.ndarray, offsets: Any = 0.0, n_kept: int = 0) -> None:
        self.B, self.units = B, np.ones(B.shape[1])
        self.basis, self.dependent = np.arange(B.shape[1]), np.arange(0)
        with np.errstate(over="ignore", invalid="ignore"):
            gram, squares = self._gram()
        if not ((squares > 1e-200) & (squares < 1e200)).all():
            self.units = extended.power_of_two(np.abs(B).max(axis=0))
            self.B = B / self.units
            gram, squares = self._gram()
        self.norms = np.sqrt(squares) * self.units
        self._scale = 1 / extended.power_of_two(np.sqrt(squares))
        sizes = np.hypot(self.norms, offsets) / self.units * self._scale

        R, self.condition, self.method = *self._cholesky(gram), "Cholesky"
        if self.condition**2 > CHOLESKY_CONDITION or self.condition * sizes.max() > 0.01 / DEPENDENT:
            del R, gram
            R, self.method = self._householder(), "QR"
            self._find_dependence(R, np.where(sizes > 0, sizes, 1), n_kept)
        self._triangle = Triangle(R, self._scale)
        self.triangle = Triangle(R, self._scale / self.units)

    def _gram(self) -> tuple[np.ndarray | None, np.ndarray]:
        if len(self.B) < self.B.shape[1]:
            return None, np.linalg.norm(self.B, axis=0) ** 2
        gram = (self.B.T @ self.B.conj()).T  # in Fortran's order, for LAPACK to work in place
        return gram, gram.diagonal().real.copy()

    def _cholesky(self, gram: np.ndarray | None) -> tuple[Any, float]:
        if gram is None:
            return None, np.inf
        gram *= self._scale
        gram *= self._scale[:, None]
        lange, potrf, pocon = get_lapack_funcs(["lange", "potrf", "pocon"], [gram])
        norm = lange("1", gram)
        R, failed = potrf(gram, overwrite_a=True)
        return R, np.inf if failed else max(pocon(R, norm)[0], 1e-300) ** -0.5

    def _householder(self) -> np.ndarray:
        """R alone, from a block of rows at a time, which stays in the cache; B is not copied."""
        n = self.B.shape[1]
        geqrt, R, rows = get_lapack_funcs("geqrt", [self.B]), self.B[:0], max(8 * n, (1 << 16) // n)
        for start in range(0, len(self.B), rows):
            block = self.B[start : start + rows]
            stack = np.empty((len(R) + len(block), n), block.dtype, order="F")
            stack[: len(R)] = R
            np.multiply(block, self._scale, out=stack[len(R) :])
            R = np.triu(geqrt(min(96, *stack.shape), stack, overwrite_a=True)[0][:n])
        return np.asfortranarray(R)

    def _find_dependence(self, R: np.ndarray, sizes: np.ndarray, n_kept: int) -> None:
        if len(R) == len(sizes):
            self.condition = 1 / max(get_lapack_funcs("trcon", [R])(R)[0], 1e-150)
            if self.condition * sizes.max() < 0.01 / DEPENDENT:
                return
        order, rank = np.arange(len(sizes)), n_kept
        if (rest := (R / sizes)[n_kept:, n_kept:]).size:
            pivoted, pivots = scipy.linalg.qr(rest, mode="r", pivoting=True, check_finite=False)
            order[n_kept:] = n_kept + pivots
            rank += int((np.abs(pivoted.diagonal()) > DEPENDENT).sum())
        self.basis, self.dependent = np.sort(order[:rank]), np.sort(order[rank:])
        if len(self.dependent):
            Q, T = scipy.linalg.qr(R[:, self.basis], mode="economic", check_finite=False)
            relations = scipy.linalg.solve_triangular(
                T, Q.conj().T @ R[:, self.dependent], check_finite=False
            )
            relations[np.abs(relations) < 1e-13] = 0  # or a change of units could blow the rounding up
            scale = self._scale / self.units
            self.relations = relations * scale[self.basis, None] / scale[self.dependent]

    def solve(self, y: np.ndarray) -> tuple[extended.Pair, np.ndarray]:
        """The x that minimises |y - Bx| for each column of y, in two parts, and the residuals.

        Each step solves RᴴR·dx = Bᴴ(y - Bx), which shrinks the error by about 1e-16 × the condition number
        of B (with Cholesky, its square), until only the rounding in that right-hand side is left.
        """
        units = extended.power_of_two(np.abs(y).max(axis=0))
        y, scale = y / units, self._scale[:, None]
        x: extended.Pair = self._triangle.solve(scale * self._adjoint(y)), 0.0
        products = self.B.size * y.shape[1] * (self.method == "Cholesky")
        tolerances = [tolerance for size, tolerance in PLAIN_STEPS.items() if products > size]
        for _ in tolerances:
            residual = y - self.B @ (scale * x[0])
            step = self._triangle.solve(scale * self._adjoint(residual))
            x = x[0] + step, 0.0
            # Not the largest value: an intercept of 4e9 would hide the errors of all the others.
            if _relative(step, np.sort(np.abs(x[0]), axis=0)[: max(len(step) - 1, 1)]) < tolerances[-1]:
                break
        else:
            x, residual = self._refine(x, y)
        factor = self.triangle.scale[:, None] * units
        return (x[0] * factor, x[1] * factor), residual * units

    def _adjoint(self, y: np.ndarray) -> np.ndarray:
        return (y.conj().T @ self.B).conj().T

    def _refine(self, x: extended.Pair, y: np.ndarray) -> tuple[extended.Pair, np.ndarray]:
        last, rate = np.inf, 1e-15 * self.condition ** (2 if self.method == "Cholesky" else 1)
        for _ in range(60):
            residual, gradient = extended.residual_and_gradient(self.B, self._scale, x, y)
            step = self._triangle.solve(gradient)
            high, low = extended.add(x, step)
            x = extended.add((high, 0.0), low)
            moved = self._triangle.R @ step  # the fit's change falls steadily, whereas x's need not
            change = _relative(moved, y)
            if _relative(moved, x[0]) * rate * self.condition < 1e-17 or change > 0.9 * last:
                break
            last = change
        return x, residual - self.B @ (self._scale[:, None] * step)


def _relative(step: np.ndarray, whole: np.ndarray) -> float:
    return float((np.abs(step).max(axis=0) / (np.abs(whole).max(axis=0) + 1e-300)).max())
