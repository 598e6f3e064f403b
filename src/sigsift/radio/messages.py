"""What transmitters send: symbols as protocols arrange them, and sound."""

import numpy as np
import scipy.fft

from sigsift.errors import InputError

CODINGS = ("random", "packets", "manchester", "pwm", "ppm")
SOUNDS = ("speech", "music", "tones", "modem", "hiss", "whisper")


def digits(rng: np.random.Generator, n: int, base: int, coding: str = "random") -> np.ndarray:
    """`n` symbols from 0 to base - 1. The line codes (manchester, pwm, ppm) use only the outer two."""
    if coding not in CODINGS:
        raise InputError(f"there is no coding {coding!r}; use one of {', '.join(CODINGS)}")
    if coding == "random":
        return rng.integers(base, size=n)
    if coding == "packets":
        return _packets(rng, n, base)
    bits = _packets(rng, n, 2)
    if coding == "manchester":
        return (base - 1) * np.column_stack([bits, 1 - bits]).ravel()[:n]
    long = rng.integers(2, 5)
    if coding == "pwm":
        on, off = np.where(bits, long, 1), np.where(bits, 1, long) if rng.random() < 0.7 else np.ones(n, int)
    else:
        on, off = np.ones(n, int), long * (1 + bits)
    off[:: rng.integers(20, 70)] += rng.integers(0, 25)  # the gap between repeats of a word
    return np.repeat(np.tile([base - 1, 0], n), np.column_stack([on, off]).ravel())[:n]


def _packets(rng: np.random.Generator, n: int, base: int) -> np.ndarray:
    """Each packet has a preamble, and a payload that may be unscrambled or a repeat of the last."""
    size = int(np.exp(rng.uniform(np.log(60), np.log(1500))))
    packets = rng.integers(base, size=(n // size + 1, size))
    if rng.random() < 0.3:
        packets[rng.random(packets.shape) < rng.uniform(0, 0.6 / base**0.5)] = 0
    if base <= 4 and rng.random() < 0.3:  # fields, each with its own favourite symbols
        for field in np.split(packets, np.sort(rng.integers(size, size=3)), axis=1):
            field[:] = rng.choice(base, field.shape, p=rng.dirichlet(np.full(base, 2.0)))
    if rng.random() < 0.2:
        packets[:] = packets[0]
    preamble = int(min(size, n) * rng.uniform(0.03, 0.6 / base**0.5))
    packets[:, :preamble] = np.arange(preamble) % 2 * (base - 1)
    return packets.ravel()[:n]


def sound(rng: np.random.Generator, n: int, kind: str = "speech") -> np.ndarray:
    """The analytic signal of a sound, as if sampled at 8 kHz. Its real part peaks near 1."""
    if kind not in SOUNDS:
        raise InputError(f"there is no sound {kind!r}; use one of {', '.join(SOUNDS)}")
    size = scipy.fft.next_fast_len(max(n, 1024))
    frequency, t = np.arange(size // 2 + 1) / size, np.arange(size)
    if kind == "tones":
        pitches, phases = rng.uniform(0.03, 0.4, (count := rng.integers(1, 5), 1)), rng.random((count, 1))
        source = rng.uniform(0.3, 1, count) @ np.cos(2 * np.pi * (pitches * t + phases))
        colour = np.ones_like(frequency)
    elif kind in ("hiss", "whisper"):
        source, colour = rng.standard_normal(size), 1 / (1 + (frequency / rng.uniform(0.1, 0.6)) ** 8)
        if kind == "whisper":
            source *= abs(_wandering(rng, size, rng.uniform(80, 800))) + 0.02
    elif kind == "modem":  # two audio tones, as in packet radio
        bits = rng.integers(2, size=size)[(t * rng.choice([0.0375, 0.15])).astype(int)]
        source, colour = np.cos(2 * np.pi * np.cumsum(0.15 + 0.125 * bits)), np.ones_like(frequency)
    else:
        source = _voice(rng, size) if kind == "speech" else _instruments(rng, size)
        peaks, widths = rng.uniform(0.03, 0.38, (3, 1)), rng.uniform(0.01, 0.08, (3, 1))
        colour = 0.1 + (1 / (1 + ((frequency - peaks) / widths) ** 2)).sum(0) * rng.uniform(0, 1) ** 0.5
        colour *= (frequency > rng.uniform(0.005, 0.04)) / (1 + frequency / 0.05) ** rng.uniform(0, 1.5)
    analytic = scipy.fft.ifft(scipy.fft.rfft(source) * colour * (frequency < 0.42), size)
    return analytic[:n] / np.quantile(abs(analytic.real), 0.995)


def _wandering(rng: np.random.Generator, n: int, pace: float) -> np.ndarray:
    """Standard normal values `pace` samples apart, joined by lines."""
    knots = rng.standard_normal(int(n / pace) + 3)
    return np.interp(np.arange(n) / pace + rng.random(), np.arange(len(knots)), knots)


def _voice(rng: np.random.Generator, n: int) -> np.ndarray:
    pitch = rng.uniform(90, 260) / 8000 * np.exp(0.15 * _wandering(rng, n, 1000))
    glottis = np.diff(np.cumsum(pitch) % 1, prepend=0)
    hiss = 0.1 * rng.standard_normal(n)
    syllables = np.maximum(_wandering(rng, n, rng.uniform(400, 1200)) + rng.uniform(0.3, 1.5), 0.03)
    return syllables * np.where(_wandering(rng, n, 800) < 0.8, glottis + 0.15 * hiss, hiss)


def _instruments(rng: np.random.Generator, n: int) -> np.ndarray:
    mix = rng.uniform(0, 2) ** 2 * rng.standard_normal(n)
    for beat in rng.integers(600, 4000, 3):
        notes = np.repeat(0.012 * 2 ** rng.uniform(0, 3, n // beat + 1), beat)[:n]
        mix += 4 * (np.cumsum(notes) % 1 - 0.5) * np.exp(-(np.arange(n) % beat) / beat)
    return mix
