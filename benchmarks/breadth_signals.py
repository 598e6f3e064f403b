"""The cases of breadth.py for filters, their jobs, studies, and signal files."""

import importlib
import pickle
from functools import partial
from pathlib import Path

import numba
import numpy as np
import scipy.io
import scipy.linalg
import scipy.signal
import soundfile
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from timing import Case, signals

import sigsift
from sigsift import filters, kernels, plot, study
from sigsift.echo import EchoCanceller, cancel_echo
from sigsift.echo.simulate import babble, make_call, room
from sigsift.filters import theory
from sigsift.filters.catalog import KERNEL_FILTERS, LINEAR_FILTERS
from sigsift.io import read_signal, write_signal

TYPES = "float32", "float64", "complex64", "complex128"
SAMPLES, LONG = (1000, 10_000, 100_000), (1000, 100_000, 1_000_000)
KERNEL = kernels.Gaussian(2.0)


@numba.njit(cache=True, fastmath=True)
def nlms_loop(x, d, w, zero):
    for i in range(len(w), len(x)):
        u, y, energy = x[i - len(w) : i], zero, zero.real
        for k in range(len(w)):
            y += w[k] * u[k]
            energy += u[k].real * u[k].real + u[k].imag * u[k].imag
        gain = (d[i - 1] - y) / (energy + energy)
        for k in range(len(w)):
            w[k] += gain * u[k].conjugate()


@numba.njit(cache=True, fastmath=True)
def rls_loop(x, d, w, P, zero):
    gains = np.empty_like(w)
    for i in range(len(w), len(x)):
        u, y, spread = x[i - len(w) : i], zero, 1.0
        for j in range(len(w)):
            total = zero
            for k in range(len(w)):
                total += P[j, k] * u[k].conjugate()
            gains[j], y, spread = total, y + w[j] * u[j], spread + (u[j] * total).real
        for j in range(len(w)):
            gain = x.dtype.type(gains[j] / spread)
            w[j] += gain * (d[i - 1] - y)
            for k in range(len(w)):
                P[j, k] -= gain * gains[k].conjugate()


def textbook(x, d, n_taps, is_square):
    x, d = (np.pad(signal, (n_taps, 0), "wrap") for signal in (x, d))
    loop, state = (rls_loop, [np.eye(n_taps, dtype=x.dtype)]) if is_square else (nlms_loop, [])
    loop(x[:0], d, x[:n_taps], *state, x.dtype.type(0))  # this compiles
    return lambda: loop(x, d, np.zeros(n_taps, x.dtype), *map(np.copy, state), x.dtype.type(0))


def linear(kind, dtype, n, n_taps):
    x, d = signals(n, dtype)
    settings = {"step_size": kind.safe_step(x, d, n_taps)} if hasattr(kind, "safe_step") else {}
    is_square = kind in (filters.RLS, filters.InverseQRRLS)
    return lambda: kind(n_taps, **settings).process(x, d), textbook(x, d, n_taps, is_square)


def equaliser(kind, dtype, n):
    x = np.convolve(np.sign(signals(n, float)[0]), [1, 0.2])[:n].astype(dtype)
    return lambda: kind(32, constellation="bpsk").process(x), textbook(x, x, 32, False)


def nonlinear(kind, dtype, n):
    x, d = signals(n, dtype)
    (model := kind(4, kernel=KERNEL)).process(x, np.tanh(d))
    if "KRLS" in kind.__name__ or kind is filters.FourierRLS:
        bound = textbook(*signals(n, float), model.n_centres, True)
    else:
        rows = np.lib.stride_tricks.sliding_window_view(x, 4)
        parts, centres = (
            np.array_split(rows, 1 + n // 100),
            rows[: model.n_centres // (1 + (kind is filters.KLMS))],
        )
        bound = lambda: [np.exp(-cdist(part, centres, "sqeuclidean")).sum(axis=1) for part in parts]  # noqa: E731
    return lambda: kind(4, kernel=KERNEL).process(x, np.tanh(d)), bound


def frozen(dtype, n, n_taps):
    x, d = signals(n, dtype)
    (model := filters.NLMS(n_taps)).process(x[:100], d[:100])
    return partial(model.apply, x), partial(scipy.signal.oaconvolve, x, model.weights)


def filter_cases():
    for kind in LINEAR_FILTERS.values():
        is_square, name = kind in (filters.RLS, filters.InverseQRRLS), kind.__name__
        loop = f"a compiled {'RLS' if is_square else 'NLMS'} loop"
        is_bound = kind not in (filters.LMS, filters.NLMS, filters.RLS)
        for dtype in TYPES:
            make = partial(linear, kind, dtype, n_taps=32)
            yield Case(f"{name}, {dtype}, 32 taps", make, loop, SAMPLES, is_bound=is_bound)
        taps = (4, 16, 160) if is_square else (4, 128, 1280)
        make = partial(linear, kind, "float64", 5000)
        yield Case(f"{name}, 5,000 samples", make, loop, taps, "taps", is_bound, 1 + is_square)
    for dtype in TYPES:
        for kind in filters.ConstantModulus, filters.DecisionDirected:
            make = partial(equaliser, kind, dtype)
            yield Case(f"{kind.__name__}, {dtype}", make, "a compiled NLMS loop", SAMPLES, is_bound=True)
        make = partial(frozen, dtype, 100_000)
        yield Case(f"apply, {dtype}, 100,000 samples", make, "oaconvolve", (8, 1000, 10_000), "taps")
    for kind in KERNEL_FILTERS.values():
        beside = "an RLS loop of its size" if "RLS" in kind.__name__ else "its kernel values in numpy"
        for dtype in TYPES[:2]:
            make = partial(nonlinear, kind, dtype)  # KLMS grows, and the others do until they are full
            yield Case(f"{kind.__name__}, {dtype}", make, beside, (100, 1000, 10_000), is_bound=True, order=2)
    for kernel in dict.fromkeys([*kernels.WEIGHTINGS.values(), kernels.Polynomial(3)]):

        def matrices(n, kernel=kernel):
            points = signals(4 * n, float)[0].reshape(n, 4)
            return partial(kernel, points, points[:300]), lambda: np.exp(cdist(points, points[:300]))

        yield Case(f"kernel matrix, {kernel}", matrices, "cdist and exp", (10, 1000, 10_000), "rows")


def least_squares(x, d, n_taps=32):
    """A fixed filter of known length, by correlations and Levinson's recursion."""
    r, p = ([y[k:] @ x[: len(x) - k] for k in range(n_taps)] for y in (x, d))
    return np.convolve(x, scipy.linalg.solve_toeplitz(r, p))


def job(run, bound=least_squares):
    def make(n):
        x, d = signals(n, float, 32)
        return partial(run, x, d), partial(bound, x, d)

    return make


def echo(rate, frame, n):
    from echo import speex_job

    rng = np.random.default_rng(0)
    call = make_call(babble(rng, n * rate, rate) / 20, np.zeros(n * rate), rate, room(rng, rate), delay=0.05)

    def stream():
        canceller = EchoCanceller(rate)
        for i in range(0, n * rate, frame):
            canceller.process(call.mic[i : i + frame], call.far[i : i + frame])

    return stream if frame else partial(cancel_echo, call.mic, call.far, rate), speex_job(
        call.mic, call.far, rate
    )


def trials(n):
    def trial(rng):
        return {"mean": rng.random(100).mean()}

    rng = np.random.default_rng(0)
    return partial(study.monte_carlo, trial, n, jobs=1), lambda: np.var(
        [trial(rng)["mean"] for _ in range(n)]
    )


def curves(n):
    source, rng = study.noisy_system(np.ones(8), 2000, 0.1), np.random.default_rng(0)
    plain = lambda: sum(filters.NLMS(8).process(*source(rng)).error ** 2 for _ in range(n))  # noqa: E731
    return partial(study.learning_curves, filters.NLMS(8), source, n, jobs=1), plain


def worked(name, n):
    x, d = signals(n, float, 5)
    run = getattr(importlib.import_module(f"sigsift.study.{name}"), f"study_{name}")
    return partial(run, *{"klms": [d], "conditioning": [x]}.get(name, [x, d])), partial(bare_figure, d)


def bare_figure(values, panels=1):
    for panel in (figure := Figure((11, 7), 110)).subplots(panels, squeeze=False).flat:
        panel.plot(values[:: 1 + len(values) // 1000])
    figure.savefig("bare.png")


def drawing(result):
    bare = partial(bare_figure, np.arange(1000), len(plot.plot_result(result).axes))
    return lambda: plot.save_figure(plot.plot_result(result), "figure.png"), bare


def job_cases():
    known = "least squares of a known length"
    yield Case("identify", job(filters.identify), known, LONG, is_bound=True)
    yield Case("cancel", job(lambda x, d: filters.cancel(d, x)), known, LONG, is_bound=True)
    yield Case(
        "forecast", job(lambda x, d: filters.forecast(d, jobs=1)), known, (200, *SAMPLES[1:]), is_bound=True
    )
    (model := filters.NLMS(500)).process(*signals(1000, float))
    run, peer = (
        (lambda x, d: filters.predict(model, x)),
        (lambda x, d: scipy.signal.oaconvolve(x, model.weights)),
    )
    yield Case("predict, 500 taps", job(run, peer), "oaconvolve", LONG)
    for function in theory.autocorrelation, theory.eigenvalue_spread, theory.step_bounds:
        make = job(
            lambda x, d, f=function: f(x, 32), lambda x, d: [x[k:] @ x[: len(x) - k] for k in range(32)]
        )
        yield Case(f"theory, {function.__name__}", make, "32 dot products", LONG)
    yield Case("theory.wiener", job(partial(theory.wiener, n_taps=32)), known, LONG, is_bound=True)
    for rate in 8000, 16_000, 48_000:
        name, make = f"EchoCanceller, {rate // 1000} kHz, in calls of 10 ms", partial(echo, rate, rate // 100)
        yield Case(name, make, "speexdsp", (2, 6, 60), "s")
    yield Case("cancel_echo, 16 kHz", partial(echo, 16_000, 0), "speexdsp", (2, 6, 60), "s")
    yield Case("monte_carlo, a cheap trial", trials, "a plain loop", (20, 2000, 20_000), "trials", True)
    yield Case("learning_curves", curves, "a plain loop", (10, 200, 2000), "trials", True)
    for name in "taps", "noise", "step_size", "iir", "tracking", "error_surface", "conditioning", "klms":
        yield Case(f"study, {name}", partial(worked, name), "a bare figure", SAMPLES, is_bound=True)
    results = {
        "identify": filters.identify,
        "cancel": lambda x, d: filters.cancel(d, x),
        "forecast": lambda x, d: filters.forecast(d, filter="rls"),
        "echo": lambda x, d: cancel_echo(d, x, 16_000),
    }
    for name, run in results.items():
        make = lambda n, run=run: drawing(run(*signals(n, float, 8)))  # noqa: E731
        yield Case(f"plot, {name}", make, "as many bare panels", SAMPLES[::2], is_bound=True)


def reader(suffix, peer, n):
    write_signal(path := f"signal.{suffix}", np.column_stack(signals(n, float)) / 8, 8000)
    return partial(read_signal, path + {"csv": ":y0,y1"}.get(suffix, "")), partial(peer, path)


def writer(suffix, peer, n):
    samples = np.column_stack(signals(n, float)) / 8
    return partial(write_signal, f"ours.{suffix}", samples, 8000), partial(peer, f"theirs.{suffix}", samples)


def stored(is_saving, n_taps):
    (model := filters.RLS(n_taps)).process(*signals(10, float))
    sigsift.save(model, "model")
    (path := Path("pickle")).write_bytes(pickle.dumps(model))
    if is_saving:
        return partial(sigsift.save, model, "model"), lambda: path.write_bytes(pickle.dumps(model))
    return partial(sigsift.load, "model"), lambda: pickle.loads(path.read_bytes())


def file_cases():
    import polars as pl

    formats = {
        "wav": (
            "soundfile",
            soundfile.read,
            lambda path, samples: soundfile.write(path, samples, 8000, "FLOAT"),
        ),
        "flac": (
            "soundfile",
            soundfile.read,
            lambda path, samples: soundfile.write(path, samples, 8000, "PCM_24"),
        ),
        "npy": ("numpy", np.load, np.save),
        "mat": ("scipy", scipy.io.loadmat, lambda path, samples: scipy.io.savemat(path, {"y": samples})),
        "csv": ("polars", pl.read_csv, lambda path, samples: pl.DataFrame(samples).write_csv(path)),
    }
    for suffix, (name, read, write) in formats.items():
        yield Case(f"read_signal, {suffix}", partial(reader, suffix, read), name, LONG, is_bound=True)
        yield Case(f"write_signal, {suffix}", partial(writer, suffix, write), name, LONG, is_bound=True)
    for name in "save", "load":
        make = partial(stored, name == "save")
        yield Case(f"{name}, RLS", make, "pickle", (4, 100, 1000), "taps", True, 2)


def cases():
    return *filter_cases(), *job_cases(), *file_cases()
