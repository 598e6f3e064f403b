"""The worked studies. Each is a function in study/ that returns a report's sections, and a command here."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.atomic import check_outputs, require_suffix
from sigsift.cli import common

study = typer.Typer(no_args_is_help=True, help="Run a worked study, and write an HTML report.")

Report = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The report: .html.")]
Trials = Annotated[int, typer.Option(metavar="N", min=2, help="Monte Carlo trials.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed of the random numbers.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, help="Threads. Default: all cores.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler.")
]
Checkpoint = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Keep the trials' progress here, and resume from it.")
]


@study.command()
def mle(
    image: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: a built-in one.")] = None,
    size: Annotated[int, typer.Option(metavar="N", help="Recover it at N × N pixels, up to 128.")] = 48,
    output: Report = Path("mle.html"),
    trials: Trials = 100_000,
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    checkpoint: Checkpoint = None,
    as_json: common.Json = False,
) -> None:
    """Recover an image from noisy measurements; bias and variance."""
    from sigsift.study.mle import study_mle

    job = partial(study_mle, image, size, trials, seed, jobs=jobs, cluster=cluster)
    _report("Maximum likelihood in y = Ax + n", job, output, checkpoint, as_json, image)


@study.command()
def learning(
    pole: Annotated[
        float, typer.Option(metavar="P", help="Colour the input: 0 is white, 0.9 is slow.")
    ] = 0.0,
    output: Report = Path("learning.html"),
    trials: Trials = 500,
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    checkpoint: Checkpoint = None,
    as_json: common.Json = False,
) -> None:
    """Ensemble learning curves of LMS, NLMS and RLS."""
    from sigsift.study.learning import study_learning

    job = partial(study_learning, pole, trials, seed, jobs=jobs, cluster=cluster)
    _report("How adaptive filters learn", job, output, checkpoint, as_json)


def _report(
    title: str,
    job: Callable[..., Any],
    output: Path,
    checkpoint: Path | None,
    as_json: bool,
    *inputs: Path | None,
) -> None:
    from sigsift.plot.report import shown, write_report

    require_suffix(output, (".html", ".htm"))
    check_outputs([output, checkpoint], [path for path in inputs if path and path.exists()])
    with common.progress_bar("Running") as progress:
        sections = job(checkpoint=checkpoint, progress=progress)
        write_report(output, title, sections)
    lines = []
    for section in sections:
        lines += [section.title, *(f"  {name}: {shown(value)}" for name, value in section.figures.items())]
    facts = {"report": str(output), "sections": {section.title: section.figures for section in sections}}
    common.report(as_json, facts, [*lines, f"Wrote {output}"])
