import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError
from sigsift.echo import EchoCanceller
from sigsift.echo.drift import interpolators, resample
from sigsift.echo.simulate import Call, babble, make_call, room
from sigsift.jit import compiled
from tests.helpers import loudest_db, noise

pytestmark = pytest.mark.xdist_group("echo")
RATE = 16_000


def call(rng, seconds=8, rate=RATE, talk=(0, 0), paths=1, **options):
    n = seconds * rate
    talking = (np.arange(n) >= talk[0] * rate) & (np.arange(n) < talk[1] * rate)
    near = babble(rng, n, rate) * talking + noise(rng, n) / 300
    rooms = [room(rng, rate, 0.15) for _ in range(paths)]
    return make_call(babble(rng, n, rate), near, rate, *rooms, **options)


def stream(call, canceller=None):
    canceller = canceller or EchoCanceller(call.rate)
    late = canceller.latency
    far = np.pad(call.far.reshape(len(call.far), -1), ((0, late), (0, 0)))
    return canceller.process(np.pad(call.mic, (0, late)), far)[late:]


def test_frames_of_any_size_give_the_same_samples(rng):
    c = call(rng, 4, delay=0.3, drift_ppm=200, paths=2)
    cuts, canceller = [0, 1, 1, 256, *np.sort(rng.integers(256, len(c.mic), 300))], EchoCanceller(RATE)
    pieces = [
        canceller.process(*pair) for pair in zip(np.split(c.mic, cuts), np.split(c.far, cuts), strict=True)
    ]
    assert_array_equal(np.concatenate(pieces), EchoCanceller(RATE).process(c.mic, c.far))


@pytest.mark.parametrize(("rate", "latency"), [(8000, 192), (16_000, 352), (44_100, 992), (48_000, 992)])
@pytest.mark.parametrize("hiss", [0, 1e-4])
def test_with_a_silent_far_end_the_near_end_passes_unchanged(rate, latency, hiss, rng):
    near, canceller = babble(rng, 3 * rate, rate).astype(np.float32), EchoCanceller(rate)
    output = canceller.process(near, hiss * noise(rng, len(near)))
    assert (canceller.latency, canceller.delay, canceller.drift_ppm, output.dtype) == (latency, None, 0, "f")
    assert_array_equal(output, np.pad(near, (latency, 0))[: len(near)])


def test_after_the_far_end_stops_the_near_end_passes_unchanged(rng):
    c = call(rng, 6, talk=(2, 6))
    c = make_call(c.far * (np.arange(len(c.far)) < 3 * RATE), c.near, RATE, room(rng, RATE))
    assert_array_equal(stream(c)[4 * RATE :], c.mic[4 * RATE :])


@pytest.mark.parametrize(
    ("rate", "delay", "drift"),
    [(8000, 0.99, -300), (16_000, 0, 0), (16_000, 0.6, 300), (22_050, 0.04, 30), (48_000, 0.25, -120)],
)
def test_it_finds_the_delay_and_the_drift(rate, delay, drift, rng):
    c, canceller = call(rng, rate=rate, delay=delay, drift_ppm=drift), EchoCanceller(rate)
    assert c.true_erle_db(stream(c, canceller), 5) > 22
    assert abs(canceller.delay - delay - 8e-6 * drift) < 3e-4
    assert abs(canceller.drift_ppm - drift) < 5


@pytest.mark.parametrize("delays", [(0.1, 0.5), (0.5, 0.1), (0.1, 0.08), (0.1, 0.103)])
def test_it_follows_a_jump_in_the_delay(delays):
    first, second = (call(np.random.default_rng(1), 10, delay=delay) for delay in delays)
    c = Call(np.append(first.mic[: 4 * RATE], second.mic[4 * RATE :]), first.far, first.near, RATE)
    canceller = EchoCanceller(RATE)
    assert c.true_erle_db(stream(c, canceller), 7) > 18
    assert abs(canceller.delay - delays[1]) < 1e-4


@pytest.mark.parametrize(("delay", "drift", "most"), [(0.02, -300, 1), (0.1, 300, 0.1)])
def test_drift_may_carry_the_delay_to_the_end_of_its_range(delay, drift, most, rng, monkeypatch):
    c, canceller = call(rng, 20, 8000, delay=delay, drift_ppm=drift), EchoCanceller(8000, max_delay=most)
    if drift > 0:  # as if it had drifted for minutes already
        canceller._expect(1, 0.216, most)
        c = call(rng, 20, 8000, delay=0.216, drift_ppm=drift)
    shifts, shift = [], canceller._shift
    monkeypatch.setattr(canceller, "_shift", lambda: shifts.append(shift()))
    assert c.true_erle_db(stream(c, canceller), 12) > 22 and shifts


@pytest.mark.parametrize("seed", range(3))
def test_it_holds_through_double_talk(seed):
    c = call(np.random.default_rng(seed), talk=(4, 8))
    assert c.true_erle_db(stream(c), 4) > 22


@pytest.mark.parametrize("change", ["room", "louder", "quieter", "appears"])
def test_it_converges_again_after_a_change(change, rng):
    c, path = call(rng, 10), room(rng, RATE, 0.15)
    before = {"room": room(rng, RATE), "louder": path / 8, "quieter": path * 8, "appears": 0 * path}[change]
    c = make_call(c.far, c.near, RATE, before, path)
    assert c.true_erle_db(stream(c), 7.5) > 18


@pytest.mark.parametrize("second", ["other", "same", "dead"])
def test_two_far_channels(second, rng):
    c = call(rng)
    far = np.column_stack(
        [{"other": babble(rng, len(c.far), RATE), "same": c.far, "dead": 0 * c.far}[second], c.far]
    )
    c = make_call(far, c.near, RATE, np.column_stack([room(rng, RATE, 0.15) for _ in "lr"]), delay=0.2)
    assert c.true_erle_db(stream(c), 5) > 20


@pytest.mark.parametrize(("mic_unit", "far_unit"), [(3e4, 3e4), (1e-6, 1e3), (2e9, 1)])
def test_units_do_not_matter(mic_unit, far_unit, rng):
    c = call(rng, 4, delay=0.1)
    scaled = stream(Call(mic_unit * c.mic, far_unit * c.far, c.near, RATE)) / mic_unit
    assert abs(c.true_erle_db(scaled, 2) - c.true_erle_db(stream(c), 2)) < 1


@pytest.mark.parametrize("seed", range(12))
def test_no_second_is_over_1_db_louder_than_the_microphone(seed):
    rng = np.random.default_rng(seed)
    c = call(rng, 8, 8000, talk=(2, 8), paths=3, delay=rng.uniform(0, 0.3))
    lengths = np.diff([0, *np.sort(rng.integers(0, len(c.mic), 7)), len(c.mic)])
    mic, far = (np.repeat(rng.choice([0, 1e-25, 1e-3, 1, 1, 1, -1, 100], 8), lengths) for _ in "mf")
    c = Call(c.mic * mic + noise(rng, len(mic)) * 1e-5, c.far * (far if seed % 2 else 1), c.near, 8000)
    assert loudest_db(stream(c), c.mic, 8000) < 1


def test_a_muted_microphone_stays_silent_and_the_room_is_remembered(rng):
    c = call(rng)
    c.mic[4 * RATE + 100 : 6 * RATE] = c.near[4 * RATE + 100 : 6 * RATE] = 0
    output = stream(c)
    assert not output[4 * RATE + 100 : 6 * RATE - 32].any() and c.true_erle_db(output, 6.05) > 20


def test_the_resampler_is_exact_on_a_tone():
    def wrapped(*arguments):
        resample(*arguments)

    source, target = np.sin(2.2 * np.arange(400)).astype("f"), np.zeros(256, "f")
    compiled(wrapped, resample=resample)(source, 50.3, 1.0003, interpolators(), target)
    assert_allclose(target, np.sin(2.2 * (50.3 + 1.0003 * np.arange(256))), atol=0.015)


def test_bad_frames_are_refused_and_change_nothing(rng):
    c, canceller = call(rng, 2), EchoCanceller(RATE)
    canceller.process(c.mic[:9000], c.far[:9000])
    twin, frame = copy.deepcopy(canceller), c.mic[:300]
    for mic, far, message in [
        (np.append(frame, np.nan), np.append(frame, 0), "mic has NaN at index 300"),
        (frame, frame * 1e30, "too large"),
        (frame, frame[:-1], "shape"),
        (frame, np.ones((300, 2)), "had 1 before"),
        (frame, np.ones((300, 3)), "shape"),
        (frame * 1j, frame, "complex"),
    ]:
        with pytest.raises(InputError, match=message):
            canceller.process(mic, far)
    assert_array_equal(canceller.process(c.mic, c.far), twin.process(c.mic, c.far))
    canceller.reset()
    assert_array_equal(canceller.process(c.mic, c.far), EchoCanceller(RATE).process(c.mic, c.far))
    with pytest.raises(InputError, match="sample rate"):
        EchoCanceller(16)


@pytest.mark.parametrize(("mic", "far"), [(3, 0), (0, 3), (128, 128)])
def test_constant_offsets_do_no_harm(mic, far, rng):
    c = call(rng, 6, delay=0.1)
    assert c.true_erle_db(stream(Call(c.mic + mic, c.far + far, c.near, RATE)) - mic, 3) > 25


@pytest.mark.parametrize("seed", range(6))
def test_a_headset_has_no_echo_and_is_left_alone(seed):
    rng = np.random.default_rng(seed)
    near, far = (babble(rng, 12 * RATE, RATE) + noise(rng, 12 * RATE) / 300 + 0.2 for _ in "nf")
    assert_array_equal(stream(Call(near, far, near, RATE)), near)
