import subprocess
import sys

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.signal import lfilter, resample_poly

from sigsift.filters import FILTERS
from sigsift.io import read_signal, write_signal
from tests.helpers import noise, power_db, through

TAPS = [0.5, -0.3, 0.1]


@pytest.fixture
def sigsift(command, rng):
    """Run a command in a folder that holds x.wav, d.wav and both as t.csv."""
    x = noise(rng, 4000) / 8
    write_signal("x.wav", x, 8000)
    write_signal("d.wav", through(TAPS, x), 8000)
    np.savetxt("t.csv", np.column_stack([x, through(TAPS, x)]), delimiter=",", header="x,d")
    return lambda *words, status=0: command(words, status)


def test_identify_save_inspect_and_predict(sigsift, tmp_path):
    result = sigsift("identify", "x.wav", "d.wav", "--save", "m", "--plot", "i.svg", "--json")
    assert_allclose(result["weights"], TAPS, atol=1e-6)
    assert result["nmse_db"] < -120
    assert sigsift("info", "m", "--json")["weights"] == result["weights"]
    assert "RLS with 3 taps" in sigsift("info", "m")
    sigsift("predict", "m", "t.csv:x", "-o", "y.wav", "--plot", "p.png")
    assert_allclose(read_signal("y.wav")[0], read_signal("d.wav")[0], atol=1e-6)
    assert "Impulse response" in (tmp_path / "i.svg").read_text()
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_settings_reach_the_filter(sigsift):
    words = "identify t.csv:x t.csv:d --filter AP --taps 4 --step 0.5 --set order=2 --set guard=false --json"
    parameters = sigsift(*words.split())["parameters"]
    assert [parameters[key] for key in ("n_taps", "step_size", "order", "guard")] == [4, 0.5, 2, False]


def test_complex_weights_are_pairs_in_json(sigsift, rng):
    x = noise(rng, 500, "complex128")
    np.savez("z.npz", x=x, d=through([1, 0.5j], x))
    weights = sigsift("identify", "z.npz:x", "z.npz:d", "--json", "--plot", "z.pdf")["weights"]
    assert_allclose(weights, [[1, 0], [0, 0.5]], atol=1e-6)


def test_a_reference_at_another_rate_is_resampled_and_named(sigsift, rng):
    x = resample_poly(noise(rng, 8000), 6, 1) / 8
    write_signal("fast.flac", x, 48000)
    write_signal("slow.wav", through(TAPS, x[::3]), 16000)
    result = sigsift("cancel", "slow.wav", "fast.flac", "-o", "out.wav", "--json")
    assert result["reduction_db"] > 25 and "resampled from 48000 to 16000" in result["notes"][0]
    assert (soundfile.info("out.wav").samplerate, soundfile.info("out.wav").frames) == (16000, 16000)


def test_forecast_writes_plots_saves_and_continues(sigsift, tmp_path):
    wave = np.sin(0.3 * np.arange(305)) + 5
    np.save("s.npy", wave[:300])
    result = sigsift(
        "forecast", "s.npy", "--steps", 5, "-o", "f.csv", "--plot", "f.svg", "--save", "m", "--json"
    )
    assert result["test_mse"] < 1e-10 < result["baselines"]["persistence"]
    assert_allclose(read_signal("f.csv:forecast")[0], wave[300:], atol=1e-4)
    assert "Measured coverage" in (tmp_path / "f.svg").read_text("utf-8")
    assert sigsift("predict", "m", "s.npy", "-o", "g.csv", "--json")["future"] == result["future"]
    assert sigsift("info", "m").startswith("Forecaster: ")
    assert "repeat the last sample" in sigsift("forecast", "s.npy", "--online", "--filter", "qklms")


@pytest.mark.parametrize("name", ["rls", "krlst"])
def test_a_model_with_feedback_runs_on_its_own_outputs(name, sigsift, rng):
    x = rng.uniform(-1, 1, 2000)
    np.savez("iir.npz", x=x, d=(d := 100 * lfilter([1], [1, -0.8], x)))
    sigsift(
        "identify", "iir.npz:x", "iir.npz:d", "--feedback", "--filter", name, "--save", "m", "--plot", "p.png"
    )
    sigsift("predict", "m", "iir.npz:x", "-o", "y.npy")
    assert power_db(np.load("y.npy") - d, d) < -50
    assert sigsift("info", "m").startswith("SystemModel: ")


def test_the_public_iir_system(sigsift, data):
    file = data / "filters/System_IIR3.mat"
    result = sigsift("identify", f"{file}:X", f"{file}:D_", "--feedback", "--json")
    assert_allclose([result["weights"], result["feedback"]], [[1, 0], [0.82, -0.03]], atol=1e-6)


def test_the_public_series_is_forecast_twice_as_well_as_by_short_least_squares(sigsift, data):
    result = sigsift("forecast", data / "filters/Training.mat", "--test", data / "filters/Test.mat", "--json")
    assert result["test_mse"] <= 1.5e-6
    assert result["baselines"]["persistence"] == pytest.approx(0.001080, rel=1e-3)


def test_info_on_signal_files(sigsift):
    assert sigsift("info", "x.wav") == "4,000 samples of 1 channel at 8000 Hz (0.5 s)\n"
    assert sigsift("info", "t.csv", "--json")["contents"][0]["columns"] == ["x", "d"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("identify nothing.wav:0 d.wav", "nothing.wav: no such file"),
        ("identify t.csv t.csv:d", "name a column"),
        ("identify x.wav d.wav --filter lms --step 500 --save m", "is a safe step"),
        ("identify x.wav d.wav --forgetting 2", "(0, 1]"),
        ("identify x.wav d.wav --set order", "NAME=VALUE"),
        ("identify x.wav d.wav --filter krls --set kernel=rbf", "choose from gaussian"),
        ("identify x.wav d.wav --filter klms --set colour=red", "KLMS has no setting colour"),
        ("forecast x.wav -o o.wav", "use one of .csv"),
        ("forecast x.wav --level 95", "(0, 1)"),
        ("identify x.wav d.wav --rate 100", "not at the 100 Hz given"),
        ("cancel d.wav x.wav -o ./x.wav", "would be overwritten"),
        ("cancel d.wav x.wav -o o.wav --save o.wav", "two outputs"),
        ("cancel d.wav x.wav -o o.wav --plot p.gif", "use one of .png"),
        ("cancel d.wav x.wav -o o.wav --plot no/p.png", "does not exist"),
        ("cancel t.csv:d t.csv:x -o o.wav", "--rate"),
        ("predict x.wav x.wav -o o.wav", "not a sigsift model"),
        ("demo -o x.wav", "cannot be made a folder"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(words, message, sigsift, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    error = sigsift(*words.split(), "--json", status=2)
    assert message in error and error.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("last", ["o.flac", "o.wav", "o.csv", "p.png"])
def test_a_disk_that_fills_at_the_last_moment_leaves_everything_as_it_was(last, sigsift, tmp_path):
    words = ["cancel", "d.wav", "x.wav", "-o", *(["o.npy", "--plot"] if last == "p.png" else []), last]
    sigsift(*words)
    limit = (tmp_path / last).stat().st_size - 20
    for path in tmp_path.glob("[op].*"):
        path.write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code = f"from resource import *; setrlimit(RLIMIT_FSIZE, [{limit}] * 2)"
    code += "; import sigsift.cli; sigsift.cli.main()"
    run = subprocess.run([sys.executable, "-B", "-c", code, *words], capture_output=True, text=True)
    assert run.returncode == 2 and f"{last}: cannot be written" in run.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_demo(sigsift, tmp_path):
    jobs = sigsift("demo", "-o", "a/b", "--json")["jobs"]
    assert jobs["Identify a system"]["taps chosen"] == 12
    assert jobs["Cancel noise"]["signal-to-noise ratio after the first second (dB)"] > 20
    assert set(jobs["Recognise radio signals"].values()) == {6}
    assert (tmp_path / "a/b/report.html").read_text("utf-8").count("data:image/png") == len(jobs)


def test_help_names_every_filter_and_loads_no_library(sigsift):
    assert set(FILTERS) <= set(sigsift("identify", "--help").translate(str.maketrans(",.;", "   ")).split())
    code = "import sys, sigsift.cli; print(*{'numpy', 'numba', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
def test_memory_does_not_grow_with_the_audio(sigsift, rng):
    code = "import atexit, sigsift.cli; atexit.register(lambda: print(open('/proc/self/status').read()));"
    code += "sigsift.cli.main('cancel long.wav long.wav -o o.wav --taps 2'.split())"
    peaks = []
    for n in (1 << 19, 1 << 19, 1 << 23):  # the first run may compile
        soundfile.write("long.wav", rng.uniform(-1, 1, n), 48000)
        status = subprocess.check_output([sys.executable, "-c", code], text=True)
        peaks.append(int(status.split("VmHWM:")[1].split()[0]))
    assert peaks[2] - peaks[1] < 15_000  # kB; the long signal alone would take 65,000


def test_the_public_fir_system(sigsift, data):
    file = data / "filters/System_FIR3.mat"
    printed = sigsift("identify", f"{file}:X", f"{file}:D_").split("weight\n")[1].split()[1::2]
    assert_allclose(np.array(printed, float), [0.7, 0.1, -0.03, 0.18, -0.24], atol=1e-6)


def test_the_fetal_heartbeat_is_left(sigsift, data):
    def beats_a_minute(signal):
        signal = signal - signal.mean()
        lags = np.correlate(signal, signal, "full")[len(signal) - 1 :]
        return 60 * 250 / (75 + lags[75:300].argmax())

    leads = [f"{data}/ecg/FOETAL_ECG.dat:{column}" for column in (1, 6, 7, 8)]
    result = sigsift("cancel", *leads, "-o", "fetus.csv", "--plot", "fetus.png", "--json")
    before, after = read_signal(leads[0])[0], read_signal("fetus.csv")[0]
    assert beats_a_minute(before) == pytest.approx(80, abs=2)
    assert beats_a_minute(after) == pytest.approx(134, abs=1.5)
    assert result["reduction_db"] == pytest.approx(power_db(before, after)) and result["reduction_db"] > 7
