"""Textbook filters, one sample at a time in double precision. Each yields its weights and is sent (u, e)."""

from collections import deque

import numpy as np
from scipy.signal import lfilter

from tests.reference import frequency_filters


def regressors(x, n_taps):
    """Row n is x[n], x[n-1], ..., with the channels of each lag together."""
    x = x.reshape(len(x), -1)
    padded = np.vstack([np.zeros((n_taps - 1, x.shape[1])), x])
    return np.hstack([padded[n_taps - 1 - lag :][: len(x)] for lag in range(n_taps)])


def run(model, x, d):
    """The errors and final weights that a filter with these parameters should give."""
    if hasattr(frequency_filters, type(model).__name__):
        return frequency_filters.run(model, x, d)
    if hasattr(model, "secondary_path"):
        return filtered_x(model, x, d)
    rows = regressors(x, model.n_taps)
    update = globals()[type(model).__name__](model, rows.shape[1])
    w, errors = np.zeros(rows.shape[1], rows.dtype), []
    for u, desired in zip(rows, d, strict=True):
        errors.append(desired - w @ u)
        w = w + update(w, u, errors[-1], desired)
    return np.array(errors), w.reshape(model.n_taps, *x.shape[1:])


def energy(u):
    return np.vdot(u, u).real


def LMS(f, size):
    return lambda w, u, e, d: f.step_size * e * u.conj()


def LeakyLMS(f, size):
    return lambda w, u, e, d: f.step_size * e * u.conj() - f.leakage * w


def SignErrorLMS(f, size):
    return lambda w, u, e, d: f.step_size * np.sign(e) * u.conj()


def SignDataLMS(f, size):
    return lambda w, u, e, d: f.step_size * e * np.sign(u).conj()


def SignSignLMS(f, size):
    return lambda w, u, e, d: f.step_size * np.sign(e) * np.sign(u).conj()


def LMF(f, size):
    return lambda w, u, e, d: f.step_size * abs(e) ** 2 * e * u.conj()


def MCC(f, size):
    return lambda w, u, e, d: f.step_size * np.exp(-(abs(e / f.kernel_width) ** 2) / 2) * e * u.conj()


def NLMS(f, size):
    return lambda w, u, e, d: f.step_size * e * u.conj() / (energy(u) + f.regularization)


def GNGD(f, size):
    """Mandic's rule, on signals divided by their running RMS."""
    epsilon, n, mean_energy, desired_power, last = 0.0, 0, 0.0, 0.0, None

    def update(w, u, e, d):
        nonlocal epsilon, n, mean_energy, desired_power, last
        n += 1
        mean_energy += (energy(u) - mean_energy) / min(n, 64)
        desired_power += (abs(d) ** 2 - desired_power) / 64
        input_power = mean_energy / size
        if last:
            last_u, last_e, divisor = last
            slope = f.step_size * (np.conj(e) * last_e * np.vdot(last_u, u)).real / divisor**2
            slope *= input_power / (desired_power * 64 / min(n, 64))
            epsilon = max(0, epsilon - f.adaptation * np.clip(slope, -1, 1))
        last = u, e, energy(u) + epsilon * input_power
        return f.step_size * e * u.conj() / last[2]

    return update


def IPNLMS(f, size):
    def update(w, u, e, d):
        shares = (1 - f.proportionality) / (2 * size) + (1 + f.proportionality) * abs(w) / (
            2 * abs(w).sum() + 1e-300
        )
        return f.step_size * e * shares * u.conj() / (shares @ abs(u) ** 2)

    return update


def AffineProjection(f, size):
    recent = deque(maxlen=f.order)

    def update(w, u, e, d):
        recent.append((u, d))
        rows, targets = map(np.array, zip(*recent, strict=True))
        gram = rows @ rows.conj().T
        ridge = f.regularization * gram.diagonal().real.max() * np.eye(len(rows))
        return f.step_size * rows.conj().T @ np.linalg.solve(gram + ridge, targets - rows @ w)

    return update


def RLS(f, size):
    """On R rather than its inverse, so that it shares no recursion with the code under test."""
    matrix = np.eye(size) / f.initial_covariance

    def update(w, u, e, d):
        nonlocal matrix
        matrix = f.forgetting * matrix + np.outer(u.conj(), u)
        return np.linalg.solve(matrix, u.conj()) * e

    return update


InverseQRRLS = LatticeRLS = RLS


def BlockLMS(f, size):
    terms = []

    def update(w, u, e, d):
        terms.append(e * u.conj())
        return f.step_size * np.sum(terms[-f.block_size :], axis=0) * (len(terms) % f.block_size == 0)

    return update


def filtered_x(f, x, d):
    rows = regressors(x, f.n_taps)
    filtered = lfilter(f.path_estimate or f.secondary_path, 1, rows, axis=0)
    w, played, errors = np.zeros(rows.shape[1], rows.dtype), deque(maxlen=len(f.secondary_path)), []
    for u, seen, desired in zip(rows, filtered, d, strict=True):
        played.appendleft(w @ u)
        errors.append(desired - np.dot(played, f.secondary_path[: len(played)]))
        w = w + f.step_size * errors[-1] * seen.conj()
    return np.array(errors), w.reshape(f.n_taps, *x.shape[1:])
