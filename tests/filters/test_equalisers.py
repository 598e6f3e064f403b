import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigsift
from sigsift import InputError
from sigsift.filters import ConstantModulus, DecisionDirected
from sigsift.filters.equalisers import CONSTELLATIONS, WARM_UP
from tests.helpers import noise, over, through
from tests.reference.filters import regressors
from tests.test_store import MODELS

CHANNEL = np.array([0.25 - 0.1j, 1, 0.35j, -0.2, 0.1])
both = over([ConstantModulus, DecisionDirected])


def received(rng, name, n, channel=CHANNEL):
    points = CONSTELLATIONS[name] / np.sqrt(np.mean(np.abs(CONSTELLATIONS[name]) ** 2))
    symbols = rng.choice(points, n).astype(complex)
    return symbols, through(channel, symbols) + noise(rng, n, complex) / 100


def interference_db(model, channel=CHANNEL):
    powers = np.abs(np.convolve(model.weights, channel)) ** 2
    return 10 * np.log10(powers.sum() / powers.max() - 1)


@both
def test_it_equals_the_textbook_rule_after_its_warm_up(kind, rng):
    (_, x), model, start = received(rng, "qam16", 900), kind(7, constellation="QAM16"), WARM_UP + 7
    model.process(x[:start])
    w, rows, points = model.weights, regressors(x, 7), CONSTELLATIONS["qam16"] / np.sqrt(10)
    usual, outputs = np.mean(np.sum(np.abs(rows[6:start]) ** 2, axis=1)), []
    assert_allclose(w, np.eye(7)[3] * np.sqrt(7 / usual))
    for u in rows[start:]:
        outputs.append(y := w @ u)
        error = points[np.abs(points - y).argmin()] - y
        if kind is ConstantModulus:
            error = y * max(1 - abs(y) ** 2 / 1.32, -2)
        usual += (np.vdot(u, u).real - usual) / WARM_UP
        w = w + model.step_size * error * u.conj() / max(usual, np.vdot(u, u).real / 2)
    assert_allclose(model.process(x[start:]).output, outputs, atol=1e-9)


@pytest.mark.parametrize("name", ["qpsk", "8psk", "qam16"])
@pytest.mark.parametrize("unit", [1e-6, 3e4])
def test_constant_modulus_opens_the_eye_in_any_units(name, unit, rng, kind=ConstantModulus):
    model = kind(21, constellation=name)
    output = model.process(np.pad(unit * received(rng, name, 20_000)[1], (300, 0))).output
    assert interference_db(model) < -20
    assert abs(np.mean(np.abs(output[-3000:]) ** 2) - 1) < 0.05


@pytest.mark.parametrize("start", ["blind", "trained"])
def test_decisions_are_right_once_the_eye_is_open(start, rng, kind=DecisionDirected):
    (symbols, x), model = received(rng, "qam16", 20_000), kind(21, constellation="qam16")
    sent = np.roll(symbols, 11)
    if start == "trained":
        model.process(x[:10_000], sent[:10_000])
    else:
        (opener := ConstantModulus(21, constellation="qam16")).process(x[:10_000])
        model.continue_from(opener)
    result = model.process(x[10_000:])
    assert_allclose((result.output + result.error)[-5000:], sent[-5000:], atol=1e-9)


def test_two_samples_a_symbol_undo_a_channel_with_a_null(rng, kind=ConstantModulus):
    symbols, phases = received(rng, "qpsk", 20_000)[0], ([1, 1], [1, -0.5j])
    output = kind(4).process(np.column_stack([through(phase, symbols) for phase in phases])).output
    assert np.abs(np.abs(output[-1000:]) - 1).max() < 0.01


@both
def test_pieces_and_saved_copies_equal_the_whole(kind, rng, tmp_path):
    x, points = received(rng, "qpsk", 1500)[1], [1, 1j, -1, -1j]
    model, expected = kind(5, constellation=points), kind(5, constellation=points).process(x).output
    first = model.process(x[:40]).output
    sigsift.save(model, tmp_path / "m")
    assert_allclose(
        np.append(first, sigsift.load(tmp_path / "m").process(x[40:]).output), expected, atol=1e-9
    )


@both
def test_a_file_of_format_1_resumes(kind):
    x = through(CHANNEL, np.exp(0.5j * np.pi * (np.arange(200) ** 2 % 7 + 0.5)))
    resumed = sigsift.load(MODELS / f"v1-{kind.__name__}-complex128.safetensors").process(x[100:])
    assert_allclose(resumed.output, kind(3).process(x).output[100:], atol=1e-9)


@both
def test_bad_input_is_named_and_known_symbols_are_left_alone(kind, rng):
    symbols, x = received(rng, "qpsk", 200)
    kept = symbols.copy()
    kind(3).process(x, symbols)
    assert_array_equal(symbols, kept)
    for call, message in [
        (lambda: kind(3, constellation="qam17"), "must be one of"),
        (lambda: kind(3).process(x.real), "signal is real"),
        (lambda: kind(3).process(np.append(x, np.nan)), "NaN at index 200"),
        (lambda: kind(3).continue_from(kind(4)), "3 taps"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@both
def test_noise_before_and_between_bursts_does_no_harm(kind, rng):
    burst = received(rng, "qpsk", 6000, [0.2, 1, 0.2j])[1]
    x = np.concatenate([np.zeros(3000), burst, np.zeros(5000), burst]) + noise(rng, 20_000, complex) / 50
    errors = np.abs(np.abs(kind(15).process(x).output) - 1)
    assert errors[3200:9000].max() < 1 and errors[8000:9000].mean() < 0.05 and errors[14_030:].mean() < 0.05
