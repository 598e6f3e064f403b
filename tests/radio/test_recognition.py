import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import sigmf

import sigsift
from sigsift import InputError
from sigsift.io.iq import open_recording
from sigsift.radio import recognition, recognize, recognize_all
from sigsift.radio.air.scenes import make_scene
from sigsift.radio.air.strangers import UNTAUGHT
from sigsift.radio.recognizer import NAMES, SHIPPED
from tests.radio import textbook

pytestmark = pytest.mark.xdist_group("radio")


def names(x, **options):
    return [signal.modulation for signal in recognize(x, **options).signals]


def shifted(x, offset):
    return x * np.exp(2j * np.pi * offset * np.arange(len(x)))


@pytest.mark.parametrize("margin", [4000, 0], ids=["burst", "continuous"])
@pytest.mark.parametrize("kind", NAMES)
def test_another_generators_signals_are_named_at_any_level_and_offset(rng, kind, margin):
    x = textbook.recording(kind, rng, margin=margin, n_symbols=2000)
    assert names(x) == names(1000 * x) == names(1e-20 * x) == names(shifted(x, 0.1)) == [kind]


def test_the_figures_of_a_burst(rng):
    x = textbook.recording("QPSK", rng, snr_db=10, offset=-0.2, margin=20_000, n_symbols=2000, sps=10)
    (s,) = recognize(x / 10, rate=1e6, center=433e6).signals
    assert (s.start, s.duration) == pytest.approx((0.02, 0.02), abs=5e-5)
    assert (s.offset, s.center) == pytest.approx((-200e3, 432.8e6), abs=2e3)
    assert 100e3 < s.bandwidth < 130e3 and s.symbol_rate == pytest.approx(100e3, rel=1e-3)
    assert s.snr_db == pytest.approx(10 + 10 * np.log10(1e6 / s.bandwidth), abs=1)
    assert s.power_db == pytest.approx(-20, abs=0.5) and s.confidence > 0.9
    (relative,) = recognize(x).signals
    assert (relative.start, relative.center) == pytest.approx((s.start * 1e6, s.offset / 1e6))


@pytest.mark.parametrize("kind", ["OOK", "2FSK", "4FSK", "MSK", "OQPSK", "BPSK"])
def test_symbol_rates(rng, kind):
    (signal,) = recognize(textbook.recording(kind, rng, sps=25)).signals
    assert signal.symbol_rate == pytest.approx(1 / 25, rel=2e-3)


def test_a_busy_band_with_a_dc_spike_and_a_spur(rng):
    n = 400_000
    x = textbook.noise(rng, n) + 2 + shifted(np.full(n, 0.3), 0.45)
    senders = [("OFDM", 10_000, 4, 0.05, 10), ("OOK", 60_000, 600, -0.3, 3), ("4FSK", 0, 200, 0.3, 1.5)]
    senders += [("QPSK", 0, 200, 0.32, 1), ("MSK", 100_000, 20, 0.15, 2)]
    for kind, start, sps, offset, level in senders:
        wave = textbook.waveform(kind, rng, 200 if kind == "OOK" else 2000, sps)
        x[start : start + len(wave)] += level * shifted(wave, offset)
    result = recognize(x)
    assert [s.modulation for s in result.signals] == ["OFDM", "OOK", "MSK", "4FSK", "QPSK"]
    assert [s.center for s in result.signals] == pytest.approx([0.05, -0.3, 0.15, 0.3, 0.32], abs=0.003)
    assert result.spurs == pytest.approx([0, 0.45], abs=0.003)


@pytest.mark.parametrize(("sps", "allowed"), [(30, {"2FSK"}), (600, {"2FSK", "unknown"})])
def test_far_tones_are_one_signal(rng, sps, allowed):
    """At 600 samples a symbol the index is 210, far beyond those that the model was taught."""
    tones = np.repeat(rng.choice([-0.15, 0.2], 150), sps)
    x = np.pad(np.exp(2j * np.pi * np.cumsum(tones)), 20_000)
    (signal,) = recognize(x + 0.1 * textbook.noise(rng, len(x))).signals
    assert signal.modulation in allowed and 0.34 < signal.bandwidth < 0.36 + 2 / sps


def on_air(rng, n, *bursts):
    """Each burst is a waveform, its start, offset and amplitude."""
    x = textbook.noise(rng, n)
    for wave, start, offset, level in bursts:
        x[start : start + len(wave)] += level * shifted(wave, offset)
    return x


def test_neighbouring_channels_are_kept_apart(rng):
    channels = [(textbook.waveform("QPSK", rng, 4000, 50), 0, 0.03 * i + 0.1, 2.5) for i in range(6)]
    signals = recognize(on_air(rng, 200_000, *channels)).signals
    assert sorted(s.center for s in signals) == pytest.approx([c[2] for c in channels], abs=1e-3)
    assert all(s.modulation == "QPSK" and abs(s.snr_db - 24.5) < 2 for s in signals)


@pytest.mark.parametrize("n_symbols", [100, 4000])
def test_a_weaker_burst_during_a_stronger_one_is_found(rng, n_symbols):
    strong, weak = textbook.waveform("QPSK", rng, 2500, 20), textbook.waveform("BPSK", rng, n_symbols, 10)
    signals = recognize(on_air(rng, 300_000, (strong, 100_000, 0.2, 7), (weak, 105_000, -0.3, 2))).signals
    assert [s.center for s in signals] == pytest.approx([0.2, -0.3], abs=0.01)


def test_a_signal_wraps_round_the_edge_of_the_band(rng):
    (signal,) = recognize(textbook.recording("QPSK", rng, offset=0.48, n_symbols=3000, margin=20_000)).signals
    assert signal.modulation == "QPSK" and signal.center == pytest.approx(0.48, abs=0.003)


def test_an_empty_subcarrier_does_not_halve_ofdm(rng):
    is_used = np.isin(abs(np.arange(128) - 64), range(1, 37))
    blocks = np.fft.ifft(np.fft.ifftshift(rng.choice([-1, 1, 1j, -1j], (2000, 128)) * is_used, 1))
    wave = np.hstack([blocks[:, -9:], blocks]).ravel()
    (signal,) = recognize(on_air(rng, len(wave), (wave, 0, 0, 100))).signals
    assert signal.modulation == "OFDM"
    assert (signal.center, signal.bandwidth) == pytest.approx((0, 0.56), abs=0.02)


def test_a_clipped_key_fob_in_a_wide_band(rng):
    chips = np.ravel([(1, bit, bit, 0) for bit in rng.integers(2, size=24)])
    x = on_air(rng, 1_100_000, (np.repeat(chips, 840), 300_000, 0.06, 80))
    (signal,) = recognize(np.clip(x.view(float), -40, 40).view(complex)).signals
    assert signal.modulation == "OOK" and signal.center == pytest.approx(0.06, abs=0.002)


def test_changes_of_gain_and_clicks_are_no_signals(rng):
    steps, clicks = np.repeat([1, 3, 1, 1, 8], 20_000), 1 + 100 * (rng.random(100_000) < 3e-4)
    assert names(textbook.noise(rng, 100_000) * steps) == names(textbook.noise(rng, 100_000) * clicks) == []


def test_sparks_are_no_signals(rng):
    ringing = (0.97 * np.exp(0.8j)) ** np.arange(300)
    assert names(on_air(rng, 200_000, *((ringing, 10_000 * i, 0, 40) for i in range(1, 20)))) == []


def test_a_signal_that_fills_the_band_and_one_in_audio(rng):
    full = textbook.waveform("QPSK", rng, 20_000, 4)[::3]
    assert names(full + 0.05 * textbook.noise(rng, len(full))) == ["QPSK"]
    (audio,) = recognize(textbook.recording("BPSK", rng, offset=0.05, sps=40).real, rate=48_000).signals
    assert audio.modulation == "BPSK" and audio.center == pytest.approx(2400, abs=50)


def test_pieces_join_and_threads_change_nothing(rng, monkeypatch):
    monkeypatch.setattr(recognition, "LENGTH", 30_000)
    x = textbook.recording("8PSK", rng, margin=20_000, n_symbols=10_000)
    (signal,) = recognize(x, jobs=1).signals
    assert signal.modulation == "8PSK" and signal.duration == pytest.approx(80_000, rel=0.01)
    first, second = recognize_all([x, x[:15_000]], jobs=2)
    assert first.signals == [signal] and not second.signals


def test_generated_scenes():
    def strongest(kinds):
        for number, kind in enumerate(kinds):
            rng = np.random.default_rng([11, number])
            yield next(iter(names(make_scene(kind, rng, rng.uniform(10, 30), 1500).x)), None)

    assert np.mean(np.array([*strongest(NAMES * 4)]) == NAMES * 4) > 0.85
    assert [*strongest([*UNTAUGHT] * 3)].count("unknown") > 2 * len(UNTAUGHT)
    assert sum(map(bool, strongest([None] * 60))) <= 1


@pytest.mark.parametrize("n", [64, 100, 1000, 50_000])
def test_noise_silence_and_constants_give_no_signal(rng, n):
    white = textbook.noise(rng, n)
    for x in (
        white,
        white.real,
        white + 10,
        np.pad(white, n),
        np.zeros(n),
        np.ones(n),
        np.ones(n) + 1j,
        np.eye(1, n, 30)[0],
    ):
        assert names(x) == []


def test_bad_input(rng, tmp_path):
    with pytest.raises(InputError, match="at least 64"):
        recognize(np.ones(10, complex))
    with pytest.raises(InputError, match="NaN at index 70"):
        recognize(np.where(np.arange(100) == 70, np.nan, 1j))
    sigsift.save(sigsift.load(SHIPPED).network, tmp_path / "m")
    with pytest.raises(InputError, match="not a recogniser"):
        recognize(textbook.noise(rng, 100), model=tmp_path / "m")


def test_the_shipped_model_is_small():
    assert SHIPPED.stat().st_size < 2_000_000


def test_onnx_runtimes_telemetry_is_off_before_it_loads():
    code = "import os, sys, sigsift.radio.network; assert 'onnxruntime' not in sys.modules"
    clean = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    line = [sys.executable, "-c", f"{code}; print(os.environ['ORT_DISABLE_TELEMETRY'])"]
    assert subprocess.check_output(line, env=clean).strip() == b"1"


def test_the_command(command, rng, tmp_path):
    x = textbook.recording("2FSK", rng)
    (x.view(float) * 60 + 128).astype("u1").tofile(name := "ook_433.92M_250k.cu8")
    facts = command(f"radio recognize {name} --json --plot p.png --annotate a.sigmf-meta")
    (signal,) = facts["signals"]
    assert signal["modulation"] == "2FSK" and signal["center"] == pytest.approx(433.945e6, abs=2e3)
    (mark,) = sigmf.fromfile("a.sigmf-meta").get_annotations()
    assert mark["core:label"] == "2FSK" and mark["core:sample_start"] == pytest.approx(4000, abs=40)
    assert mark["core:freq_lower_edge"] < signal["center"] < mark["core:freq_upper_edge"]
    assert (tmp_path / "p.png").stat().st_size > 10_000
    shutil.copy(name, "b.cu8")
    both = command(f"radio recognize {name} b.cu8 --jobs 2")
    assert both.count("2FSK") == 2 and "31.25 kBd" in both and "0.1250" in both
    assert len(command(f"radio recognize {name} b.cu8 --json")["files"]) == 2
    assert "one recording" in command(f"radio recognize {name} b.cu8 --plot p.png", 2)
    assert "no such file" in command("radio recognize c.cu8", 2)


def test_real_recordings(data):
    right = {}
    for entry in json.loads((data / "radio/manifest.json").read_text()):
        x = open_recording(data / "radio" / entry["file"]).read()
        signals = recognize(x, entry["sample_rate"]).signals
        if entry["modulation"] == "noise-like":
            assert not signals
        elif entry["modulation"] in NAMES:
            right[entry["file"]] = signals[0].modulation == entry["modulation"]
            assert names(1000 * x)[0] == signals[0].modulation
            if x.dtype.kind == "c" and abs(signals[0].offset) + signals[0].bandwidth / 2 < 0.4 * (
                entry["sample_rate"] or 1
            ):
                assert names(shifted(x, 0.1))[0] == signals[0].modulation, entry["file"]
        if "two transmitters" in entry["note"]:
            assert sorted(s.offset for s in signals[:2]) == pytest.approx([-11e3, 11e3], abs=1500)
    assert len(right) == 18 and sum(right.values()) >= 16, right
