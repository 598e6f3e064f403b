"""Least squares for a sparse matrix or a LinearOperator, by LSQR on columns scaled to equal size."""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from sigsift.errors import InputError
from sigsift.regression.linear.design import Problem, exact_shift
from sigsift.regression.linear.fit import Spread

MAX_STDERR_UNKNOWNS = 5000  # standard errors need the dense normal matrix
_PROBES = 16


class Iterative:
    """The operator C = [P·W·(A - shift); √ridge·I]·scale, where W whitens and P removes the intercept."""

    def __init__(self, A: Any, problem: Problem, is_complex: bool) -> None:
        m, n = A.shape
        self.problem, self.dtype, self.shift = problem, complex if is_complex else float, np.zeros(n)
        self.is_centred, is_sparse = problem.intercept, scipy.sparse.issparse(A)
        if is_sparse and len(full := np.flatnonzero(np.bincount(A.indices, minlength=n) == m)):
            columns = A[:, full].toarray()
            self.is_centred |= bool((columns == columns[0]).all(axis=0).any())
            if problem.intercept and A.dtype.kind == "f":
                self.shift[full], A = exact_shift(columns.min(axis=0), columns.max(axis=0)), A.copy()
                A.data -= self.shift[A.indices]
        if not is_sparse:
            try:
                A.rmatvec(np.zeros(m))
            except NotImplementedError:
                raise InputError("a LinearOperator needs rmatvec, the product with A's adjoint") from None
        self.A, self.adjoint = A, A.T.conj(copy=False) if is_sparse else A.H
        ones = problem.whiten(np.ones((m, int(problem.intercept))))
        self.ones_norm = np.linalg.norm(ones)
        self.ones = ones / (self.ones_norm or 1)
        self.scale = np.ones((n, 1))
        if not problem.minimum_norm:  # which scaling would change
            self.scale = 1 / np.where((sizes := self._column_sizes()) > 0, sizes, 1)[:, None]
        self.n_iterations = 0

    def _column_sizes(self) -> np.ndarray:
        whiten, (m, n) = self.problem.whiten, self.A.shape
        if scipy.sparse.issparse(self.A) and whiten.lower is None:
            squares = (abs(self.A) ** 2).T @ whiten(np.ones((m, 1)))[:, 0] ** 2 + self.problem.ridge
            return np.sqrt(squares)
        # An operator shows its columns only through products: Cᴴz has their norms as its deviations.
        rng, rows = np.random.default_rng(0), m + n * bool(self.problem.ridge)
        squares = sum(np.abs(self._backward(rng.standard_normal((rows, 1)))) ** 2 for _ in range(_PROBES))
        sizes = np.sqrt(squares / _PROBES)[:, 0]
        return sizes if sizes.max() > 10 * sizes.min() else np.full(n, sizes.mean())  # or they only add noise

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        return rows - self.ones * (self.ones.conj().T @ rows) if self.problem.intercept else rows

    def _forward(self, z: np.ndarray) -> np.ndarray:
        x = self.scale * z
        rows = self._centred(self.problem.whiten(self.A @ x))
        return np.vstack([rows, self.problem.ridge**0.5 * x]) if self.problem.ridge else rows

    def _backward(self, rows: np.ndarray) -> np.ndarray:
        m = self.A.shape[0]
        x = self.adjoint @ self.problem.whiten.adjoint(self._centred(rows[:m]))
        return self.scale * (x + self.problem.ridge**0.5 * rows[m:] if self.problem.ridge else x)

    def _lsqr(self, right: np.ndarray, tolerance: float) -> np.ndarray:
        n = self.A.shape[1]
        operator = LinearOperator(
            (len(right), n),
            lambda z: self._forward(z.reshape(-1, 1)),
            lambda rows: self._backward(rows.reshape(-1, 1)),
            dtype=self.dtype,
        )
        unit = np.abs(right).max() or 1.0
        z, stop, count = lsqr(operator, right / unit, 0, tolerance, tolerance, 0, 10 * n + 1000)[:3]
        if stop >= 6 or not np.isfinite(z).all():
            raise InputError(
                f"the iterations did not converge in {count:,} steps: A is badly conditioned."
                " Pass it as a dense array, or ask for a ridge"
            )
        self.n_iterations = count
        return z * unit

    def _lost(self, tolerance: float) -> np.ndarray:
        """The part of a random x that is not recovered from Cx."""
        probe = np.random.default_rng(0).standard_normal(self.A.shape[1])
        return probe - self._lsqr(self._forward(probe[:, None])[:, 0], tolerance)

    def is_well_conditioned(self) -> bool:
        return bool(np.abs(self._lost(1e-7)).max() < 1e-3)

    def require_independent(self) -> None:
        if np.abs(lost := self._lost(1e-15)).max() < 1e-3:
            return
        group, null = np.flatnonzero(np.abs(lost) > 1e-3 * np.abs(lost).max()), self.scale * lost[:, None]
        if self.problem.intercept:  # it takes part if the columns add up to a constant other than zero
            total = np.linalg.norm(self.problem.whiten(self.A @ null + self.shift @ null))
            group = np.r_[np.zeros(int(total > 1e-3 * np.abs(lost).max()), int), group + 1]
        raise self.problem.dependence([group])

    def solve(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unknowns and the residuals, for each column of a whitened y."""
        right = np.pad(self._centred(y), ((0, len(self.scale) * bool(self.problem.ridge)), (0, 0)))
        z = np.column_stack([self._lsqr(column, 1e-14) for column in right.T])
        offset = self.ones.conj().T @ y / (self.ones_norm or 1)
        return self._with_intercept(self.scale * z, offset), right - self._forward(z)

    def _with_intercept(self, x: np.ndarray, offset: Any) -> np.ndarray:
        if not self.problem.intercept:
            return x
        means = (self.adjoint @ self.problem.whiten.adjoint(self.ones)).conj().T / self.ones_norm
        return np.vstack([offset - (means + self.shift) @ x, x])

    def spread(self) -> Spread:
        (m, n), whiten = self.A.shape, self.problem.whiten
        if scipy.sparse.issparse(self.A) and whiten.lower is None:
            C = self.A if whiten.gains is None else self.A * whiten.gains
            means = C.conj().T @ self.ones
            gram = (C.conj().T @ C).toarray() - means @ means.conj().T + self.problem.ridge * np.eye(n)
            gram *= self.scale * self.scale.T
        else:
            blocks = np.array_split(np.eye(n), min(n, 1 + (m * n >> 22)), axis=1)
            gram = np.hstack([self._backward(self._forward(block)) for block in blocks])
        try:
            root = self.scale * scipy.linalg.solve_triangular(scipy.linalg.cholesky(gram), np.eye(n))
        except np.linalg.LinAlgError:
            raise InputError("A is too badly conditioned for standard errors; pass a dense array") from None
        root = np.pad(root, ((0, 0), (int(self.problem.intercept), 0)))
        return Spread(self._with_intercept(root, np.eye(1, root.shape[1]) / (self.ones_norm or 1)))
