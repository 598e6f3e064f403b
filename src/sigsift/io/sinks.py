"""Writing a signal, block by block, in the format that its extension names."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sigsift.atomic import PathLike, check_outputs, replacing, require_suffix
from sigsift.errors import InputError
from sigsift.io.signal import Signal, as_signal

SUFFIXES = (".wav", ".flac", ".csv", ".npy", ".mat")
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
            from sigsift.io.tables import write_csv

            write_csv(target, blocks, like)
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
