from pathlib import Path
from typing import Annotated, Any

import typer

from sigsift.atomic import check_outputs
from sigsift.cli import common
from sigsift.errors import InputError

radio = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Make radio signals, and learn to name their modulation.",
)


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
    seed: common.Seed = 0,
    as_json: common.Json = False,
) -> None:
    """Write a labelled data set of generated frames."""
    from sigsift.radio import generate_blocks, open_dataset, write_dataset

    names = None if classes is None else classes.replace(",", " ").split()
    pieces = generate_blocks(frames, preset, names, None if snr is None else _levels(snr), length, seed)
    with common.progress_bar("Generating") as progress:
        write_dataset(output, pieces, frames, progress)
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
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...", help="A RadioML pickle, HDF5 or npz; or labelled SigMF recordings."
        ),
    ],
    save: Annotated[Path, typer.Option("--save", "-o", metavar="MODEL", help="Where to save the network.")],
    network: Annotated[str, typer.Option(metavar="NAME", help="compact, cnn or cldnn.")] = "compact",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Such as filters=32,64 or batch_norm=true."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="At most so many passes.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="At most so long.")] = None,
    patience: Annotated[
        int | None, typer.Option(metavar="N", help="Wind down after N epochs without progress. Default: 8.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(metavar="N", help="Frames a step.")] = None,
    learning_rate: Annotated[float | None, typer.Option(metavar="R", help="Of AdamW, at its peak.")] = None,
    weight_decay: Annotated[float | None, typer.Option(metavar="W", help="Of AdamW.")] = None,
    augment: Annotated[bool, typer.Option(help="Turn and mirror the frames at random.")] = True,
    length: Annotated[
        int | None, typer.Option(metavar="N", help="Samples a frame, when cut from recordings. Default: 128.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the progress here, and resume from it.")
    ] = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    plot: common.Plot = None,
    as_json: common.Json = False,
) -> None:
    """Train a network to name modulations, and test it. This needs the extra `train`."""
    from sigsift import radio as library
    from sigsift import store
    from sigsift.radio import nets

    nets.find(network)
    dataset = library.open_dataset(data, length)
    if length not in (None, dataset.x.shape[2]):
        raise InputError(f"{dataset.x.name}: has frames of {dataset.x.shape[2]} samples; leave out --length")
    options = common.given(epochs=epochs, minutes=minutes, patience=patience, batch_size=batch_size)
    options |= common.given(learning_rate=learning_rate, weight_decay=weight_decay, checkpoint=checkpoint)
    shape = common.filter_settings(None, None, settings)
    with common.writing(dataset.paths, plot, save, checkpoint), common.progress_bar("Training") as progress:
        model = library.train(dataset, network, shape, augment, seed, jobs=jobs, progress=progress, **options)
        store.save(model, save)  # before the test, so that nothing which goes wrong there loses it
    result = _evaluation({save.stem: model}, dataset, jobs, plot)
    (facts, lines), (scores, table) = model.describe(), result.describe()
    common.report(as_json, facts | scores | {"output": str(save)}, [*lines, *table, f"Wrote {save}"])


@radio.command()
def evaluate(
    files: Annotated[
        list[str],
        typer.Argument(metavar="MODEL... DATA...", help="Networks from `train`, and labelled frames."),
    ],
    jobs: common.Jobs = None,
    plot: common.Plot = None,
    as_json: common.Json = False,
) -> None:
    """Test networks, beside a cumulant classifier, on frames that they have not seen."""
    from sigsift import store
    from sigsift.radio import open_dataset

    paths = [Path(file) for file in files if store.is_model(file)]
    are_distinct = len({path.stem for path in paths}) == len(paths)
    models = {path.stem if are_distinct else str(path): _load(path) for path in paths}
    if not (data := [file for file in files if not store.is_model(file)]):
        raise InputError("name the labelled frames too, as in: sigsift radio evaluate MODEL DATA")
    dataset = open_dataset(data, max((model.shape[-1] for model in models.values()), default=None))
    with common.writing([*paths, *dataset.paths], plot):
        result = _evaluation(models, dataset, jobs, plot)
    common.report(as_json, *result.describe())


@radio.command()
def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A network from `train`.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The graph: .onnx.")],
    as_json: common.Json = False,
) -> None:
    """Write a trained network as ONNX, for other programs."""
    network = _load(model)
    check_outputs([output], [model])
    network.export(output)
    common.report(as_json, {"classes": network.classes, "output": str(output)}, [f"Wrote {output}"])


def predict_frames(
    model: Any, model_path: Path, inputs: list[str], output: Path, plot: Path | None, as_json: bool
) -> None:
    """`sigsift predict` with a network."""
    from sigsift.io import write_table
    from sigsift.radio import name_frames, open_dataset

    if plot:
        raise InputError(f"{model_path}: for a plot of a network, use `sigsift radio evaluate`")
    dataset = open_dataset(inputs, model.shape[-1])
    with common.writing([model_path, *dataset.paths], None, output):
        write_table(output, columns := name_frames(model, dataset))
    facts = {"n_rows": len(dataset), "columns": list(columns), "output": str(output), "notes": dataset.notes}
    line = f"Wrote {len(dataset):,} rows of {', '.join(columns)} to {output}"
    common.report(as_json, {"class": type(model).__name__, **facts}, [line])


def _load(path: Path) -> Any:
    from sigsift import store
    from sigsift.radio import TrainedNetwork

    if not isinstance(model := store.load(path), TrainedNetwork):
        raise InputError(f"{path}: holds a {type(model).__name__}, not a network from `radio train`")
    return model


def _evaluation(models: dict[str, Any], dataset: Any, jobs: int | None, plot: Path | None) -> Any:
    from sigsift import radio as library

    with common.progress_bar("Testing") as progress:
        result = library.evaluate(models, dataset, jobs, progress)
    common.write_extras(result, plot)
    return result
