import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose
from PIL import Image

from sigsift.io import read_table, write_table
from tests.helpers import noise
from tests.reference.linear import generalised


@pytest.fixture
def sigsift(command, rng):
    """Run a command in a folder that holds t.csv, in which y = 1 + 2a - 3b and one b is missing."""
    a, b = noise(rng, (2, 40))
    y, b[3] = 1 + 2 * a - 3 * b + noise(rng, 40) / 1000, np.nan
    write_table("t.csv", {"id": np.arange(40), "$a^$": a, "b": b, "y": y})
    return command


@pytest.mark.parametrize("law", ["gaussian", "laplace", "uniform"])
def test_estimate_save_inspect_and_predict(law, sigsift):
    fit = sigsift(f"estimate t.csv t.csv:Y --intercept --noise {law} --save m -o x.csv --plot p.svg --json")
    assert_allclose([fit["intercept"], *fit["coef"]], [1, 2, -3], atol=0.002)
    assert fit["terms"] == ["$a^$", "b"] and fit["n_rows"] == 39 and len(fit["notes"]) == 2
    assert list(read_table("x.csv")["stderr"][1:]) == fit["stderr"] == sigsift("info m --json")["stderr"]
    assert "LinearMLE of y from 2 columns" in sigsift("info m") and "Residuals" in Path("p.svg").read_text()
    Path("new.csv").write_text("B;other;$A^$\n1;x;0\n?;y;1\n0;z;1\n")
    assert "line 3" in sigsift("predict m new.csv -o y.csv")
    assert_allclose(read_table("y.csv")["y"], [-2, np.nan, 3], atol=0.005)
    assert "lacks the columns b" in sigsift("predict m t.csv:1,3 -o y.csv", 2)


def test_complex_matrices_from_matlab_with_a_covariance(sigsift, rng):
    A, Y, mixing = noise(rng, (9, 2), complex), noise(rng, (9, 3), complex), noise(rng, (9, 20), complex)
    scipy.io.savemat("w.mat", {"A": A, "Y": Y, "row": Y[:, 0], "C": (cov := mixing @ mixing.conj().T)})
    fit = sigsift("estimate w.mat:A w.mat:Y --noise-cov w.mat:C --json --plot p.png -o x.npy")
    x, covariance = generalised(A, Y, cov)
    assert_allclose(np.array(fit["coef"]) @ [1, 1j], x.T)
    assert_allclose(np.load("x.npy"), x)
    assert_allclose(fit["cramer_rao"][0], covariance.diagonal().real)
    assert f"{x[0, 0]:.10g}" in sigsift("estimate w.mat:A w.mat:row --noise-cov w.mat:C")
    assert "complex" in sigsift("estimate w.mat:A w.mat:Y --save m", 2)


def test_sparse_files(sigsift, rng):
    A, x = scipy.sparse.random_array((2000, 50), density=0.05, rng=rng, format="csr"), rng.random(50)
    scipy.sparse.save_npz("a.npz", A)
    scipy.io.mmwrite("a.mtx", A)
    np.save("y.npy", A @ x)
    for name in "a.npz", "a.mtx":
        fit = sigsift(f"estimate {name} y.npy --json")
        assert_allclose(fit["coef"], x)
        assert "LSQR" in fit["method"]


def test_nist_from_the_command_line(sigsift, data):
    fit = sigsift(f"estimate {data}/nist/Filip.dat:x {data}/nist/Filip.dat:y --degree 10 --intercept --json")
    truth = json.loads((data / "nist/certified.json").read_text())["Filip"]
    assert_allclose(fit["coef"], np.array(truth["beta"][1:], float), rtol=1e-7)


def test_a_square_system_has_no_standard_errors(sigsift):
    np.savez("s.npz", A=np.eye(2), y=[3, 4])
    assert sigsift("estimate s.npz:A s.npz:y --json")["stderr"] == [None, None]
    assert "No row is left" in sigsift("estimate s.npz:A s.npz:y --plot p.png -o x.csv --save m")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("estimate t.csv t.csv", "name y's column"),
        ("estimate t.csv t.csv:z", "no column 'z'"),
        ("estimate t.csv t.csv:y -o t.csv", "also an input"),
        ("estimate t.csv t.csv:y --noise pink --plot p.png", "choose from"),
        ("estimate t.csv t.csv:y --weights t.csv:b", "must be positive"),
        ("estimate t.csv t.csv:y --level 95", "(0, 1)"),
        ("study mle --image t.csv", "is not a picture"),
        ("study mle --size 1000", "from 2 to 128"),
        ("study mle --checkpoint t.csv", "damaged"),
        ("study mle -o t.csv", ".html"),
    ],
)
def test_bad_input_writes_nothing(line, message, sigsift, tmp_path):
    before = Path("t.csv").read_bytes()
    assert message in sigsift(line, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"] and Path("t.csv").read_bytes() == before


def test_a_scheduler_that_does_not_answer(sigsift, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("sigsift.workers.CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert "no Dask scheduler" in sigsift(f"study mle --cluster 127.0.0.1:{reserved.getsockname()[1]}", 2)


def test_the_worked_studies(sigsift):
    Image.linear_gradient("L").save("i.jpg")
    sections = sigsift("study mle --image i.jpg --size 20 --trials 3000 --checkpoint c --json")["sections"]
    recovery, settling, _ = sections.values()
    assert recovery["RMS error of a pixel"] == pytest.approx(recovery["RMS error that the fit predicts"], 0.4)
    assert settling["variance"] == pytest.approx(settling["variance in theory"], 0.03)
    page = Path("mle.html").read_text("utf-8")
    assert page.count('src="data:image/png') == page.count("src=") == 3 and "3,000" in page
    assert "Monte Carlo study" in sigsift("info c")
    assert "seed was 0, not 1" in sigsift("study mle --checkpoint c --seed 1", 2)
    (curves,) = sigsift("study learning --trials 100 --json")["sections"].values()
    assert curves["misadjustment of LMS"] == pytest.approx(curves["misadjustment of LMS in theory"], abs=0.02)


def test_estimate_does_not_wait_for_scikit_learn_or_numba(sigsift):
    code = (
        "import atexit, sys; from sigsift.cli import main\n"
        "atexit.register(lambda: print({'sklearn', 'numba', 'matplotlib'} & set(sys.modules)))\n"
        "main(['estimate', 't.csv', 't.csv:y'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
