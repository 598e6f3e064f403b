"""The modulators and the channel, against theory and against liquid-dsp."""

import ctypes
import ctypes.util
from ctypes import c_float, c_void_p

import numpy as np
import pytest
from scipy.special import erfc

from sigsift import InputError
from sigsift.radio import MODULATIONS, Channel, Style, modulate, transmit
from sigsift.radio.modulators import CONSTELLATIONS, TONES
from sigsift.radio.pulses import STEPS, pulse, train

SPS = 8


def q(x):
    return erfc(x / np.sqrt(2)) / 2


def likeness(a, b):
    """The largest normalised correlation, over delays."""
    return abs(np.correlate(a, b, "full")).max() / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.fixture(scope="module")
def liquid():
    if not (name := ctypes.util.find_library("liquid")):
        pytest.skip("liquid-dsp is not installed")
    library = ctypes.CDLL(name)
    for maker in "cpfskmod", "gmskmod", "modemcf":
        getattr(library, f"{maker}_create").restype = c_void_p
    return library


def run(function, handle, symbols, size):
    out = np.zeros((len(symbols), size), np.complex64)
    for symbol, row in zip(symbols, out, strict=True):
        function(c_void_p(handle), int(symbol), c_void_p(row.ctypes.data))
    return out.ravel()


def test_a_train_is_the_sum_of_its_pulses(rng):
    symbols, times = rng.standard_normal(30), rng.uniform(-10, 40, 200)
    table = pulse("rrc", 0.25)
    knots = (np.arange(len(table)) - len(table) // 2) / STEPS
    slow = sum(a * np.interp(times - k, knots, table, 0, 0) for k, a in enumerate(symbols))
    assert np.allclose(train(symbols, table, times), slow)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [("BPSK", "bpsk"), ("QPSK", "qpsk"), ("8PSK", "psk8"), ("PAM4", "ask4"), ("QAM16", "qam16"),
     ("QAM64", "qam64"), ("OOK", "ook"), ("PI4-DQPSK", "pi4dqpsk")],
)  # fmt: skip
def test_linear_waveforms_agree_with_liquid(liquid, rng, name, theirs):
    ours = CONSTELLATIONS[name]
    modem = liquid.modemcf_create(liquid.liquid_getopt_str2mod(theirs.encode()))
    points = run(liquid.modemcf_modulate, modem, rng.integers(len(ours), size=300), 1)
    sent = points / np.append(1, points[:-1]) if name == "PI4-DQPSK" else points
    taps = np.zeros(16 * SPS + 1, np.float32)
    liquid.liquid_firdes_rrcos(SPS, 8, c_float(0.35), c_float(0), c_void_p(taps.ctypes.data))
    expected = np.convolve(np.kron(points, np.eye(SPS)[0]), taps[:-1])[: 315 * SPS]
    wave = modulate(name, abs(sent[:, None] - ours).argmin(1), np.arange(315 * SPS) / SPS - 8, Style())
    assert np.allclose(wave, expected, atol=1e-4)


@pytest.mark.parametrize(("name", "index"), [("2FSK", 1.3), ("MSK", 0.5), ("4FSK", 0.3), ("GFSK", 0.5)])
def test_fsk_waveforms_agree_with_liquid(liquid, rng, name, index):
    symbols, sps = rng.integers(TONES[name], size=200), 32
    if name == "GFSK":
        handle, step, style = (
            liquid.gmskmod_create(sps, 4, c_float(0.35)),
            liquid.gmskmod_modulate,
            Style("gaussian"),
        )
    else:
        handle = liquid.cpfskmod_create(TONES[name] // 2, c_float(index), sps, 1, c_float(0.5), 0)
        step, style = liquid.cpfskmod_modulate, Style("rect", index=index)
    expected = run(step, handle, symbols, sps)
    wave = modulate(name, symbols, np.arange(-8 * sps, 208 * sps) / sps, style)
    assert likeness(wave, expected) * np.sqrt(len(wave) / len(expected)) > 0.998


def received(rng, name, symbols, es_n0_db, style):
    wave = modulate(name, symbols, np.arange(len(symbols) * SPS) / SPS, style)
    return Channel(snr_db=es_n0_db - 10 * np.log10(SPS)).add_noise(wave, rng)


def gray(n):
    return n ^ (n >> 1)


@pytest.mark.parametrize(
    ("name", "es_n0_db", "theory"),
    [
        ("BPSK", 3, lambda s: q(np.sqrt(2 * s))),
        ("QPSK", 6, lambda s: q(np.sqrt(s))),
        ("OQPSK", 6, lambda s: q(np.sqrt(s))),
        ("8PSK", 11, lambda s: 2 / 3 * q(np.sqrt(2 * s) * np.sin(np.pi / 8))),
        ("PAM4", 10, lambda s: 3 / 4 * q(np.sqrt(2 * s / 5))),
        ("QAM16", 13, lambda s: 3 / 4 * q(np.sqrt(s / 5))),
        ("QAM64", 19, lambda s: 7 / 12 * q(np.sqrt(s / 21))),
        ("OOK", 6, lambda s: q(np.sqrt(s))),
    ],
)
def test_bit_error_rates_meet_theory(rng, name, es_n0_db, theory):
    points = CONSTELLATIONS[name]
    symbols = rng.integers(len(points), size=40_000)
    taps = pulse("rrc", 0.35)[:: STEPS // SPS]
    matched = np.convolve(received(rng, name, symbols, es_n0_db, Style()), taps / SPS, "same")
    samples = matched.real[::SPS] + 1j * matched.imag[SPS // 2 * (name == "OQPSK") :: SPS]
    decided = abs(samples[:, None] - points).argmin(1)
    side = round(len(points) ** 0.5) if name[0] == "Q" or name == "OQPSK" else len(points)
    wrong = sum(
        np.bitwise_count(gray(a) ^ gray(b)).sum()
        for a, b in zip(divmod(symbols, side), divmod(decided, side), strict=True)
    )
    assert wrong / len(symbols) / np.log2(len(points)) == pytest.approx(
        theory(10 ** (es_n0_db / 10)), rel=0.1
    )


def test_orthogonal_fsk_meets_theory(rng):
    symbols = rng.integers(2, size=40_000)
    wave = modulate("2FSK", symbols, (np.arange(len(symbols) * SPS) + 0.5) / SPS - 0.5)
    rows = Channel(snr_db=8 - 10 * np.log10(SPS)).add_noise(wave, rng).reshape(-1, SPS)
    decided = abs(rows @ np.exp(-1j * np.pi * np.outer(np.arange(SPS) / SPS, [-1, 1]))).argmax(1)
    assert np.mean(decided != symbols) == pytest.approx(np.exp(-(10**0.8) / 2) / 2, rel=0.1)


def test_ofdm_demodulates_to_a_constellation(rng):
    wave = transmit("OFDM", rng, np.arange(80 * 20.0)).reshape(20, 80)
    assert np.allclose(wave[:, :16], wave[:, -16:], atol=1e-5)
    cells = np.fft.fft(wave[:, 16:])[:, 1:25] * np.sqrt(51) / 64
    assert min(abs(cells[..., None] - p).min(-1).max() for p in CONSTELLATIONS.values()) < 1e-4


def test_analogue_signals_have_their_sidebands_and_deviation(rng):
    times = np.arange(80_000) / 8
    power = abs(np.fft.fft(transmit("AM-SSB", rng, times) * np.hanning(len(times)))) ** 2
    assert power.reshape(2, -1).sum(1).min() < 1e-4 * power.sum()
    assert not transmit("AM-DSB", rng, times).imag.any()
    fm = transmit("FM", rng, times, Style(index=0.3))
    assert np.quantile(abs(np.angle(fm[1:] / fm[:-1])), 0.995) * 8 / (2 * np.pi) == pytest.approx(
        0.3, rel=0.2
    )


@pytest.mark.parametrize("name", MODULATIONS)
def test_a_waveform_does_not_depend_on_the_sample_rate(name):
    fine, coarse = (
        transmit(name, np.random.default_rng(1), np.arange(0, 99.1, step)) for step in (0.125, 1.0)
    )
    assert np.allclose(fine[::8], coarse, atol=1e-5)


def test_each_impairment_has_its_stated_size(rng):
    tone = np.exp(2j * np.pi * 0.125 * np.arange(1 << 14))

    def steps(**settings):
        y = Channel(**settings).apply(tone, rng)
        return np.angle(y[1:] / y[:-1]) - np.pi / 4

    assert steps(carrier_offset=0.01).mean() == pytest.approx(0.02 * np.pi, rel=1e-4)
    assert np.ptp(steps(carrier_drift=1e-6)) == pytest.approx(2e-6 * np.pi * len(tone), rel=1e-3)
    assert steps(phase_noise=0.02).std() == pytest.approx(0.02, rel=0.03)
    assert np.diff(steps(carrier_walk=1e-4)).std() == pytest.approx(2e-4 * np.pi, rel=0.03)
    lines = abs(np.fft.fft(Channel(iq_gain_db=0.5, iq_skew=0.05, dc=0.1j).receive(tone))) / len(tone)
    mixer = 10 ** (0.5 / 20) * np.exp(0.05j)
    assert lines[-2048] / lines[2048] == pytest.approx(abs((1 - mixer) / (1 + mixer)), rel=1e-3)
    assert lines[0] == pytest.approx(0.1, rel=1e-3)
    noisy = Channel(snr_db=0, full_scale=1, bits=3).apply(tone, rng)
    assert np.allclose(np.unique(noisy.real.round(4)), np.linspace(-1, 1, 8) * np.sqrt(2), atol=0.03)
    assert Channel(clock_offset=0.01).times(801, 8)[-1] == pytest.approx(101)


@pytest.mark.parametrize(("k", "doppler"), [(0, 0), (4, 0), (4, 0.01)])
def test_fading_has_ricean_moments(rng, k, doppler):
    power = abs(Channel(k_factor=k, doppler=doppler).propagate(np.ones((20_000, 2)), rng)) ** 2
    assert power.mean() == pytest.approx(1, rel=0.03)
    assert power.var() == pytest.approx((1 + 2 * k) / (1 + k) ** 2, rel=0.08)


def test_paths_arrive_at_their_delays(rng):
    response = Channel(delays=(0.0, 3.0), gains=(1.0, 0.5)).propagate(np.eye(16)[0], rng)
    assert np.allclose(abs(response), np.eye(16)[0] + np.eye(16)[3] / 2, atol=1e-5)


@pytest.mark.parametrize(("name", "symbols"), [("QPSK", [4]), ("QPSK", [-1]), ("FM", [0]), ("QAM", [0])])
def test_bad_symbols_are_refused(name, symbols):
    with pytest.raises(InputError, match=name):
        modulate(name, symbols, np.arange(4.0))
