"""Audio files as radio recordings: I and Q in two channels, or a receiver's sound."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from sigsift.errors import InputError
from sigsift.io.recording import Recording, Stored, sample_bytes

_DATATYPES = {"PCM_U8": "u8", "PCM_16": "i16_le", "PCM_32": "i32_le", "FLOAT": "f32_le", "DOUBLE": "f64_le"}
_NEGLIGIBLE = 1e-3  # of the stronger channel's power


def open_audio_recording(path: Path, name: str, channels: list[int]) -> Recording:
    """`channels` are I and Q, or the one that holds real samples. With none, the contents decide."""
    info = soundfile.info(path)
    if max(channels, default=0) >= info.channels or (not channels and info.channels > 2):
        raise InputError(f"has channels 0 to {info.channels - 1}; name one, or I and Q as in FILE:0,1")
    if info.frames >= 1 << 62:
        raise InputError("its header gives no length, as when piped from an encoder; save it again")
    start, size, center = _wav_layout(path)
    chosen, source = channels or [0, 1][: info.channels], path.absolute()

    def decode(first: int, out: np.ndarray) -> None:
        try:
            block, _ = soundfile.read(source, len(out), first, dtype="float32", always_2d=True)
            out[:] = block[:, chosen]
        except (soundfile.LibsndfileError, ValueError) as error:
            raise OSError(f"cut off or damaged after sample {first:,}") from error

    kind, is_real = _DATATYPES.get(info.subtype), len(chosen) == 1
    if start and kind and (is_real or (chosen == [0, 1] and info.channels == 2)):
        count = size // (sample_bytes("r" + kind) * info.channels)
        place = (info.channels, chosen[0]) if is_real else (1, 0)
        stored = Stored(source, "cr"[is_real] + kind, count, ((0, start),), *place)
        recording = Recording(name, count, stored, is_real)
    else:
        recording = Recording(name, info.frames, decode, is_real)
    if not (channels or is_real) and (channel := _only_channel(recording)) is not None:
        note = f"{name} has one sound in its two channels, so it is read as audio. For I/Q, write FILE:0,1."
        return replace(open_audio_recording(path, name, [channel]), notes=(note,))
    return replace(recording, rate=float(info.samplerate), center=None if is_real else center)


def _only_channel(recording: Recording) -> int | None:
    """The channel that holds it all, if the other is silent or the same."""
    starts = np.linspace(0, max(recording.n_samples - 4096, 0), 32).astype(int)
    z = np.concatenate([recording.read(at, min(at + 4096, recording.n_samples)) for at in np.unique(starts)])
    left, right, difference = (np.var(part, dtype=float) for part in (z.real, z.imag, z.real - z.imag))
    return int(right > left) if min(left, right, difference) < _NEGLIGIBLE * max(left, right) else None


def _wav_layout(path: Path) -> tuple[int, int, float | None]:
    """The first byte of the samples, their size and the centre frequency, which libsndfile does not tell."""
    start, size, center, long_size = 0, 0, None, None
    with path.open("rb") as file:
        if not re.fullmatch(rb"(RIFF|RF64)....WAVE", file.read(12), re.DOTALL):
            return start, size, center
        total = os.fstat(file.fileno()).st_size
        while len(head := file.read(8)) == 8 and head[:4].isascii() and head[:1].isalnum():
            tag, length, body = head[:4], int.from_bytes(head[4:], "little"), file.tell()
            if tag == b"ds64":
                long_size = int.from_bytes(file.read(16)[8:], "little")
            elif tag == b"auxi":
                center = _auxi_center(file.read(min(length, 1 << 16)))
            elif tag == b"data" and not start:
                length, rest = long_size or length, total - body
                # A recorder that was stopped leaves no size, and one that passed 4 GiB lets it wrap.
                is_wrong = length in (0, 0xFFFFFFFF) or rest - length >= 1 << 32
                start, size = body, (length := rest if is_wrong else min(length, rest))
            file.seek(body + length + length % 2)
    return start, size, center


def _auxi_center(chunk: bytes) -> float | None:
    """SDR Console writes XML. HDSDR, SDRuno and others write two times of 16 bytes, and then the centre."""
    text = chunk.replace(b"\0", b"")
    if b"<?xml" in text or b"<SDR" in text:
        match = re.search(rb'RadioCenterFreq="(\d+)', text)
        return (match and float(match[1])) or None
    return float(int.from_bytes(chunk[32:36], "little")) or None
