"""The recogniser's network."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from sigsift.radio.nets.layers import Dropout, Net, per_layer

_LIMIT = 5  # standard deviations, beyond which a measure that is strange counts no more


class MeasureNet(Net):
    """A perceptron on the measures of a frame: (batch, measures) to logits."""

    def __init__(self, n_measures: int, n_classes: int, widths: tuple[int, ...] = (448, 256, 192)) -> None:
        sizes = [n_measures, *per_layer(widths, "widths", len(widths))]
        super().__init__(n_measures=n_measures, n_classes=n_classes, widths=sizes[1:])
        self.mean: Tensor
        self.scale: Tensor
        self.register_buffer("mean", torch.zeros(n_measures))
        self.register_buffer("scale", torch.ones(n_measures))
        layers: list[nn.Module] = [Dropout(0.1)]  # so that no answer hangs on one measure
        for before, after in pairwise(sizes):
            layers += [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.SiLU(), Dropout(0.1)]
        self.layers = nn.Sequential(*layers, nn.Linear(sizes[-1], n_classes))

    def standardise(self, measures: np.ndarray) -> None:
        self.mean[:] = torch.tensor(measures.mean(0, dtype=float))
        self.scale[:] = torch.tensor(1 / (measures.std(0, dtype=float) + 1e-3))

    def add_classes(self, count: int) -> None:
        old = self.layers[-1]
        assert isinstance(old, nn.Linear)
        self.layers[-1] = new = nn.Linear(old.in_features, old.out_features + count)
        with torch.no_grad():
            new.weight[: old.out_features], new.bias[: old.out_features] = old.weight, old.bias
        self.settings = self.settings | {"n_classes": new.out_features}

    def forward(self, measures: Tensor) -> Tensor:
        return self.layers(((measures - self.mean) * self.scale).clamp(-_LIMIT, _LIMIT))
