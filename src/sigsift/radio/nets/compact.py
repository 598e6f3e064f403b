"""A small network that is built for I/Q samples."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.radio.nets.layers import MAX_DEPTH, MAX_WIDTH, Dropout, Net, unit_power


class CompactNet(Net):
    """A classifier of frames of any length, whose answer depends on neither their scale nor their phase.

    Two learnt filters clean the frame. Their outputs are taken as they are, with the phase doubled, and
    with it doubled again, which turns BPSK and then QPSK into a tone. Short and long complex filters look
    at these, `bank` of each kind, and only their magnitudes go on: to real convolutions of `filters`
    channels, a gate that sees the whole frame, `depth` residual convolutions, the mean and maximum over
    time, and two dense layers.

    A longer frame is judged in pieces of about `length` samples, whose logits are averaged. Taken whole,
    it would have larger maxima and less padding than any frame in training.
    """

    min_length = 8
    defaults: ClassVar[dict[str, Any]] = {"batch_size": 256, "learning_rate": 4e-3, "weight_decay": 0.05}

    def __init__(
        self,
        n_classes: int = 10,
        length: int = 128,
        filters: int = 48,
        kernel: int = 3,
        depth: int = 1,
        bank: int = 8,
        dense: int = 128,
        dropout: float = 0.0,
    ) -> None:
        counts = {"n_classes": n_classes, "filters": filters, "kernel": kernel, "bank": bank, "dense": dense}
        for name, count in counts.items():
            require_count(count, name, MAX_WIDTH)
        if not kernel % 2:
            raise InputError(f"kernel must be an odd number, not {kernel}")
        require_count(depth, "depth", MAX_DEPTH)
        require_count(length, "length", least=2 * self.min_length)
        super().__init__(**counts, length=length, depth=depth, dropout=dropout)
        self.clean = _ComplexFilters(1, 2, 12, 2)
        self.clean.start_as_bands(torch.zeros(2), torch.tensor([1.2, 3.5]))
        self.bands = _ComplexFilters(1, 2 * bank, 24, 4)
        self.bands.start_as_bands(torch.linspace(-0.12, 0.12, 2 * bank), 2.4 + 4.8 * torch.rand(2 * bank))
        self.short = nn.ModuleList(_ComplexFilters(2, bank, 18, 2) for _ in range(2))
        self.long = nn.ModuleList(_ComplexFilters(2, bank, 48, 4) for _ in range(3))
        self.envelope = _block(2, 2 * bank, 2, 2)
        self.join = _block(6 * bank, filters, 4, 2)
        self.mix = _block(filters + 3 * bank, filters, 1, 1)
        self.gate = nn.Linear(filters, filters)
        self.blocks = nn.ModuleList(_block(filters, filters, kernel, 1) for _ in range(depth))
        self.head = nn.Sequential(
            nn.BatchNorm1d(2 * filters),
            nn.Linear(2 * filters, dense),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(dense, n_classes),
        )

    def forward(self, frames: Tensor) -> Tensor:
        total, length = frames.shape[2], self.settings["length"]
        count = 1 + abs(total - length // 2) // length  # the nearest from 1 up, with no branch in the graph
        size = total // count
        pieces = frames[:, :, : count * size].reshape(-1, 2, count, size).transpose(1, 2).reshape(-1, 2, size)
        return self._logits(pieces).reshape(-1, count, self.settings["n_classes"]).mean(1)

    def _logits(self, frames: Tensor) -> Tensor:
        frames = unit_power(frames)[:, :, None]  # two-dimensional convolutions are the quick ones
        once = self.clean(frames)
        twice = _doubled(once, size := _magnitude(once))
        powers = once, twice, _doubled(twice, size)
        fine = [self.bands(frames), *(bank(z) for bank, z in zip(self.short, powers[1:], strict=True))]
        coarse = [bank(z) for bank, z in zip(self.long, powers, strict=True)]
        joined = self.join(torch.cat([self.envelope(size), *map(_magnitude, fine)], 1))
        found = self.mix(torch.cat([joined, *map(_magnitude, coarse)], 1))
        found = found * self.gate(found.mean((2, 3))).sigmoid()[:, :, None, None]
        for block in self.blocks:
            found = found + block(found)
        return self.head(torch.cat([found.mean((2, 3)), found.amax((2, 3))], 1))


class _ComplexFilters(nn.Module):
    """A complex convolution. The first half of the channels are real parts, and the rest imaginary."""

    def __init__(self, n_inputs: int, n_outputs: int, taps: int, stride: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(
            torch.randn(2, n_outputs, n_inputs, 1, taps) / (2 * n_inputs * taps) ** 0.5
        )
        self.stride, self.padding = (1, stride), (taps - stride) // 2

    @torch.no_grad()
    def start_as_bands(self, frequencies: Tensor, widths: Tensor) -> None:
        """Gaussian windows, `widths` samples in deviation, on tones in cycles a sample."""
        t = torch.arange(self.weight.shape[-1]) - (self.weight.shape[-1] - 1) / 2
        windows = torch.softmax(-0.5 * (t / widths[:, None]) ** 2, dim=1)
        angles = 2 * torch.pi * frequencies[:, None] * t
        self.weight.mul_(0.15)
        self.weight[:, :, 0, 0] += windows * torch.stack([angles.cos(), angles.sin()])

    def forward(self, z: Tensor) -> Tensor:
        real, imag = self.weight[0], self.weight[1]
        matrix = torch.cat([torch.cat([real, -imag], 1), torch.cat([imag, real], 1)])
        zeros = z.new_zeros(*z.shape[:3], self.padding)  # ONNX Runtime is slow in a convolution's own padding
        return nn.functional.conv2d(torch.cat([zeros, z, zeros], 3), matrix, stride=self.stride)


def _halves(z: Tensor) -> tuple[Tensor, ...]:
    return z.split([int(z.shape[1]) // 2] * 2, 1)  # fixed sizes make one operation of the graph


def _magnitude(z: Tensor) -> Tensor:
    real, imag = _halves(z * z)
    return (real + imag + 1e-4).sqrt()  # the floor keeps the slope finite


def _doubled(z: Tensor, size: Tensor) -> Tensor:
    """z² / |z|: twice the phase, and the same size."""
    real, imag = _halves(z)
    return torch.cat([(real * real - imag * imag) / size, 2 * real * imag / size], 1)


def _block(n_inputs: int, n_outputs: int, kernel: int, stride: int) -> nn.Sequential:
    padding = (0, (kernel - stride + 1) // 2)
    convolution = nn.Conv2d(n_inputs, n_outputs, (1, kernel), (1, stride), padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(n_outputs), nn.ReLU(inplace=True))
