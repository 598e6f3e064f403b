import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError
from sigsift.io import match_columns, read_table
from sigsift.io.equations import read_equations
from sigsift.io.sources import describe


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("width", [2, 3, 5])
def test_arrays_that_pandas_saved(index, width, rng):
    A, y = rng.random((12, width)), rng.random(12)
    pd.DataFrame(A).to_csv("a.csv", index=index)
    pd.Series(y).to_csv("y.csv", index=index)
    given = read_equations("a.csv", "y.csv")
    assert_array_equal(given.A, A)
    assert_array_equal(given.y, y)


@pytest.mark.parametrize("rows", [[[0, 1], [0.5, 1], [1.5, 1]], [[0, 1, 2], [1, 1, 3.5], [2, 5, 12]]])
def test_data_may_start_with_0_and_1(rows):
    np.savetxt("a.csv", rows, "%g", ",")
    assert_array_equal(read_table("a.csv").numbers(), rows)


def test_only_the_inputs_of_a_table_are_a(rng):
    table = pd.DataFrame(rng.random((9, 3)), columns=["a", "y", "var"]).assign(
        on=np.arange(9) < 4, id=range(9)
    )
    table.to_csv("t.csv", index=False)
    given = read_equations("t.csv", "t.csv:y", noise_cov="t.csv:var")
    assert_array_equal(given.A, table[["a", "on"]].astype(float))
    with pytest.raises(InputError, match="column y is in both"):
        read_equations("t.csv:0-2", "t.csv:y")
    table[["id", "y"]][::-1].to_csv("y.csv", index=False)
    with pytest.raises(InputError, match="id has the rows in another order"):
        read_equations("t.csv", "y.csv")


def test_a_model_without_names_does_not_guess_its_columns():
    pd.DataFrame({"id": [1, 2], "a": [3, 4], "b": [5, 6]}).to_csv("t.csv", index=False)
    assert match_columns(read_table("t.csv"), ["0", "1"]).names == ["a", "b"]
    with pytest.raises(InputError, match="choose them from a, b"):
        match_columns(read_table("t.csv"), ["0"])


def test_a_sparse_matrix_from_matlab_stays_sparse():
    A, y = scipy.sparse.eye_array(40_000, format="csc"), np.arange(40_000.0)
    scipy.io.savemat("p.mat", {"problem": {"A": A}, "A": A})
    scipy.io.mmwrite("y.mtx", y[:, None])
    for name in "p.mat:problem.A", "p.mat:a":
        given = read_equations(name, "y.mtx")
        assert_allclose(given.A @ given.y, y)
    assert describe("p.mat")["contents"][0]["shape"] == [40_000, 40_000]


def test_a_table_longer_than_a_block(monkeypatch, rng):
    monkeypatch.setattr("sigsift.io.text._BLOCK", 1000)
    np.savetxt("t.csv", values := rng.random((9000, 2)), delimiter=",", newline="\r\n")
    table = read_table("t.csv")
    assert_array_equal(table.numbers(), values)
    assert_array_equal(table.lines, np.arange(1, 9001))
