"""What the networks share."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from sigsift.checks import require_count, require_within
from sigsift.errors import InputError

MAX_WIDTH, MAX_DEPTH = 4096, 32
_classes: dict[str, type["Net"]] = {}


class Net(nn.Module):
    """A module that can be built again from its class's name and `settings`, its constructor's arguments."""

    min_length: int | None = None  # if set, the input's last axis may have any length from this one up
    defaults: ClassVar[dict[str, Any]] = {}  # the options of `fit` that suit it

    def __init_subclass__(cls) -> None:
        _classes[cls.__name__.lower()] = cls

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings


def find(name: str) -> type[Net]:
    """The class of this name, in any case and with or without "Net" at its end."""
    if not (found := _classes.get(name.lower()) or _classes.get(name.lower() + "net")):
        raise InputError(f"there is no network {name!r}; use one of {', '.join(_classes)}")
    return found


def build(name: str, settings: dict[str, Any], seed: int = 0) -> Net:
    """A new network, whose first weights depend on the seed alone."""
    kind = find(name)
    known = inspect.signature(kind).parameters
    if unknown := sorted(settings.keys() - known.keys()):
        raise InputError(f"{kind.__name__} has no setting {unknown[0]}; it has {', '.join(known)}")
    with seeded(seed):
        return kind(**settings)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's random numbers inside a block, and leave the caller's as they were."""
    require_count(seed, "seed", 2**63 - 1, least=0)
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def unit_power(frames: Tensor) -> Tensor:
    """Frames of shape (batch, 2, samples), each scaled to a mean |I + jQ|² of 1."""
    return frames / (2 * (frames * frames).mean((1, 2), keepdim=True) + 1e-36).sqrt()


def per_layer(value: Any, name: str, depth: int, most: int = MAX_WIDTH) -> list[int]:
    """A count for each of `depth` layers, from one count or a list, whose last is repeated."""
    values = list(value) if isinstance(value, list | tuple) and value else [value]
    for count in values:
        require_count(count, name, most)
    return (values + values[-1:] * depth)[:depth]


class Dropout(nn.Dropout):
    """Dropout that takes four decisions from each random number. On a CPU, drawing one for each takes
    nearly half of the CNN's training time.
    """

    def __init__(self, p: float) -> None:
        require_within(p, "dropout", "[0, 1)")
        super().__init__(p)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p or x.device.type != "cpu":
            return super().forward(x)
        words = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        kept = words.view(torch.int16)[: x.numel()].view(x.shape) >= int(self.p * 2**16) - 2**15
        return x * kept.to(x.dtype).div_(1 - self.p)
