"""The model that names a signal from its measures."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from sigsift import store
from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.radio.frontend.measures import VERSION
from sigsift.radio.network import TrainedNetwork

NAMES = (
    *("OOK", "PAM4", "2FSK", "MSK", "4FSK", "BPSK", "QPSK", "PI4-DQPSK", "OQPSK", "8PSK", "QAM16", "QAM64"),
    *("APSK", "AM-DSB", "AM-SSB", "FM", "OFDM", "carrier"),
)
UNKNOWN, NOISE = "unknown", "noise"
_LIKELY = 0.5
SHIPPED = Path(__file__).with_name("recognizer.safetensors")


@dataclass(eq=False)
class Recognizer(store.Model):
    temperature: float = 1.0  # divides the logits, so that confidence is the share of answers that are right
    measures: int = VERSION

    def __post_init__(self) -> None:
        if self.measures != VERSION:
            raise InputError(f"measures of version {self.measures} need a newer sigsift")
        self.network: TrainedNetwork

    @property
    def classes(self) -> list[str]:
        return self.network.classes

    def evidence(self, measures: np.ndarray) -> np.ndarray:
        """A burst's log odds for each class, from a row of measures for each of its frames."""
        return self.network.logits(measures).mean(0) / self.temperature

    def name(self, evidence: np.ndarray) -> tuple[str, float]:
        """The likeliest name and its probability. Noise, and what no name is likely for, are unknown."""
        chances = self.chances(evidence)
        chances[UNKNOWN] += chances.pop(NOISE)
        best = max(chances, key=lambda name: chances[name])
        best = best if chances[best] >= _LIKELY else UNKNOWN
        return best, min(chances[best], 1.0)

    def chances(self, evidence: np.ndarray) -> dict[str, float]:
        odds = np.exp(evidence - evidence.max(), dtype=float)
        return dict(zip(self.classes, (odds / odds.sum()).tolist(), strict=True))

    def state(self) -> dict[str, np.ndarray]:
        return store.flatten(self.network)

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        self.network = store.unflatten(state)
        return self

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        facts = {
            "classes": self.classes,
            "n_parameters": self.network.n_parameters,
            **self.network.provenance,
        }
        lines = [f"A recogniser of radio signals, with {self.network.n_parameters:,} parameters"]
        lines += [
            f"Classes: {', '.join(self.classes)}",
            *(f"  {k}: {v}" for k, v in self.network.provenance.items()),
        ]
        return facts, lines


def as_recognizer(model: Recognizer | PathLike | None) -> Recognizer:
    """A recogniser, the one in a file, or the one that comes with sigsift."""
    if isinstance(model, Recognizer):
        return model
    loaded = _shipped() if model is None else store.load(model)
    if not isinstance(loaded, Recognizer):
        raise InputError(
            f"{model}: is a {type(loaded).__name__}, not a recogniser from `radio teach` or `radio tune`"
        )
    return loaded


@functools.cache
def _shipped() -> Recognizer:
    return store.load(SHIPPED)
