"""The `sigsift` command. Each command imports the library when it runs, which keeps `--help` quick."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

from sigsift import SigsiftError, __version__
from sigsift.cli import (
    cancel,
    classify,
    demo,
    drones,
    echo,
    estimate,
    forecast,
    identify,
    info,
    predict,
    radio,
    recognize,  # noqa: F401 (adds its commands to `radio`)
    regress,
    study,
)

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for module in identify, cancel, echo, forecast, estimate, regress, classify, predict, info, demo:
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))
app.add_typer(drones.drones, name="drones")
app.add_typer(radio.radio, name="radio")
app.add_typer(study.study, name="study")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sigsift {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn from noisy signals.

    A signal is FILE or FILE:NAME, where NAME is a MATLAB variable, a column's name,
    or a column or channel number from 0.
    """


def main(args: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # at the default of 700, a sixth of compiling goes on collecting garbage
    atexit.register(gc.freeze)  # and a third of a second on collecting it at exit
    for stop in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(stop) == signal.SIG_DFL:  # unwind, so that no temporary file stays
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show is no reason to fail
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args, prog_name="sigsift")
    except (SigsiftError, OSError, MemoryError) as error:
        print(f"sigsift: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
