"""Joining the sightings that are one signal."""

from dataclasses import replace

import numpy as np

from sigsift.radio.recognizer import Recognizer
from sigsift.radio.sightings import Sighting

_VOICE = "AM-SSB"
_SYLLABLE = 2500  # duration times bandwidth, at most


def joined(sightings: list[Sighting], model: Recognizer, seams: list[int]) -> list[Sighting]:
    """Join what the seams between pieces, a change of level, a notch or the pauses of speech have cut."""
    done: list[Sighting] = []
    live: list[Sighting] = []
    cuts = np.array([-(1 << 40), *seams])
    for new in sorted(sightings, key=lambda s: s.start):
        done += [old for old in live if new.start > old.stop + _pause(old)]
        live = [old for old in live if new.start <= old.stop + _pause(old)]
        seam = cuts[np.searchsorted(cuts, new.start, "right") - 1]
        while old := next((old for old in live if _are_one(old, new, seam)), None):
            live.remove(old)
            new = _merged(old, new, model)
        live.append(new)
    voices = [s for s in done + live if s.name == _VOICE]
    return [s for s in done + live if not any(_is_syllable(s, voice) for voice in voices)]


def _shared(a: Sighting, b: Sighting) -> float:
    return min(a.high, b.high) - max(a.low, b.low)


def _are_halves(a: Sighting, b: Sighting) -> bool:
    """An echo makes notches in a wide signal, and each part of OFDM is OFDM."""
    together = min(a.stop, b.stop) - max(a.start, b.start) > 0.8 * (
        max(a.stop, b.stop) - min(a.start, b.start)
    )
    return a.name == b.name == "OFDM" and together and _shared(a, b) > -0.08 * max(a.width, b.width)


def _are_one(old: Sighting, new: Sighting, seam: int) -> bool:
    narrower, wider = sorted((old.width, new.width))
    if old.name == new.name and _shared(old, new) > 0.5 * narrower:
        return True
    is_cut = old.stop <= seam <= new.start <= seam + _pause(old) and _shared(old, new) > 0.3 * wider
    return is_cut or _are_halves(old, new)


def _is_syllable(s: Sighting, voice: Sighting) -> bool:
    """Alone, a syllable may pass for anything."""
    is_during = voice.start - _pause(voice) < s.start and s.stop < voice.stop + _pause(voice)
    is_short = (s.stop - s.start) * s.width < _SYLLABLE and 2 * (s.stop - s.start) < voice.stop - voice.start
    return is_during and is_short and _shared(s, voice) > 0.3 * s.width and s.power < 30 * voice.power


def _pause(s: Sighting) -> float:
    """The longest gap that does not end a signal. Speech has long ones."""
    return (
        min(4000 / s.width, 4 * (s.stop - s.start))
        if s.name == _VOICE
        else min(40 / s.width, s.stop - s.start)
    )


def _merged(a: Sighting, b: Sighting, model: Recognizer) -> Sighting:
    share = (b.stop - b.start) / (a.stop - a.start + b.stop - b.start)
    keys = "evidence", "low", "high", "power", "snr_db"
    facts = {key: (1 - share) * getattr(a, key) + share * getattr(b, key) for key in keys}
    if _are_halves(a, b):
        facts |= {"low": min(a.low, b.low), "high": max(a.high, b.high), "power": a.power + b.power}
    facts["name"], facts["confidence"] = model.name(facts["evidence"])
    rates = np.concatenate([a.rates, b.rates])[:64]
    return replace(a, start=min(a.start, b.start), stop=max(a.stop, b.stop), rates=rates, **facts)
