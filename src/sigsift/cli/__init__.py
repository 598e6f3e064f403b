"""The `sigsift` command. Each command imports the library when it runs, which keeps `--help` quick."""

import importlib
import importlib.util
import io
import signal
import sys
from typing import Annotated

import typer

from sigsift import SigsiftError, __version__

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
_COMMANDS = "identify cancel echo forecast estimate regress classify drones predict study info demo"
for _name in _COMMANDS.split():
    if importlib.util.find_spec(f"sigsift.cli.{_name}"):
        _command = getattr(importlib.import_module(f"sigsift.cli.{_name}"), _name)
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command()(_command)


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
