"""Naming the boxes of a piece, and deciding which are signals, which parts of one, and which neither."""

from dataclasses import dataclass

import numpy as np

from sigsift.radio.frontend.boxes import Box
from sigsift.radio.frontend.cutout import SCALE, Cutout
from sigsift.radio.frontend.measures import RATES, measure
from sigsift.radio.frontend.piece import Piece
from sigsift.radio.recognizer import NOISE, UNKNOWN, Recognizer

# Which of measures.RATES gives a modulation's symbol rate, and by what it is multiplied.
_SYMBOL_RATES = dict.fromkeys(
    ("PAM4", "BPSK", "QPSK", "PI4-DQPSK", "8PSK", "QAM16", "QAM64", "APSK"), ("linear", 1.0)
)
_SYMBOL_RATES |= {"OOK": ("pulses", 1), "2FSK": ("tones", 1), "4FSK": ("tones", 1)}
_SYMBOL_RATES |= {"MSK": ("offset", 1), "OQPSK": ("offset", 0.5)}
_SURE = 0.9
_FEWEST = 12  # samples over which a signal that fills the band spreads its energy
_FAINTEST = 1e-3  # of the noise in the whole band: anything weaker lies in a filter's stop band


@dataclass(frozen=True, eq=False)
class Sighting:
    """A signal, in samples and cycles a sample."""

    name: str
    confidence: float
    evidence: np.ndarray
    start: int
    stop: int
    low: float
    high: float
    power: float
    snr_db: float
    rates: np.ndarray  # a row of measures.RATES for each of some frames

    @property
    def width(self) -> float:
        return self.high - self.low

    def symbol_rate(self) -> float | None:
        if self.name not in _SYMBOL_RATES:
            return None
        way, factor = _SYMBOL_RATES[self.name]
        rates, clock = factor * self.rates[:, RATES.index(way)], self.rates[:, RATES.index("tones")]
        if self.name == "MSK":  # a carrier before the data adds a line midway between the square's two
            rates = np.where(np.isnan(rates) | (abs(clock - 2 * rates) < 0.05 * clock), clock, rates)
        rates = np.sort(rates)
        return float(rates[(count - 1) // 2]) if (count := np.isfinite(rates).sum()) else None


def examine(piece: Piece, model: Recognizer, first: int = 0) -> tuple[list[Sighting], set[float]]:
    """The signals and the spurs of a piece that starts at sample `first`."""
    named: list[tuple[Box, Sighting]] = []
    spurs = set()
    for box in piece.boxes:
        if box.power < _FAINTEST * piece.noise or any(_is_part(box, *one, piece.view.size) for one in named):
            continue
        if isinstance(found := _judged(box, piece, model, first), Sighting):
            named.append((box, found))
        elif found is not None:
            spurs.add(found)
    kept = [(box, s) for box, s in named if not any(_is_vaguer(box, s, *other) for other in named)]
    return [
        s for box, s in kept if not any(_is_skirt(box, *o) or _is_shadow(box, s, o[0]) for o in kept)
    ], spurs


def _judged(box: Box, piece: Piece, model: Recognizer, first: int) -> Sighting | float | None:
    """A box's signal, or the frequency of its spur, or nothing."""
    size, width = piece.view.size, box.high - box.low
    dc = abs(piece.dc) ** 2 if box.is_steady and box.low < 0 < box.high else 0
    if width < 10 / size and dc > 0.6 * box.power and box.power - dc < 0.15 * box.noise * width:
        return 0.0  # as most recordings have, and cutting it out is slow
    if not (cutout := piece.cut_out(box)):
        return None
    bins = SCALE / cutout.step * size
    is_narrow, has_just_begun = cutout.is_bare or bins < 3, first + box.start < len(piece.x) // 50
    is_dc = dc > 0.6 * box.power or (
        is_narrow and abs(cutout.center) < 0.3 / size and (box.is_steady or has_just_begun)
    )
    may_be_spur = is_dc or (box.is_steady and is_narrow and box.power < piece.noise)
    spur = 0.0 if is_dc else round(cutout.center * size) / size
    if may_be_spur and (cutout.is_bare or (is_dc and bins < 0.3)):
        return spur
    measures, rates = measure(cutout)
    name, confidence = model.name(evidence := model.evidence(measures))
    is_doubtful = name == UNKNOWN or confidence < _SURE
    if may_be_spur and (is_doubtful or name == "carrier"):
        return spur
    # Splatter from what is always there: far sidelobes, and the clicks of its clipping.
    is_brief = name == UNKNOWN and box.stop - box.start <= 4 * size
    is_sidelobe = is_doubtful and box.power < (1 if is_brief else _FAINTEST) * piece.view.floor.sum()
    if is_sidelobe or not _is_signal(name, confidence, model.chances(evidence)[NOISE], box, cutout, size):
        return None
    low, high = (float(cutout.center + side * cutout.bandwidth / 2) for side in (-1, 1))
    times, power = (first + cutout.start, first + cutout.stop), float(box.power * piece.scale)
    return Sighting(name, confidence, evidence, *times, low, high, power, float(cutout.snr_db), rates)


def _is_signal(name: str, confidence: float, noise: float, box: Box, cutout: Cutout, size: int) -> bool:
    """Noise that stays is the receiver's. A burst of it is a signal, if it is no click or change of gain."""
    is_sure = name != UNKNOWN and confidence > _SURE and noise < 0.02
    if box.is_steady:
        is_line_in_noise = box.inner > 0.9 and cutout.bandwidth > 0.9
        return not is_line_in_noise and noise < 0.05 and (is_sure or cutout.snr_db > 5)
    if box.is_like_floor and (noise > 0.3 or name == "AM-SSB" or _is_click(name, box, cutout, size)):
        return False
    cells = (cutout.stop - cutout.start) * cutout.bandwidth
    if cells < 45 and name != "carrier":  # too few to hold a message: a spark, or a filter's ringing
        return False
    is_long = cells > 60
    if noise > 0.3 or name == UNKNOWN:
        return is_long and cutout.snr_db > 6
    return is_sure or is_long or cutout.snr_db > 10


def _is_click(name: str, box: Box, cutout: Cutout, size: int) -> bool:
    power = abs(cutout.whole).astype(float) ** 2
    is_brief = name == UNKNOWN and box.stop - box.start <= 3 * size
    return bool(is_brief or power.sum() ** 2 < _FEWEST * (power @ power))


def _is_during(box: Box, outer: Box) -> bool:
    return min(box.stop, outer.stop) - max(box.start, outer.start) > 0.7 * (box.stop - box.start)


def _is_in_band(box: Box, named: Sighting, size: float = np.inf) -> bool:
    middle, reach = (named.low + named.high) / 2, 0.6 * named.width + 1 / size
    shared = min(box.high, middle + reach) - max(box.low, middle - reach)
    return shared > 0.3 * min(box.high - box.low, 2 * reach)


def _is_vague(named: Sighting) -> bool:
    return named.name == UNKNOWN or named.confidence < 0.7


def _is_detail(box: Box, outer: Box) -> bool:
    """Whether a box is so much the narrower that the other may be only the noise around it."""
    return outer.high - outer.low > 4 * (box.high - box.low) and box.power > 0.02 * outer.power


def _is_part(box: Box, outer: Box, named: Sighting, size: int) -> bool:
    """Whether a box shows no more than a line, a sideband, a click or a louder moment of a named signal."""
    if not _is_during(box, outer):
        return False
    if _is_in_band(box, named, size):
        is_click = box.stop - box.start <= 3 * size and box.high - box.low > 3 * named.width
        is_covered = not (
            outer.is_steady and _is_vague(named) and (box.power > 0.2 * outer.power or _is_detail(box, outer))
        )
        return is_click or (is_covered and box.power < 4 * outer.power)
    return _is_skirt(box, outer, named)


def _is_skirt(box: Box, outer: Box, named: Sighting) -> bool:
    gap = max(box.low - outer.high, outer.low - box.high)
    return _is_during(box, outer) and gap < 0.3 * named.width and box.power < 0.02 * outer.power


def _is_shadow(box: Box, named: Sighting, strong: Box) -> bool:
    """A strong signal distorts the receiver and moves its gain, so a weak doubt beside it is not reported."""
    return named.confidence < 0.8 and _is_during(box, strong) and box.power < 0.02 * strong.power


def _is_vaguer(box: Box, named: Sighting, other_box: Box, other: Sighting) -> bool:
    """Of two views of one signal, a steady box and a box within it, whether this is the one to drop."""
    if box is other_box:
        return False
    if box.is_steady and _is_vague(named) and _is_during(other_box, box) and _is_in_band(other_box, named):
        is_most = other_box.power * (other.stop - other.start) > 0.3 * box.power * (named.stop - named.start)
        return (is_most or _is_detail(other_box, box)) and not _is_vague(other)
    is_within = other_box.is_steady and _is_during(box, other_box) and _is_in_band(box, other)
    is_later = not box.is_steady or box.high - box.low < other_box.high - other_box.low
    return is_within and is_later and _is_vague(named) and box.power < 4 * other_box.power
