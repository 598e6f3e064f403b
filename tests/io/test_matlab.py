import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError
from sigsift.io import read_arrays, read_signal

MATRIX = [[1, 2, 3, 4, 5], [2, 0, 0, 0, 0], [3, 0, 0, 0, 0]]
ANGLES = [np.arange(9) * np.pi / 4]
ROOTS = np.array([[2**0.5, np.e, np.pi]])


@pytest.mark.parametrize(
    ("file", "name", "expected"),
    [
        ("scipy_testdouble_4.2c_SOL2", "testdouble", ANGLES),
        ("scipy_testhdf5_7.4_GLNX86", "testdouble", ANGLES),
        ("scipy_testmatrix_4.2c_SOL2", "testmatrix", MATRIX),
        ("scipy_testmatrix_6.1_SOL2", "testmatrix", MATRIX),
        ("scipy_testmatrix_7.4_GLNX86", "testmatrix", MATRIX),
        ("scipy_testmulti_7.4_GLNX86", "a", MATRIX),
        ("scipy_testmulti_7.4_GLNX86", "theta", ANGLES),
        ("scipy_teststruct_7.4_GLNX86", "teststruct.doublefield", ROOTS),
        ("scipy_teststruct_7.4_GLNX86", "teststruct.complexfield", ROOTS * (1 + 1j)),
        ("mat73_testfile1", "data.arr_two_three", [[1, 2], [3, 4], [5, 6]]),
        ("mat73_testfile1", "data.complex_", [[2 + 3j]]),
        ("mat73_testfile11", "foo{2}", [[2]]),
        ("mat73_testfile13", "A", np.zeros((2, 3))),
        ("mat73_testfile14", "data", np.arange(1, 25).reshape((3, 1, 4, 2), order="F")),
        ("mat73_testfile15", "x_0_10", np.zeros((0, 10))),
        ("mat73_testfile15", "x_10_0", np.zeros((10, 0))),
    ],
)
def test_files_written_by_matlab(file, name, expected, data):
    array = read_arrays(data / "mat" / f"{file}.mat")[name]
    assert array.shape == np.shape(expected) and array.dtype.kind in "fc" and array.dtype.isnative
    assert_allclose(array, expected)


def test_no_numeric_dataset_of_a_v73_file_is_missed(data):
    for path in filter(h5py.is_hdf5, (data / "mat").glob("*.mat")):
        nodes = []
        with h5py.File(path) as file:
            file.visititems(lambda name, node, nodes=nodes: nodes.append((name, dict(node.attrs))))
        numeric = [
            name
            for name, attrs in nodes
            if any(
                kind in attrs.get("MATLAB_class", b"") for kind in (b"double", b"single", b"int", b"logical")
            )
            and not ("MATLAB_empty" in attrs and name.startswith("#"))
        ]
        inside_objects = 2 if path.stem == "mat73_testfile1" else 0  # the parts of a `missing` value
        assert len(read_arrays(path)) == len(numeric) - inside_objects, path.name


def test_v73_equals_v5(data):
    old, new = (read_arrays(data / "uav" / folder / "pub_dataset6.mat") for folder in ("", "v73"))
    assert_array_equal(old["data_te"], new["data_te"])


def test_structs_cells_sparse_and_the_rate(tmp_path):
    path, cell = tmp_path / "a.mat", np.empty(2, object)
    cell[:] = "text", np.array([1.0, 2j])
    record = {"sig": np.arange(10.0).reshape(2, 5), "Fs": 360}
    scipy.io.savemat(path, {"rec": record, "c": cell, "s": scipy.sparse.eye(3).tocsc(), "fs": 8})
    assert_array_equal(read_arrays(path)["s"], np.eye(3))
    for name, values, rate in ("c{2}", [1, 2j], 8), ("REC.sig:1", [5, 6, 7, 8, 9], 360):
        assert_array_equal(read_signal(f"{path}:{name}")[0], values)
        assert read_signal(f"{path}:{name}")[1] == rate
    with pytest.raises(InputError, match=r"no numeric array 'x'; it holds rec.sig, rec.Fs, c\{2\}"):
        read_signal(f"{path}:x")


def test_v73_is_transposed_and_a_huge_array_is_refused(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["z"] = np.array([[(1, 2)], [(3, 4)], [(5, 6)]], [("real", "f4"), ("imag", "f4")])
        file.create_dataset("huge", (1 << 20, 1 << 20), "f8", chunks=(8, 8))
        for node in file.values():
            node.attrs["MATLAB_class"] = np.bytes_("single")
    assert_array_equal(read_arrays(path, "z".__eq__)["z"], [[1 + 2j, 3 + 4j, 5 + 6j]])
    assert_array_equal(read_signal(f"{path}:z")[0], [1 + 2j, 3 + 4j, 5 + 6j])
    with pytest.raises(InputError, match="more than"):
        read_signal(f"{path}:huge")
