"""Pulse shapes, and trains of pulses sampled at any instants. Time is counted in symbols."""

import functools

import numpy as np
from scipy.special import erf

from sigsift.errors import InputError
from sigsift.jit import compiled

STEPS = 128  # entries of a pulse's table in a symbol
REACH = 8  # symbols on each side of a pulse's middle, at most
PULSES = ("rrc", "rc", "rect", "gaussian")


@functools.lru_cache(512)
def pulse(kind: str, shape: float) -> np.ndarray:
    """A pulse's table, symmetric about its middle entry.

    `shape` is the roll-off of a raised cosine (rc) or its root (rrc), or the BT of the Gaussian filter
    that rounds a rectangle.
    """
    t = np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS + 1e-7  # off the formulas' points of 0/0
    if kind == "rrc":
        wave = np.sin(np.pi * t * (1 - shape)) + 4 * shape * t * np.cos(np.pi * t * (1 + shape))
        table = wave / (np.pi * t * (1 - (4 * shape * t) ** 2))
    elif kind == "rc":
        table = np.sinc(t) * np.cos(np.pi * shape * t) / (1 - (2 * shape * t) ** 2)
    elif kind in ("gaussian", "rect"):
        slope = np.pi * np.sqrt(2 / np.log(2)) * (shape if kind == "gaussian" else 1e3)
        table = (erf(slope * (t + 0.5)) - erf(slope * (t - 0.5))) / 2
    else:
        raise InputError(f"there is no pulse {kind!r}; use one of {', '.join(PULSES)}")
    unused = np.argmax(abs(table) > 1e-6) // STEPS * STEPS
    return table[unused : len(table) - unused]


def train(symbols: np.ndarray, table: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The sum of symbols[k]·pulse(t - k) at each of `times`, which have any shape."""
    symbols = np.ascontiguousarray(symbols, complex)
    out = np.empty(times.shape, complex)
    _train(symbols, np.append(table, 0.0), np.ascontiguousarray(times, float).ravel(), out.ravel())
    return out


def integrated_train(symbols: np.ndarray, table: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The integral of `train` up to each time, for pulses scaled to unit area. It is exact at any rate."""
    rise = np.concatenate([[0], np.cumsum(table[1:] + table[:-1])])
    rise = np.pad(rise / rise[-1], STEPS, mode="edge")
    # Summed by parts: each running total is carried by a pulse that rises, and falls a symbol later.
    totals = np.cumsum(np.append(symbols, np.zeros(2 * REACH + 2)))
    return train(totals, rise - np.pad(rise, (STEPS, 0))[:-STEPS], times).real


@compiled
def _train(symbols: np.ndarray, table: np.ndarray, times: np.ndarray, out: np.ndarray) -> None:
    reach = (len(table) - 2) // (2 * STEPS)
    for n, time in enumerate(times):
        whole = int(np.floor(time))
        place = (time - whole) * STEPS
        step = min(int(place), STEPS - 1)
        part = place - step
        real = imag = 0.0
        for k in range(max(whole - reach + 1, 0), min(whole + reach + 1, len(symbols))):
            index = (whole - k + reach) * STEPS + step
            weight = table[index] + part * (table[index + 1] - table[index])
            real += weight * symbols[k].real
            imag += weight * symbols[k].imag
        out[n] = complex(real, imag)


def phasor(turns: np.ndarray) -> np.ndarray:
    """exp(2πi·turns) in single precision, several times as fast as numpy's complex exponential."""
    angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def gaussian_noise(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Complex white noise of unit power."""
    pairs = rng.standard_normal((*shape, 2), np.float32) * np.float32(0.5**0.5)
    return pairs.view(np.complex64)[..., 0]
