import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import sigsift
from sigsift import InputError, workers
from sigsift.atomic import together
from sigsift.checkpoint import Checkpoint
from sigsift.filters import NLMS


def test_any_state_comes_back_as_it_was(tmp_path, rng):
    arrays = [np.ones((2, 3), order="F") * 1j, np.array(["é", "b"]), np.array([1, "a"], object), np.array(2)]
    plain = {"rng": rng.bit_generator.state, 3: (None, np.inf, [True, "x"]), "f": np.float32(0.1)}
    Checkpoint(tmp_path / "c", "job").save([arrays, plain, np.zeros((0, 2)), NLMS(3)])
    loaded, same, empty, model = Checkpoint(tmp_path / "c", "job").load()
    for ours, theirs in zip(arrays, loaded, strict=True):
        assert_array_equal(theirs, ours, strict=True)
        assert theirs.flags.writeable
    assert repr(same) == repr(plain) and empty.shape == (0, 2) and repr(model) == repr(NLMS(3))
    with pytest.raises(InputError, match="function cannot be saved"):
        Checkpoint(tmp_path / "c", "job").save(lambda: 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"job": "other"}, "checkpoint of job, not of other"),
        ({"data": np.arange(4.0).reshape(2, 2)}, "other data"),
        ({"data": np.arange(1.0, 5)}, "other data"),
        ({"settings": {"step": 0.2}}, "step was 0.1, not 0.2"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused(change, message, tmp_path):
    run = {"path": tmp_path / "c", "job": "job", "data": np.arange(4.0), "settings": {"step": 0.1}}
    assert Checkpoint(**run).load() is None
    with together():
        Checkpoint(**run).save(7)
        assert Checkpoint(**run).load() == 7
    with pytest.raises(InputError, match=message):
        Checkpoint(**run | change).load()


def test_damage_anywhere_gives_a_message_or_does_no_harm(tmp_path):
    checkpoint = Checkpoint(path := tmp_path / "c", "job")
    checkpoint.save({"weights": np.arange(3.0)})
    good, refused = path.read_bytes(), 0
    for place in range(len(good)):
        path.write_bytes(good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :])
        try:
            assert list(checkpoint.load()["weights"]) == [0, 1, 2]
        except InputError:
            refused += 1
    assert refused > 0.9 * len(good)
    sigsift.save(NLMS(2), path)
    with pytest.raises(InputError, match="is a model"):
        checkpoint.load()


def test_workers_run_side_by_side_with_one_blas_thread_and_keep_the_order():
    both = threading.Barrier(2, timeout=60)

    def task(item):
        both.wait()
        return item, {
            library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
        }

    with threadpool_limits(2):
        assert workers.run(task, range(6), jobs=2) == [(item, {1}) for item in range(6)]
    with pytest.raises(ZeroDivisionError):
        workers.run(lambda item: 1 / item, [1, 0], jobs=2)
    with pytest.raises(InputError, match="jobs"):
        workers.run(abs, [1], jobs=0)
