"""Labelled frames for training and testing networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.radio import variety
from sigsift.radio.channel import Channel
from sigsift.radio.modulators import ANALOGUE, STYLES, Style, require_known, transmit
from sigsift.radio.pulses import REACH

_RML = "8PSK", "AM-DSB", "AM-SSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "WBFM"
_MORE = "OOK", "2FSK", "4FSK", "MSK", "PI4-DQPSK", "OQPSK", "APSK", "FM", "OFDM"
# GFSK and CPFSK are among the 2FSK of "wide", so no network could tell them from it.
PRESETS = {"rml2016": _RML, "wide": (*(name for name in _RML if name not in ("GFSK", "CPFSK")), *_MORE)}
MAX_LENGTH = 1 << 16
_BLOCK = 1 << 21  # samples
_MARGIN = 16  # samples at each end, into which delayed paths wrap
_RML_RATE = 200e3


@dataclass(frozen=True, eq=False)
class Frames:
    x: np.ndarray  # (frames, 2, samples): I and Q
    labels: np.ndarray  # indices into `classes`
    snr_db: np.ndarray
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)


def generate(
    n_frames: int,
    preset: str = "rml2016",
    classes: Sequence[str] | None = None,
    snr_db: ArrayLike | None = None,
    length: int = 128,
    seed: int = 0,
) -> Frames:
    """Frames in random order, with equal numbers of each class at each of `snr_db` (-20 to 18 by default).

    >>> generate(22, snr_db=10).x.shape
    (22, 2, 128)
    """
    start = 0
    for block in generate_blocks(n_frames, preset, classes, snr_db, length, seed):
        parts = block.x, block.labels, block.snr_db
        if not start:
            wholes = [np.empty((n_frames, *part.shape[1:]), part.dtype) for part in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[start : start + len(block)] = part
        start += len(block)
    return Frames(wholes[0], wholes[1], wholes[2], block.classes)


def generate_blocks(
    n_frames: int,
    preset: str = "rml2016",
    classes: Sequence[str] | None = None,
    snr_db: ArrayLike | None = None,
    length: int = 128,
    seed: int = 0,
) -> Iterator[Frames]:
    """The frames of `generate`, about 16 MB at a time."""
    require_count(n_frames, "the number of frames")
    require_count(length, "length", MAX_LENGTH, least=16)
    require_count(seed, "seed", least=0)
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}; use one of {', '.join(PRESETS)}")
    wanted = PRESETS[preset] if classes is None else [classes] if isinstance(classes, str) else classes
    names = tuple(dict.fromkeys(map(require_known, wanted)))
    snrs = np.ravel(np.arange(-20, 20, 2) if snr_db is None else snr_db)
    if not names or not snrs.size or snrs.dtype.kind not in "iuf" or not (abs(snrs) <= 200).all():
        raise InputError("give at least one class, and at least one SNR from -200 to 200 dB")
    size = _BLOCK // length
    spans = (np.arange(start, min(start + size, n_frames)) for start in range(0, n_frames, size))
    return (
        _block(span, preset, names, snrs, length, np.random.default_rng([seed, span[0]])) for span in spans
    )


def _block(
    numbers: np.ndarray,
    preset: str,
    names: tuple[str, ...],
    snrs: np.ndarray,
    length: int,
    rng: np.random.Generator,
) -> Frames:
    turn, labels = np.divmod(rng.permutation(numbers), len(names))
    snr_db = snrs[turn % len(snrs)].astype(np.float32)
    x = np.empty((len(labels), 2, length), np.float32)
    # The frames of a group are cut from one transmission, and in "wide" share its style and path delays.
    draw, group = (_rml2016, 128) if preset == "rml2016" else (_wide, 16)
    for label, name in enumerate(names):
        members = np.flatnonzero(labels == label)
        for rows in (members[start : start + group] for start in range(0, len(members), group)):
            style, samples_per_symbol, channel = draw(name, rng, (len(rows), 1))
            times = channel.times(length + 2 * _MARGIN, samples_per_symbol)
            stride = max(times.max() + 1, 100 * (name in ANALOGUE))
            starts = REACH + (np.arange(len(rows)) + rng.random(len(rows)))[:, None] * 2 * stride
            wave = channel.propagate(transmit(name, rng, times + starts, style), rng)[:, _MARGIN:-_MARGIN]
            channel = replace(channel, snr_db=snr_db[rows, None])
            wave = channel.receive(channel.add_noise(wave, rng))
            x[rows, 0], x[rows, 1] = wave.real, wave.imag
    return Frames(x, labels, snr_db, names)


def _rml2016(name: str, rng: np.random.Generator, column: tuple[int, int]) -> tuple[Style, float, Channel]:
    """A frame meets each bounded random walk at a random place. The clock's moves too little to matter."""
    channel = Channel(
        clock_offset=rng.uniform(-50, 50, column) / _RML_RATE,
        delays=(0.0, 0.9, 1.7),
        gains=(1.0, 0.8, 0.3),
        k_factor=4,
        carrier_offset=rng.uniform(-500, 500, column) / _RML_RATE,
        carrier_walk=0.01 / _RML_RATE,
    )
    return STYLES[name], 12.5 if name in ANALOGUE else 8, channel


def _wide(name: str, rng: np.random.Generator, column: tuple[int, int]) -> tuple[Style, float, Channel]:
    style, width = variety.random_style(name, rng), variety.spread(rng, 0.1, 0.6)
    style = replace(style, carriers=min(style.carriers, 64), index=min(style.index, 4))  # a frame is short
    channel = variety.random_channel(rng, width, 1)
    kept = sum(delay < _MARGIN / 2 for delay in channel.delays)
    channel = replace(channel, delays=tuple(sorted(channel.delays)[:kept]), gains=channel.gains[:kept])
    offsets = rng.uniform(-0.05, 0.05, column) * width
    return style, variety.bandwidth(name, style) / width, replace(channel, carrier_offset=offsets)
