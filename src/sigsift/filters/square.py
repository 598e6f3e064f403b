"""Square matrices that grow and shrink inside a flat array, in rows of a fixed width.

Beyond the `count` rows and columns in use, matrices and vectors hold zeros, so that sums can run over
whole vectors of the processor. Of a `lower` matrix, triangular or symmetric, each row is kept only as
far as the vector that holds its diagonal.
"""

from sigsift.jit import subroutine
from sigsift.simd import Array, add, add_scaled, clear, dot, lanes, load, padded, store, zeros


@subroutine
def multiply(matrix: Array, width: int, count: int, lower: bool, vector: Array, out: Array) -> None:
    """out = matrix · vector."""
    for i in range(count):
        out[i] = dot(matrix[i * width :], vector[: padded(i + 1 if lower else count, matrix)])
    clear(out[count:width])


@subroutine
def add_rows(matrix: Array, width: int, count: int, mirror: bool, vector: Array, out: Array) -> None:
    """out += matrixᵀ · vector. With `mirror`, only for the part to the left of the diagonal's vectors."""
    for top in range(0, count, 8):  # a few rows at a time, so that the matrix is read in order
        for left in range(0, top - top % lanes(matrix) if mirror else count, lanes(matrix)):
            even, odd = load(out, left), zeros(matrix)
            for i in range(top, top + 8, 2):
                even = add_scaled(even, vector[i], load(matrix, i * width + left))
                odd = add_scaled(odd, vector[i + 1], load(matrix, (i + 1) * width + left))
            store(out, left, add(even, odd))


@subroutine
def multiply_transposed(matrix: Array, width: int, count: int, vector: Array, out: Array) -> None:
    clear(out[:width])
    add_rows(matrix, width, count, False, vector, out)


@subroutine
def multiply_symmetric(matrix: Array, width: int, count: int, vector: Array, out: Array) -> None:
    multiply(matrix, width, count, True, vector, out)
    add_rows(matrix, width, count, True, vector, out)


@subroutine
def add_outer(
    matrix: Array, width: int, count: int, lower: bool, factor: float, left: Array, right: Array
) -> None:
    """matrix += factor · left · rightᵀ."""
    for i in range(count):
        gain = factor * left[i]
        for j in range(0, i + 1 if lower else count, lanes(matrix)):
            store(matrix, i * width + j, add_scaled(load(matrix, i * width + j), gain, load(right, j)))


@subroutine
def drop_last(matrix: Array, width: int, last: int, column: int) -> None:
    """Clear the last row, and move the last column into the place of another."""
    clear(matrix[last * width :][:width])
    for i in range(last):
        matrix[i * width + column] = matrix[i * width + last]
        matrix[i * width + last] = 0
