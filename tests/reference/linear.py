"""The linear model's estimates, the slow and plain way."""

from fractions import Fraction

import numpy as np
from scipy.optimize import linprog


def exact_least_squares(A, y):
    """The normal equations in rational numbers, by Gauss-Jordan elimination."""
    table = np.array([[Fraction(v) for v in row] for row in np.column_stack([A, y]).tolist()])
    system = table[:, :-1].T @ table
    for i in range(len(system)):
        system[i] /= system[i, i]
        for j in set(range(len(system))) - {i}:
            system[j] -= system[j, i] * system[i]
    return system[:, -1].astype(float)


def generalised(A, y, cov):
    """The estimate, and its covariance if `cov` is the noise's."""
    weighted = A.conj().T @ np.linalg.inv(cov)
    covariance = np.linalg.inv(weighted @ A)
    return covariance @ weighted @ y, covariance


def least_error(A, y, noise):
    """The least sum (Laplace) or maximum (uniform) of |y - Ax|, by the simplex method."""
    if noise == "laplace":
        return -linprog(-y, A_eq=A.T, b_eq=np.zeros(A.shape[1]), bounds=(-1, 1)).fun
    ones = np.ones((len(A), 1))
    cost = np.r_[np.zeros(A.shape[1]), 1]
    return linprog(cost, np.block([[A, -ones], [-A, -ones]]), np.r_[y, -y], bounds=(None, None)).fun
