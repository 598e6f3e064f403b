import numpy as np
import pytest

from sigsift import InputError
from sigsift.radio import generate, generate_blocks


@pytest.mark.parametrize("preset", ["rml2016", "wide"])
def test_frames_are_seeded_and_balanced(preset):
    frames = generate(396, preset, snr_db=[0, 10], seed=3)
    assert frames.x.shape == (396, 2, 128) and frames.x.dtype == np.float32 and np.isfinite(frames.x).all()
    assert np.array_equal(frames.x, generate(396, preset, snr_db=[0, 10], seed=3).x)
    assert not np.array_equal(frames.x, generate(396, preset, snr_db=[0, 10], seed=4).x)
    assert set(np.bincount(2 * frames.labels + (frames.snr_db > 0))) == {198 // len(frames.classes)}


@pytest.mark.parametrize("snr_db", [-6, 4, 18])
@pytest.mark.parametrize("name", ["QPSK", "PAM4", "GFSK", "AM-SSB"])
def test_the_measured_snr_meets_its_label(name, snr_db):
    """The noise is measured where the signal is not: in the outer half of the band."""
    x = generate(200, classes=[name], snr_db=snr_db, length=512).x
    wave, window = x[:, 0] + 1j * x[:, 1], np.hanning(512)
    noise = np.mean(abs(np.fft.fft(wave * window)[:, 128:384]) ** 2) / np.sum(window**2)
    assert 10 * np.log10(np.mean(abs(wave) ** 2) / noise - 1) == pytest.approx(snr_db, abs=0.3)


def test_blocks_are_bounded_and_make_the_whole():
    blocks = list(generate_blocks(40, classes=["bpsk"], length=1 << 16))
    assert [len(block) for block in blocks] == [32, 8]
    assert np.array_equal(generate(40, classes="BPSK", length=1 << 16).x[32:], blocks[1].x)


@pytest.mark.parametrize(
    "bad",
    [{"preset": "x"}, {"classes": ["x"]}, {"classes": []}, {"snr_db": np.nan}, {"length": 2}, {"seed": -1}],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError):
        generate(10, **bad)
