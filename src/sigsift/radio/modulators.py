"""The modulations. Each is sampled at any instants, so that rates and clock errors need no resampling."""

from dataclasses import dataclass, replace

import numpy as np

from sigsift.errors import InputError
from sigsift.radio import messages
from sigsift.radio.pulses import REACH, integrated_train, phasor, pulse, train


def rings(*counts_and_radii: tuple[int, float]) -> np.ndarray:
    return np.concatenate([r * np.exp(2j * np.pi * (np.arange(n) + 0.5) / n) for n, r in counts_and_radii])


def levels(n: int) -> np.ndarray:
    return np.arange(1.0 - n, n, 2)


def grid(n: int) -> np.ndarray:
    return (levels(n)[:, None] + 1j * levels(n)).ravel()


def _unit(points: np.ndarray) -> np.ndarray:
    return points / np.sqrt(np.mean(abs(points) ** 2))


_QPSK = grid(2)
CONSTELLATIONS = {
    name: _unit(points)
    for name, points in {
        "OOK": np.array([0.0, 1.0]),
        "PAM4": levels(4),
        "BPSK": levels(2),
        "QPSK": _QPSK,
        "OQPSK": _QPSK,
        "PI4-DQPSK": _QPSK,  # of the steps in phase
        "8PSK": np.exp(2j * np.pi * np.arange(8) / 8),
        "QAM16": grid(4),
        "QAM64": grid(8),
        "APSK": rings((4, 1), (12, 2.85)),  # the ratios are those of DVB-S2 at rate 3/4
        "APSK32": rings((4, 1), (12, 2.84), (16, 5.27)),
    }.items()
}
TONES = {"2FSK": 2, "GFSK": 2, "CPFSK": 2, "MSK": 2, "4FSK": 4}
ANALOGUE = ("AM-DSB", "AM-SSB", "FM", "WBFM")
MODULATIONS = (*CONSTELLATIONS, *TONES, *ANALOGUE, "OFDM", "carrier")


@dataclass(frozen=True)
class Style:
    """How a transmitter shapes its modulation. Each modulation reads the fields that concern it.

    For analogue signals a "symbol" is a sample of the sound, and for OFDM one of the inverse FFT.
    """

    pulse: str = "rrc"  # see pulses.PULSES; for FSK it shapes the frequency
    shape: float = 0.35  # roll-off, or BT
    index: float = 0.5  # FSK: tone spacing, and FM: peak deviation, over the symbol rate. AM: depth
    coding: str = "random"  # see messages.CODINGS
    sound: str = "speech"  # see messages.SOUNDS
    compression: float = 0.0  # of the sound's loudness: 1 makes it constant
    carriers: int = 64  # OFDM: the FFT's size
    used: float = 0.8  # OFDM: the share of carriers with data
    prefix: float = 0.25  # OFDM: the cyclic prefix, as a share of the FFT


STYLES = dict.fromkeys(MODULATIONS, Style()) | {
    "OOK": Style("rect"),
    "2FSK": Style("rect", index=1.0),
    "GFSK": Style("gaussian", index=0.25),
    "CPFSK": Style("rect"),
    "MSK": Style("rect"),
    "4FSK": Style("rc", 0.2, index=0.25),
    "AM-DSB": Style(index=0.9),
    "FM": Style(index=0.3),
    "WBFM": Style(index=2.5),
}
INTERPOLATION = "rc", 0.15


def require_known(name: str) -> str:
    """The modulation's name as it is spelt here."""
    for known in MODULATIONS:
        if known.casefold() == str(name).strip().casefold():
            return known
    raise InputError(f"there is no modulation {name!r}; use one of {', '.join(MODULATIONS)}")


def modulate(name: str, symbols: np.ndarray, times: np.ndarray, style: Style | None = None) -> np.ndarray:
    """The waveform at `times`, in symbols, of a digital modulation's `symbols`, which count from 0.

    >>> modulate("BPSK", np.array([1, 0]), np.array([0.0, 0.25, 1.0]), Style("rect")).real
    array([ 1.,  1., -1.], dtype=float32)
    """
    name, symbols, times = require_known(name), np.asarray(symbols), np.asarray(times, float)
    style, base = style or STYLES[name], _base(name)
    if symbols.dtype.kind not in "iu" or symbols.ndim != 1 or ((symbols < 0) | (symbols >= base)).any():
        raise InputError(f"the symbols of {name} must be a vector of whole numbers from 0 to {base - 1}")
    if name in TONES:
        return shift_keyed(
            levels(base)[symbols], times, replace(style, index=0.5) if name == "MSK" else style
        )
    table, points = pulse(style.pulse, style.shape), CONSTELLATIONS[name][symbols]
    if name == "PI4-DQPSK":
        points = np.exp(1j * np.cumsum(np.angle(points)))
    if name == "OQPSK":
        wave = train(points.real, table, times) + train(1j * points.imag, table, times - 0.5)
        return wave.astype(np.complex64)
    return train(points, table, times).astype(np.complex64)


def _base(name: str) -> int:
    if name not in TONES and name not in CONSTELLATIONS:
        raise InputError(f"{name} has no symbols; use transmit")
    return TONES.get(name) or len(CONSTELLATIONS[name])


def shift_keyed(tones: np.ndarray, times: np.ndarray, style: Style) -> np.ndarray:
    """FSK with a continuous phase, for tones that are counted in half spacings from the centre."""
    return phasor(style.index / 2 * integrated_train(tones, pulse(style.pulse, style.shape), times))


def transmit(
    name: str, rng: np.random.Generator, times: np.ndarray, style: Style | None = None
) -> np.ndarray:
    """The waveform at `times`, in symbols from 0, of a random message."""
    name = require_known(name)
    style, n = style or STYLES[name], n_symbols(times)
    if name == "carrier":
        return np.ones(times.shape, np.complex64)
    if name == "OFDM":
        return interpolated(multicarrier(rng, n, style), times)
    if name not in ANALOGUE:
        return modulate(name, messages.digits(rng, n, _base(name), style.coding), times, style)
    sound = messages.sound(rng, n, style.sound)
    if style.compression:
        sound /= (np.convolve(abs(sound), np.hanning(9) / 4, "same") + 0.03) ** style.compression
        sound /= np.quantile(abs(sound.real), 0.99)
    if name == "AM-SSB":
        return interpolated(sound if rng.random() < 0.5 else sound.conj(), times)
    if name == "AM-DSB":
        return 1 + style.index * interpolated(sound.real, times)
    return phasor(style.index * integrated_train(sound.real, pulse(*INTERPOLATION), times))


def n_symbols(times: np.ndarray) -> int:
    return int(times.max()) + REACH + 2


def interpolated(samples: np.ndarray, times: np.ndarray) -> np.ndarray:
    return train(samples, pulse(*INTERPOLATION), times).astype(np.complex64)


def multicarrier(rng: np.random.Generator, n: int, style: Style, is_spread: bool = False) -> np.ndarray:
    """`n` samples of OFDM or, if its data are spread by an FFT, of SC-FDMA."""
    size, prefix = style.carriers, round(style.carriers * style.prefix)
    used = np.arange(width := max(round(size * style.used), 2)) - width // 2
    points = CONSTELLATIONS[rng.choice(["BPSK", "QPSK", "QPSK", "QAM16", "QAM64"])]
    data = rng.choice(points, (n // (size + prefix) + 1, width))
    spectra = np.zeros((len(data), size), complex)
    if is_spread:
        spectra[:, used] = np.fft.fft(data, norm="ortho")
    else:
        if style.coding != "random":  # pilots, and nothing at the centre
            data[:, rng.integers(4) :: rng.integers(6, 16)] = rng.choice([-1, 1], (len(data), 1))
            data[:, used == 0] = 0
        spectra[:, used] = data
    blocks = np.fft.ifft(spectra) * size / np.sqrt(width)
    return np.hstack([blocks[:, size - prefix :], blocks]).ravel()[:n]
