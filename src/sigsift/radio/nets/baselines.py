"""The two usual baselines on RadioML: a convolutional network, and one that ends in an LSTM."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sigsift.checks import require_count
from sigsift.errors import InputError
from sigsift.radio.nets.layers import MAX_DEPTH, MAX_WIDTH, Dropout, Net, per_layer, unit_power

MAX_LENGTH = 16_384


class CNN(Net):
    """Convolutions, of which the first joins I with Q, and two dense layers.

    `filters` and `kernel` give a number for each of the first `depth` layers; the last one is repeated.

    >>> sum(p.numel() for p in CNN(n_classes=10).parameters())
    1328026
    """

    def __init__(
        self,
        n_classes: int = 10,
        length: int = 128,
        filters: int | Sequence[int] = (64, 80),
        kernel: int | Sequence[int] = 3,
        depth: int | None = None,
        dense: int = 128,
        dropout: float = 0.5,
        batch_norm: bool = False,
    ) -> None:
        filters, kernel = _layers(filters, kernel, depth, length)
        shape = {"length": length, "filters": filters, "kernel": kernel, "dense": dense}
        super().__init__(n_classes=n_classes, **shape, dropout=dropout, batch_norm=batch_norm)
        lost = sum(kernel) - len(kernel)  # samples; all of the padding comes first
        convolutions = [nn.Conv2d(1, filters[0], (2, kernel[0]), padding=(0, -(-lost // 2)))]
        convolutions += [nn.Conv2d(filters[i - 1], filters[i], (1, k)) for i, k in enumerate(kernel) if i]
        self.blocks = nn.Sequential(*(_block(layer, dropout, batch_norm) for layer in convolutions))
        self.head = _head(filters[-1] * (length + lost % 2), dense, n_classes)
        self.apply(_initialise)

    def forward(self, frames: Tensor) -> Tensor:
        return self.head(self.blocks(unit_power(frames)[:, None]).flatten(1))


class CLDNN(Net):
    """Convolutions on I and Q apart, their outputs joined along time, an LSTM and two dense layers.

    The LSTM takes one step for each filter, so every convolution has the same number of them.

    >>> sum(p.numel() for p in CLDNN(n_classes=10).parameters())
    178506
    """

    def __init__(
        self,
        n_classes: int = 10,
        length: int = 128,
        filters: int = 64,
        kernel: int | Sequence[int] = 5,
        depth: int | None = None,
        memory: int = 64,
        dense: int = 128,
        dropout: float = 0.2,
        batch_norm: bool = False,
    ) -> None:
        require_count(filters, "filters", MAX_WIDTH)
        require_count(memory, "memory", MAX_WIDTH)
        kernel = _layers(filters, kernel, depth, length)[1]
        shape = {"length": length, "filters": filters, "kernel": kernel, "memory": memory, "dense": dense}
        super().__init__(n_classes=n_classes, **shape, dropout=dropout, batch_norm=batch_norm)
        self.blocks = nn.ModuleList(
            _block(nn.Conv2d(filters if i else 1, filters, (1, k), padding=(0, k // 2)), dropout, batch_norm)
            for i, k in enumerate(kernel)
        )
        self.lstm = nn.LSTM(2 * length * len(kernel), memory, batch_first=True)
        self.head = _head(memory, dense, n_classes)
        self.apply(_initialise)

    def forward(self, frames: Tensor) -> Tensor:
        outputs = [unit_power(frames)[:, None]]
        for block in self.blocks:  # an even kernel makes one sample too many
            outputs.append(block(outputs[-1])[..., -self.settings["length"] :])
        steps = torch.cat(outputs[1:], dim=3).flatten(2)
        return self.head(self.lstm(steps)[0][:, -1])


def _layers(filters: object, kernel: object, depth: int | None, length: int) -> tuple[list[int], list[int]]:
    if depth is None:
        depth = max(len(value) if isinstance(value, list | tuple) else 2 for value in (filters, kernel))
    require_count(depth, "depth", MAX_DEPTH)
    require_count(length, "length", MAX_LENGTH)
    return per_layer(filters, "filters", depth), per_layer(kernel, "kernel", depth, length)


def _block(convolution: nn.Conv2d, dropout: float, batch_norm: bool) -> nn.Sequential:
    if batch_norm not in (True, False):
        raise InputError(f"batch_norm must be true or false, not {batch_norm!r}")
    norm = nn.BatchNorm2d(convolution.out_channels) if batch_norm else nn.Identity()
    return nn.Sequential(convolution, norm, nn.ReLU(inplace=True), Dropout(dropout))


def _head(n_inputs: int, dense: int, n_classes: int) -> nn.Sequential:
    require_count(dense, "dense", MAX_WIDTH)
    require_count(n_classes, "n_classes", MAX_WIDTH)
    return nn.Sequential(nn.Linear(n_inputs, dense), nn.ReLU(), nn.Linear(dense, n_classes))


@torch.no_grad()
def _initialise(layer: nn.Module) -> None:
    """Xavier weights, and an LSTM that starts out remembering."""
    for name, values in layer.named_parameters(recurse=False):
        if name.startswith("weight_hh"):
            nn.init.orthogonal_(values)
        elif values.ndim > 1:
            nn.init.xavier_uniform_(values)
        elif name.startswith("bias"):
            values.zero_()
        if name.startswith("bias_hh"):
            values.view(4, -1)[1] = 1  # the forget gate
