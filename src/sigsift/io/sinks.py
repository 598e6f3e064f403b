"""Writing a signal, block by block, or a table, in the format that its extension names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from sigsift.atomic import PathLike, check_outputs, replacing, require_suffix
from sigsift.errors import InputError
from sigsift.io.signal import Signal, as_signal

SUFFIXES = (".wav", ".flac", ".csv", ".npy", ".mat")
TABLE_SUFFIXES = (".csv", ".tsv", ".npy", ".mat")
_MAT_BYTES = (1 << 31) - (1 << 10)  # the most that MATLAB reads from one v5 variable


def write_signal(path: PathLike, signal: Signal | ArrayLike, rate: float | None = None) -> None:
    """Write a Signal, or an array of shape (n,) or (n, channels) at `rate`, atomically."""
    source = as_signal(signal, str(path), rate)
    check_outputs([path], source.paths)
    deliver((source.read(*span) for span in source.spans()), source, path)


def deliver(blocks: Iterable[np.ndarray], like: Signal, path: PathLike | None) -> np.ndarray | None:
    """Write (n, channels) blocks that add up to a signal shaped as `like`; without a path, return it."""
    if path is None:
        whole = np.concatenate(list(blocks))
        return whole[:, 0] if like.n_channels == 1 else whole
    suffix = require_suffix(path, SUFFIXES)
    like = replace(like, name=str(path))
    with replacing(path) as target:
        if suffix == ".npy":
            _write_npy(target, blocks, like)
        elif suffix == ".mat":
            _write_matlab(target, blocks, like)
        elif suffix == ".csv":
            _write_csv(target, blocks, like)
        else:
            from sigsift.io.audio import write_audio

            write_audio(target, blocks, like)
    return None


def _write_npy(target: Path, blocks: Iterable[np.ndarray], like: Signal) -> None:
    dtype = np.dtype(complex if like.is_complex else float)
    shape = (like.n_samples,) if like.n_channels == 1 else (like.n_samples, like.n_channels)
    with target.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": dtype.str, "fortran_order": False, "shape": shape}
        )
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)


def _write_matlab(target: Path, blocks: Iterable[np.ndarray], like: Signal) -> None:
    """`y` and `fs`, as MATLAB's audioread names them."""
    import scipy.io

    if like.n_samples * like.n_channels * (16 if like.is_complex else 8) > _MAT_BYTES:
        raise InputError(f"{like.name}: a MAT file holds at most 2 GiB; write .npy or .wav")
    variables = {"y": np.concatenate(list(blocks))} | ({"fs": like.rate} if like.rate else {})
    with target.open("wb") as file:
        scipy.io.savemat(file, variables)


def _write_csv(target: Path, blocks: Iterable[np.ndarray], like: Signal) -> None:
    """A header, a time column if the rate is known, and each value with all its digits."""
    names = like.channel_names or (
        ["y"] if like.n_channels == 1 else [f"y{i}" for i in range(like.n_channels)]
    )
    done = 0
    with target.open("wb") as file:
        for block in blocks:
            times = {"time": np.arange(done, done + len(block)) / like.rate} if like.rate else {}
            write_rows(file, times | dict(zip(names, block.T, strict=True)))
            done += len(block)


def write_table(path: PathLike, columns: Mapping[str, ArrayLike]) -> None:
    """Write named columns of numbers or text, atomically, as .csv, .tsv, .mat or, if all are numbers, .npy.

    NaN and None are written as NA. Text that a spreadsheet would take for a formula gets a leading
    apostrophe, which `read_table` takes off again. In a MAT file, each column is a variable.
    """
    suffix = require_suffix(path, TABLE_SUFFIXES)
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    are_numbers = all(values.dtype.kind in "biufc" for values in arrays.values())
    if suffix == ".npy" and not are_numbers:
        raise InputError(f"{path}: .npy holds only numbers; write .csv")
    with replacing(path) as target, target.open("wb") as file:
        if suffix == ".npy":
            matrix = np.column_stack(list(arrays.values()))
            np.save(file, matrix[:, 0] if len(arrays) == 1 else matrix)
        elif suffix == ".mat":
            from sigsift.io.matlab import write_columns

            write_columns(file, arrays)
        else:
            write_rows(file, arrays, "," if suffix == ".csv" else "\t")


def write_rows(file: BinaryIO, columns: dict[str, np.ndarray], separator: str = ",") -> None:
    """With a header at the start of the file; later calls add rows."""
    import polars as pl

    def inert(cells: pl.Series) -> pl.Series:
        is_formula = (
            cells.str.contains(r"^\s*[-+=@]|^[\t\r]") & cells.cast(pl.Float64, strict=False).is_null()
        )
        return ("'" + cells).zip_with(is_formula.fill_null(False), cells)

    def series(values: np.ndarray) -> pl.Series:
        if values.dtype.kind == "c":
            return pl.Series(np.char.strip(values.astype(str), "()"))
        if values.dtype.kind in "biuf":
            return pl.Series(values, nan_to_null=True)
        return inert(pl.Series([None if v is None else str(v) for v in values.tolist()], dtype=pl.String))

    names = inert(pl.Series(list(columns), dtype=pl.String))
    frame = pl.DataFrame(dict(zip(names, map(series, columns.values()), strict=True)))
    # NA, since an empty line would not count as a row.
    frame.write_csv(file, separator=separator, null_value="NA", include_header=not file.tell())
