"""The demo's section on radio signals."""

import numpy as np

from sigsift.io.iq import open_recording
from sigsift.plot import plot_recognition
from sigsift.plot.report import Section
from sigsift.radio import Channel, Style, recognize, transmit

_RATE = 1e6
# Modulation, its style, start and duration in seconds, offset in Hz, and symbols a second.
_ON_AIR = [
    ("QPSK", Style(), 0.0, 0.2, 300e3, 50e3),
    ("OOK", Style("gaussian", 2, coding="pwm"), 0.01, 0.09, -350e3, 4e3),
    ("2FSK", Style("gaussian", 0.5, index=2), 0.12, 0.05, -300e3, 20e3),
    ("OFDM", Style(), 0.03, 0.03, -50e3, 250e3),
    ("QAM16", Style(), 0.08, 0.03, 80e3, 100e3),
    ("FM", Style(index=2, sound="music"), 0.125, 0.07, -80e3, 16e3),
]


def listening(rng: np.random.Generator) -> Section:
    x = np.zeros(round(0.2 * _RATE), complex)
    for name, style, start, duration, offset, symbol_rate in _ON_AIR:
        channel = Channel(carrier_offset=offset / _RATE, phase_noise=0.003)
        times = channel.times(round(duration * _RATE), _RATE / symbol_rate)
        x[round(start * _RATE) :][: len(times)] += channel.apply(transmit(name, rng, times, style), rng)
    result = recognize(open_recording(Channel(snr_db=15, dc=0.1, full_scale=4, bits=8).apply(x, rng), _RATE))
    n_right = sum(
        any(s.modulation == name and abs(s.offset - offset) < s.bandwidth / 2 for s in result.signals)
        for name, _, _, _, offset, _ in _ON_AIR
    )
    return Section(
        "Recognise radio signals",
        "Six generated transmitters share a band, and an 8-bit receiver with a DC spike records it."
        " recognize() finds each one and names it, with the model that comes with sigsift.",
        {"transmitters": len(_ON_AIR), "signals found": len(result.signals), "named rightly": n_right},
        plot_recognition(result),
    )
