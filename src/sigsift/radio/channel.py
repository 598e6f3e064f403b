"""What the air and a receiver do to a signal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft

from sigsift.radio.pulses import gaussian_noise, phasor

_RAYS = 8  # of scattered power in a path that fades


@dataclass(frozen=True)
class Channel:
    """Impairments, in the order that they act. Frequencies are in cycles a sample.

    A field typed Any is a number, or a column with a value for each frame.
    """

    clock_offset: Any = 0.0  # the symbol rate's relative error; see `times`
    delays: tuple[float, ...] = (0.0,)  # of the paths, in samples
    gains: tuple[float, ...] = (1.0,)
    k_factor: float = np.inf  # direct over scattered power in each path: Rician, or Rayleigh at 0
    doppler: float = 0.0  # the scattered power's largest shift
    carrier_offset: Any = 0.0
    carrier_drift: Any = 0.0  # a sample
    carrier_walk: float = 0.0  # the standard deviation of a sample's random step in frequency
    phase_noise: Any = 0.0  # and in phase, in radians
    snr_db: Any = np.inf  # each frame's own power over that of the noise in the whole sampled band
    iq_gain_db: Any = 0.0
    iq_skew: Any = 0.0  # radians
    dc: Any = 0.0  # over the RMS amplitude, like the next
    full_scale: Any = np.inf  # I and Q clip here
    bits: int | None = None  # that quantise the full scale

    def times(self, n: int, samples_per_symbol: Any) -> np.ndarray:
        """When a receiver with this clock takes `n` samples, in symbols."""
        return np.arange(n) * ((1 + np.asarray(self.clock_offset)) / samples_per_symbol)

    def apply(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A signal, or frames in rows, as received. The signal's part has unit power.

        Delayed paths wrap around, so leave a margin at the ends.
        """
        return self.receive(self.add_noise(self.propagate(x, rng), rng))

    def propagate(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Multipath and the oscillators."""
        n, x = x.shape[-1], x.astype(np.complex64, copy=False)
        if self.delays != (0.0,):
            spectrum, frequency = scipy.fft.fft(x), np.fft.fftfreq(n)
            paths = [scipy.fft.ifft(spectrum * phasor(-frequency * d)) if d else x for d in self.delays]
        else:
            paths = [x]
        y = sum(g * path * self._fading(x.shape, rng) for g, path in zip(self.gains, paths, strict=True))
        t = np.arange(n)
        turns = (self.carrier_offset + self.carrier_drift * (t - n) / 2) * t
        if self.carrier_walk:
            turns = turns + self.carrier_walk * rng.standard_normal(x.shape).cumsum(-1).cumsum(-1)
        if np.any(self.phase_noise):
            turns = turns + self.phase_noise / (2 * np.pi) * rng.standard_normal(x.shape).cumsum(-1)
        return (y * phasor(turns)).astype(np.complex64, copy=False)

    def _fading(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        *rows, n = shape
        direct, scattered_share = phasor(rng.random((*rows, 1))), 1 / (1 + self.k_factor)
        if not self.doppler:
            scattered = gaussian_noise(rng, *rows, 1)
        else:  # Clarke's model: rays arrive from all around
            shifts = self.doppler * np.cos(2 * np.pi * rng.random((_RAYS, *rows, 1)))
            scattered = (gaussian_noise(rng, *shifts.shape) * phasor(shifts * np.arange(n))).sum(
                0
            ) / _RAYS**0.5
        return (1 - scattered_share) ** 0.5 * direct + scattered_share**0.5 * scattered

    def add_noise(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        deviation = np.float32(10.0 ** (-np.asarray(self.snr_db) / 20))
        return unit_power(x) + deviation * gaussian_noise(rng, *x.shape)

    def receive(self, x: np.ndarray) -> np.ndarray:
        """The receiver's mixer and converter."""
        rms = _rms(x)
        gain = 10 ** (np.asarray(self.iq_gain_db) / 20)
        parts = [x.real, gain * (np.cos(self.iq_skew) * x.imag + np.sin(self.iq_skew) * x.real)]
        out, limit = np.empty(x.shape, np.complex64), self.full_scale * rms
        for target, part, dc in zip((out.real, out.imag), parts, (np.real, np.imag), strict=True):
            target[:] = np.clip(part + dc(self.dc) * rms, -limit, limit)
            if self.bits and np.isfinite(limit).all():
                step = 2 * limit / (2**self.bits - 1)
                target[:] = np.rint((target + limit) / step) * step - limit
        return out


def _rms(x: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(x.real**2 + x.imag**2, -1, keepdims=True) + 1e-30)


def unit_power(x: np.ndarray) -> np.ndarray:
    return x * (1 / _rms(x))
