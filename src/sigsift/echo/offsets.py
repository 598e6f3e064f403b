"""Constant offsets, as from a cheap or an unsigned converter. They are no sound, and would drown the rest."""

import numpy as np

from sigsift.jit import summation
from sigsift.simd import Array, like

MEMORY = 256  # blocks
SEEN, MEAN, VARIANCE = range(3)  # of the blocks' means
N_SLOTS = 3


@summation
def centre(block: Array, state: Array) -> bool:
    """Take the offset off the block, if it is beyond chance. Returns whether the block holds sound."""
    total, changes = 0.0, 0
    for i in range(len(block)):
        total += block[i]
        changes += block[i] != block[0]
    if not changes:
        for i in range(len(block)):
            block[i] = 0
        return False
    state[SEEN] = min(state[SEEN] + 1, MEMORY)
    surprise = total / len(block) - state[MEAN]
    state[MEAN] += surprise / state[SEEN]
    state[VARIANCE] += (surprise**2 * (1 - 1 / state[SEEN]) - state[VARIANCE]) / state[SEEN]
    if state[MEAN] ** 2 * state[SEEN] > 16 * state[VARIANCE]:
        offset = like(np.float64(state[MEAN]), block)
        for i in range(len(block)):
            block[i] -= offset
    return True
