import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError
from sigsift.io import open_signals, read_signal, write_signal
from tests.helpers import noise


@pytest.mark.parametrize(
    ("suffix", "atol"), [(".wav", 1e-7), (".FLAC", 2e-7), (".csv", 0), (".npy", 0), (".mat", 0)]
)
@pytest.mark.parametrize("shape", [(70_000,), (50, 2)])
def test_round_trip(suffix, atol, shape, rng, tmp_path):
    values, path = rng.uniform(-1, 1, shape), tmp_path / f"a b{suffix}"
    write_signal(path, values, 44100)
    back, rate = read_signal(f"{path}:y0,y1" if suffix == ".csv" and len(shape) > 1 else path)
    assert_allclose(back, values, rtol=0, atol=atol)
    assert rate == (None if suffix == ".npy" else 44100)


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".mat"])
def test_complex_round_trip(suffix, rng, tmp_path):
    values = noise(rng, 20, "complex128") * 10.0 ** np.arange(-10, 10)
    write_signal(tmp_path / f"z{suffix}", values)
    assert_array_equal(read_signal(tmp_path / f"z{suffix}")[0], values)


@pytest.mark.parametrize(
    ("name", "values", "rate", "message"),
    [
        ("a.flac", [0.5, 1.5], 8000, "would clip"),
        ("a.wav", [1j, 1], 8000, "complex"),
        ("a.wav", [0.5, 1], None, "needs a sample rate"),
        ("a.xyz", [0.5, 1], None, "use one of .wav"),
        ("a.npy", [0.5, np.nan], None, "NaN at index 1"),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(name, values, rate, message, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=message):
        write_signal(tmp_path / name, values, rate)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_wav_cut_short_gives_what_there_is_and_says_so(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(4000), 8000)
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes()[:3000])
    assert "cut off after 1,478 samples" in open_signals([tmp_path / "a.wav"])[0].notes[0]


def test_wav_does_not_clip(tmp_path):
    write_signal(tmp_path / "a.wav", [0.5, -30_000], 8000)
    assert_array_equal(read_signal(tmp_path / "a.wav")[0], [0.5, -30_000])


@pytest.mark.parametrize(("rate", "wanted"), [(44100, 48000), (48000, 16000), (8000, 16000)])
def test_audio_is_resampled_in_blocks_without_delay(rate, wanted, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.sin(2 * np.pi * 3000 * np.arange(rate) / rate), rate, "DOUBLE")
    signal = open_signals([tmp_path / "a.wav"])[0].at_rate_of("other", wanted)
    values = np.concatenate([signal.read(*span) for span in signal.spans(1777)])[:, 0]
    assert_allclose(
        values[300:-300], np.sin(2 * np.pi * 3000 * np.arange(wanted) / wanted)[300:-300], atol=1e-4
    )


def test_numpy_files_by_name_and_channel(tmp_path):
    folder = tmp_path / "10:30"
    folder.mkdir()
    np.savez(
        folder / "a.npz", x=np.arange(6, dtype="int16").reshape(2, 3), label=np.array("text"), fs=50, rate=2
    )
    for name in ("x:1", "1"):
        values, rate = read_signal(f"{folder}/a.npz:{name}")
        assert list(values) == [3, 4, 5] and rate == 50
    with pytest.raises(InputError, match="channels are 0 to 1"):
        read_signal(f"{folder}/a.npz:x:2")


def test_pickles_are_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", x=np.array([Trap()]))
    for name in ("a.npy", "a.npz"):
        with pytest.raises(InputError, match=r"cannot be read|no numeric arrays"):
            read_signal(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", [".wav", ".mat", ".npy", ".npz", ".xlsx", ".csv", ".bin"])
@pytest.mark.parametrize("size", [0, 3, 5000])
def test_garbage_is_refused_by_name(suffix, size, rng, tmp_path):
    (tmp_path / f"junk{suffix}").write_bytes(rng.bytes(size))
    with pytest.raises(InputError, match="junk"):
        read_signal(tmp_path / f"junk{suffix}")


@pytest.mark.parametrize("suffix", [".flac", ".mat", ".npy"])
def test_a_file_cut_short_is_refused(suffix, rng, tmp_path):
    path = tmp_path / f"cut{suffix}"
    write_signal(path, rng.uniform(-1, 1, 50_000), 8000)
    path.write_bytes(path.read_bytes()[:60_000])
    with pytest.raises(InputError, match="cut"):
        read_signal(path)


def test_samples_too_large_to_square_are_refused(command, rng):
    np.save("huge.npy", 1e200 * rng.standard_normal((100, 2)))
    for line in "identify huge.npy:0 huge.npy:1", "cancel huge.npy:0 huge.npy:1 -o o.npy", "regress huge.npy":
        assert "below 1e90" in command(line, 2)
