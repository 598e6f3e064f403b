"""The fast path for rules of the form w += gain · conj(u): many samples a pass, with the same result.

The output at sample j is that of the weights at the start of its block, plus gain_i · (u_j · conj(u_i))
for each earlier sample i of the block. On a delay line those products slide from one sample to
the next, so the weights are read and written once a block (Benesty and Duhamel's exact block LMS).
"""

from collections.abc import Callable

import numpy as np

from sigsift import simd
from sigsift.filters.driver import Rule, Settings
from sigsift.filters.levels import Chunk, level_at
from sigsift.jit import inline, named_after
from sigsift.simd import Scalar


def gain_rule(gain: Callable[..., Scalar]) -> Rule:
    """Make a rule of `gain(error, level, settings)`, the factor of conj(u) in the weight update."""
    inline(gain)

    @inline
    @named_after(gain)
    def each_block(chunk: Chunk, weights: np.ndarray, work: np.ndarray, settings: Settings) -> None:
        line, size, spare, block = chunk.line, chunk.size, chunk.spare, simd.lanes(weights)
        products = simd.zeros(weights)  # lane l: u[i + 1 + l] · conj(u[i]), less its newest term
        peak = 0.0  # the largest energy that has passed through `products`; zero when they are stale
        for start in range(0, len(chunk.desired), block):
            desired = chunk.desired[start : start + block]
            output = chunk.output[start : start + block]
            low, high = _extremes(chunk.energy[start : start + len(desired)])
            # Where the input falls steeply, the sliding products are mostly rounding error.
            if chunk.stride > 1 or len(desired) < block or not 0 < high <= _range(weights) * low:
                peak = 0.0
                for j in range(len(desired)):
                    u = line[(start + j) * chunk.stride :][:size]
                    output[j] = simd.dot(weights, u)
                    factor = gain(desired[j] - output[j], level_at(chunk, start + j), settings)
                    simd.add_conjugate(weights, factor, u)
                continue

            oldest, newest = line[start:], line[start + size - 1 :]
            if not 0 < peak <= _range(weights) * low:
                for k in range(size - 1):
                    spare[k] = oldest[k].conjugate()
                simd.clear(spare[size - 1 :])
                products, peak = simd.correlate(spare, oldest, 1), 0.0
            peak = max(peak, high)

            ahead = simd.correlate(weights, oldest, 0)
            for j in range(block):
                products = simd.add_scaled(products, newest[j].conjugate(), simd.load(newest, j + 1))
                output[j] = y = simd.first(ahead)
                factor = gain(desired[j] - y, level_at(chunk, start + j), settings)
                ahead = simd.add_scaled(simd.shift(ahead), factor, products)
                products = simd.add_scaled(products, -oldest[j].conjugate(), simd.load(oldest, j + 1))
                spare[j] = factor.conjugate()
            for k in range(0, size, block):
                change = simd.conjugate(simd.correlate(spare[:block], oldest, k))
                simd.store(weights, k, simd.add(simd.load(weights, k), change))
            simd.clear(weights[size:])

    return each_block


@inline
def _extremes(energies: np.ndarray) -> tuple[float, float]:
    low = high = energies[0]
    for k in range(len(energies)):
        low, high = min(low, energies[k]), max(high, energies[k])
    return low, high


@inline
def _range(weights: np.ndarray) -> float:
    """The fall in energy that the working precision can spare."""
    return 100.0 if np.finfo(weights.dtype).bits == 32 else 1e4
