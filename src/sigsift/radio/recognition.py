"""Finding and naming the signals in a recording of any length."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sigsift import workers
from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.io.iq import Recording, open_recording, write_annotations
from sigsift.radio.frontend.bursts import MAX_BURSTS
from sigsift.radio.frontend.piece import LENGTH, MIN_LENGTH, Piece
from sigsift.radio.joining import joined
from sigsift.radio.recognizer import Recognizer, as_recognizer
from sigsift.radio.sightings import Sighting, examine

_COLUMNS = 1200  # of the overview, about
_THREADS = 2  # by default: more would mostly wait for Python, and each takes about 80 MB


@dataclass(frozen=True)
class Emission:
    """In seconds and Hz or, if the rate is unknown, in samples and cycles a sample."""

    modulation: str
    confidence: float
    start: float
    duration: float
    center: float  # with the recording's own centre added, if that is known
    bandwidth: float
    offset: float  # from the recording's centre
    snr_db: float  # within its bandwidth
    power_db: float  # over full scale
    symbol_rate: float | None


@dataclass(frozen=True, eq=False)
class Recognition:
    recording: Recording
    signals: list[Emission]  # strongest first
    spurs: list[float]  # the offsets of steady tones that are weaker than the noise, or at zero
    overview: np.ndarray  # a spectrogram: power by (time, frequency)
    notes: list[str]

    def facts(self) -> dict[str, Any]:
        r = self.recording
        about = {"file": r.name, "samples": r.n_samples, "rate": r.rate, "center": r.center}
        return about | {"signals": [*map(asdict, self.signals)], "spurs": self.spurs, "notes": self.notes}

    def annotate(self, path: PathLike) -> list[Path]:
        """Write the signals as SigMF annotations, and return the files written."""
        rate = self.recording.rate
        boxes = [
            {
                "start": round(s.start * (rate or 1)),
                "count": round(s.duration * (rate or 1)),
                "low": rate and s.offset - s.bandwidth / 2,
                "high": rate and s.offset + s.bandwidth / 2,
                "label": s.modulation,
                "comment": f"Model-labelled, with confidence {s.confidence:.2f}; SNR {s.snr_db:.0f} dB",
            }
            for s in self.signals
        ]
        return write_annotations(path, self.recording, boxes)


def recognize(
    source: PathLike | np.ndarray | Recording,
    rate: float | None = None,
    center: float | None = None,
    format: str | None = None,
    model: Recognizer | PathLike | None = None,
    jobs: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Recognition:
    """Find each signal in a file or an array, and name its modulation. See `io.iq.open_recording`."""
    (result,) = recognize_all([open_recording(source, rate, center, format)], model, jobs, None, progress)
    return result


def recognize_all(
    sources: Iterable[PathLike | np.ndarray | Recording],
    model: Recognizer | PathLike | None = None,
    jobs: int | None = None,
    cluster: Any = None,
    progress: Callable[[float], object] | None = None,
) -> Iterator[Recognition]:
    """Yield each recording's result. All share `jobs` threads, or a Dask `cluster` that sees the files."""
    recordings = [*map(open_recording, sources)]
    edges = [*map(_edges, recordings)]
    tasks = [(index, *span) for index, own in enumerate(edges) for span in pairwise(own)]
    recognizer = as_recognizer(model)
    job = partial(_in_piece, recordings, recognizer)
    if jobs is None:
        jobs = min(workers.count(jobs), _THREADS)
    parts: list[_Part] = []
    for count, part in enumerate(workers.stream(job, tasks, jobs if tasks[1:] else 1, cluster), 1):
        index, _, stop = tasks[count - 1]
        is_shown = len(parts) % (1 + len(edges[index]) // _COLUMNS) == 0
        parts.append(part if is_shown else part._replace(columns=part.columns[:0].copy()))
        if progress:
            progress(count / len(tasks))
        if stop == edges[index][-1]:
            yield _assembled(recordings[index], parts, recognizer, edges[index][1:-1])
            parts = []


def _edges(recording: Recording) -> list[int]:
    if (n := recording.n_samples) < MIN_LENGTH:
        raise InputError(f"{recording.name}: has {n} samples; at least {MIN_LENGTH} are needed")
    count = -(-n // LENGTH)
    return [n * index // count for index in range(count + 1)]


class _Part(NamedTuple):
    sightings: list[Sighting]
    spurs: set[float]
    is_crowded: bool
    columns: np.ndarray


def _in_piece(recordings: list[Recording], model: Recognizer, task: tuple[int, int, int]) -> _Part:
    index, start, stop = task
    piece = Piece(recordings[index].read(start, stop))
    power = piece.view.power
    count = int(np.clip(_COLUMNS * (stop - start) / recordings[index].n_samples, 1, len(power)))
    starts = np.arange(count + 1) * len(power) // count
    columns = np.add.reduceat(power, starts[:-1]) * (piece.scale / np.diff(starts)[:, None])
    return _Part(*examine(piece, model, start), len(piece.boxes) >= MAX_BURSTS, columns)


def _assembled(recording: Recording, parts: list[_Part], model: Recognizer, seams: list[int]) -> Recognition:
    notes = list(recording.notes)
    if not recording.rate:
        notes.append("With no sample rate, times are in samples and frequencies in cycles a sample.")
    if any(part.is_crowded for part in parts):
        notes.append(f"Only the {MAX_BURSTS:,} strongest bursts in each {LENGTH:,} samples were examined.")
    found = joined([sighting for part in parts for sighting in part.sightings], model, seams)
    signals = [_emission(sighting, recording) for sighting in sorted(found, key=lambda s: -s.power)]
    spurs = sorted({offset * (recording.rate or 1) for part in parts for offset in part.spurs})
    return Recognition(recording, signals, spurs, np.concatenate([part.columns for part in parts]), notes)


def _emission(s: Sighting, recording: Recording) -> Emission:
    rate = recording.rate or 1.0
    offset, symbols = (s.low + s.high) / 2 * rate, s.symbol_rate()
    return Emission(
        modulation=s.name,
        confidence=s.confidence,
        start=s.start / rate,
        duration=(s.stop - s.start) / rate,
        center=offset + ((recording.center or 0) if recording.rate else 0),
        bandwidth=s.width * rate,
        offset=offset,
        snr_db=s.snr_db,
        power_db=float(10 * np.log10(s.power)),
        symbol_rate=symbols and symbols * rate,
    )
