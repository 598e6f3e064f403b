"""Training a modulation network on a data set."""

from typing import Any

import numpy as np

from sigsift.errors import InputError
from sigsift.radio.framefiles import open_dataset
from sigsift.radio.network import TrainedNetwork

MIN_LENGTH = 16


def vary(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn each frame by a random phase, and mirror half in time and in Q, which keeps the spectrum."""
    angles, is_mirrored = rng.uniform(0, 2 * np.pi, len(frames)), rng.random(len(frames)) < 0.5
    cos, sin, sign = np.cos(angles), np.sin(angles), np.where(is_mirrored, -1, 1)
    turns = np.stack([cos, -sin * sign, sin, cos * sign], axis=1).reshape(-1, 2, 2).astype(np.float32)
    return turns @ np.where(is_mirrored[:, None, None], frames[..., ::-1], frames)


def train(
    data: Any,
    network: str = "compact",
    settings: dict[str, Any] | None = None,
    augment: bool = True,
    seed: int = 0,
    **options: Any,
) -> TrainedNetwork:
    """Train a `cnn`, a `cldnn` or a `compact` network on whatever `open_dataset` takes.

    `settings` go to the network's class, and `options` to `nets.fit`. The test part is not read;
    `evaluate` finds it again in the same data.
    """
    from sigsift.radio import nets

    dataset = open_dataset(data)
    parts, shape = dataset.split(), dataset.x.shape[1:]
    if len(np.unique(dataset.labels)) < 2:
        raise InputError(f"{dataset.x.name}: has only one class, so there is nothing to tell apart")
    fixed = {"n_classes": len(dataset.classes), "length": shape[1]}
    if clash := fixed.keys() & (settings or {}):
        raise InputError(f"{clash.pop()} is taken from the data, and cannot be set")
    if shape[1] < MIN_LENGTH:
        raise InputError(f"{dataset.x.name}: has frames of {shape[1]} samples, not of {MIN_LENGTH} or more")
    module = nets.build(network, fixed | (settings or {}), seed)
    training, validation = ((parts[name].x, parts[name].labels) for name in ("training", "validation"))
    options = module.defaults | options
    history = nets.fit(module, training, validation, augment=vary if augment else None, seed=seed, **options)
    trained = nets.freeze(module, dataset.classes, shape, history)
    seen = parts["training"].digests(1 + len(parts["training"]) // 1024)
    trained.provenance = {"data": dataset.fingerprint(), "seen": seen}
    return trained
