"""Training any classifier that is a torch module."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sigsift import workers
from sigsift.atomic import PathLike
from sigsift.checkpoint import Checkpoint
from sigsift.checks import require_count, require_within
from sigsift.errors import DivergenceError, InputError
from sigsift.radio.nets.layers import seeded

DEFAULT_EPOCHS = 100
WARM_UP_STEPS = 100
DECAY = 0.3  # the last part of a run, in which the learning rate falls to zero
SAVE_SECONDS = 20.0

Augment = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Examples(NamedTuple):
    x: Any  # (n, ...): an array, or anything that gives one for a rising array of indices
    labels: np.ndarray  # (n,) class numbers


@dataclass
class _Run:
    """How far training has come. A checkpoint holds this, the weights and the optimiser."""

    step: int = 0
    seconds: float = 0.0
    last_step: float = math.inf  # set once validation has stopped improving
    sums: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # loss, hits and examples this epoch
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, np.ndarray] = field(default_factory=dict)

    def stale_epochs(self) -> int:
        return int(np.argmin([epoch["validation_loss"] for epoch in reversed(self.history)]))


def fit(
    module: nn.Module,
    training: tuple[Any, np.ndarray],
    validation: tuple[Any, np.ndarray],
    *,
    augment: Augment | None = None,
    batch_size: int = 128,
    learning_rate: float = 1e-3,
    weight_decay: float = 0.01,
    epochs: int | None = None,
    minutes: float | None = None,
    patience: int | None = 8,
    seed: int = 0,
    jobs: int | None = None,
    checkpoint: PathLike | None = None,
    progress: Callable[[float], object] | None = None,
) -> list[dict[str, float]]:
    """Minimise cross-entropy with AdamW, and leave the module with the weights that validated best.

    Training ends after `epochs` or `minutes`, whichever comes first; with neither, after 100 epochs.
    The learning rate falls to zero over the last 30% of that. If the validation loss has not improved for
    `patience` epochs, the fall starts there and then. `augment(batch, rng)` returns a varied batch.
    A GPU is used if there is one, and mixed precision where the hardware has it.

    Returns a row for each epoch: `loss`, `accuracy`, `validation_loss`, `validation_accuracy`, and the
    `epoch`, `examples` and `seconds` so far. Without `minutes`, a CPU run that resumes from `checkpoint`
    ends with the same weights as one that was never stopped.
    """
    training, validation = _checked(training, "training"), _checked(validation, "validation")
    require_count(batch_size, "batch_size", least=2)  # batch normalisation needs two
    require_within(learning_rate, "learning_rate", "(0, inf)")
    require_within(weight_decay, "weight_decay", "[0, inf)")
    for name, count in ("epochs", epochs), ("patience", patience):
        require_count(1 if count is None else count, name)
    require_within(1 if minutes is None else minutes, "minutes", "(0, inf)")
    n_batches = max(1, len(training.labels) // batch_size)
    last_step = n_batches * (epochs or (math.inf if minutes else DEFAULT_EPOCHS))

    settings = {"network": type(module).__name__, **getattr(module, "settings", {}), "seed": seed}
    settings |= {"batch_size": batch_size, "learning_rate": learning_rate, "weight_decay": weight_decay}
    settings |= {"augment": getattr(augment, "__name__", augment is not None)}
    data = checkpoint and [(part.labels, _sample(part)) for part in (training, validation)]
    saved = Checkpoint(checkpoint, "a network's training", data, settings, SAVE_SECONDS)

    def position() -> float:
        return max(run.step / min(last_step, run.last_step), run.seconds / (60 * (minutes or math.inf)))

    with seeded(seed), _Learner(module, weight_decay, workers.count(jobs)) as learner:
        run = _Run()
        if state := saved.load():
            run = _Run(**state["run"])
            learner.restore(state["learner"])
        start, batches = time.monotonic() - run.seconds, None
        while position() < 1 or not run.history:
            epoch, index = divmod(run.step, n_batches)
            if batches is None or not index:
                order = np.random.default_rng([seed, 0, epoch]).permutation(len(training.labels))
                batches = np.array_split(order, n_batches)
            rows = np.sort(batches[index])
            x = training.x[rows]
            x = augment(x, np.random.default_rng([seed, 1, run.step])) if augment else x
            warmth = (run.step + 1) / min(WARM_UP_STEPS, 1 + last_step / 10)
            rate = learning_rate * min(warmth, 1, max(0, 1 - position()) / DECAY)
            run.sums = np.add(run.sums, learner.learn(x, training.labels[rows], rate)).tolist()
            if not math.isfinite(run.sums[0]):
                raise DivergenceError(f"the loss is not finite in epoch {epoch + 1}; lower the learning rate")
            run.step, run.seconds = run.step + 1, time.monotonic() - start
            if index + 1 == n_batches or position() >= 1:
                _end_epoch(run, learner, validation, batch_size, run.step / n_batches)
                if patience and run.stale_epochs() >= patience:
                    run.last_step = min(run.last_step, math.ceil(run.step / (1 - DECAY)))
            if saved.is_due() or position() >= 1:
                saved.save({"run": vars(run), "learner": learner.state()})
            if progress:
                progress(min(1.0, position()))
    module.load_state_dict({name: torch.tensor(values) for name, values in run.best.items()})
    return run.history


def _checked(examples: tuple[Any, np.ndarray], name: str) -> Examples:
    x, labels = examples[0], np.asarray(examples[1])
    if labels.dtype.kind not in "iu" or labels.shape != (len(x),) or not len(x) or labels.min() < 0:
        raise InputError(f"the {name} data need at least one example, and a class number from 0 for each")
    return Examples(x, labels)


def _sample(examples: Examples) -> np.ndarray:
    """Enough of the inputs to tell one data set from another."""
    return np.asarray(examples.x[np.arange(0, len(examples.labels), 1 + len(examples.labels) // 256)])


def _end_epoch(run: _Run, learner: "_Learner", validation: Examples, batch_size: int, epoch: float) -> None:
    order = np.arange(len(validation.labels))
    batches = np.split(order, order[batch_size::batch_size])
    loss, hits, n = np.sum([learner.test(validation.x[rows], validation.labels[rows]) for rows in batches], 0)
    if not math.isfinite(loss):
        raise DivergenceError("the validation loss is not finite; check the data, or lower the learning rate")
    examples = (run.history[-1]["examples"] if run.history else 0) + int(run.sums[2])
    row = {"epoch": epoch, "examples": examples, "seconds": run.seconds}
    row |= {"loss": run.sums[0] / run.sums[2], "accuracy": run.sums[1] / run.sums[2]}
    run.history.append(row | {"validation_loss": float(loss / n), "validation_accuracy": float(hits / n)})
    run.sums = [0.0, 0.0, 0.0]
    if not run.stale_epochs():
        run.best = as_arrays(learner.module.state_dict())


def as_arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: values.numpy(force=True).copy() for name, values in tensors.items()}


def _hardware() -> tuple[str, torch.dtype]:
    """The best device, and the shortest numbers that it is quick with."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if is_native else torch.float16
    return "cpu", torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


class _Learner:
    """A module and its optimiser on the device. Afterwards the module is on the CPU, ready to predict."""

    def __init__(self, module: nn.Module, weight_decay: float, threads: int) -> None:
        self.device, self.precision = _hardware()
        self.module, self.threads = module.to(self.device), threads
        groups = [
            {"params": [p for p in module.parameters() if p.ndim > 1], "weight_decay": weight_decay},
            {"params": [p for p in module.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(groups, fused=True)
        self.scaler = torch.amp.GradScaler(self.device, enabled=self.precision == torch.float16)

    def __enter__(self) -> "_Learner":
        self.threads_before = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        torch.set_flush_denormal(True)  # an LSTM's fading gradients are otherwise slow to compute with
        return self

    def __exit__(self, *_: object) -> None:
        torch.set_flush_denormal(False)
        torch.set_num_threads(self.threads_before)
        self.module.cpu().eval()

    def _loss(self, x: np.ndarray, labels: np.ndarray) -> tuple[Tensor, tuple[float, float, float]]:
        truth = torch.tensor(labels, dtype=torch.int64, device=self.device)
        with torch.autocast(self.device, self.precision, enabled=self.precision != torch.float32):
            logits = self.module(
                torch.from_numpy(np.require(x, np.float32, ["C", "W"])).to(self.device)
            ).float()
        if labels.max() >= logits.shape[1]:
            raise InputError(f"the data have class {labels.max()}, but the network only {logits.shape[1]}")
        loss = nn.functional.cross_entropy(logits, truth)
        return loss, (loss.item() * len(x), (logits.argmax(1) == truth).sum().item(), len(x))

    def learn(self, x: np.ndarray, labels: np.ndarray, rate: float) -> tuple[float, float, float]:
        """Take one step. Returns the summed loss, the hits and the number of examples."""
        self.module.train()
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        loss, sums = self._loss(x, labels)
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return sums

    @torch.no_grad()
    def test(self, x: np.ndarray, labels: np.ndarray) -> tuple[float, float, float]:
        self.module.eval()
        return self._loss(x, labels)[1]

    def state(self) -> dict[str, Any]:
        moments = {index: as_arrays(parts) for index, parts in self.optimiser.state_dict()["state"].items()}
        weights = as_arrays(self.module.state_dict())
        return {"weights": weights, "moments": moments, "random": torch.get_rng_state().numpy()}

    def restore(self, state: dict[str, Any]) -> None:
        self.module.load_state_dict({name: torch.tensor(values) for name, values in state["weights"].items()})
        moments = {i: {k: torch.tensor(v) for k, v in parts.items()} for i, parts in state["moments"].items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        torch.set_rng_state(torch.tensor(state["random"]))
