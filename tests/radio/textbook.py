"""A second generator that shares no code with sigsift's: clean signals, as a textbook makes them."""

import numpy as np
from scipy import signal

KINDS = ["OOK", "PAM4", "2FSK", "MSK", "4FSK", "BPSK", "QPSK", "PI4-DQPSK", "OQPSK", "8PSK", "QAM16", "QAM64"]
KINDS += ["APSK", "AM-DSB", "AM-SSB", "FM", "OFDM", "carrier"]


def _shaped(points, sps, rolloff):
    f = abs(np.fft.fftfreq(len(points) * sps)) * sps
    response = np.cos(np.pi / 2 * np.clip((f - (1 - rolloff) / 2) / rolloff, 0, 1))
    return np.fft.ifft(np.tile(np.fft.fft(points), sps) * response)


def _ring(n):
    return np.exp(2j * np.pi * np.arange(n) / n)


def waveform(kind, rng, n_symbols=1000, sps=8):
    """At unit power, and about as wide as the symbol rate."""
    n, rolloff = n_symbols * sps, rng.choice([0.2, 0.25, 0.35, 0.5])

    def levels(count):
        return 2 * rng.integers(count, size=n_symbols) - (count - 1)

    if kind in ("2FSK", "MSK", "4FSK"):
        frequency = np.repeat(levels(4 if kind == "4FSK" else 2), sps).astype(float)
        if rng.random() < 0.5:
            window = signal.windows.gaussian(4 * sps + 1, 0.265 * sps)
            frequency = np.convolve(frequency, window / window.sum(), "same")
        index = {"MSK": 0.5, "2FSK": rng.choice([0.32, 0.7, 1, 2]), "4FSK": rng.choice([0.27, 0.5, 1])}[kind]
        x = np.exp(1j * np.pi * index * np.cumsum(frequency) / sps)
    elif kind in ("AM-DSB", "AM-SSB", "FM"):
        band = signal.butter(4, [0.05 / sps, 0.5 / sps], "bandpass", fs=1, output="sos")
        sound = signal.sosfilt(band, rng.standard_normal(n))
        if kind == "AM-SSB":
            sound *= abs(np.sin(np.pi * np.arange(n) / sps / rng.uniform(100, 300)))
        elif rng.random() < 0.3:
            sound = np.sin(2 * np.pi * rng.uniform(0.1, 0.4) * np.arange(n) / sps)
        sound /= abs(sound).max()
        fm = np.exp(2j * np.pi * rng.uniform(0.5, 1.5) * np.cumsum(sound) / sps)
        x = {"AM-DSB": 1 + 0.8 * sound, "AM-SSB": signal.hilbert(sound), "FM": fm}[kind]
    elif kind == "OFDM":
        cells = rng.choice(_ring(4), (n_symbols // 80 + 1, 64)) * (abs(np.arange(64) - 32) <= 26)
        blocks = np.fft.ifft(np.fft.ifftshift(cells, 1))
        x = signal.resample_poly(np.hstack([blocks[:, -16:], blocks]).ravel(), sps, 1)[:n]
    elif kind == "OOK":
        x = np.repeat(rng.integers(2, size=n_symbols), sps)
    elif kind == "OQPSK":
        x = _shaped(levels(2), sps, rolloff) + 1j * np.roll(_shaped(levels(2), sps, rolloff), sps // 2)
    elif kind == "carrier":
        x = np.ones(n)
    else:
        side = {"QPSK": 2, "QAM16": 4, "QAM64": 8}.get(kind, 1)
        points = {
            "PAM4": levels(4),
            "BPSK": levels(2),
            "8PSK": rng.choice(_ring(8), n_symbols),
            "PI4-DQPSK": np.exp(1j * np.pi / 4 * np.cumsum(levels(4))),
            "APSK": rng.choice(np.append(_ring(4) * (1 + 1j), 3.8 * _ring(12) * np.exp(0.26j)), n_symbols),
        }.get(kind, levels(side) + 1j * levels(side))
        x = _shaped(points, sps, rolloff)
    return x / np.sqrt(np.mean(abs(x) ** 2)) + 0j


def noise(rng, n):
    return (rng.standard_normal(n) + 1j * rng.standard_normal(n)) / np.sqrt(2)


def recording(kind, rng, snr_db=20, offset=0.1, margin=4000, **shape):
    """A burst between two margins. The SNR is that over the whole band."""
    x = np.pad(waveform(kind, rng, **shape), margin)
    return x * np.exp(2j * np.pi * offset * np.arange(len(x))) + noise(rng, len(x)) * 10 ** (-snr_db / 20)
