"""The options, checks and printing that commands share."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.atomic import check_outputs, require_suffix, together
from sigsift.errors import InputError

# The arguments of the library's jobs, which --set must not reach.
_NOT_SETTINGS = {
    "x",
    "d",
    "primary",
    "reference",
    "series",
    "test",
    "n_taps",
    "filter",
    "feedback",
    "output",
    "progress",
    "steps",
    "online",
    "holdout",
    "level",
    "lags",
    "jobs",
}

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The result: .wav, .flac, .csv, .npy or .mat.")
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the result: .png, .svg or .pdf.")]
Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model, for `predict`.")]
Rate = Annotated[float | None, typer.Option(metavar="HZ", help="The sample rate of inputs other than audio.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, help="Threads. Default: all cores.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed of the random numbers.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler.")]
Taps = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Taps an input channel. Default: chosen on held-out samples."),
]
Filter = Annotated[
    str | None,
    typer.Option(
        "--filter",
        metavar="NAME",
        help="rls, qr-rls, lattice, nlms, gngd, ipnlms, ap, lms, leaky, sign-error, sign-data, sign-sign,"
        " lmf, mcc, block-lms, fxlms, fd-nlms or fd-kalman;"
        " or a kernel filter: krlst, krls, sw-krls, fb-krls, klms, qklms, knlms, kap, rff-lms or rff-rls.",
    ),
]
Step = Annotated[
    float | None, typer.Option(metavar="MU", help="The step size. For lms, derived from the input's power.")
]
Forgetting = Annotated[
    float | None, typer.Option(metavar="LAMBDA", help="Least squares remembers 1 / (1 - LAMBDA) samples.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as order=8 or width=0.5."),
]


def given(**options: Any) -> dict[str, Any]:
    """Those that the user gave, so that the library's defaults stand once."""
    return {name: value for name, value in options.items() if value is not None}


def filter_settings(step: float | None, forgetting: float | None, pairs: list[str] | None) -> dict[str, Any]:
    settings = given(step_size=step, forgetting=forgetting)
    for pair in pairs or []:
        name, _, value = (part.strip() for part in pair.partition("="))
        if name in _NOT_SETTINGS or not value:
            raise InputError(f"--set {pair}: write NAME=VALUE, for a setting of the filter or network")
        settings[name.replace("-", "_")] = _value(value)
    return settings


def _value(text: str) -> Any:
    if "," in text:
        return [_value(part) for part in text.split(",")]
    for parse in int, float, lambda word: {"true": True, "false": False}[word.lower()]:
        with suppress(ValueError, KeyError):
            return parse(text)
    return text


@contextmanager
def writing(inputs: Iterable[Path], plot: Path | None, *outputs: Path | None) -> Iterator[None]:
    """Refuse bad outputs before the work starts, and then write all of them or none."""
    check_outputs([plot, *outputs], inputs)
    if plot:
        from sigsift.plot import FIGURE_SUFFIXES

        require_suffix(plot, FIGURE_SUFFIXES)
    with together():
        yield


def write_extras(result: Any, plot: Path | None, save: Path | None = None) -> None:
    """What --plot and --save ask for."""
    if plot:
        from sigsift.plot import plot_result, save_figure

        save_figure(plot_result(result), plot)
    if save:
        from sigsift import store

        store.save(result.model, save)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], object] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done: bar.update(task, total=1, completed=done)


def report(as_json: bool, result: dict[str, Any], lines: Iterable[str]) -> None:
    """Print a result for programs or for people. In JSON, a complex number is [real, imaginary]."""
    if as_json:
        print(json.dumps(result, allow_nan=False, default=_plain))
    else:
        print("\n".join([*lines, *(f"Note: {note}" for note in result.get("notes", []))]))


def _plain(value: Any) -> Any:
    return [value.real, value.imag] if isinstance(value, complex) else value.tolist()


def filter_of(model: Any) -> Any:
    """The filter itself, or the one inside a forecaster or a system's model."""
    return getattr(model, "filter", model)


def filter_facts(model: Any) -> dict[str, Any]:
    inner = filter_of(model)
    length = {"lags": model.lags} if hasattr(model, "lags") else {"taps": inner.n_taps}
    return {"filter": type(inner).__name__, **length, "parameters": inner.parameters()}


def filter_line(model: Any) -> str:
    inner, (unit, count) = filter_of(model), list(filter_facts(model).items())[1]
    parts = [f"{type(inner).__name__} with {count} {unit if count > 1 else unit[:-1]}"]
    keys = ["step_size", "forgetting"]
    if kernel := getattr(inner, "kernel", None):
        parts += [f"{inner.n_centres} centres", f"{type(kernel).__name__} kernel of width {kernel.width:.4g}"]
        keys.append("regularization")
    return ", ".join(
        parts + [f"{k.replace('_', ' ')} {getattr(inner, k):.8g}" for k in keys if hasattr(inner, k)]
    )


def weight_lines(model: Any, most: int = 32) -> list[str]:
    """A linear filter's taps, one column a channel."""
    inner = filter_of(model)
    if hasattr(inner, "kernel"):
        return []
    rows = inner.weights.reshape(inner.n_taps, -1)
    lines = [
        f"{tap:5}  " + "  ".join(f"{w: #.8g}".ljust(15) for w in row).rstrip()
        for tap, row in enumerate(rows[:most])
    ]
    more = [f"  ...  {len(rows) - most} more: see --json"] if len(rows) > most else []
    has_feedback = getattr(model, "feedback", False)
    return ["  tap   weight" + "; last, that of the output one sample earlier" * has_feedback, *lines, *more]
