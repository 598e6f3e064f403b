"""Signals of kinds that have no name here. Some teach the recogniser to say so, and the others test it.

Each function takes a random generator and times that are counted in inverse bandwidths.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sigsift.radio import variety
from sigsift.radio.modulators import (
    Style,
    grid,
    interpolated,
    levels,
    multicarrier,
    n_symbols,
    rings,
    shift_keyed,
    transmit,
)
from sigsift.radio.pulses import gaussian_noise, phasor, pulse, train
from sigsift.radio.variety import spread

Generator = np.random.Generator
Maker = Callable[[Generator, np.ndarray], np.ndarray]


def _swept(frequency: np.ndarray, times: np.ndarray) -> np.ndarray:
    return phasor(np.cumsum(frequency * np.gradient(times)))


def _keyed(rng: Generator, times: np.ndarray, points: np.ndarray) -> np.ndarray:
    style = variety.random_style("QPSK", rng)
    times = times / variety.bandwidth("QPSK", style)
    return train(rng.choice(points, n_symbols(times)), pulse(style.pulse, style.shape), times)


def _period(rng: Generator, times: np.ndarray, least: float, most: float) -> float:
    return spread(rng, least, max(least, min(most, times[-1] / 3)))


def lora(rng: Generator, times: np.ndarray) -> np.ndarray:
    symbol, place = np.divmod(times / _period(rng, times, 32, 4096), 1)
    shifts = rng.random(int(symbol[-1]) + 1) * (np.arange(symbol[-1] + 1) >= rng.integers(10))
    return _swept(((place + shifts[symbol.astype(int)]) % 1 - 0.5) * rng.choice([-1, 1]), times)


def sweep(rng: Generator, times: np.ndarray) -> np.ndarray:
    place, duty = times / (_period(rng, times, 24, 4000) if rng.random() < 0.7 else times[-1] + 1) % 1, 1.0
    if rng.random() < 0.3:
        duty = rng.uniform(0.3, 0.9)
    ramp = place / duty if rng.random() < 0.75 else abs(2 * place / duty - 1)
    return _swept((ramp - 0.5) * rng.choice([-1, 1]), times) * (place < duty)


def many_tones(rng: Generator, times: np.ndarray) -> np.ndarray:
    count = int(rng.choice([3, 6, 8, 8, 8, 16, 16, 32, 64]))
    style = replace(variety.random_style("4FSK", rng), index=spread(rng, 0.5 if count > 8 else 0.25, 2))
    times = times / (style.index * (count - 1) + 1)
    return shift_keyed(rng.choice(levels(count), n_symbols(times)), times, style)


def hopping(rng: Generator, times: np.ndarray) -> np.ndarray:
    hop, place = np.divmod(times / spread(rng, 5, 60), 1)
    frequency = rng.uniform(-0.5, 0.5, int(hop[-1]) + 1)[hop.astype(int)]
    return phasor(frequency * times) * (place < rng.uniform(0.6, 1.6))


def comb(rng: Generator, times: np.ndarray) -> np.ndarray:
    count = rng.integers(2, 20)
    frequencies = np.linspace(-0.5, 0.5, count) if rng.random() < 0.6 else rng.uniform(-0.5, 0.5, count)
    return sum((rng.uniform(0.7, 1) * phasor(f * times + rng.random()) for f in frequencies), np.zeros(1))


def scattered(rng: Generator, times: np.ndarray) -> np.ndarray:
    """A constellation of random points, perhaps with a symmetry."""
    fold = int(rng.choice([1, 1, 2, 3, 5, 6, 7]))
    points = gaussian_noise(rng, int(rng.integers(2, 4)) + 2 * (fold < 3) - (fold > 3))
    points = points / abs(points) ** rng.uniform(0, 1)
    points = np.outer(points, np.exp(2j * np.pi * np.arange(fold) / fold)).ravel()
    return _keyed(rng, times, points - points.mean() * (rng.random() < 0.7))


def dense(rng: Generator, times: np.ndarray) -> np.ndarray:
    """The larger relatives of the named constellations."""
    cross, star = grid(6)[abs(grid(6)) < 7], np.append(grid(2), grid(2) * (1.366 + 1.366j))
    choices = [rings((16, 1)), cross, grid(16), levels(8), levels(3), np.arange(8.0), star]
    return _keyed(rng, times, choices[rng.integers(len(choices))])


def single_carrier_fdma(rng: Generator, times: np.ndarray) -> np.ndarray:
    style = Style(carriers=128, used=rng.choice([3, 6, 12, 24, 48, 72, 96]) / 128, prefix=0.07)
    times = times / style.used
    return interpolated(multicarrier(rng, n_symbols(times), style, is_spread=True), times)


def pulsed(rng: Generator, times: np.ndarray) -> np.ndarray:
    """One random waveform again and again, or noise, with or without pauses."""
    period, n = int(_period(rng, times, 8, 300)), n_symbols(times)
    wave = gaussian_noise(rng, period if (repeats := rng.random() < 0.7) else n)
    wave = np.resize(wave / abs(wave) ** rng.integers(2), n)
    duty = 1 if repeats and rng.random() < 0.5 else rng.uniform(0.15, 0.7)
    return interpolated(wave * (np.arange(n) % period < duty * period), times)


def product(rng: Generator, times: np.ndarray) -> np.ndarray:
    """One modulation on top of another."""
    fast, slow = rng.choice(["2FSK", "BPSK", "QPSK", "4FSK"]), times / spread(rng, 4, 16)
    return transmit(fast, rng, times / 2) * transmit(rng.choice(["OOK", "PAM4", "AM-SSB"]), rng, slow)


def coded_pulses(rng: Generator, times: np.ndarray) -> np.ndarray:
    """A radar's code of phases or of tones, repeated with or without pauses."""
    length, times = int(rng.integers(6, 17)), times / 2
    if rng.random() < 0.4:
        tones, times = rng.permutation(levels(length)), times / length
        return shift_keyed(np.resize(tones, n_symbols(times)), times, Style("rect", index=spread(rng, 1, 3)))
    steps = np.arange(order := rng.integers(4, 11))
    phases = np.outer(steps, steps).ravel() / order if rng.random() < 0.5 else rng.random(length * order)
    code = np.append(phasor(phases), np.zeros(max(int(rng.integers(-20, 60)), 0)))
    return train(np.resize(code, n_symbols(times)), pulse("gaussian", 2), times)


def collision(rng: Generator, times: np.ndarray) -> np.ndarray:
    kinds = rng.choice(["BPSK", "QPSK", "MSK", "2FSK", "8PSK", "FM"], 2)
    first, second = (transmit(kind, rng, times / rng.uniform(1.4, 2.8)) for kind in kinds)
    return first + rng.uniform(0.7, 1) * second * phasor(rng.uniform(-0.2, 0.2) * times)


def parallel_lanes(rng: Generator, times: np.ndarray) -> np.ndarray:
    """Many carriers side by side, with no prefix."""
    count, kind = int(spread(rng, 3, 14)), rng.choice(["BPSK", "QPSK", "MSK"])
    slow = times / (rng.uniform(1.2, 1.7) * count)
    return sum(
        (transmit(kind, rng, slow) * phasor(f / (2 * count) * times) for f in levels(count)), np.zeros(1)
    )


def hyperbolic_chirp(rng: Generator, times: np.ndarray) -> np.ndarray:
    return _swept(1.5 / (1 + 2 * (times / _period(rng, times, 40, 1000) % 1)) - 1, times)


def p4_code(rng: Generator, times: np.ndarray) -> np.ndarray:
    chips = np.arange(length := rng.integers(16, 100))
    code = phasor(chips**2 / (2 * length) - chips / 2)
    return train(np.resize(code, n_symbols(times / 2)), pulse("gaussian", 2), times / 2)


def five_tones(rng: Generator, times: np.ndarray) -> np.ndarray:
    return shift_keyed(rng.choice(levels(5), n_symbols(times / 5)), times / 5, Style("rect", index=1))


def crossing_chirps(rng: Generator, times: np.ndarray) -> np.ndarray:
    return _swept(times / _period(rng, times, 40, 1000) % 1 - 0.5, times).real + 0j


def chaos(rng: Generator, times: np.ndarray) -> np.ndarray:
    """The logistic map, on both axes."""
    values = [rng.uniform(0.1, 0.9, 2)]
    for _ in range(n_symbols(times)):
        values.append(3.99 * values[-1] * (1 - values[-1]))
    return interpolated((np.array(values) - np.mean(values)) @ [1, 1j], times)


def impulses(rng: Generator, times: np.ndarray) -> np.ndarray:
    """Each has a place in its slot and a sign, as in ultra-wideband radio."""
    slots = np.eye(count := int(rng.integers(4, 9)))[rng.integers(count, size=n_symbols(times / count))]
    return interpolated((slots * rng.choice([-1, 1], (len(slots), 1))).ravel(), times)


def dual_tones(rng: Generator, times: np.ndarray) -> np.ndarray:
    """One of four low tones with one of four high ones, as a telephone dials."""
    low, high = (transmit("4FSK", rng, times / 10, Style("rect", index=1)) for _ in range(2))
    return low * phasor(-0.22 * times) + high * phasor(0.22 * times)


def three_psk(rng: Generator, times: np.ndarray) -> np.ndarray:
    return _keyed(rng, times, rings((3, 1)))


def hexagonal_qam7(rng: Generator, times: np.ndarray) -> np.ndarray:
    return _keyed(rng, times, np.append(rings((6, 1)), 0))


def _by_name(*makers: Maker) -> dict[str, Maker]:
    return {maker.__name__: maker for maker in makers}


TAUGHT = _by_name(lora, sweep, many_tones, hopping, comb, scattered, dense, single_carrier_fdma, pulsed)
TAUGHT |= _by_name(product, coded_pulses, collision, parallel_lanes)
UNTAUGHT = _by_name(hyperbolic_chirp, crossing_chirps, p4_code, five_tones, dual_tones, three_psk)
UNTAUGHT |= _by_name(hexagonal_qam7, chaos, impulses)
