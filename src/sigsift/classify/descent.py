"""The losses of linear classifiers, and gradient descent on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.optimize

from sigsift.classify.singular import thin_svd

_ROUNDINGS = (1, 0.1, 0.01)  # widths over which the hinge's corner is rounded, in turn
_FAINT = 1e-6  # standardised columns that differ by less are taken for one
_CHECK = 100  # steps between tests for convergence


@dataclass(frozen=True, eq=False)
class Objective:
    """The mean loss of the scores A·W against targets of ±1, plus Σ penalties·W² / 2."""

    loss: str  # "squares", "squared hinge" or "hinge"
    A: np.ndarray
    Y: np.ndarray
    penalties: np.ndarray  # (columns, 1)

    @property
    def roundings(self) -> tuple[float, ...]:
        """A squared loss curves as much as a hinge that is rounded over a width of 1/2."""
        return _ROUNDINGS if self.loss == "hinge" else (0.5,)

    def evaluate(self, W: np.ndarray, rounding: float) -> tuple[float, float, np.ndarray]:
        """The true value; and the value and gradient with the hinge's corner rounded."""
        shortfalls = 1 - self.Y * (self.A @ W)
        if self.loss != "squares":
            np.maximum(shortfalls, 0, out=shortfalls)
        slopes = shortfalls / rounding
        if self.loss == "hinge":
            np.minimum(slopes, 1, out=slopes)
        smooth = np.vdot(slopes, shortfalls) - rounding / 2 * np.vdot(slopes, slopes)
        true = shortfalls.sum() if self.loss == "hinge" else smooth
        n, pull = len(self.A), self.penalties * W
        penalty = np.vdot(pull, W) / 2
        return true / n + penalty, smooth / n + penalty, pull - self.A.T @ (slopes * self.Y) / n

    def column_powers(self) -> np.ndarray:
        powers = np.einsum("ij,ij->j", self.A, self.A)[:, None] / len(self.A) + self.penalties / 2
        return np.where(powers > 0, powers, 1)


def descend(objective: Objective, steps: int, checkpoint: Any) -> dict[str, Any]:
    """Nesterov's gradient descent, whose momentum starts afresh when it points uphill.

    Returns the `best` weights, the `losses` of all steps, and whether it `converged`.
    """
    direction = _steepest(objective)
    zero = np.zeros((objective.A.shape[1], objective.Y.shape[1]))
    start = {
        "weights": zero,
        "ahead": zero,
        "best": zero,
        "least": np.inf,
        "mark": np.inf,
        "speed": 0,
        "stage": 0,
    }
    state: dict[str, Any] = checkpoint.load() or start | {"losses": [], "converged": False}
    losses = list(state["losses"])
    while len(losses) < steps and not state["converged"]:
        rounding, ahead = objective.roundings[state["stage"]], state["ahead"]
        true, smooth, gradient = objective.evaluate(ahead, rounding)
        losses.append(true)
        if true < state["least"]:
            state["least"], state["best"] = true, ahead
        weights = ahead - rounding * direction(gradient)
        change, state["weights"] = weights - state["weights"], weights
        state["speed"] = 0 if np.vdot(gradient, change) > 0 else state["speed"] + 1
        state["ahead"] = weights + state["speed"] / (state["speed"] + 3) * change
        if len(losses) % _CHECK == 0:
            has_settled = (
                abs(state["mark"] - smooth) <= (1e-5 if objective.loss == "hinge" else 1e-8) * smooth + 1e-12
            )
            state["mark"] = smooth
            state["converged"] = bool(has_settled and rounding == objective.roundings[-1])
            state["stage"] += int(has_settled and not state["converged"])
        if checkpoint.is_due():
            checkpoint.save(state | {"losses": np.array(losses)})
    checkpoint.save(state := state | {"losses": np.array(losses)})
    return state


def _steepest(objective: Objective) -> Callable[[np.ndarray], np.ndarray]:
    """Divides a gradient by a bound on the curvature, AᵀA/n + floor in standardised columns.

    No step can overshoot, and none needs tuning. Least squares has a low floor, or columns that are nearly
    collinear would take millions of steps. A hinge does better when weak directions are learnt last.
    """
    gains = objective.column_powers() ** -0.5
    V, s, _ = thin_svd(objective.A.T * (gains / np.sqrt(len(objective.A))))
    floor = 1e-4 if objective.loss == "squares" else 1  # which also bounds the penalties
    damped = V * (s**2 / (s**2 + floor))

    def direction(gradient: np.ndarray) -> np.ndarray:
        unit = gains * gradient
        return gains / floor * (unit - damped @ (V.T @ unit))

    return direction


def minimise(objective: Objective) -> np.ndarray:
    """The same minimum by L-BFGS, which takes far fewer steps but cannot be resumed.

    Where nearly collinear columns keep it from finishing, it goes on along uncorrelated directions.
    """
    gains, n = objective.column_powers() ** -0.5, len(objective.A)
    zero = np.zeros((len(gains), objective.Y.shape[1]))
    weights, has_finished = _lbfgs(objective, zero, gains.__mul__, gains.__mul__)
    if has_finished:
        return weights
    V, s, _ = thin_svd(objective.A.T * (gains / np.sqrt(n)))
    basis = gains * V / np.hypot(s, _FAINT)
    return _lbfgs(objective, weights, basis.__matmul__, basis.T.__matmul__)[0]


def _lbfgs(objective: Objective, start: np.ndarray, move: Any, adjoint: Any) -> tuple[np.ndarray, bool]:
    """The best of start + move(steps), and whether the search ended of itself."""
    n_scores = start.shape[1]

    def evaluate(flat: np.ndarray, rounding: float) -> tuple[float, np.ndarray]:
        _, value, gradient = objective.evaluate(start + move(flat.reshape(-1, n_scores)), rounding)
        return value, adjoint(gradient).ravel()

    flat, options = np.zeros(adjoint(start).size), {"maxiter": 150, "ftol": 1e-7, "gtol": 1e-7}
    has_finished = True
    for rounding in objective.roundings:
        found = scipy.optimize.minimize(evaluate, flat, (rounding,), "L-BFGS-B", True, options=options)
        flat, has_finished = found.x, has_finished and found.status != 1
    return start + move(flat.reshape(-1, n_scores)), has_finished
