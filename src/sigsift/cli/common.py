"""The options, checks and printing that commands share."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.atomic import check_outputs, require_suffix, together
from sigsift.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The result: .wav, .flac, .csv, .npy or .mat.")
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the result: .png, .svg or .pdf.")]
Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the filter, for `predict`.")]
Rate = Annotated[float | None, typer.Option(metavar="HZ", help="The sample rate of inputs other than audio.")]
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
        " lmf or mcc. Default: least squares.",
    ),
]
Step = Annotated[
    float | None, typer.Option(metavar="MU", help="The step size. For lms, derived from the input's power.")
]
Forgetting = Annotated[
    float | None, typer.Option(metavar="LAMBDA", help="Least squares remembers 1 / (1 - LAMBDA) samples.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as order=8.")
]


def filter_settings(step: float | None, forgetting: float | None, pairs: list[str] | None) -> dict[str, Any]:
    settings = {
        k: value for k, value in (("step_size", step), ("forgetting", forgetting)) if value is not None
    }
    for pair in pairs or []:
        name, _, value = pair.partition("=")
        try:
            settings[name.strip().replace("-", "_")] = (
                json.loads(value.lower()) if value.isalpha() else _number(value)
            )
        except ValueError:
            raise InputError(f"--set {pair}: write NAME=VALUE, with a number, true or false") from None
    if taken := {"n_taps", "filter", "output", "progress", "x", "d", "primary", "reference"} & set(settings):
        raise InputError(f"--set {taken.pop()}: is not a setting of a filter")
    return settings


def _number(text: str) -> float:
    return int(text) if text.strip().isdigit() else float(text)


@contextmanager
def writing(inputs: Iterable[Path], plot: Path | None, *outputs: Path | None) -> Iterator[None]:
    """Refuse bad outputs before the work starts, and then write all of them or none."""
    check_outputs([plot, *outputs], inputs)
    if plot:
        from sigsift.plot import FIGURE_SUFFIXES

        require_suffix(plot, FIGURE_SUFFIXES)
    with together():
        yield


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


def filter_facts(model: Any) -> dict[str, Any]:
    return {"filter": type(model).__name__, "taps": model.n_taps, "parameters": model.parameters()}


def filter_line(model: Any) -> str:
    shown = [(key, getattr(model, key)) for key in ("step_size", "forgetting") if hasattr(model, key)]
    settings = "".join(f", {key.replace('_', ' ')} {value:.8g}" for key, value in shown)
    return f"{type(model).__name__} with {model.n_taps} tap{'s' * (model.n_taps > 1)}{settings}"


def weight_lines(weights: Any, most: int = 32) -> list[str]:
    rows = weights.reshape(len(weights), -1)
    lines = [f"{tap:5}  " + "  ".join(f"{w: #.8g}" for w in row) for tap, row in enumerate(rows[:most])]
    more = [f"  ...  {len(rows) - most} more: see --json"] if len(rows) > most else []
    return ["  tap   weight", *lines, *more]
