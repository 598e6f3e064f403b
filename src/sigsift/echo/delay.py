"""The search for the bulk delay: at which lag, in blocks, the microphone's phases follow the far end's.

Each lag keeps a fading cross-spectrum of the two signals, both stripped of their levels. Its bins are
summed as powers, so reverberation and drift, which scatter the phases across frequency, do no harm.
"""

import math
from typing import NamedTuple

import numpy as np

from sigsift.filters.packs import PACK, along, blank, get, put, times_conjugate
from sigsift.filters.spectra import reals
from sigsift.gram.lanes import total
from sigsift.jit import inline, subroutine
from sigsift.simd import Array

FIRST_BIN, BINS = 4, 96  # about 120 Hz to 3 kHz, which every loudspeaker and codec passes
MEMORY = 0.99  # a block
OVER_CHANCE, OVER_OTHERS, OVER_PRESENT = 1.5, 1.7, 1.3  # what a new lag's score must reach
NOWHERE = -1


class Search(NamedTuple):
    far: Array  # (lags, channels, 2, BINS): past spectra, in a ring
    cross: Array  # the same shape
    mic: Array  # (2, BINS)
    usual: Array  # (channels, BINS): the far end's mean magnitude
    energies: Array  # of the past spectra
    chance: Array  # what each cross-spectrum's energy would be without an echo
    scores: Array  # its energy over that
    end: int


@subroutine
def search(work: Array, lags: int, channels: int) -> Search:
    far, at = reals(work, 0, (lags, channels, 2, BINS))
    cross, at = reals(work, at, (lags, channels, 2, BINS))
    mic, at = reals(work, at, (2, BINS))
    usual, at = reals(work, at, (channels, BINS))
    energies, at = reals(work, at, (lags,))
    chance, at = reals(work, at, (lags,))
    scores, at = reals(work, at, (lags,))
    return Search(far, cross, mic, usual, energies, chance, scores, at)


@inline
def hear_far(s: Search, spectra: Array, number: int) -> None:
    """Take each channel's spectrum of the far end's last two blocks. Pauses stay faint."""
    slot, energy = -number % len(s.far), blank(s.energies)
    for channel in range(len(s.usual)):
        for k in range(0, BINS, PACK):
            x = get(spectra[channel], FIRST_BIN + k)
            size = math.sqrt(along(x, x))
            usual = 0.98 * get(s.usual[channel], k) + 0.02 * size + 1e-20
            x = x / (size + 0.3 * usual)
            put(s.usual[channel], k, usual)
            put(s.far[slot, channel], k, x)
            energy += along(x, x)
    s.energies[slot] = total(energy)


@inline
def better_lag(s: Search, found: Array, number: int, changed: float, present: int, span: int) -> int:
    """Take the microphone's block, as its error and output. Returns a clearly better lag, or NOWHERE.

    It looks at `span` lags around the present one, and drops old evidence as far as the echo has changed.
    """
    for k in range(0, BINS, PACK):
        d = get(found[0], FIRST_BIN + k) + get(found[1], FIRST_BIN + k)
        put(s.mic, k, d / math.sqrt(along(d, d) + 1e-30))
    memory, first = MEMORY * (1 - 0.2 * changed), min(max(present - span // 2, 0), len(s.far) - span)
    best, mean, held, slot = first, 0.0, 0.0, (first - number) % len(s.far)
    for lag in range(first, first + span):
        energy = blank(s.energies)
        for channel in range(len(s.usual)):
            far, sums = s.far[slot, channel], s.cross[lag, channel]
            for k in range(0, BINS, PACK):
                cross = get(sums, k) * memory + times_conjugate(get(s.mic, k), get(far, k))
                put(sums, k, cross)
                energy += along(cross, cross)
        s.chance[lag] = memory**2 * s.chance[lag] + s.energies[slot]
        s.scores[lag] = score = 0.4 * s.scores[lag] + 0.6 * total(energy) / (s.chance[lag] + 2 * BINS)
        best, mean = lag if score > s.scores[best] else best, mean + score / span
        held = max(held, score) if abs(lag - present) <= 1 else held
        slot = slot + 1 if slot + 1 < len(s.far) else 0
    return best if s.scores[best] > max(OVER_CHANCE, OVER_OTHERS * mean, OVER_PRESENT * held) else NOWHERE


def refine(s: Search, lag: int) -> float:
    """The lag with its fraction of a block: the peak of the cross-correlation's envelope."""
    envelope = np.sum(np.abs(np.fft.ifft(s.cross[lag, :, 0] + 1j * s.cross[lag, :, 1], 512)) ** 2, axis=0)
    return lag + (int(envelope.argmax()) / 256 + 0.5) % 2 - 0.5
