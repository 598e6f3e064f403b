"""Figures of merit."""

import numpy as np
from numpy.typing import ArrayLike

DB_LIMIT = 320.0  # beyond double precision; it keeps perfect fits finite, as JSON needs


def energy(values: np.ndarray) -> float:
    """Σ|values|²."""
    return float(np.vdot(values, values).real)


def decibels(power: ArrayLike, reference: ArrayLike = 1.0) -> np.ndarray:
    """10·log10(power / reference), within ±320 dB. Nothing over nothing is 0 dB."""
    tiny = np.finfo(float).tiny
    ratio = 10 * (np.log10(np.asarray(power, float) + tiny) - np.log10(np.asarray(reference, float) + tiny))
    return np.clip(ratio, -DB_LIMIT, DB_LIMIT)


def nmse_db(error: np.ndarray, desired: np.ndarray) -> float:
    """The error's power over the desired signal's, in dB."""
    return float(decibels(energy(error), energy(desired)))
