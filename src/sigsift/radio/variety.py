"""Random transmitters and channels, over the ranges that are met on the air."""

from dataclasses import replace

import numpy as np

from sigsift.radio.channel import Channel
from sigsift.radio.modulators import ANALOGUE, TONES, Style
from sigsift.radio.pulses import gaussian_noise


def spread(rng: np.random.Generator, low: float, high: float) -> float:
    """A number that is uniform on a log scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: np.random.Generator, **odds: float) -> str:
    weights = np.cumsum(list(odds.values()))
    return list(odds)[np.searchsorted(weights, rng.random() * weights[-1])]


def random_style(name: str, rng: np.random.Generator) -> Style:
    if name in ANALOGUE:
        low, high = {"AM-DSB": (0.4, 1), "WBFM": (1, 5)}.get(name, (0.15, 1))
        sound = pick(
            rng, speech=4.5, whisper=1, music=3, tones=1.5, modem=name == "FM", hiss=1.5 * (name != "AM-SSB")
        )
        return Style(index=spread(rng, low, high), sound=sound, compression=max(rng.uniform(-0.3, 0.8), 0))
    coding = pick(rng, random=3, packets=1)
    if name == "OFDM":
        size, prefix = 2 ** int(rng.integers(5, 11)), rng.choice([1 / 4, 1 / 4, 1 / 8, 0.07])
        return Style(
            coding=pick(rng, random=1, packets=1), carriers=size, used=rng.uniform(0.5, 0.85), prefix=prefix
        )
    if name == "OOK":
        kind, coding = (
            pick(rng, rect=4, gaussian=3, rrc=1),
            pick(rng, random=2, packets=1, manchester=2, pwm=2, ppm=2),
        )
    elif name in TONES:
        kind = {"GFSK": "gaussian", "CPFSK": "rect"}.get(name) or (
            pick(rng, rect=1, gaussian=1, rc=1, rrc=1)
            if name == "4FSK"
            else pick(rng, rect=5, gaussian=5, rrc=1)
        )
        if name == "4FSK":
            coding = pick(rng, random=1, packets=1)
        else:
            coding = pick(rng, random=5, packets=4, manchester=1.5, pwm=0.5 * (name != "MSK"))
    else:
        kind = pick(rng, rrc=7, rc=1, rect=1 + (name == "BPSK"), gaussian=0.5)
        coding = "manchester" if name == "BPSK" and rng.random() < 0.1 else coding
    shape = spread(rng, 0.3, 1) if kind == "gaussian" else spread(rng, 0.15, 0.6 if rng.random() < 0.8 else 1)
    return Style(kind, round(shape, 2), _index(name, rng), coding)


def _index(name: str, rng: np.random.Generator) -> float:
    if name == "4FSK":
        return spread(rng, 0.22, 0.36) if rng.random() < 0.5 else spread(rng, 0.36, 2.5)
    low, high = {"narrow": (0.25, 0.42), "usual": (0.6, 1.5), "wide": (1.5, 16)}[
        pick(rng, narrow=1, usual=4, wide=3)
    ]
    return 1.0 if rng.random() < 0.1 else spread(rng, low, high)  # at 0.5 it would be MSK


def bandwidth(name: str, style: Style) -> float:
    """Roughly the band that a signal needs, in symbol rates: its main lobe, or Carson's rule."""
    if name in TONES:
        return (0.5 if name == "MSK" else style.index) * (TONES[name] - 1) + 1 - 0.3 * (style.pulse != "rect")
    if name in ANALOGUE:
        return {"AM-DSB": 0.84, "AM-SSB": 0.42}.get(name) or 2 * style.index + 0.5
    if name == "OFDM":
        return style.used
    return 1 + style.shape if style.pulse in ("rrc", "rc") else 2.0


def random_channel(rng: np.random.Generator, width: float, n: int) -> Channel:
    """A channel without noise or offset, for `n` samples of a signal that takes `width` of the band."""

    def often(share: float, low: float, high: float) -> float:
        return spread(rng, low, high) * (rng.random() < share)

    channel = Channel(
        clock_offset=rng.normal(0, 1e-4),
        carrier_drift=rng.choice([-1, 1]) * often(0.4, 1e-4, 2e-2) * width / max(n, 1000 / width),
        phase_noise=often(0.7, 0.002, 0.04) * width**0.5,
        iq_gain_db=rng.normal(0, often(0.5, 0.02, 0.5)),
        iq_skew=rng.normal(0, often(0.5, 0.003, 0.05)),
        dc=often(0.5, 0.01, 0.5) * complex(gaussian_noise(rng, 1)[0]),
        full_scale=spread(rng, 1.2, 12),
        bits=int(rng.choice([8, 8, 12, 16])),
    )
    if rng.random() < 0.4:
        echoes = rng.integers(1, 4)
        channel = replace(
            channel,
            delays=(0.0, *rng.uniform(0, spread(rng, 0.2, 3) / width, echoes).tolist()),
            gains=(1.0, *(rng.random(echoes) * spread(rng, 0.1, 0.7)).tolist()),
        )
    if rng.random() < 0.3:
        k_factor = 0.0 if rng.random() < 0.2 else spread(rng, 2, 50)
        channel = replace(channel, k_factor=k_factor, doppler=spread(rng, 1e-5, 5e-4) * width)
    return channel
