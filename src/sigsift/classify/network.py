"""A network with one hidden layer."""

from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.neural_network import MLPClassifier

from sigsift.checks import require_count, require_within
from sigsift.classify.base import Classifier, hold_out
from sigsift.classify.progress import open_checkpoint
from sigsift.classify.singular import narrowed

WIDTHS = (16, 64, 256)
_BATCH, _FIRST_RATE = 128, 0.01
_PATIENCE, _MOST_ROUNDS = 4, 200
_MOST_VALIDATION_ROWS = 10_000

Layers = list[np.ndarray]  # the two weight matrices, and then their biases


class Network(Classifier):
    """Rectified linear units and a softmax, trained by scikit-learn's Adam on random batches.

    A fifth of the rows are set aside for validation. They choose the width among 16, 64 and 256, end each
    run, and choose among `restarts` runs. `alpha` is the penalty on the weights, as in MLPClassifier.
    """

    def __init__(
        self,
        width: int | None = None,
        restarts: int = 1,
        alpha: float = 0.01,
        scale: bool = True,
        random_state: int = 0,
    ) -> None:
        self.width, self.restarts, self.alpha = width, restarts, alpha
        self.scale, self.random_state = scale, random_state

    def _learn(self, Z: np.ndarray, codes: np.ndarray, checkpoint: Any) -> None:
        if self.width is not None:
            require_count(self.width, "width", 10_000)
        require_count(self.restarts, "restarts")
        require_count(self.random_state, "random_state", least=0)
        require_within(self.alpha, "alpha", "[0, 1e6]")
        progress = open_checkpoint(checkpoint, self, (Z, codes), "restarts")
        narrow, widened = narrowed(Z)
        gain = np.sqrt(narrow.shape[1] / Z.shape[1])  # which keeps the columns' mean power
        Z, widths = (gain * narrow).astype(np.float32), (self.width,) if self.width else WIDTHS
        share = min(0.2, _MOST_VALIDATION_ROWS / len(Z))
        is_held = hold_out(codes, share, np.random.default_rng(self.random_state))
        if is_held.sum() < 5:  # too few to tell anything, or to spare
            is_held[:] = False
        rows, judges = np.flatnonzero(~is_held), is_held if is_held.any() else ~is_held

        state = progress.load() or {"runs": [], "run": None, "best": None}
        while len(state["runs"]) < len(widths) + self.restarts - 1:
            number = len(state["runs"])
            width = widths[number] if number < len(widths) else state["best"]["width"]
            run = state["run"] = state["run"] or _new_run(width)
            rng = np.random.default_rng([self.random_state, number, len(run["curve"])])
            loss = self._train_round(run, Z, codes, rows, rng)
            if _judge_round(run, loss, Z[judges], codes[judges]):
                state["runs"].append([width, *run["score"]])
                state["run"] = None
                if not state["best"] or run["score"] < state["best"]["score"]:
                    state["best"] = run
            if progress.is_due():
                progress.save(state)
        progress.save(state)
        best = state["best"]
        self.width_, self.layers_ = best["width"], [gain * widened(best["kept"][0]), *best["kept"][1:]]
        self.loss_curve_, self.validation_curve_ = np.array(best["curve"]).T
        self.runs_ = np.array(state["runs"])  # each one's width, validation error and validation loss

    def _train_round(
        self,
        run: dict[str, Any],
        Z: np.ndarray,
        codes: np.ndarray,
        rows: np.ndarray,
        rng: np.random.Generator,
    ) -> float:
        """50 to 400 steps. Adam starts afresh, so the weights are all that a checkpoint needs."""
        batch = min(_BATCH, len(rows))
        n_drawn = batch * int(np.clip(len(rows) // batch, 50, 400))
        drawn = np.concatenate([rng.permutation(rows) for _ in range(-(-n_drawn // len(rows)))])[:n_drawn]
        solver = MLPClassifier(
            (run["width"],),
            alpha=self.alpha,
            batch_size=batch,
            learning_rate_init=_FIRST_RATE / 2 ** run["stalls"],
            shuffle=False,
            random_state=int(rng.integers(1 << 32)),
        )
        solver.partial_fit(Z[drawn[:batch]], codes[drawn[:batch]], classes=np.arange(len(self.classes_)))
        if run["layers"]:
            layers = [layer.copy() for layer in run["layers"]]
            solver.coefs_, solver.intercepts_ = layers[:2], layers[2:]
        solver.partial_fit(Z[drawn], codes[drawn])
        if solver.t_ < batch + n_drawn:  # scikit-learn swallows Ctrl-C
            raise KeyboardInterrupt
        run["layers"] = [*solver.coefs_, *solver.intercepts_]
        return float(solver.loss_)

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        return np.vstack([_forward(self.layers_, Z[at : at + 4096]) for at in range(0, len(Z), 4096)])

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class."""
        scores = self.decision_function(X)
        return np.exp(_log_probabilities(scores.reshape(len(scores), -1)))

    def setting(self) -> str:
        return f"width {self.width_}"

    def check_state(self) -> None:
        super().check_state()
        if self._scores(np.zeros((2, self.n_features_in_))).shape != (2, self._n_scores):
            raise ValueError("its layers do not fit its classes")


def _new_run(width: int) -> dict[str, Any]:
    return {"width": width, "layers": None, "kept": None, "score": [np.inf, np.inf], "curve": [], "stalls": 0}


def _forward(layers: Layers, Z: np.ndarray) -> np.ndarray:
    first, second, first_bias, second_bias = layers
    return np.maximum(Z @ first + first_bias, 0) @ second + second_bias


def _log_probabilities(scores: np.ndarray) -> np.ndarray:
    return log_softmax(np.column_stack([0 * scores, scores]) if scores.shape[1] == 1 else scores, axis=1)


def _judge_round(run: dict[str, Any], training_loss: float, Z: np.ndarray, codes: np.ndarray) -> bool:
    """Keep the weights if they are the run's best, and return whether the run is over.

    A round that hardly lowers the validation loss is a stall, and halves the learning rate.
    """
    logs = _log_probabilities(_forward(run["layers"], Z))
    score = [float(np.mean(logs.argmax(axis=1) != codes)), float(-logs[np.arange(len(Z)), codes].mean())]
    run["stalls"] += score[1] > 0.99 * min((loss for _, loss in run["curve"]), default=np.inf) - 1e-3
    run["curve"].append([training_loss, score[1]])
    if score < run["score"]:
        run["score"], run["kept"] = score, run["layers"]
    return run["stalls"] >= _PATIENCE or len(run["curve"]) >= _MOST_ROUNDS
