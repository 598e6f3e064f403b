"""Each format gives the frames that were put in it."""

import json
import pickle
import tracemalloc

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError, radio
from sigsift.io import rows
from sigsift.io.radioml import CLASSES_2018

# As cPickle of Python 2.7 writes numpy 1.16's arrays: the first entry, and each later one.
FIRST = (
    "(S'{}'\np2\nI{}\ntp3\ncnumpy.core.multiarray\n_reconstruct\np4\n(cnumpy\nndarray\np5\n(I0\ntS'b'\ntRp6\n"
    "(I1\n(I{}\nI{}\nI{}\ntcnumpy\ndtype\np7\n(S'f4'\nI0\nI1\ntRp8\n(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\nS{}\ntbs"
)
LATER = "(S'{}'\np9\nI{}\ntp10\ng4\n(g5\n(I0\ntS'b'\ntRp11\n(I1\n(I{}\nI{}\nI{}\ntg8\nI00\nS{}\ntbs"


@pytest.fixture
def entries(rng):
    keys = [("QPSK", 2), ("AM-DSB", -4), ("QPSK", -4)]
    return {key: rng.standard_normal((5 + i, 2, 32), np.float32) for i, key in enumerate(keys)}


def python2_pickle(entries):
    parts = [
        (LATER if i else FIRST).format(*key, *x.shape, repr(x.tobytes())[1:])
        for i, (key, x) in enumerate(entries.items())
    ]
    return f"(dp1\n{''.join(parts)}.".encode()


def assert_holds(dataset, entries):
    assert len(dataset) == sum(map(len, entries.values()))
    for (name, snr), x in entries.items():
        chosen = (dataset.labels == dataset.classes.index(name)) & (dataset.snr_db == snr)
        assert_array_equal(dataset.x[np.flatnonzero(chosen)], x)


def test_a_pickle_of_python_2(entries, tmp_path):
    (path := tmp_path / "RML2016.10b.dat").write_bytes(python2_pickle(entries))
    assert_holds(radio.open_dataset(path), entries)


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_that_python_3_saved_again(protocol, entries, tmp_path):
    forms = np.asarray, np.asfortranarray, lambda x: x.transpose(1, 0, 2).copy().transpose(1, 0, 2)
    saved = {
        (np.str_(name) if i else name.encode(), np.int64(snr)): forms[i](x)
        for i, ((name, snr), x) in enumerate(entries.items())
    }
    (path := tmp_path / "set.pkl").write_bytes(pickle.dumps(saved, protocol))
    assert_holds(radio.open_dataset(path), entries)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"(dp0\nS'a'\ncos\nmkdir\n(S'made'\ntRs.", "names os.mkdir; only numpy arrays"),
        (b"(dp0\nS'a'\n(S'made'\nios\nmkdir\ns.", "names os.mkdir"),
        (pickle.dumps({("a", 0): np.array([None])}), "array of object"),
        (pickle.dumps({"x": np.ones((2, 2, 8))}), "has the entry 'x'"),
        (pickle.dumps([1]), "holds no frames"),
        (pickle.dumps({("a", 0): np.ones((1, 2, 8)), ("b", 0): np.ones((1, 2, 9))}), "differ in length"),
        (python2_pickle({("a", 0): np.ones((1, 2, 8), "f4")})[:-1], "cut short"),
        (python2_pickle({("a", 0): np.ones((1, 2, 8), "f4")})[:-40], "damaged"),
        (b"BZh91AY", "if it is packed, unpack it"),
        (b"", "is empty"),
    ],
)
def test_a_bad_pickle_is_refused_and_runs_nothing(content, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set.pkl").write_bytes(content)
    with pytest.raises(InputError, match=f"set.pkl: .*{message}"):
        radio.open_dataset("set.pkl")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
def test_radioml_2018_has_the_corrected_classes(storage, rng, tmp_path):
    x, labels = rng.standard_normal((48, 1024, 2), np.float32), np.arange(48) // 2
    with h5py.File(path := tmp_path / "GOLD_XYZ_OSC.0001_1024.hdf5", "w") as file:
        for name, values in ("X", x), ("Y", np.eye(24, dtype=int)[labels]), ("Z", labels[:, None] - 20):
            file.create_dataset(name, data=values, **storage)
    dataset = radio.open_dataset(path)
    assert dataset.classes == CLASSES_2018 and CLASSES_2018[::11] == ("OOK", "128APSK", "GMSK")
    assert_array_equal([dataset.labels, dataset.snr_db + 20], [labels, labels])
    assert_array_equal(dataset.x[np.array([1, 2, 3, 40])], x[[1, 2, 3, 40]].transpose(0, 2, 1))


def test_npz_as_people_save_it(rng, tmp_path):
    x, names = rng.integers(0, 256, (6, 2, 16)) - 127.5, np.array(["b", "a", "b", "c", "a", "a"])
    numbers, classes = np.array([1, 0, 1, 2, 0, 0]), ["a", "b", "c"]
    forms = [
        {"x": x, "labels": numbers, "classes": classes},
        {"X": x.transpose(0, 2, 1), "y": names},
        {"X": np.asfortranarray(x, ">f4"), "Y": np.eye(3)[numbers], "classes": np.array(classes, "S")},
        {"frames": x[:, 0] + 1j * x[:, 1], "label": numbers[:, None] * 1.0, "class_names": classes},
        {"iq": (x + 127.5).astype(np.uint8), "mods": names.astype("S"), "snr": 3},
    ]
    for save in np.savez, np.savez_compressed:
        for form in forms:
            save(tmp_path / "set.npz", **form)
            dataset = radio.open_dataset(tmp_path / "set.npz")
            assert_array_equal(dataset.x[:], x)
            assert_array_equal(np.array(dataset.classes)[dataset.labels], names)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.ones((3, 16))}, "frames must be real with shape"),
        ({"x": np.ones((0, 2, 16))}, "has no frames"),
        ({"x": np.where(np.arange(3)[:, None, None] == 1, np.nan, np.ones((2, 16)))}, "frame 1 has NaN"),
        ({"labels": [0, 1]}, "has 3 frames, but labels"),
        ({"labels": [0.5, 1, 2]}, "whole numbers"),
        ({"labels": np.ones((3, 2))}, "one class in each row"),
        ({"labels": np.array(["a", "b", "a"], object)}, "Python objects"),
        ({"labels": [1, 2, 2], "classes": ["a", "b"]}, "from 1 to 2, but must count"),
    ],
)
def test_a_bad_npz_is_refused(change, message, tmp_path):
    np.savez(tmp_path / "set.npz", **{"x": np.ones((3, 2, 16)), "labels": [0, 1, 0]} | change)
    with pytest.raises(InputError, match=f"set.npz: .*{message}"):
        radio.open_dataset(tmp_path / "set.npz").x[:]


def test_a_written_set_is_what_numpy_and_the_generator_give(tmp_path):
    radio.write_dataset(path := tmp_path / "set.npz", radio.generate_blocks(44, length=16), 44)
    frames, dataset = radio.generate(44, length=16), radio.open_dataset(path)
    with np.load(path) as file:
        assert_array_equal(file["x"], frames.x)
    assert dataset.classes == frames.classes
    assert dataset.fingerprint() == radio.open_dataset(frames).fingerprint()


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "SPOOL_BYTES", 1 << 16)
    monkeypatch.setattr(rows, "BLOCK_BYTES", 1 << 16)
    x, labels = np.ones((1000, 2, 1024), np.float32), np.arange(1000) % 2
    np.savez(tmp_path / "plain.npz", x=x, labels=labels)
    np.savez_compressed(tmp_path / "packed.npz", x=x, labels=labels)
    (tmp_path / "set.pkl").write_bytes(pickle.dumps({("a", i): x[i::100].copy() for i in range(100)}, 2))
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file["X"], file["Y"] = x, labels
    for path in tmp_path.iterdir():
        tracemalloc.start()
        part = radio.open_dataset(path).split()["training"]
        assert all(part.x[start : start + 10].all() for start in range(0, len(part), 10))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes / 4, path.name


def test_the_parts_are_apart_and_even_over_class_and_snr(rng):
    for count, snrs in (400, np.arange(4)), (40, np.arange(20)), (400, rng.normal(0, 9, 400)):
        labels = np.arange(count) * 2 // count
        frames = radio.Frames(np.ones((count, 2, 8)), labels, np.resize(snrs, count), ("a", "b"))
        parts = radio.open_dataset(frames).split().values()
        assert_array_equal(np.sort(np.concatenate([part.x.rows for part in parts])), np.arange(count))
        for part, share in zip(parts, (0.7, 0.1, 0.2), strict=True):
            assert_allclose(np.bincount(part.labels), share * count / 2)
            assert len(snrs) > 4 or np.ptp(np.unique(part.snr_db, return_counts=True)[1]) == 0


def write_sigmf(path, samples, marks, rate=1e6):
    samples.astype("<c8").tofile(path.with_suffix(".sigmf-data"))
    facts = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": rate}
    captures = [{"core:sample_start": 0, "core:frequency": 4e8}]
    marks = [{f"core:{key}": value for key, value in mark.items()} for mark in marks]
    path.write_text(json.dumps({"global": facts, "captures": captures, "annotations": marks}))


def test_sigmf_annotations_become_frames_that_stay_in_one_part(tmp_path):
    samples = np.arange(8000.0) + 1j
    for name in "ab":
        marks = [{"sample_start": 400 * i, "sample_count": 100, "label": name} for i in range(20)]
        marks += [{"sample_start": 7900, "sample_count": 31, "label": "short"}, {"sample_start": 7950}]
        write_sigmf(tmp_path / f"{name}.sigmf-meta", samples, marks)
    dataset = radio.open_dataset(tmp_path, 32)
    assert dataset.classes == ("a", "b") and "2 of 42" in dataset.notes[0]
    assert_array_equal(dataset.x[:4][:, 0, 0], [0, 32, 64, 400])
    groups = [set(part.groups) for part in dataset.split().values()]
    assert [*map(len, groups)] == [28, 4, 8] and len(set.union(*groups)) == 40
    assert radio.open_dataset(sorted(tmp_path.iterdir()), 32).fingerprint() == dataset.fingerprint()


def test_an_annotated_band_is_centred_and_freed_of_its_neighbour(tmp_path):
    t = np.arange(20_000) / 1e6
    band = {"freq_lower_edge": 4e8 + 190e3, "freq_upper_edge": 4e8 + 210e3}
    mark = {"sample_start": 1000, "sample_count": 18_000, "label": "tone"} | band
    samples = np.exp(2j * np.pi * 205e3 * t) + 10 * np.exp(2j * np.pi * 225e3 * t)
    write_sigmf(path := tmp_path / "two.sigmf-meta", samples, [mark])
    x = radio.open_dataset(path).x[:]
    assert len(x) == 18_000 // 12 // 128
    expected = np.exp(2j * np.pi * 5e3 * t[1000::12])[: 128 * len(x)]
    assert_allclose((x[:, 0] + 1j * x[:, 1]).ravel(), expected, atol=0.02)
