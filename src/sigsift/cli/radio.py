from pathlib import Path
from typing import Annotated

import typer

from sigsift.cli import common
from sigsift.errors import InputError

radio = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Make radio signals, and learn to name their modulation.",
)

Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed of the random numbers.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, help="Threads. Default: all cores.")]


@radio.command()
def generate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The data set: .npz.")],
    frames: Annotated[int, typer.Option(metavar="N", min=1, help="How many frames.")] = 220_000,
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="rml2016, or wide: every modulation and impairment.")
    ] = "rml2016",
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Modulations. Default: the preset's.")
    ] = None,
    snr: Annotated[
        str | None, typer.Option(metavar="DB", help="Such as 10, or 0,10,20, or the default -20:18:2.")
    ] = None,
    length: Annotated[int, typer.Option(metavar="N", help="Samples a frame.")] = 128,
    seed: Seed = 0,
    as_json: common.Json = False,
) -> None:
    """Write a labelled data set of generated frames."""
    from sigsift.radio import generate_blocks, write_dataset

    names = None if classes is None else classes.replace(",", " ").split()
    pieces = generate_blocks(frames, preset, names, None if snr is None else _levels(snr), length, seed)
    with common.progress_bar("Generating") as progress:
        write_dataset(output, pieces, frames, progress)
    from sigsift.radio import open_dataset

    facts, lines = open_dataset(output).describe()
    common.report(as_json, facts | {"output": str(output)}, [*lines, f"Wrote {output}"])


def _levels(text: str) -> list[float]:
    try:
        if ":" not in text:
            return [float(word) for word in text.replace(",", " ").split()]
        low, high, step = map(float, text.split(":") if text.count(":") > 1 else [*text.split(":"), "2"])
        if 0 <= (count := (high - low) / step) <= 10_000:
            return [low + step * index for index in range(int(count + 1e-9) + 1)]
    except (ValueError, ZeroDivisionError):
        pass
    raise InputError(f"--snr {text}: write numbers with commas between them, or LOW:HIGH:STEP")


@radio.command()
def train(
    data: Annotated[Path, typer.Argument(metavar="DATA")],
    save: Annotated[Path, typer.Option(metavar="MODEL")],
    network: str = "cnn",
    minutes: float | None = None,
    epochs: int | None = None,
    checkpoint: Path | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: common.Json = False,
) -> None:
    """Train a network."""
    from sigsift import radio as library
    from sigsift import store

    options = common.given(epochs=epochs, minutes=minutes, checkpoint=checkpoint, jobs=jobs)
    model = library.train(data, network, seed=seed, **options)
    store.save(model, save)
    common.report(as_json, *model.describe())
