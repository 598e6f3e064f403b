"""Whole recordings with one known signal in them, as receivers of all sorts would make them."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.fft

from sigsift.radio import variety
from sigsift.radio.air.transmitters import transmission
from sigsift.radio.channel import unit_power
from sigsift.radio.modulators import ANALOGUE
from sigsift.radio.pulses import gaussian_noise, phasor
from sigsift.radio.variety import spread

_LONGEST = 50_000  # samples of signal; narrower ones would be the same after resampling, and slower to make


@dataclass(frozen=True, eq=False)
class Scene:
    x: np.ndarray  # complex, or real for a receiver's audio
    kind: str
    start: int
    stop: int
    center: float  # cycles a sample, like the next two
    width: float
    symbol_rate: float | None
    snr_db: float  # within `width`, while it is on


def make_scene(kind: str | None, rng: np.random.Generator, snr_db: float, cells: float) -> Scene:
    """A recording of a modulation or a stranger, or of noise alone. `cells` is duration times bandwidth."""
    cells *= 3 if kind in ANALOGUE else 1  # or it would be over within a syllable
    is_real = rng.random() < 0.1
    width = spread(rng, max(cells / _LONGEST, 0.004), 0.45 if is_real else 0.92)
    if kind == "OOK" and not is_real and rng.random() < 0.12:
        width = rng.choice([2.0, 2.0, 1 / 0.6, 1.0, rng.uniform(1, 2.1)]) * rng.normal(
            1, 1e-3
        )  # one or two samples a pulse
    n_on = int(cells / width)
    is_continuous = rng.random() < 0.3 and kind != "noise"
    n = scipy.fft.next_fast_len(
        n_on if is_continuous else n_on + 1500 + int(min(n_on * spread(rng, 0.1, 5), 1.5e4))
    )
    start = 0 if is_continuous else int(rng.integers(n - n_on + 1))
    stop = n if is_continuous else start + n_on
    room = max(0.24 - width / 2, 0) if is_real else max(0.47 - width / 2, 0.02)
    center = rng.uniform(-room, room) * (1 if is_real else rng.choice([1, 1, 1, 0.03])) + 0.25 * is_real
    channel = replace(variety.random_channel(rng, width, n_on), carrier_offset=center)

    x, rate = gaussian_noise(rng, n), None
    if kind:
        wave, rate = transmission(kind, rng, stop - start, width)
        wave = channel.propagate(np.pad(wave, (0, scipy.fft.next_fast_len(len(wave)) - len(wave))), rng)
        x[start:stop] += (
            unit_power(wave[: stop - start]) * (10 ** (snr_db / 10) * min(width, 1) * (1 + is_real)) ** 0.5
        )
    x = _filtered(_polluted(x, rng, 10 ** (snr_db / 10) * width * bool(kind)), rng, center, width, is_real)
    if rng.random() < 0.15:  # gain control
        gain = np.repeat(_following(np.mean(abs(x[: n // 64 * 64].reshape(-1, 64)) ** 2, 1), rng, width), 64)
        x *= np.pad(gain, (0, n % 64), mode="edge") ** -rng.uniform(0.1, 0.4)
    # Receivers are set for the signal, so its level decides the clipping, and the noise's that of the DC.
    loudness = np.sqrt(np.mean(abs(x[start:stop]) ** 2) / np.mean(abs(x) ** 2))
    clips = rng.random() < 0.15 and ("FSK" in str(kind) or kind in ("OOK", "MSK", "FM", "carrier"))
    full_scale = loudness * (spread(rng, 0.4, 1.5) if clips else max(channel.full_scale, 2))
    x = replace(channel, full_scale=full_scale, dc=channel.dc * bool(kind or rng.random() < 0.7)).receive(x)
    return Scene(x.real.copy() if is_real else x, kind or "", start, stop, center, width, rate, snr_db)


def _following(power: np.ndarray, rng: np.random.Generator, width: float) -> np.ndarray:
    memory = max(spread(rng, 100, 2000) / width / 64, 4)
    weights = np.exp(-np.arange(min(len(power), int(4 * memory))) / memory)
    return (np.convolve(power, weights) / np.convolve(np.ones(len(power)), weights))[: len(power)]


def _polluted(x: np.ndarray, rng: np.random.Generator, power: float) -> np.ndarray:
    """Spurs, which are weaker than the noise and the signal, and clicks."""
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.25)):
        amplitude = spread(rng, 0.03, 0.45) * min(power or 1, 1) ** 0.5
        x += amplitude * phasor(rng.uniform(-0.5, 0.5) * np.arange(len(x)))
    if rng.random() < 0.1:
        places = rng.integers(len(x), size=rng.integers(1, 8))
        x[places] += spread(rng, 2, 10) * gaussian_noise(rng, len(places))
    return x


def _filtered(
    x: np.ndarray, rng: np.random.Generator, center: float, width: float, is_real: bool
) -> np.ndarray:
    """A passband with soft edges and a slope, perhaps much narrower than the band, over a lower floor."""
    if rng.random() < 0.45:
        return x
    f = np.linspace(-0.5, 0.5, 513)
    low, high = center - width / 2, center + width / 2
    if is_real or rng.random() < 0.35:
        low, high = low - width * spread(rng, 0.1, 4), high + width * spread(rng, 0.1, 4)
        low = max(low, 0.005) if is_real else low
    else:
        low = -(high := max(rng.uniform(0.36, 0.52), high, -low))
    place = (2 * f - low - high) / (high - low)
    response = np.exp(rng.normal(0, 0.15) * np.cos(rng.uniform(1, 5) * place + rng.uniform(0, 6.3)))
    response /= np.sqrt(1 + np.minimum(abs(place), 3) ** (2 * rng.integers(3, 30)))
    response = np.interp(np.fft.fftfreq(len(x)), f, response).astype(np.float32)
    return scipy.fft.ifft(scipy.fft.fft(x) * response) + spread(rng, 1e-3, 0.3) * gaussian_noise(rng, len(x))
