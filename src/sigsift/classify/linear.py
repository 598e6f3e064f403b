"""Linear classifiers. With more than two classes, each is scored against the rest."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import LinearSVC

from sigsift.checks import require_count, require_within
from sigsift.classify.base import Classifier, signs
from sigsift.classify.descent import Objective, descend, minimise
from sigsift.classify.progress import open_checkpoint
from sigsift.classify.singular import RidgePath, choose_alphas, leave_one_out, narrowed, thin_svd
from sigsift.errors import InputError

STEPS = 50_000
_MOST_RANKS = 64  # that are tried
_INTERCEPT_SCALE = 10  # liblinear penalises the intercept; this makes that a hundred times weaker


class LinearClassifier(Classifier):
    """`weights_` has a row for each scaled column, and a last one for the intercept."""

    weights_: np.ndarray
    steps: int

    @property
    def coef_(self) -> np.ndarray:
        """The weights in the units of X, one row a score."""
        return self.weights_[:-1].T * self.gains_

    @property
    def intercept_(self) -> np.ndarray:
        return self.weights_[-1] - self.coef_ @ self.offsets_

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        return Z @ self.weights_[:-1] + self.weights_[-1]

    def _objective(self, loss: str, Z: np.ndarray, codes: np.ndarray, penalty: float = 0) -> Objective:
        A = np.column_stack([Z, np.full(len(Z), float(self.fit_intercept))])
        penalties = penalty * np.append(np.ones(Z.shape[1]), _INTERCEPT_SCALE**-2)
        return Objective(loss, A, signs(codes, len(self.classes_)), penalties[:, None])

    def _descend(self, objective: Objective, checkpoint: Any) -> None:
        require_count(self.steps, "steps")
        progress = open_checkpoint(checkpoint, self, (objective.A, objective.Y), "steps")
        state = descend(objective, self.steps, progress)
        self.weights_, self.loss_curve_, self.converged_ = state["best"], state["losses"], state["converged"]

    def _solve(self, U: np.ndarray, inverses: np.ndarray, times_V: Any, Y: np.ndarray) -> None:
        mean = Y.mean(axis=0) * self.fit_intercept
        self.weights_ = np.vstack([times_V(inverses[:, None] * (U.T @ (Y - mean))), mean])

    def check_state(self) -> None:
        super().check_state()
        self.require_shape("weights_", self.n_features_in_ + 1, self._n_scores)


class LeastSquares(LinearClassifier):
    """The least-squares fit to labels of ±1, with the smallest weights if several fit equally well.

    `rank` keeps that many of the largest singular values; "auto" chooses it by leave-one-out.

    >>> LeastSquares().fit([[0], [1], [2], [3]], ["a", "a", "b", "b"]).predict([[1.4], [1.6]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        rank: int | str | None = None,
        scale: bool = True,
        fit_intercept: bool = True,
        descent: bool = False,
        steps: int = STEPS,
    ) -> None:
        self.rank, self.scale, self.fit_intercept = rank, scale, fit_intercept
        self.descent, self.steps = descent, steps

    def _learn(self, Z: np.ndarray, codes: np.ndarray, checkpoint: Any) -> None:
        if self.descent:
            if self.rank is not None:
                raise InputError("gradient descent fits least squares at full rank; leave out the rank")
            return self._descend(self._objective("squares", Z, codes), checkpoint)
        (U, s, times_V), Y = thin_svd(Z), signs(codes, len(self.classes_))
        self.rank_ = len(s)
        if self.rank not in (None, "auto"):
            require_count(self.rank, "rank")
            self.rank_ = min(int(self.rank), len(s))
        elif self.rank and len(s):
            tried = (
                np.unique(np.geomspace(1, len(s), _MOST_RANKS).round())
                if len(s) > _MOST_RANKS
                else np.arange(len(s)) + 1
            )
            _, errors, mse = leave_one_out(
                U, 1.0 * (np.arange(len(s))[:, None] < tried), Y, self.fit_intercept
            )
            self.rank_ = int(tried[np.lexsort((mse, errors))[0]])
        self._solve(U, (np.arange(len(s)) < self.rank_) / s, times_V, Y)

    @property
    def _takes_steps(self) -> bool:
        return self.descent

    def setting(self) -> str:
        return "" if self.descent else f"rank {self.rank_}"


class Ridge(LinearClassifier):
    """Least squares plus λ‖w‖². `alpha_` is the λ with the fewest leave-one-out errors, then the least MSE.

    `alphas` is one λ or several; by default, 50 that span the singular values. `path_` describes them all.
    """

    _takes_steps = False

    def __init__(
        self, alphas: ArrayLike | None = None, scale: bool = True, fit_intercept: bool = True
    ) -> None:
        self.alphas, self.scale, self.fit_intercept = alphas, scale, fit_intercept

    def _learn(self, Z: np.ndarray, codes: np.ndarray, checkpoint: Any) -> None:
        (U, s, times_V), Y = thin_svd(Z), signs(codes, len(self.classes_))
        alphas = choose_alphas(self.alphas, s)
        inverses = s[:, None] / (s[:, None] ** 2 + alphas)
        training, errors, mse = leave_one_out(U, s[:, None] * inverses, Y, self.fit_intercept)
        self.path_values_ = np.array(
            [alphas, np.sqrt(((U.T @ Y) ** 2).sum(axis=1) @ inverses**2), training, errors, mse]
        )
        best = np.lexsort((mse, errors))[0]
        self.alpha_ = float(alphas[best])
        self._solve(U, inverses[:, best], times_V, Y)

    @property
    def path_(self) -> RidgePath:
        return RidgePath(*self.path_values_)

    def setting(self) -> str:
        return f"lambda {self.alpha_:.3g}"


class Hinge(LinearClassifier):
    """The least mean of max(0, 1 - y·score), with no penalty."""

    def __init__(
        self, scale: bool = True, fit_intercept: bool = True, descent: bool = False, steps: int = STEPS
    ) -> None:
        self.scale, self.fit_intercept, self.descent, self.steps = scale, fit_intercept, descent, steps

    def _learn(self, Z: np.ndarray, codes: np.ndarray, checkpoint: Any) -> None:
        objective = self._objective("hinge", Z, codes)
        if self.descent:
            return self._descend(objective, checkpoint)
        self.weights_ = minimise(objective)


class LinearSVM(LinearClassifier):
    """The least ‖w‖²/2 + C·Σ max(0, 1 - y·score)², as in scikit-learn's LinearSVC."""

    def __init__(
        self,
        C: float = 1.0,
        scale: bool = True,
        fit_intercept: bool = True,
        descent: bool = False,
        steps: int = STEPS,
    ) -> None:
        self.C, self.scale, self.fit_intercept, self.descent, self.steps = (
            C,
            scale,
            fit_intercept,
            descent,
            steps,
        )

    def _learn(self, Z: np.ndarray, codes: np.ndarray, checkpoint: Any) -> None:
        require_within(self.C, "C", "[1e-12, 1e12]")
        if self.descent:
            return self._descend(
                self._objective("squared hinge", Z, codes, 1 / (self.C * len(Z))), checkpoint
            )
        # The dual solver draws from one generator that all threads share, so it is not repeatable.
        solver = LinearSVC(
            C=self.C, dual=False, fit_intercept=self.fit_intercept, intercept_scaling=_INTERCEPT_SCALE
        )
        Z, widened = narrowed(Z)
        solver.fit(Z, codes)
        self.weights_ = np.vstack(
            [widened(solver.coef_.T), np.broadcast_to(solver.intercept_, self._n_scores)]
        )
        self.converged_ = bool(solver.n_iter_ < solver.max_iter)

    def setting(self) -> str:
        return f"C {self.C:g}"


class RobustSVM(LinearSVM):
    """A LinearSVM of asinh(z), for each scaled column z. That tames long tails, as of times and powers.

    It is not linear in X, and so has `weights_` but no `coef_`.
    """

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh(super()._scaled(X))

    @property
    def coef_(self) -> np.ndarray:
        raise AttributeError("a RobustSVM is not linear in X; see weights_")
