"""The linear model as a scikit-learn estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from sigsift.errors import InputError
from sigsift.estimator import TableModel
from sigsift.regression.linear.estimation import estimate
from sigsift.regression.linear.fit import Interval, LinearFit
from sigsift.regression.linear.noise import noise_named


def _of_fit(name: str) -> Any:
    def get(self: "LinearMLE") -> Any:
        check_is_fitted(self)
        return getattr(self.fit_, name)

    return property(get, doc=f"The fit's `{name}`.")


class LinearMLE(MultiOutputMixin, RegressorMixin, TableModel):
    """The most likely x in y = Ax + n, for Gaussian, Laplace or uniform noise.

    The parameters are those of `estimate`, which also takes complex numbers, and `fit_` is its result.
    X may be sparse or a LinearOperator. `stderr_` has the shape of `coef_`, whereas `covariance_`,
    `cramer_rao_` and `interval` start with the intercept. They are computed when first used.

    >>> model = LinearMLE().fit([[0], [1], [2], [3]], [1.1, 2.9, 4.9, 7.1])
    >>> model.coef_.round(6), model.stderr_.round(3)
    (array([2.]), array([0.063]))
    """

    def __init__(
        self,
        noise: str = "gaussian",
        fit_intercept: bool = True,
        *,
        degree: int = 1,
        noise_std: float | None = None,
        ridge: float = 0.0,
        minimum_norm: bool = False,
        seed: int = 0,
    ) -> None:
        self.noise, self.fit_intercept, self.degree, self.noise_std = noise, fit_intercept, degree, noise_std
        self.ridge, self.minimum_norm, self.seed = ridge, minimum_norm, seed

    coef_, intercept_, noise_std_ = map(_of_fit, ["coef", "intercept", "noise_std"])
    stderr_, intercept_stderr_ = map(_of_fit, ["stderr", "intercept_stderr"])
    covariance_, cramer_rao_ = map(_of_fit, ["covariance", "cramer_rao"])

    __metadata_request__fit: ClassVar = {"sample_weight": None}

    def fit(
        self, X: Any, y: Any, weights: Any = None, noise_cov: ArrayLike | None = None, **more: Any
    ) -> Self:
        """`weights` are inverse variances. `sample_weight=` multiplies each row's loss, as in scikit-learn.

        It is not in the signature, since an estimator that names it there must fit 15 rows to 30 unknowns
        without complaint. Only the ratios of the weights matter: they add no degrees of freedom.
        """
        if (counts := more.pop("sample_weight", None)) is not None:
            if weights is not None or (noise := noise_named(self.noise)) == "uniform":
                raise InputError("sample_weight goes with neither weights nor uniform noise; use weights")
            weights = counts if noise == "gaussian" else np.abs(counts) * counts
        if more:
            raise TypeError(f"fit() got an unexpected keyword argument {next(iter(more))!r}")
        if hasattr(X, "matvec"):
            self.validate(X, y, skip_check_array=True)
        else:
            X, y = self.validate(X, y, accept_sparse="csr", multi_output=True, y_numeric=True)
        settings = self.get_params()
        settings |= {"intercept": settings.pop("fit_intercept"), "names": self.input_names()}
        self.fit_ = estimate(X, y, weights=weights, noise_cov=noise_cov, **settings)
        return self

    def adopt(self, fit: LinearFit, names: list[str] | None = None, targets: list[str] | None = None) -> Self:
        """Take a result of `estimate` as this model's own, to save it or to use it in scikit-learn."""
        if fit.unknowns.dtype.kind == "c":
            raise InputError("a model must be real; a complex fit cannot be saved")
        self.set_params(noise=fit.noise, fit_intercept=fit.has_intercept, degree=fit.degree)
        self.fit_, self.n_features_in_, self.target_names_ = fit, len(fit.terms) // fit.degree, targets
        if names and names != self.input_names():  # mere numbers are no names
            self.feature_names_in_ = np.array(names, object)
        return self

    def predict(self, X: Any) -> np.ndarray:
        sparse = "csr" if self.degree == 1 else False
        X = self.validate(X, reset=False, accept_sparse=sparse, skip_check_array=hasattr(X, "matvec"))
        return self.fit_.predict(X)

    def interval(self, level: float = 0.95) -> Interval | None:
        """Confidence intervals of the intercept, if there is one, and then of the coefficients."""
        check_is_fitted(self)
        return self.fit_.interval(level)

    def __sklearn_is_fitted__(self) -> bool:
        return "fit_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        from sigsift.regression.linear.summary import summarise

        facts, lines = super().describe()
        more, table = summarise(self.fit_, self.target_names_)
        return facts | more, lines + table

    def check_state(self) -> None:
        if len(self.fit_.terms) != self.n_features_in_ * self.fit_.degree:
            raise InputError("is damaged: its coefficients do not fit its columns")
