import json
import tracemalloc

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal
from scipy.signal import resample, resample_poly

from sigsift import InputError
from sigsift.cli import main
from sigsift.echo import cancel_echo
from sigsift.echo.simulate import Call
from sigsift.io import read_signal
from tests.echo.test_canceller import RATE, call, stream
from tests.helpers import loudest_db, noise, power_db

pytestmark = pytest.mark.xdist_group("echo")


def recorded(data, name):
    mic, far, near = (
        next((read_signal(path)[0] for part in parts for path in data.glob(f"echo/{name}*_{part}.wav")), None)
        for parts in (["mic"], ["far", "lpb"], ["near"])
    )
    return Call(mic, np.pad(far, (0, len(mic)))[: len(mic)], 0 * mic if near is None else near, RATE)


@pytest.mark.parametrize("delay", [-0.95, -0.01, 0, 0.6])
def test_either_recording_may_be_late(delay, rng):
    c = call(rng, talk=(3, 8), delay=max(delay, 0), drift_ppm=-90)
    result = cancel_echo(c.mic, np.pad(c.far, (round(max(-delay, 0) * RATE), 0)), RATE)
    assert abs(result.delay - delay) < 2e-4 and abs(result.drift_ppm + 90) < 5
    assert c.true_erle_db(result.cleaned) > 20
    assert result.erle_db == pytest.approx(power_db(c.mic, result.cleaned))


@pytest.mark.parametrize("n", [1, 300, 70_000])
@pytest.mark.parametrize("level", [0, 1])
def test_without_an_echo_the_microphone_comes_back_as_it_was(n, level, rng):
    mic = noise(rng, n)
    result = cancel_echo(mic, level * noise(rng, 20_000), RATE)
    assert_array_equal(result.cleaned, mic)
    assert result.delay is None and "No echo" in result.notes[-1]


def test_a_long_recording_drifts_past_the_search_range_in_constant_memory(rng, tmp_path):
    far = resample(noise(rng, 1_500_000), 2_000_000)
    mic = np.roll(resample(far, 1_999_400), 30)
    cancel_echo(np.ones(9), np.ones(9), 8000)
    tracemalloc.start()
    result = cancel_echo(mic, far, 8000, max_delay=0.01, output=tmp_path / "out.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < far.nbytes / 2 and result.erle_curve[1][-50:-1].min() > 20
    assert abs(result.drift_ppm + 300) < 2


def test_the_command_resamples_and_cleans_each_microphone(rng, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    c = call(rng, 5, 8000, delay=0.125)
    soundfile.write("mic.wav", np.column_stack([c.mic, np.roll(c.mic, 9)]) / 30, 8000, "FLOAT")
    soundfile.write("far.flac", resample_poly(c.far, 6, 1)[:-999] / 30, 48_000, "PCM_24")
    with pytest.raises(SystemExit, match="0"):
        main(["echo", "mic.wav", "far.flac", "-o", "out.wav", "--plot", "echo.svg", "--json"])
    result, (output, rate) = json.loads(capsys.readouterr().out), soundfile.read("out.wav")
    assert (output.shape, rate) == ((len(c.mic), 2), 8000)
    assert abs(result["delay"] - 0.125) < 1e-4 and abs(result["drift_ppm"]) < 2
    assert result["erle_db"] > 20 and "Echo path" in (tmp_path / "echo.svg").read_text()


@pytest.mark.parametrize(
    ("mic", "far", "options", "message"),
    [
        (np.ones(9), np.ones(9), {}, "sample rate is not known"),
        (np.ones(9), np.ones((9, 3)), {"sample_rate": RATE}, "far: has 3 channels"),
        (np.ones(9), [1, np.nan], {"sample_rate": RATE}, "far has NaN at index 1"),
        (np.ones(9), np.ones(9), {"sample_rate": 250}, "sample rate must be"),
        (np.ones(9), np.ones(9), {"sample_rate": RATE, "tail": 280}, "tail"),
    ],
)
def test_bad_input_is_named(mic, far, options, message):
    with pytest.raises(InputError, match=message):
        cancel_echo(mic, far, **options)


def test_public_mixes_beat_speexdsp(data):
    """Its figures are 14.6 and 4.9 dB."""
    calls = [recorded(data, name) for name in ("room", "path_change")]
    for cancel in stream, lambda c: cancel_echo(c.mic, c.far, RATE).cleaned:
        leads = np.array([c.true_erle_db(cancel(c)) for c in calls]) - [14.6, 4.9]
        assert leads.min() > 0 and leads.mean() > 3


def test_a_real_device_with_drift(data):
    c = recorded(data, "9mkQ")
    result = cancel_echo(c.mic, c.far, RATE)
    assert min(c.true_erle_db(output, len(c.mic) / RATE / 2) for output in (result.cleaned, stream(c))) > 20
    assert 100 < abs(result.drift_ppm) < 140


@pytest.mark.parametrize("name", ["DLhj", "DMTg", "QG4", "QtLE"])
def test_real_talk_is_not_made_louder(name, data):
    c = recorded(data, name)
    output = cancel_echo(c.mic, c.far, RATE).cleaned
    assert max(loudest_db(cleaned, c.mic, RATE) for cleaned in (output, stream(c))) < 1
    assert (output == c.mic).all() == (name == "DLhj")  # its far end is silent


@pytest.mark.parametrize("name", ["room", "path_change"])
def test_an_echo_600_ms_late_is_cancelled_as_well(name, data):
    c, pad = recorded(data, name), round(0.6 * RATE)
    late = Call(np.pad(c.mic, (pad, 0)), np.pad(c.far, (0, pad)), c.near, RATE)
    for cancel in stream, lambda c: cancel_echo(c.mic, c.far, RATE).cleaned:
        half = len(c.mic) / RATE / 2
        assert c.true_erle_db(cancel(late)[pad:], half) > c.true_erle_db(cancel(c), half) - 3
