"""Cancelling the echo in a whole recording, of any length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sigsift.atomic import PathLike
from sigsift.checks import require_within
from sigsift.echo.canceller import MAX_DELAY, TAIL, EchoCanceller
from sigsift.echo.drift import MOST
from sigsift.errors import InputError
from sigsift.filters.inputs import Progress, Signals, add_energies, check_output, line_up, walk
from sigsift.filters.preview import Preview
from sigsift.io.signal import Signal, as_signal
from sigsift.io.sinks import deliver
from sigsift.metrics import decibels, energy

REHEARSAL, LONGEST_REHEARSAL = 4, 60  # seconds after the echo is found, and in all
MAX_MICROPHONES = 32
CURVE_SECONDS, CURVE_POINTS = 0.25, 2000


@dataclass(frozen=True, eq=False)
class Echo:
    """The curve and preview are of the first microphone; the delay and path, of the first with an echo."""

    cleaned: np.ndarray | None  # None if it went to a file
    erle_db: float  # the microphone's power over the output's, near-end talk included
    delay: (
        float | None
    )  # in seconds at the start, negative if the far end was recorded late; None without echo
    drift_ppm: float
    erle_curve: tuple[np.ndarray, np.ndarray]  # times in seconds, and the same ratio in dB around each
    echo_path: tuple[np.ndarray, np.ndarray]  # at the end, as `EchoCanceller.echo_path` gives it
    preview: Preview
    notes: list[str]


def cancel_echo(
    mic: Signal | ArrayLike,
    far: Signals,
    sample_rate: float | None = None,
    *,
    tail: float = TAIL,
    max_delay: float = MAX_DELAY,
    output: PathLike | None = None,
    progress: Progress | None = None,
) -> Echo:
    """Remove the echo of `far` from `mic`, each an array or an opened file. The result lines up with `mic`.

    It learns the first seconds of echo beforehand, so that they are cancelled too.
    sample_rate: of arrays, in Hz.
    max_delay: the most seconds by which either may have been recorded late.
    The other arguments are as in `EchoCanceller` and `cancel`.
    """
    require_within(max_delay, "max_delay", "[0, 30]")
    heard = as_signal(mic, "mic", sample_rate)
    played = line_up(far, "far", heard.name, heard.rate or sample_rate)
    rate = heard.rate or sample_rate or played.rate
    _check(heard, played, rate)
    assert rate
    check_output(output, heard, played)

    # The far end gets a head start, in which it may be late, and may drift for the whole recording.
    lead = round(rate * min(max_delay + 0.05 + MOST * heard.n_samples / rate, 150))
    cancellers = [EchoCanceller(rate, tail, 2 * lead / rate) for _ in range(heard.n_channels)]

    def feed(channel: int, start: int, mics: np.ndarray, fars: np.ndarray) -> np.ndarray:
        try:
            return cancellers[channel].process(mics[:, channel], fars)
        except InputError as error:
            raise InputError(f"{heard.name}, {played.name}, after sample {start:,}: {error}") from error

    def read(start: int, stop: int) -> tuple[int, np.ndarray, np.ndarray]:
        return max(start, 0), heard.read(start, stop), played.read(start + lead, stop + lead)

    second, late = round(rate), cancellers[0].latency
    for channel, canceller in enumerate(cancellers):
        canceller._expect(played.n_channels, lead / rate, max_delay)
        feed(channel, *read(-lead, 0))
        left = REHEARSAL
        for start in range(0, min(heard.n_samples, LONGEST_REHEARSAL * second), second):
            feed(channel, *read(start, min(start + second, heard.n_samples)))
            if not (left := left - canceller._has_found):
                break
        canceller._rewind()
        if left == REHEARSAL:  # it has learnt only noise, which it would recognise the second time
            canceller._expect(played.n_channels, lead / rate, max_delay)
        feed(channel, *read(-lead, late))

    stretch = max(round(CURVE_SECONDS * rate), -(-heard.n_samples // CURVE_POINTS))
    energies, totals = np.zeros((2, -(-heard.n_samples // stretch))), np.zeros(2)
    preview, track = Preview(heard.n_samples, (0, 0), rate), []

    def shown() -> EchoCanceller:
        return next((canceller for canceller in cancellers if canceller._has_found), cancellers[0])

    def blocks() -> Iterator[np.ndarray]:
        for start, stop in walk(heard, progress):
            pieces, before = read(start + late, stop + late), heard.read(start, stop)
            after = np.column_stack([feed(channel, *pieces) for channel in range(heard.n_channels)])
            add_energies(energies, stretch, start, before[:, 0], after[:, 0])
            totals[:] += energy(before), energy(after)
            preview.add(start, before[:, 0], after[:, 0])
            if (delay := shown().delay) is not None:
                track.append((stop / rate, delay - lead / rate, shown().drift_ppm))
            yield after

    cleaned = deliver(blocks(), replace(heard, rate=rate), output)
    notes, delay, drift = list(dict.fromkeys(heard.notes + played.notes)), None, 0.0
    if played.n_samples + lead < heard.n_samples:
        notes.append(f"{played.name} ends after {played.n_samples / rate:.1f} s; the rest is unchanged.")
    if track:
        times, delays, drifts = np.transpose(track)
        drift = float(np.median(drifts[len(drifts) // 2 :]))
        delay = float(np.median(delays - 1e-6 * drift * times))
    else:
        notes.append(
            f"No echo of {played.name} was found within {max_delay:g} s; is it the loudspeaker's signal?"
        )
    curve = (np.arange(energies.shape[1]) + 0.5) * stretch / rate, decibels(*energies)
    lags, taps = shown().echo_path()
    return Echo(
        cleaned, float(decibels(*totals)), delay, drift, curve, (lags - lead / rate, taps), preview, notes
    )


def _check(mic: Signal, far: Signal, rate: float | None) -> None:
    if not rate:
        raise InputError(f"{mic.name}: its sample rate is not known; give it (--rate, or sample_rate)")
    require_within(rate, f"{mic.name}: the sample rate", "[8000, 96000]")
    for signal, most in (mic, MAX_MICROPHONES), (far, 2):
        if signal.is_complex:
            raise InputError(f"{signal.name}: is complex, but sound is real")
        if signal.n_channels > most:
            raise InputError(
                f"{signal.name}: has {signal.n_channels} channels; choose up to {most}, as in FILE:0,1"
            )
