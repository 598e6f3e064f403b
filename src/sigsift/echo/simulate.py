"""Simulated calls, whose true echo is known: for the demo, for tests, and for trying settings."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import fftconvolve, lfilter, resample

from sigsift.metrics import decibels, energy


@dataclass(frozen=True, eq=False)
class Call:
    mic: np.ndarray
    far: np.ndarray
    near: np.ndarray  # all in the microphone that is not echo
    rate: int

    def true_erle_db(self, output: np.ndarray, start: float = 0.0) -> float:
        """The echo's power over what is left of it, from `start` seconds on. Harm to the talker counts."""
        part = slice(round(start * self.rate), None)
        return float(decibels(energy((self.mic - self.near)[part]), energy((output - self.near)[part])))


def babble(rng: np.random.Generator, n: int, rate: int) -> np.ndarray:
    """Something like speech, of unit power: syllables of gliding pitch or of hiss, with pauses."""
    sound, start, pitch = np.zeros(n + rate), 0, rng.uniform(95, 230)
    while start < n:
        length = round(rng.uniform(0.08, 0.3) * rate)
        source = rng.standard_normal(length)
        if rng.random() < 0.75:
            cycles = (
                np.cumsum(pitch * np.linspace(rng.uniform(0.8, 1.25), rng.uniform(0.8, 1.25), length)) / rate
            )
            source = lfilter([1], [1, -0.9], np.diff(cycles // 1, prepend=0) + 0.01 * source)
        for low, high in (300, 850), (900, 2200), (2300, 3400):
            pole = np.exp(2 * np.pi * (1j * rng.uniform(low, high) - 120) / rate)
            source = lfilter([1, -0.9], np.poly([pole, pole.conjugate()]).real, source)
        source *= np.sin(np.linspace(0, np.pi, length)) * 10 ** rng.uniform(-0.7, 0) / source.std()
        sound[start : start + length] += source
        start += length + round(rate * (rng.uniform(0.15, 0.6) if rng.random() < 0.2 else -0.02))
    return sound[:n] / sound[:n].std()


def room(rng: np.random.Generator, rate: int, reverberation: float = 0.25) -> np.ndarray:
    """A direct sound, and as much again in a tail that falls by 60 dB in `reverberation` seconds."""
    time = np.arange(round(reverberation * rate)) / rate
    response = rng.standard_normal(len(time)) * 10 ** (-3 * time / reverberation)
    response[0] = np.sqrt(energy(response))
    return response / np.sqrt(energy(response))


def make_call(
    far: np.ndarray,
    near: np.ndarray,
    rate: int,
    *paths: np.ndarray,
    delay: float = 0.0,
    drift_ppm: float = 0.0,
) -> Call:
    """What a microphone hears of `near`, and of `far` through the paths, each for an equal share of the time.

    With two far channels, a path has shape (taps, 2).
    """
    n, sound = len(far), far.reshape(len(far), -1)
    echoes = [fftconvolve(sound, path.reshape(len(path), -1), axes=0)[:n].sum(axis=1) for path in paths]
    echo = np.choose(np.arange(n) * len(paths) // n, echoes)
    # Straight lines between samples 64 times as dense are exact to about -70 dB.
    places = np.arange(n) / (1 + 1e-6 * drift_ppm) - round(delay * rate)
    dense = resample(echo, 64 * n) if drift_ppm else echo
    heard = np.interp(places, np.arange(len(dense)) * (n / len(dense)), dense, left=0, right=0)
    return Call(heard + near, far, near, rate)
