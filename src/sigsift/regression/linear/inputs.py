"""The matrices of a linear model: checked, and extended by their powers."""

from typing import Any

import numpy as np

from sigsift.checks import as_samples
from sigsift.errors import InputError

DENSE = 1 << 16  # a sparse matrix with no more cells is solved sooner, and exactly, as a dense one
MOST_DENSE = 1 << 25  # up to here it is made dense if iterations will not do


def numbers(values: Any, name: str) -> np.ndarray:
    """A finite matrix in double precision. A vector becomes a column."""
    if hasattr(values, "select_dtypes"):  # a pandas frame, whose columns may differ in type
        values = values.infer_objects()
        for column, dtype in values.dtypes.items():
            if dtype.kind not in "biufc":
                raise InputError(f"column {column} of {name} holds {dtype}, not numbers")
        values = values.astype(complex if any(t.kind == "c" for t in values.dtypes) else float)
    array = as_samples(values, name)
    if not len(array):
        raise InputError(f"{name} has no rows")
    array = array.astype(np.result_type(array, float), copy=False).reshape(len(array), -1)
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name} has NaN or infinity in row {row}, column {column}")
    return array if array.flags.forc else np.ascontiguousarray(array)


def matrix(A: Any, must_be_dense: bool) -> Any:
    """An array from `numbers`, finite compressed rows in double precision, or scipy's LinearOperator."""
    is_sparse = hasattr(A, "tocsr")
    if is_sparse and (np.prod(A.shape) <= (MOST_DENSE if must_be_dense else DENSE) or A.ndim == 1):
        return numbers(A.toarray(), "A")
    if not (is_sparse or hasattr(A, "matvec")):
        return numbers(A, "A")
    if must_be_dense:
        raise InputError("powers, and noise other than Gaussian, need A as a dense array")
    import scipy.sparse.linalg

    if not is_sparse:
        return scipy.sparse.linalg.aslinearoperator(A)
    A = scipy.sparse.csr_array(A, dtype=complex if A.dtype.kind == "c" else float)
    if not A.has_canonical_format:
        A = A.copy()
        A.sum_duplicates()
    if not np.isfinite(A.data).all():
        cells = A.tocoo()
        bad = np.argmin(np.isfinite(cells.data))
        raise InputError(f"A has NaN or infinity in row {cells.row[bad]}, column {cells.col[bad]}")
    return A


def dense(A: Any) -> np.ndarray:
    """What a sparse matrix or an operator holds."""
    if hasattr(A, "toarray"):
        return A.toarray()
    return numbers(A @ np.eye(A.shape[1]) if A.shape[0] >= A.shape[1] else (A.T @ np.eye(A.shape[0])).T, "A")


def origin(A: np.ndarray, intercept: bool, degree: int) -> np.ndarray:
    """The powers of a time stamp or a year would lose its digits, so are taken about a number near it."""
    ranges = min(1e3, 10 ** (12 / degree) / 4)  # beyond which the condition number would pass about 1e12
    low, high = A.real.min(axis=0), A.real.max(axis=0)
    is_far = bool(intercept) & (high > low) & (np.abs(low / 2 + high / 2) > ranges * (high - low))
    step = 10 ** np.floor(np.log10(np.where(is_far, high - low, 1)))
    return np.where(is_far, np.round((low / 2 + high / 2) / step) * step, 0)


def powers(A: Any, degree: int, about: np.ndarray | None) -> Any:
    """Each column of A - about, then their squares, and so on."""
    if about is None:
        return A
    with np.errstate(over="ignore"):
        return np.hstack([(A - about) ** power for power in range(1, degree + 1)])


def power_names(names: list[str], degree: int, about: Any) -> list[str]:
    moved = [
        f"({name} {'-' if at > 0 else '+'} {abs(at):.15g})" if at else name
        for name, at in zip(names, about, strict=True)
    ]
    return moved + [f"{name}^{power}" for power in range(2, degree + 1) for name in moved]
