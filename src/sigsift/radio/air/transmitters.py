"""Whole transmissions, with the habits and flaws of real hardware."""

from dataclasses import replace

import numpy as np
import scipy.fft

from sigsift.radio import messages, variety
from sigsift.radio.air import strangers
from sigsift.radio.frontend.spectrogram import runs
from sigsift.radio.modulators import (
    CONSTELLATIONS,
    TONES,
    Style,
    interpolated,
    levels,
    modulate,
    multicarrier,
    n_symbols,
    transmit,
)
from sigsift.radio.pulses import gaussian_noise, phasor, pulse, train
from sigsift.radio.variety import spread

Generator = np.random.Generator
_FORMS = {"APSK": ["APSK", "APSK32"], "FM": ["FM", "FM", "WBFM"]}


def transmission(kind: str, rng: Generator, n: int, width: float) -> tuple[np.ndarray, float | None]:
    """`n` samples around zero that take about `width` of the band, and their symbols a sample."""
    t = np.arange(n)
    if maker := (strangers.TAUGHT | strangers.UNTAUGHT).get(kind):
        return maker(rng, (t + 20 * rng.random()) * width), None
    if kind == "noise":
        colour = np.append(1, gaussian_noise(rng, int(rng.integers(1, 12))) * spread(rng, 0.02, 0.5))
        return interpolated(np.convolve(gaussian_noise(rng, n_symbols(t * width)), colour), t * width), None
    name = str(rng.choice(_FORMS.get(kind, [kind])))
    style = variety.random_style(name, rng)
    if name == "OFDM":
        style = replace(
            style, carriers=int(np.clip(2 ** np.floor(np.log2(n * width / 14)), 32, style.carriers))
        )
    elif name == "AM-SSB" and style.sound == "tones":  # one tone would be a carrier, and several a comb
        style = replace(style, sound="speech")
    elif name == "OOK" and width > 0.95:
        style = replace(style, pulse="rect", coding=rng.choice(["manchester", style.coding]))
    elif name in TONES:  # a wide shift must leave room for some symbols
        style = replace(style, index=min(style.index, max(n * width / 60 / (TONES[name] - 1), 0.7)))
    rate = width / variety.bandwidth(name, style)
    if style.pulse == "rect":  # edges are rounded, if only by the receiver
        style = replace(style, pulse="gaussian", shape=round(min(0.35 / rate, spread(rng, 1.5, 12)), 1))
    times = t * rate + rng.uniform(0, 4)
    special = {
        "OOK": _on_off,
        "2FSK": _shifted,
        "4FSK": _shifted,
        "MSK": _minimum_shift,
        "OFDM": _multicarrier,
    }
    wave = special[name](name, rng, times, style) if name in special else transmit(name, rng, times, style)
    if name == "AM-DSB" and rng.random() < 0.12:
        wave = wave - 1
    elif name == "WBFM" and rng.random() < 0.5:  # stereo: a pilot, and the difference on twice its frequency
        pilot, difference = phasor(0.53 * times), transmit("AM-DSB", rng, times, style).real - 1
        wave = wave * phasor(
            0.027 * style.index * pilot.real + rng.uniform(0, 0.06) * difference * (pilot**2).real
        )
    elif name == "PAM4" and rng.random() < 0.12:  # levels from zero up
        wave = wave + 3 / 5**0.5 * wave.std() * rng.uniform(1, 1.5)
    elif name == "AM-SSB" and rng.random() < 0.1:
        wave = wave + spread(rng, 0.05, 0.4)
    has_symbols = name in TONES or name in CONSTELLATIONS
    return _flawed(wave, rng, width, name), rate if has_symbols else None


def _on_off(name: str, rng: Generator, times: np.ndarray, style: Style) -> np.ndarray:
    """Cheap oscillators start each pulse at any phase, glide as they settle, and never quite stop."""
    n = n_symbols(times)
    bits = messages.digits(rng, n, 2, style.coding)
    bits[:2] = 1
    points = bits + 0j
    pulses = np.cumsum(np.diff(bits, prepend=0) > 0)
    if rng.random() < 0.4:
        points *= phasor(rng.random(pulses[-1] + 1))[pulses]
    if rng.random() < 0.2 + 0.3 * (times[1] - times[0] > 0.45):  # packets from several senders
        packet, place = np.divmod(np.arange(n), size := rng.integers(60, 300))
        senders = gaussian_noise(rng, packet[-1] + 1) + 0.5
        shifts = rng.normal(0, 0.05, len(senders))
        points *= senders[packet] * phasor(shifts[packet] * place) * (place < size * rng.uniform(0.6, 1))
    wave = train(points, pulse(style.pulse, style.shape), times)
    if rng.random() < 0.3:
        starts = runs(bits > 0)[:, 0] - 0.5
        age = np.maximum(times - starts[np.maximum(np.searchsorted(starts, times) - 1, 0)], 0)
        wave = wave * phasor(rng.normal(0, 0.25) * np.exp(-age / spread(rng, 0.2, 3)))
    if rng.random() < 0.3:  # and drift as they warm
        warmth = np.convolve(bits, np.exp(-np.arange(min(n, 200)) / spread(rng, 2, 60)))[:n]
        glide = (warmth - warmth.mean()) / (np.ptp(warmth) + 1e-9) * rng.normal(0, 0.6)
        wave = wave * phasor(np.interp(times, np.arange(n), np.cumsum(glide)))
    return wave + spread(rng, 0.02, 0.3) * (rng.random() < 0.25)


def _shifted(name: str, rng: Generator, times: np.ndarray, style: Style) -> np.ndarray:
    """Tones may differ in strength, and widely spaced ones may come from separate oscillators."""
    symbols = messages.digits(rng, n_symbols(times), TONES[name], style.coding)
    tone = levels(TONES[name])[symbols]
    if style.index > 1.5 and rng.random() < 0.15:
        wave = phasor(tone[np.rint(times).astype(int)] * style.index / 2 * times)
    else:
        wave = modulate(name, symbols, times, style)
    if rng.random() < 0.3:
        wave = wave * (
            1 + rng.normal(0, 0.1) * train(tone / tone.max(initial=1), pulse("gaussian", 1), times).real
        )
    return wave


def _minimum_shift(name: str, rng: Generator, times: np.ndarray, style: Style) -> np.ndarray:
    """MSK is also sent as shaped pulses that turn by a quarter each, whose envelope varies."""
    if rng.random() < 0.8:
        return transmit(name, rng, times, style)
    points = phasor(np.cumsum(levels(2)[messages.digits(rng, n_symbols(times), 2, style.coding)]) / 4)
    return train(points, pulse("rrc", round(spread(rng, 0.3, 1), 1)), times)


def _multicarrier(name: str, rng: Generator, times: np.ndarray, style: Style) -> np.ndarray:
    samples, size = multicarrier(rng, n_symbols(times), style), style.carriers
    if rng.random() < 0.5 and len(samples) > 9 * size:  # training fields, short and long, as in Wi-Fi
        tones = rng.choice([-1.0, 1.0], size) * (abs(np.fft.fftfreq(size)) < style.used / 2)
        fields = [np.fft.ifft(tones * (np.arange(size) % step == 0)) for step in (4, 1)]
        preamble = np.concatenate([np.resize(f / f.std(), 5 * size // 2) for f in fields])
        samples[: 5 * size] = preamble
        if len(samples) > 13 * size and rng.random() < 0.4:
            samples[9 * size : 12 * size] = preamble[size : 4 * size]
    return interpolated(samples, times)


def _flawed(wave: np.ndarray, rng: Generator, width: float, name: str) -> np.ndarray:
    n, t = len(wave), np.arange(len(wave))
    if rng.random() < 0.25 and width < 1:  # a tight filter, which may be tilted and have its own delay
        f = np.fft.fftfreq(size := scipy.fft.next_fast_len(n)) / (width * rng.uniform(0.42, 0.9))
        near = np.clip(f, -1.5, 1.5)
        response = np.exp(rng.normal(0, 0.2) * near) / np.sqrt(1 + (f * f) ** rng.integers(2, 8))
        wave = scipy.fft.ifft(scipy.fft.fft(wave, size) * response * phasor(rng.normal(0, 0.06) * near**3))[
            :n
        ]
    if rng.random() < 0.25:  # an amplifier near saturation
        power = abs(wave) ** 2
        drive = power / power.mean() * spread(rng, 0.05, 0.5 if "QAM" in name or name == "APSK" else 2.5)
        wave = wave / (1 + drive**2) ** 0.25 * phasor(rng.normal(0, 0.03) * drive / (1 + drive))
    if rng.random() < 0.1 and name != "AM-SSB":  # the carrier comes on before the data
        lead = int(n * rng.uniform(0.01, 0.12))
        wave[:lead] = np.sqrt(np.mean(abs(wave) ** 2)) if name != "OOK" else abs(wave).max()
    if rng.random() < 0.2 and (name in TONES or name == "OOK"):  # a free-running oscillator wanders
        knots = rng.normal(0, spread(rng, 0.005, 0.2 if name == "OOK" else 0.04) * width, rng.integers(2, 8))
        wave = wave * phasor(np.cumsum(np.interp(t, np.linspace(0, n, len(knots)), knots - knots.mean())))
    if rng.random() < 0.25:  # and takes time to settle
        settling = np.exp(-t / (n * spread(rng, 0.003, 0.05)))
        wave = (
            wave
            * (1 + rng.uniform(-1, 1) * settling)
            * phasor(np.cumsum(settling) * rng.normal(0, 0.04) * width)
        )
    return wave
