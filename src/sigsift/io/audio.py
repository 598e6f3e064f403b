"""WAV, FLAC and the other formats of libsndfile."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from sigsift.errors import InputError
from sigsift.io.signal import Signal

_WAV_BYTES = (1 << 32) - (1 << 16)  # a RIFF header counts bytes in 32 bits


def open_audio(path: Path) -> Signal:
    """Samples are scaled so that integer full scale is 1."""
    try:
        file = soundfile.SoundFile(path)
    except soundfile.LibsndfileError as error:
        cause = f"cannot be read as audio: {error.error_string}" if path.stat().st_size else "is empty"
        raise InputError(f"{path}: {cause}") from error

    if file.frames >= 1 << 62:
        raise InputError(f"{path}: its header gives no length, as when piped from an encoder; save it again")
    # libsndfile reads what there is of a WAV that was cut off, and only logs the shortfall.
    sizes = re.search(r"^data : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
    is_cut = sizes and int(sizes[2]) < int(sizes[1]) < _WAV_BYTES // 2
    notes = (f"{path} is cut off after {file.frames:,} samples.",) if is_cut else ()

    def fetch(start: int, stop: int) -> np.ndarray:
        try:
            if file.tell() != start:
                file.seek(start)
            block = file.read(stop - start, always_2d=True)
        except soundfile.LibsndfileError:
            block = np.empty(0)
        if len(block) < stop - start:
            raise InputError(f"{path}: is cut off or damaged between samples {start} and {stop}")
        return block

    return Signal(
        str(path), file.frames, file.channels, fetch, float(file.samplerate), is_audio=True, notes=notes
    )


def write_audio(target: Path, blocks: Iterable[np.ndarray], like: Signal) -> None:
    """WAV is written as 32-bit floats, which cannot clip. FLAC has 24 bits and refuses to."""
    if like.is_complex:
        raise InputError(f"{like.name}: audio cannot hold complex samples; write .npy, .mat or .csv")
    if like.rate is None or not 1 <= like.rate < 2**31:
        raise InputError(f"{like.name}: audio needs a sample rate of 1 Hz or more; give --rate")
    if target.suffix.lower() == ".flac":
        container, subtype, limit = "FLAC", "PCM_24", 1.0
    else:
        container = "WAV" if 4 * like.n_samples * like.n_channels < _WAV_BYTES else "RF64"
        subtype, limit = "FLOAT", float(np.finfo(np.float32).max)
    try:
        with soundfile.SoundFile(
            target, "w", round(like.rate), like.n_channels, subtype, format=container
        ) as file:
            for block in blocks:
                if (peak := max(block.max(), -block.min())) > limit:
                    raise InputError(
                        f"{like.name}: a sample of {peak:.4g} would clip in {container}; write .wav or .npy"
                    )
                file.write(block)
        with soundfile.SoundFile(target) as file:  # closing does not report a failure of the last write
            if file.frames != like.n_samples or not (
                file.seek(-1, soundfile.SEEK_END) >= 0 and len(file.read())
            ):
                raise OSError("the file came out incomplete; is the disk full?")
    except soundfile.LibsndfileError as error:
        raise OSError(error.error_string.replace("System error.", "is the disk full?")) from error
