"""The cases of breadth.py for tables, their models, captures, and whole commands."""

import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import polars as pl
import scipy.io
import scipy.sparse.linalg
import soundfile
from breadth_signals import bare_figure, drawing
from classify import dpkt_features, table, write_capture
from estimation import problem
from PIL import Image
from python_calamine import CalamineWorkbook
from scipy.spatial.distance import cdist
from sklearn import linear_model, svm
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import Case, signals

import sigsift
from sigsift import classify, drones
from sigsift.filters import NLMS
from sigsift.io import read_arrays, read_table, write_table
from sigsift.io.images import read_image
from sigsift.regression import KernelRegression, LinearMLE, estimate
from sigsift.study import bias_variance
from sigsift.study.classifiers import study_classifiers
from sigsift.study.kernel_regression import study_kernel_regression

ROWS, FEW_ROWS = (100, 10_000, 100_000), (100, 2000, 20_000)
KERNELS = "gaussian", "cauchy", "picard", "uniform", "triangle", "cosine", "epanechnikov2"


def of_rows(name, make, beside, sizes=ROWS, **options):
    return Case(name, make, beside, sizes, "rows", **options)


def fit(ours, theirs=np.linalg.lstsq, change=lambda A: A):
    def make(n):
        A, y = problem(n, 5)
        return partial(ours, change(A), y), partial(theirs, change(A), y)

    return make


def sparse(n):
    rng = np.random.default_rng(0)
    A, y = scipy.sparse.random_array((n, n // 10), density=100 / n, rng=rng, format="csr"), rng.random(n)
    return partial(estimate, A, y), partial(scipy.sparse.linalg.lsqr, A, y, atol=1e-14, btol=1e-14)


def smoothing(n, **options):
    X = problem(n, 3)[0]
    y = np.sin(6 * X[:, 0]) * X[:, 1] + signals(n, float)[0] / 10
    return (
        lambda: KernelRegression(n_jobs=1, **options).fit(X, y).predict(X),
        lambda: np.exp(-cdist(X, X)) @ y,
    )


def regression_cases():
    yield of_rows("estimate, 5 columns", fit(estimate), "lstsq")
    yield of_rows("estimate, complex", fit(estimate, change=lambda A: A + 1j * A[::-1]), "lstsq")
    yield of_rows(
        "estimate of powers, condition 10⁹",
        fit(estimate, change=lambda A: A[:, :1] ** np.arange(13)),
        "lstsq",
    )
    yield of_rows("estimate of a sparse matrix", sparse, "lsqr", (1000, 10_000, 100_000))
    for noise in "laplace", "uniform":
        yield of_rows(
            f"estimate in other noise, {noise}", fit(partial(estimate, noise=noise)), "lstsq", is_bound=True
        )
    yield of_rows("LinearMLE", fit(LinearMLE().fit, linear_model.LinearRegression().fit), "LinearRegression")

    def trials(n):
        A, rng = problem(120, 100)[0], np.random.default_rng(0)
        return partial(bias_variance, A, A[0], n_trials=n, jobs=1), lambda: rng.standard_normal((n, 120)) @ A

    yield Case("bias_variance", trials, "its noise and one product", (100, 10_000, 100_000), "trials", True)
    choices = [{"kernel": kernel, "degree": degree} for kernel in KERNELS for degree in range(3)]
    for options in *choices, *({"bandwidth_type": kind} for kind in ("shared", "point", "neighbors")):
        name = "KernelRegression, " + ", ".join(f"{key} {value}" for key, value in options.items())
        grid, make = "a grid of 100 bandwidths in numpy", partial(smoothing, **options)
        yield of_rows(name, make, grid, (30, 100, 1000), is_bound=True, order=2, repeats=100)


def classifier(ours, theirs, n):
    X, y = table(n, 20, 3)
    peer = make_pipeline(StandardScaler(), theirs)
    return lambda: ours.fit(X, y).predict(X), lambda: peer.fit(X, y).predict(X)


def on_table(ours, theirs):
    return lambda n: (partial(job, *table(n, 20, 3)) for job in (ours, theirs))


def classifier_cases():
    for ours, theirs in [
        (classify.LeastSquares(), linear_model.RidgeClassifier()),
        (classify.Ridge(), linear_model.RidgeClassifierCV(np.logspace(-3, 4, 50))),
        (classify.LinearSVM(), svm.LinearSVC()),
        (classify.RobustSVM(), svm.LinearSVC()),
        (classify.Hinge(), linear_model.SGDClassifier(random_state=0)),
        (classify.Network(64), MLPClassifier(64, early_stopping=True, random_state=0)),
    ]:
        yield of_rows(type(ours).__name__, partial(classifier, ours, theirs), type(theirs).__name__, FEW_ROWS)
    pca = make_pipeline(StandardScaler(), PCA(svd_solver="full"))
    yield of_rows("spectrum", on_table(classify.spectrum, pca.fit_transform), "PCA")
    audits = {
        "leaking_columns": classify.leaking_columns,
        "shared_rows": lambda X, y: classify.shared_rows(X, X),
    }
    for name, audit in audits.items():
        yield of_rows(
            name, on_table(audit, lambda X, y: X.argsort(axis=0)), "sorting each column", is_bound=True
        )


def on_file(run, n):
    write_inputs(n)
    return partial(run, f"{n}.csv"), partial(bare_figure, np.arange(n))


def report_cases():
    results = {"estimate": estimate, "classify": lambda *pair: classify.classify(pair, models="ridge")}
    for name, run in results.items():
        make = lambda n, run=run: drawing(run(*table(n, 10, 3)))  # noqa: E731
        yield of_rows(f"plot, {name}", make, "as many bare panels", FEW_ROWS[::2], is_bound=True)
    for name, run in ("kernel-regression", study_kernel_regression), ("classifiers", study_classifiers):
        yield of_rows(f"study, {name}", partial(on_file, run), "a bare figure", (100, 1000), is_bound=True)


def write_sheet(path, values):
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in [list("abcdefghij"), *values.tolist()]:
        sheet.append(row)
    book.save(path)


def write_hdf5(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("A", data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def reader(path, write, peer, n, read=lambda path: read_table(path).numbers()):
    write(path, problem(n, 10)[0].round(6))
    return partial(read, path), partial(peer, path)


def capture(job, n):
    write_capture(path := Path("capture.pcap"), n, 1, 96)
    return partial(job, path), partial(dpkt_features, path, 1)


@cache
def detector():
    return drones.train([drones.simulate("drone")], [drones.simulate("call")]).model


def file_cases():
    for name, form in ("csv", {}), ("csv with decimal commas", {"separator": ";", "decimal_comma": True}):
        write, peer = (lambda p, v, f=form: pl.DataFrame(v).write_csv(p, **f)), partial(pl.read_csv, **form)
        yield of_rows(f"read_table, {name}", partial(reader, "t.csv", write, peer), "polars", is_bound=True)
    yield of_rows("read_table, spaces", partial(reader, "t.dat", np.savetxt, np.loadtxt), "loadtxt")
    make = partial(
        reader,
        "t.xlsx",
        write_sheet,
        lambda p: CalamineWorkbook.from_path(p).get_sheet_by_index(0).to_python(),
    )
    yield of_rows("read_table, xlsx", make, "calamine", (100, 1000, 10_000), is_bound=True)
    for path, write, name, peer in [
        ("t.npz", np.savez, "numpy", lambda path: np.load(path)["arr_0"]),
        ("t.mtx", scipy.io.mmwrite, "scipy", scipy.io.mmread),
        ("v7.3.mat", write_hdf5, "h5py", lambda path: h5py.File(path)["A"][:]),
    ]:
        yield of_rows(
            f"read_arrays, {path}", partial(reader, path, write, peer, read=read_arrays), name, is_bound=True
        )

    def picture(side):
        Image.linear_gradient("L").resize((side, side)).save("i.png")
        return partial(read_image, "i.png", 48), lambda: Image.open("i.png").resize((48, 48))

    yield Case("read_image", picture, "Pillow", (64, 400, 4000), "pixels a side", True, 2)
    jobs = {"features": drones.features, "scan": lambda path: drones.scan(path, detector())}
    for name, job in jobs.items():
        yield Case(f"drones.{name}", partial(capture, job), "dpkt", (8000, 10_000, 100_000), "packets")

    def writer(n):
        columns = dict(zip("abcdefghij", problem(n, 10)[0].T, strict=True))
        return partial(write_table, "o.csv", columns), lambda: pl.DataFrame(columns).write_csv("p.csv")

    yield of_rows("write_table", writer, "polars", is_bound=True)


@cache
def write_inputs(n):
    x, d = signals(100 * n, float, 8)
    soundfile.write(f"{n}.wav", np.column_stack([x, d]) / 8, 16_000)
    np.save(f"{n}.npy", d[: 5 * n])
    X, y = table(n, 10, 3)
    pl.DataFrame(np.column_stack([X[:, :4], y]), list("abcdy")).write_csv(f"{n}.csv")
    for kind in "drone", "call":
        Path(f"{n}-{kind}.pcap").write_bytes(drones.simulate(kind, 20 + n // 50))
    (model := NLMS(32)).process(x[:999], d[:999])
    sigsift.save(model, "filter")
    sigsift.save(detector(), "detector")


def command(words, libraries, n):
    write_inputs(n)
    programs = ["-m", "sigsift", *words.replace("#", str(n)).split()], ["-c", f"import {libraries}"]
    return (partial(subprocess.run, [sys.executable, *p], check=True, capture_output=True) for p in programs)


def command_cases():
    """A row stands for 100 samples of audio, or 5 of a series."""
    for words, libraries in [
        ("identify #.wav:0 #.wav:1", "numba"),
        ("cancel #.wav:1 #.wav:0 -o o.wav", "numba"),
        ("echo #.wav:1 #.wav:0 -o o.wav", "numba"),
        ("forecast #.npy", "numba"),
        ("predict -o o.wav filter #.wav:0", "numba"),
        ("estimate #.csv #.csv:y", "polars, scipy.linalg"),
        ("regress #.csv --plot p.png", "numba, polars, sklearn.base, matplotlib.figure"),
        ("classify #.csv", "polars, sklearn.svm"),
        ("drones features #-drone.pcap -o o.csv", "numba"),
        ("drones train --drone #-drone.pcap --other #-call.pcap --save m", "numba"),
        ("drones scan #-drone.pcap --model detector", "numba"),
        ("info #.csv", "numpy, polars"),
    ]:
        name, make = words.partition("#")[0].split(" -")[0].strip(), partial(command, words, libraries)
        yield of_rows(f"`sigsift {name}`", make, f"importing {libraries}", (100, 10_000), is_bound=True)
    for words in "study mle", "study learning", "demo":
        make = partial(command, words, "numba, matplotlib.figure")
        yield Case(f"`sigsift {words}`", make, "importing numba, matplotlib", (100,), "", True)


def cases():
    return *regression_cases(), *classifier_cases(), *file_cases(), *report_cases(), *command_cases()
