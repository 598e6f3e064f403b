"""Enough of a signal before and after filtering to plot it, however long it is."""

import numpy as np

from sigsift.io.signal import BLOCK

POINTS = 4096


class Preview:
    """The range of every `stride` samples, and all the samples of one excerpt. Index 0 is before, 1 after."""

    def __init__(self, n_samples: int, span: tuple[int, int], rate: float | None) -> None:
        self.span, self.rate = span, rate
        self.stride = min(1 << (n_samples // POINTS).bit_length(), BLOCK)  # it divides a block
        self.low, self.high = np.zeros((2, 2, -(-n_samples // self.stride)))
        self.excerpt = np.zeros((2, span[1] - span[0]), complex)

    def outline(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """A zigzag through the ranges: times, in seconds if the rate is known, and values."""
        times = np.arange(self.low.shape[1]).repeat(2) * self.stride / (self.rate or 1)
        return times, np.column_stack([self.low[row], self.high[row]]).ravel()

    def add(self, start: int, *blocks: np.ndarray) -> None:
        edges = np.arange(0, len(blocks[0]), self.stride)
        bins = slice(start // self.stride, start // self.stride + len(edges))
        for row, block in enumerate(blocks):
            self.low[row, bins] = np.minimum.reduceat(block.real, edges)
            self.high[row, bins] = np.maximum.reduceat(block.real, edges)
            inside = block[max(self.span[0] - start, 0) : max(self.span[1] - start, 0)]
            self.excerpt[row, max(start - self.span[0], 0) :][: len(inside)] = inside
