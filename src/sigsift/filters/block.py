"""LMS that updates once a block."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sigsift import simd
from sigsift.checks import require_count
from sigsift.filters.base import setting
from sigsift.filters.driver import Settings
from sigsift.filters.levels import Chunk
from sigsift.filters.lms import FixedStepFilter
from sigsift.jit import inline
from sigsift.simd import Array


@inline
def _sum_block(chunk: Chunk, weights: Array, gradient: Array, settings: Settings) -> None:
    step, block, run = settings[0], int(settings[1]), simd.lanes(weights)
    i, errors = 0, chunk.spare[:run]
    while i < len(chunk.desired):
        left, line = block - (chunk.start + i) % block, chunk.line[i * chunk.stride :]
        count = min(run if chunk.stride == 1 else 1, left, len(chunk.desired) - i)
        if count > 2:  # a vector of outputs, and their part of the gradient, in one pass each
            simd.store(errors, 0, simd.correlate(weights, line, 0))
            for j in range(count):
                chunk.output[i + j] = errors[j]
                errors[j] = (chunk.desired[i + j] - errors[j]).conjugate()
            simd.clear(errors[count:])
            for k in range(0, chunk.size, run):
                part = simd.conjugate(simd.correlate(errors, line, k))
                simd.store(gradient, k, simd.add(simd.load(gradient, k), part))
        else:
            count, chunk.output[i] = 1, simd.dot(weights, line[: chunk.size])
            simd.add_conjugate(gradient, chunk.desired[i] - chunk.output[i], line[: chunk.size])
        if count == left:
            for k in range(chunk.size):
                weights[k] += simd.scale(gradient[k], step)
            simd.clear(gradient)
        i += count


@dataclass(eq=False)
class BlockLMS(FixedStepFilter):
    """Block LMS (Clark, Mitra and Parker, 1981): after each block, w += μ·Σ e·conj(u).

    block_size: samples between updates. On coloured input, a longer block needs a smaller step.
    """

    block_size: int = setting("[1, inf)", 32)

    rule = staticmethod(_sum_block)
    _fixed = (*FixedStepFilter._fixed, "block_size")

    def __post_init__(self) -> None:
        require_count(self.block_size, "block_size", 1 << 20)
        super().__post_init__()

    def _new_work(self, size: int, dtype: np.dtype) -> Array:
        run = simd.VECTOR_BYTES // dtype.itemsize
        return np.zeros(-(-size // run) * run, dtype)

    @classmethod
    def _limit_step(cls, step: float, x: Array, n_taps: int, settings: dict[str, Any]) -> float:
        """The regressors of a block are part of a circulant matrix, whose norm is the peak of a spectrum."""
        block = settings.get("block_size", cls.block_size)
        require_count(block, "block_size", 1 << 20)
        span = min(n_taps + block, len(x))
        padded = np.pad(x, ((0, span + -len(x) % span), (0, 0))).reshape(-1, span, x.shape[1])
        spectra = np.fft.fft(np.concatenate([padded[:-1], padded[1:]], axis=1), axis=1)
        return np.clip(1 / np.square(np.abs(spectra), dtype=float).sum(axis=2).max(), step / block, step)
