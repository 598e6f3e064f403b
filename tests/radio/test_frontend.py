from pathlib import Path

import numpy as np
import pytest
import scipy.signal

import sigsift
from sigsift.radio import recognize
from sigsift.radio.frontend.lines import PLACE, SHARE, power_spectra, sharp_lines
from sigsift.radio.frontend.measures import measure
from sigsift.radio.frontend.piece import Piece
from sigsift.radio.frontend.spectrogram import Spectrogram, smooth
from tests.radio import textbook

pytestmark = pytest.mark.xdist_group("radio")
MODELS = Path(__file__).parent.parent / "models"


@pytest.mark.parametrize("width", [1, 4, 9, 99])
def test_smoothing_is_a_moving_mean(rng, width):
    x, half = rng.standard_normal(30), width // 2
    assert np.allclose(smooth(x, width), [x[max(i - half, 0) : i + half + 1].mean() for i in range(30)])


def test_the_spectrogram_is_scipys(rng):
    x = textbook.noise(rng, 5000).astype(np.complex64)
    window = np.sin(np.pi * (np.arange(64) + 0.5) / 64) ** 2
    theirs = scipy.signal.spectrogram(x, 64, window, noverlap=32, detrend=False, return_onesided=False)[2]
    pairs = np.fft.fftshift(theirs.T[:154].reshape(77, 2, 64).mean(1), 1)
    assert np.allclose(Spectrogram(x).power, pairs, rtol=1e-3)


def test_the_floor_lies_under_a_long_burst(rng):
    x = textbook.recording("QPSK", rng, snr_db=20, margin=30_000, n_symbols=20_000)
    floor = Spectrogram(x.astype(np.complex64)).floor
    assert (abs(10 * np.log10(floor * len(floor)) + 20) < 1.5).all()


@pytest.mark.parametrize("frequency", [-0.4321, 0.0123, 0.25])
def test_a_line_has_its_place_and_share(rng, frequency):
    x = np.exp(2j * np.pi * frequency * np.arange(4096)) + textbook.noise(rng, 4096)
    line = sharp_lines(power_spectra(x))[0]
    assert line[PLACE] == pytest.approx(frequency, abs=2e-5) and line[SHARE] == pytest.approx(0.47, abs=0.05)


def pinned_recording():
    n = np.arange(2000)
    points = np.exp(0.5j * np.pi * (np.floor(1e4 * np.sin(n)) % 4))
    x = np.pad(scipy.signal.resample_poly(points, 6, 1), 3000)
    t = np.arange(len(x))
    return (x * np.exp(0.5j * t) + 0.1 * np.exp(2e4j * np.sin(t * t))).astype(np.complex64)


def test_the_measures_and_a_recogniser_of_format_1_are_as_they_were_saved():
    piece = Piece(pinned_recording())
    measures, _ = measure(piece.cut_out(max(piece.boxes, key=lambda box: box.power)))
    # A few are places of lines that only chance makes strongest, which rounding may change.
    assert np.mean(abs(measures - np.load(MODELS / "v1-measures.npy")) < 0.02) > 0.98
    model = sigsift.load(MODELS / "v1-Recognizer.safetensors")
    assert recognize(pinned_recording(), model=model).signals[0].modulation == "QPSK"
