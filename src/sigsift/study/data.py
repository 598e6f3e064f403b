"""What the worked studies run on: the user's signals and tables, or built-in ones."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sigsift.checks import require_count
from sigsift.errors import DivergenceError, InputError
from sigsift.filters import LMS, RLS, AdaptiveFilter, Result, identify, theory
from sigsift.filters.inputs import find_excerpt, line_up, pair_notes
from sigsift.io import Frame, Signal, as_signal, open_signals, read_table, write_table
from sigsift.metrics import decibels
from sigsift.plot.figures import moving_power

FIR, IIR = ([0.6, -0.35, 0.25, 0.15, -0.1], [1]), ([1], [1, -0.95, 0.15])  # numerators and denominators
SHORTEST, MOST_TAPS, SAMPLES_A_TAP = 400, 64, 50
FLOOR_DB = -100.0  # below it lie only rounding and the prior of RLS
LEVEL = "MSE over the output's power (dB)"


@dataclass(frozen=True, eq=False)
class System:
    """A system's input and output, and the textbook filters that the studies try on them."""

    x: np.ndarray
    d: np.ndarray
    origin: str  # in a sentence or two

    @property
    def power(self) -> float:
        return float(np.mean(np.abs(self.d) ** 2))

    def length(self, given: int | None = None) -> int:
        """The given number of taps, or the one that held-out samples bear out, up to a limit."""
        most = min(MOST_TAPS, len(self.d) // SAMPLES_A_TAP)
        if given is not None:
            require_count(given, f"the number of taps, for a study of {len(self.d):,} samples,", most)
        return given or min(identify(self.x, self.d).filter.n_taps, most)

    def filters(self, n_taps: int, forgetting: float = 1) -> dict[str, AdaptiveFilter]:
        step, prior = LMS.safe_step(self.x, self.d, n_taps), 100 / np.mean(np.abs(self.x) ** 2)
        return {"LMS": LMS(n_taps, step), "RLS": RLS(n_taps, forgetting, prior, guard=False)}

    def run(self, model: AdaptiveFilter, record_every: int | None = None) -> Result:
        """The result of a new copy of the filter; all NaN if it diverges."""
        try:
            return replace(model).process(self.x, self.d, record_every)
        except DivergenceError:
            history = np.full((len(self.d) // (record_every or len(self.d)), model.n_taps), np.nan)
            return Result(np.nan * self.d, np.nan * self.d, history)

    def tracks(self, model: AdaptiveFilter, every: int) -> tuple[np.ndarray, np.ndarray]:
        """Sample numbers, and the weights after each."""
        history = np.asarray(self.run(model, every).weight_history)
        return every * np.arange(1, len(history) + 1), history

    def least(self, n_taps: int) -> float:
        """The Wiener minimum: the least MSE that any fixed filter has on the last half."""
        start = max(len(self.d) // 2 - n_taps + 1, 0)
        return theory.wiener(self.x[start:], self.d[start:], n_taps).min_mse

    def db(self, mse: Any) -> Any:
        return np.maximum(decibels(mse, self.power), FLOOR_DB)

    def curve(self, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples, power = moving_power(error)
        return samples, self.db(power)


def settled(error: np.ndarray) -> float:
    """The MSE of the last half."""
    return float(np.mean(np.abs(error[len(error) // 2 :]) ** 2))


def nearest_power_of_ten(size: float) -> float:
    """A unit in which a study's settings stay round numbers."""
    return 10.0 ** round(np.log10(size))


def simulated(name: str, rng: np.random.Generator, *parts: Any, pole: float = 0.0) -> System:
    """10,000 samples through each (numerator, denominator) in turn, measured in noise of variance 0.0001."""
    from scipy.signal import lfilter

    x = lfilter([(1 - pole**2) ** 0.5], [1, -pole], rng.standard_normal(10_000))
    turn = np.arange(len(x)) * len(parts) // len(x)
    d = np.choose(turn, [lfilter(*part, x) for part in parts]) + 0.01 * rng.standard_normal(len(x))
    return System(x, d, f"{'Coloured' if pole else 'White'} noise drives {name}, measured in faint noise.")


def one_channel(source: Any, name: str) -> Signal:
    """An array, an opened file or FILE:NAME."""
    signal = open_signals([source])[0] if isinstance(source, str | os.PathLike) else as_signal(source, name)
    if signal.n_channels > 1:
        raise InputError(f"{signal.name}: has {signal.n_channels} channels; choose one, as in FILE:0")
    return signal


def measured(x: Any, d: Any) -> System | None:
    """The user's system, if there is one. Of a long recording, the loudest part is taken."""
    if x is None and d is None:
        return None
    if x is None or d is None:
        raise InputError("give both the system's input and its output, or neither for a built-in system")
    desired = one_channel(d, "d")
    source = line_up(one_channel(x, "x"), "x", desired.name, desired.rate)
    notes, (start, stop) = pair_notes(source, desired, "the longer is cut"), find_excerpt(source, desired)
    if stop - start < SHORTEST:
        raise InputError(f"{desired.name}: {stop - start} samples are too few; a study needs {SHORTEST}")
    x, d = (signal.read(start, stop)[:, 0] for signal in (source, desired))
    for signal, samples in (source, x), (desired, d):
        require_usable(samples, signal.name)
    origin = f"The signals are samples {start:,} to {stop - 1:,} of {source.name} and {desired.name}."
    return System(x, d, " ".join([origin, *notes]))


def require_usable(samples: np.ndarray, name: str) -> None:
    if not 1e-30 < np.abs(samples - samples[0]).max() < 1e30:
        raise InputError(f"{name}: is constant, or varies by less than 1e-30 or more than 1e30")


def system_or_fir(x: Any, d: Any, seed: int, pole: float = 0.0) -> System:
    return measured(x, d) or simulated(
        "a built-in system of 5 taps", np.random.default_rng(seed), FIR, pole=pole
    )


def built_in_table(columns: Mapping[str, np.ndarray]) -> Frame:
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "built-in.csv"), columns)
        return replace(read_table(path), name="the built-in table")
