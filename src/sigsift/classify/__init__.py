"""Classifiers for labelled tables, as scikit-learn estimators, and the job of choosing among them."""

from sigsift.classify.audit import Leak, leaking_columns, shared_rows
from sigsift.classify.comparison import Comparison, Score, classify
from sigsift.classify.encoding import TableClassifier
from sigsift.classify.linear import Hinge, LeastSquares, LinearSVM, Ridge, RobustSVM
from sigsift.classify.network import Network
from sigsift.classify.singular import RidgePath, Spectrum, spectrum

__all__ = [
    "Comparison",
    "Hinge",
    "Leak",
    "LeastSquares",
    "LinearSVM",
    "Network",
    "Ridge",
    "RidgePath",
    "RobustSVM",
    "Score",
    "Spectrum",
    "TableClassifier",
    "classify",
    "leaking_columns",
    "shared_rows",
    "spectrum",
]
