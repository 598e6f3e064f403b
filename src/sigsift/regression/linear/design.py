"""From the user's matrix to one that least squares can solve, and from its solution back again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.linalg

from sigsift.errors import InputError
from sigsift.regression.linear import extended
from sigsift.regression.linear.noise import Whitener
from sigsift.regression.linear.squares import LeastSquares, Triangle

WIDE = 2000  # columns, beyond which a ridge with few rows does not factorise a square matrix of them
REMEDY = "Ask for the minimum-norm solution or a ridge to fit it anyway"


@dataclass(frozen=True)
class Problem:
    """What is asked of a matrix. An intercept is the first unknown, and is never penalised."""

    intercept: bool
    whiten: Whitener
    ridge: float
    minimum_norm: bool
    names: Sequence[str]  # of the matrix's columns

    def dependence(self, groups: Sequence[np.ndarray]) -> InputError:
        """The error for groups of unknowns that cannot be told apart."""
        causes = []
        for group in groups[:3]:
            names = [self.names[i - self.intercept] for i in group if i >= self.intercept]
            listed = ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
            if len(names) > 1:
                also = " and the intercept" * (len(group) > len(names))
                causes.append(f"columns {listed}{also} are dependent: one is a combination of the others")
            else:
                cause = "is constant, and so dependent on the intercept" if len(group) > 1 else "is all zeros"
                causes.append(f"column {listed} {cause}")
        more = f"; and {len(groups) - 3:,} more such" * (len(groups) > 3)
        return InputError(f"A has no unique fit, because {'; '.join(causes)}{more}. {REMEDY}")


@dataclass(frozen=True, eq=False)
class Unknowns:
    """The linear map from the solver's unknowns to the user's."""

    anchor: int  # the constant column
    shift: np.ndarray  # how many times it was taken off each of the others
    spread: np.ndarray | None = None  # shares a basis's solution among dependent columns

    def __call__(self, z: np.ndarray, low: Any = None) -> np.ndarray:
        """In place, if it can. With z's trailing part `low`, cancellation costs the anchor no digits."""
        if self.spread is not None:
            z, low = self.spread @ z, None
        if self.shift.any() and low is None:
            z[self.anchor] -= self.shift @ z
        elif self.shift.any():
            row = (np.eye(1, len(z), self.anchor) - self.shift).astype(z.dtype)
            units = extended.power_of_two(np.abs(row[0]))[:, None]
            pair, zero = (z * units, low * units), np.zeros_like(z[:1])
            z[self.anchor] = -extended.residual_and_gradient(row, 1 / units.T, pair, zero)[0][0]
        return z

    def root(self, triangle: Triangle) -> np.ndarray:
        return self(triangle.root())


def exact_shift(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The middle of each range that lies within a factor of two, where subtraction is exact; otherwise 0."""
    is_narrow = ((low > 0) & (high / 2 <= low)) | ((high < 0) & (low / 2 >= high))
    return np.where(is_narrow, low / 2 + high / 2, 0.0)


def prepare(A: np.ndarray, problem: Problem) -> tuple[LeastSquares, Unknowns]:
    """Factorise A with its intercept, whitening and ridge. Without them, it is copied only to be shifted."""
    first = int(problem.intercept)
    B = np.concatenate([np.ones((len(A), 1)), A], axis=1) if first else A
    # A penalty on a constant column of the user's own would change with the shift.
    unknowns = _shift(B) if first or not (problem.ridge or problem.minimum_norm) else _shift(B[:0])
    offsets: Any = 0.0
    if unknowns.shift.any():
        B = B if first else B.copy()
        level = B[0, unknowns.anchor]
        B -= unknowns.shift
        offsets = np.abs(unknowns.shift) * np.linalg.norm(problem.whiten(np.ones((len(B), 1))))
        unknowns = replace(unknowns, shift=unknowns.shift / level)
    B = problem.whiten(B)
    if problem.ridge and A.shape[1] > max(WIDE, 2 * len(A)):
        # The solution lies in the span of the rows, so it needs only as many unknowns as there are rows.
        order = first + np.argsort(-np.abs(B[:, first:]).max(axis=0))  # which keeps small columns' digits
        Q, R = scipy.linalg.qr(B[:, order].conj().T, mode="economic", check_finite=False)
        spread = np.eye(B.shape[1], first + len(R), dtype=Q.dtype)
        spread[order, first:] = Q
        B, unknowns = np.hstack([B[:, :first], R.conj().T]), replace(unknowns, spread=spread)
    if problem.ridge:
        B, offsets = np.concatenate([B, np.sqrt(problem.ridge) * np.eye(B.shape[1])[first:]]), 0.0
    solver = LeastSquares(B, offsets, first)
    if not len(solver.dependent):
        return solver, unknowns
    if problem.ridge:
        raise InputError(
            f"the columns of A are dependent, and a ridge of {problem.ridge:g} is lost in rounding"
        )
    if not (problem.minimum_norm and len(solver.basis)):
        raise problem.dependence(_groups(solver, unknowns))
    reduced = LeastSquares(B[:, solver.basis], 0.0, first)
    if len(reduced.dependent):
        raise InputError("A's columns are so nearly dependent that its rank is in doubt; use a ridge")
    return reduced, replace(unknowns, spread=_least_norm(solver, first))


def _shift(B: np.ndarray) -> Unknowns:
    """Columns far from zero, such as time stamps, are moved there if a constant column can make up for it."""
    shift = np.zeros(B.shape[1])
    if B.dtype.kind == "c" or not len(B):
        return Unknowns(0, shift)
    low, high = B[:32].min(axis=0), B[:32].max(axis=0)
    if not ((low == high) & (low != 0)).any():
        return Unknowns(0, shift)
    narrow = np.flatnonzero(exact_shift(low, high))  # so far; the other columns need not be read
    columns = B.T[narrow]
    low[narrow], high[narrow] = columns.min(axis=1), columns.max(axis=1)
    constant = np.flatnonzero((low == high) & (low != 0))
    if len(constant):
        shift = exact_shift(low, high)
        shift[constant[0]] = 0
    return Unknowns(constant[0] if len(constant) else 0, shift)


def _groups(solver: LeastSquares, unknowns: Unknowns) -> list[np.ndarray]:
    """For each dependent column, the unknowns that take part in its relation."""
    groups = []
    for column, relation in zip(solver.dependent, solver.relations.T, strict=True):
        null = np.zeros((len(solver.norms), 1), relation.dtype)
        null[solver.basis, 0], null[column] = relation, -1
        sizes = np.abs(null[:, 0]) * solver.norms
        takes_part = sizes > 1e-6 * sizes.max()
        takes_part[column] = True
        if unknowns.shift.any():
            moved = np.abs(unknowns.shift) @ np.abs(null[:, 0])
            takes_part[unknowns.anchor] = np.abs(unknowns(null)[unknowns.anchor, 0]) > 1e-9 * moved + (
                1e-6 * sizes.max() / solver.norms[unknowns.anchor]
            )
        groups.append(np.flatnonzero(takes_part))
    return groups


def _least_norm(solver: LeastSquares, first: int) -> np.ndarray:
    """B = B[:, basis] @ W, so any x with Wx = z fits as the basis's z does. Map z to the shortest."""
    W = np.zeros((len(solver.basis), len(solver.norms)), solver.relations.dtype)
    W[:, solver.basis], W[:, solver.dependent] = np.eye(len(W)), solver.relations
    spread = np.zeros_like(W.T)
    Q, R = scipy.linalg.qr(W[first:, first:].conj().T, mode="economic")
    spread[first:, first:] = scipy.linalg.solve_triangular(R, Q.conj().T).conj().T
    spread[:first] = np.eye(first, len(W)) - W[:first] @ spread
    return spread
