from pathlib import Path
from typing import Annotated

import typer

from sigsift.cli import common
from sigsift.cli.study import show_sections


def demo(
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the report goes.")
    ] = Path("sigsift-demo"),
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the built-in data.")] = 0,
    as_json: common.Json = False,
) -> None:
    """Run every job on built-in data, and write an HTML report."""
    from sigsift.study.demo import REPORT, run_demo

    with common.progress_bar("Running"):
        sections = run_demo(folder, seed)
    show_sections(sections, folder / REPORT, as_json, "jobs")
