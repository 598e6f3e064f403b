"""Cutting one signal out of a recording: centred, filtered, and resampled to the recogniser's scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.fft

from sigsift.radio.frontend.boxes import Box
from sigsift.radio.frontend.spectrogram import runs, smooth

SCALE = 0.2  # of the new band, which the middle 90% of the signal's power takes: about 5 samples a symbol
FRAME = 8192  # samples at that scale, at most
MAX_FRAMES = 3
MIN_SAMPLES = 80
_LONGEST = 1 << 15  # samples at the rate of the box
_LINE_SHARE = 0.35
_PAUSE, _PACKET = 120, 400  # the fewest samples of each, at the recogniser's scale


@dataclass(frozen=True, eq=False)
class Cutout:
    """Times and frequencies are in the recording's samples."""

    frames: list[np.ndarray]
    whole: np.ndarray  # a longer stretch, at the rate of the box
    core: float  # the width of the middle 90% of the power, at that rate
    step: float  # of the frames, in samples of the recording
    start: int
    stop: int
    center: float
    bandwidth: float  # 98% of the power
    snr_db: float
    is_bare: bool  # a carrier, with nothing beside it above the noise


def cut_out(box: Box, transform: Callable[[int, int, int], np.ndarray]) -> Cutout | None:
    """None if the box is too short to hold anything that could be named.

    `transform(first, n, size)` is the FFT of that size of the recording's `n` samples from `first`.
    """
    start, stop = box.clean or (box.start, box.stop)
    width = box.high - box.low
    spare = max(stop - start - int(_LONGEST / width), 0)
    first, n = start + spare // 2, stop - start - spare
    if n * width < 8 or n < 32:
        return None
    size = scipy.fft.next_fast_len(n)
    if n > 1 << 17:  # scipy keeps a plan as large as the data for each size, so there must be few large ones
        size = next(k << (n.bit_length() - 2) for k in (2, 3, 4) if k << (n.bit_length() - 2) >= n)
    spectrum, lowest = transform(first, n, size), int(np.ceil(box.low * size))
    bins = np.arange(lowest, lowest + min(int(width * size), len(spectrum) - 2))
    # The box's lower edge goes to zero, so that frequencies run from 0 to `filled` in order.
    length = scipy.fft.next_fast_len(int(1.15 * len(bins)))
    whole = scipy.fft.ifft(spectrum[bins % size], length)[: n * length // size] * np.float32(length / size)
    rate, filled = length / size, len(bins) / length
    noise = box.noise * rate  # over the whole new band

    on, off = _active(whole, noise * filled)
    if not box.is_steady and not spare:
        start, stop = first + int(on / rate), first + int(off / rate)
    else:
        start, stop = box.start, box.stop
    whole = whole[on:off]
    middle, core, low, high, power, is_bare, line_share = _occupied(whole, noise, filled)
    scaled, ratio = _resampled(whole, middle, core)
    if len(scaled) < MIN_SAMPLES or not power:
        return None
    scaled *= np.float32(np.mean(abs(scaled) ** 2) ** -0.5)
    frames = _framed(_packets(scaled) if line_share < 0.6 else [scaled])
    snr_db = 10 * np.log10(power / (noise * max(high - low, core) + 1e-9 * power))
    center = lowest / size + (low + high) / 2 * rate
    return Cutout(
        frames, whole, core, 1 / (ratio * rate), start, stop, center, (high - low) * rate, snr_db, is_bare
    )


def _packets(z: np.ndarray) -> list[np.ndarray]:
    """A box may hold a train of packets, which then go into frames of their own, without their pauses."""
    power = smooth(z.real**2 + z.imag**2, 65)
    is_on = np.ones(len(z), bool)
    for start, stop in runs(power < 0.15 * (power @ power) / power.sum()):
        is_on[start:stop] = stop - start < _PAUSE
    packets = sorted((z[start:stop] for start, stop in runs(is_on)), key=len, reverse=True)
    if not packets or len(packets[0]) < _PACKET:
        return [z]
    return [packet for packet in packets if 2 * len(packet) > len(packets[0])]


def _framed(packets: list[np.ndarray]) -> list[np.ndarray]:
    frames = [frame for packet in packets for frame in np.array_split(packet, -(-len(packet) // FRAME))]
    return frames[:MAX_FRAMES]


def _active(y: np.ndarray, noise: float) -> tuple[int, int]:
    """From the first sample to the last at which the signal is on."""
    power = smooth(y.real**2 + y.imag**2, 9)
    level = max(power.mean() - noise, 0)
    on = np.flatnonzero(power > min(max(noise + 0.25 * level, 2.5 * noise), power.mean()))
    return (int(on[0]), int(on[-1]) + 1) if len(on) and on[-1] - on[0] >= 8 else (0, len(y))


def _occupied(
    y: np.ndarray, noise: float, filled: float
) -> tuple[float, float, float, float, float, bool, float]:
    """The centre and width of 90% of the power, the edges of 98%, the power, `is_bare` and the line's share.

    A carrier counts only in part, or the sidebands that carry the message would not count at all.
    """
    size, fade = scipy.fft.next_fast_len(len(y)), len(y) // 16
    taper = np.minimum(np.minimum(t := np.arange(1, len(y) + 1, dtype=np.float32), t[::-1]) / (fade + 1), 1)
    density = abs(scipy.fft.fft(y * taper, size)[: int(filled * size) + 1]).astype(float) ** 2
    density /= size * (taper @ taper)
    floor = min(noise / size, 0.8 * density.mean())
    excess, power = density - floor, (density - floor).sum()
    near = smooth(excess, span := max(len(excess) // 50, 5) | 1)
    line = slice(max((peak := int(near.argmax())) - span // 2, 0), peak + span // 2 + 1)
    carrier = excess[line].sum()
    is_bare, line_share = False, carrier / power if power else 0
    if line_share > 0.7 and _is_keyed(y, size // span):
        # The keying fits within the line. What lies far from it is splatter, or harmonics from clipping.
        excess[: max(line.start - span, 0)] = excess[line.stop + span :] = 0
        filled = 3 * span / size
    elif line_share > _LINE_SHARE:
        rest = power - carrier
        if not (is_bare := rest < floor * (0.15 * len(excess) + 4 * np.sqrt(len(excess)))):
            excess[line] *= min(_LINE_SHARE / (1 - _LINE_SHARE) * rest / carrier, 1)
        else:
            excess[: line.start] = excess[line.stop :] = 0
    rising = np.cumsum(excess)
    edges = [_crossing(rising, share * rising[-1]) / size for share in (0.01, 0.05, 0.95, 0.99)]
    least = filled / 2 if is_bare else min(max(40 / len(y), filled / 50), filled)
    return (
        (edges[1] + edges[2]) / 2,
        max(edges[2] - edges[1], least),
        edges[0],
        edges[3] + 1 / size,
        power,
        is_bare,
        line_share,
    )


def _is_keyed(y: np.ndarray, width: int) -> bool:
    power = smooth(y.real**2 + y.imag**2, width)
    gaps = runs(power < 0.2 * power.mean())
    return len(gaps) >= 4 and np.diff(gaps).sum() > 0.1 * len(y)


def _crossing(rising: np.ndarray, level: float) -> int:
    """Noise makes a running sum cross a level many times; the count below it is the middle crossing."""
    return int(np.count_nonzero(rising < level))


def _resampled(y: np.ndarray, middle: float, core: float) -> tuple[np.ndarray, float]:
    """At the recogniser's scale, and the new rate over the old."""
    ratio = core / SCALE
    spare = max(len(y) - int(MAX_FRAMES * FRAME / ratio), 0)
    y = y[spare // 2 :][: len(y) - spare]
    size = scipy.fft.next_fast_len(len(y))
    spectrum, length = scipy.fft.fft(y, size), max(scipy.fft.next_fast_len(round(size * ratio)), 4)
    offsets = np.arange(-(reach := int(1.4 * core * size)), reach + 1)
    offsets = offsets[(offsets >= -round(middle * size)) & (offsets < size - round(middle * size))]
    moved = np.zeros(length, np.complex64)
    moved[offsets] = spectrum[offsets + round(middle * size)] * np.minimum(
        3.5 - abs(offsets) / (0.4 * core * size), 1
    )
    return scipy.fft.ifft(moved)[: min(len(y) * length // size, MAX_FRAMES * FRAME)], length / size
