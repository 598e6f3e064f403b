"""The worked studies. `study NAME` passes its options to `study_NAME` in study/NAME.py."""

import importlib
from collections.abc import Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.atomic import check_outputs, require_suffix
from sigsift.cli import common

study = typer.Typer(no_args_is_help=True, help="Run a worked study, and write an HTML report.")

_INPUTS = {"x", "d", "series", "test", "table", "image", "data"}  # the parameters that name a file to read


def _option(
    name: str, kind: Any, default: Any, metavar: str, text: str, *flags: str, **more: Any
) -> Parameter:
    option = typer.Option(*flags, metavar=metavar, help=text, **more)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def _argument(name: str, metavar: str, text: str) -> Parameter:
    argument = typer.Argument(metavar=metavar, help=text)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, argument])


def _add(name: str, title: str, *parameters: Parameter) -> None:
    def command(**options: Any) -> None:
        from sigsift.io.sources import split_spec
        from sigsift.plot.report import write_report

        output, as_json = options.pop("output"), options.pop("as_json")
        require_suffix(output, (".html", ".htm"))
        inputs = [split_spec(str(options[key]))[0] for key in options.keys() & _INPUTS if options[key]]
        check_outputs([output, options.get("checkpoint")], inputs)
        module = name.replace("-", "_")
        job = getattr(importlib.import_module(f"sigsift.study.{module}"), f"study_{module}")
        with common.progress_bar("Running") as progress:
            sections = job(**options, **{"progress": progress} if "checkpoint" in options else {})
            write_report(output, title, sections)
        show_sections(sections, output, as_json, "sections")

    report = _option("output", Path, Path(f"{name}.html"), "FILE", "The report: .html.", "--output", "-o")
    as_json = Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=common.Json)
    command.__signature__ = Signature([*parameters, _SEED, report, as_json])  # type: ignore[attr-defined]
    study.command(name, help=f"{title}.")(command)


def show_sections(sections: Sequence[Any], report: Path, as_json: bool, key: str) -> None:
    from sigsift.plot.report import plain

    def cleaned(numbers: dict[str, Any]) -> dict[str, Any]:
        return {name: plain(value) for name, value in numbers.items()}

    facts = {
        "report": str(report),
        key: {section.title: cleaned(section.figures) for section in sections},
        "tables": {table.caption: [*map(cleaned, table.rows)] for s in sections for table in s.tables},
    }
    common.report(as_json, facts, [*(line for s in sections for line in s.lines()), f"Wrote {report}"])


_SEED = _option("seed", int, 0, "N", "Seed of the random numbers.", min=0)
_JOBS = _option("jobs", int | None, None, "N", "Threads. Default: all cores.", min=1)
_CHECKPOINT = _option("checkpoint", Path | None, None, "FILE", "Keep the progress here, and resume from it.")
_PAIR = (
    _argument("x", "INPUT", "What went into a system. Default: a built-in one."),
    _argument("d", "DESIRED", "What came out."),
)
_TAPS = _option("n_taps", int | None, None, "N", "The system's length. Default: chosen.", "--taps", min=1)
_TABLE = (
    _argument("table", "TABLE", "One row an example. Default: a built-in table."),
    _option("drop", list[str] | None, None, "COLS", "Columns to leave out."),
)


def _trials(default: int) -> list[Parameter]:
    return [
        _option("n_trials", int, default, "N", "Monte Carlo trials.", "--trials", min=2),
        _option("cluster", str | None, None, "ADDRESS", "Run the trials on this Dask scheduler."),
        _JOBS,
        _CHECKPOINT,
    ]


_add("taps", "Too few, enough and too many taps", *_PAIR, _TAPS)
_add("noise", "Learning in noise", *_PAIR, _TAPS, *_trials(20))
_add("step-size", "The step size of LMS", *_PAIR, _TAPS)
_add("iir", "Modelling a system with feedback", *_PAIR, _option("order", int, 2, "N", "Of the feedback."))
_add("tracking", "Following a system that changes", *_PAIR, _TAPS)
_add("error-surface", "The error surface of two taps", *_PAIR)
_add(
    "conditioning",
    "LMS and RLS as the eigenvalue spread grows",
    _argument("x", "INPUT", "A signal to try beside the built-in ones."),
    *_trials(200),
)
_add(
    "learning",
    "How adaptive filters learn",
    _option("pole", float, 0.0, "P", "Colour the input: 0 is white, 0.9 is slow."),
    *_trials(500),
)
_add(
    "klms",
    "Predicting a series with kernel LMS",
    _argument("series", "SERIES", "The series to learn from. Default: a built-in one."),
    _option("test", str | None, None, "SERIES", "Score on this series, not on a held-out part."),
)
_add(
    "mle",
    "Maximum likelihood in y = Ax + n",
    _option("image", Path | None, None, "FILE", "The image to recover. Default: a built-in one."),
    _option("size", int, 48, "N", "Recover it at N × N pixels, up to 128."),
    *_trials(100_000),
)
_add(
    "kernel-regression",
    "Kernels, bandwidths and stored points",
    *_TABLE,
    _option(
        "target", list[str] | None, None, "COL", "What to predict; it repeats. Default: the last column."
    ),
    _JOBS,
)
_add(
    "classifiers",
    "From least squares to a network",
    *_TABLE,
    _option("target", str | None, None, "COL", "The classes. Default: the last column."),
    _option("test", str | None, None, "TABLE", "Test on this table, not on held-out rows."),
    _JOBS,
    _CHECKPOINT,
)
_add(
    "modulation",
    "Naming modulations: cumulants and three networks",
    _argument("data", "DATA", "Labelled frames, as for `radio train`. Default: generated ones."),
    _option("n_frames", int, 7700, "N", "Use at most so many frames.", "--frames", min=1),
    _option("epochs", int, 4, "N", "Of each network.", min=1),
    _JOBS,
)
