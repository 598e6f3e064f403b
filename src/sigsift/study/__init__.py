"""Monte Carlo experiments, and worked examples on built-in data."""

from typing import Any

from sigsift.study.curves import LearningCurves, learning_curves, noisy_system
from sigsift.study.engine import Study, monte_carlo
from sigsift.study.linear import BiasVariance, bias_variance
from sigsift.study.moments import Moments

__all__ = [
    "BiasVariance",
    "LearningCurves",
    "Moments",
    "Study",
    "bias_variance",
    "learning_curves",
    "monte_carlo",
    "noisy_system",
    "run_demo",
]


def __getattr__(name: str) -> Any:
    if name == "run_demo":  # on first use, since it imports every other package
        from sigsift.study.demo import run_demo

        return run_demo
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
