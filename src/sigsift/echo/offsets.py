"""Constant offsets, as from a cheap or an unsigned converter. They are no sound, and would drown the rest."""

import numpy as np

from sigsift.jit import summation
from sigsift.simd import Array, clear, like

MEMORY = 256  # blocks
SEEN, MEAN, VARIANCE = range(3)  # of the blocks' means
N_SLOTS = 3


@summation
def centre(block: Array, state: Array) -> bool:
    """Take the offset off the block, if it is beyond chance. Returns whether the block holds sound."""
    edge, start, stop = 1e-9 * (abs(block[0]) + abs(block[len(block) - 1])), 0, len(block)
    while start < stop and abs(block[start]) <= edge:  # the silence around a recording has no offset
        start += 1
    while start < stop and abs(block[stop - 1]) <= edge:
        stop -= 1
    block, total, squares, changes = block[start:stop], 0.0, 0.0, 0
    for i in range(len(block)):
        total += block[i]
        squares += np.float64(block[i]) ** 2
        changes += block[i] != block[0]
    if not changes:
        clear(block)
        return False
    state[SEEN] = min(state[SEEN] + 1, MEMORY)
    surprise = total / len(block) - state[MEAN]
    state[MEAN] += surprise / state[SEEN]
    state[VARIANCE] += (surprise**2 * (1 - 1 / state[SEEN]) - state[VARIANCE]) / state[SEEN]
    sound = squares / len(block) - (total / len(block)) ** 2  # it stands in for the first blocks' variance
    if state[MEAN] ** 2 * state[SEEN] > 16 * state[VARIANCE] + sound / state[SEEN]:
        offset = like(np.float64(state[MEAN]), block)
        for i in range(len(block)):
            block[i] -= offset
    return True
