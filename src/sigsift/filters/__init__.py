"""Adaptive filters, and the jobs that they do."""

from sigsift.filters import theory
from sigsift.filters.base import AdaptiveFilter, Result, setting
from sigsift.filters.cancellation import Cancellation, cancel
from sigsift.filters.catalog import FILTERS
from sigsift.filters.driver import sample_rule
from sigsift.filters.identification import Identification, identify
from sigsift.filters.lattice import LatticeRLS
from sigsift.filters.lms import LMF, LMS, MCC, LeakyLMS, SignDataLMS, SignErrorLMS, SignSignLMS
from sigsift.filters.lookahead import gain_rule
from sigsift.filters.nlms import GNGD, IPNLMS, NLMS
from sigsift.filters.prediction import Prediction, predict
from sigsift.filters.preview import Preview
from sigsift.filters.projection import AffineProjection
from sigsift.filters.rls import RLS, InverseQRRLS

__all__ = [
    "FILTERS",
    "GNGD",
    "IPNLMS",
    "LMF",
    "LMS",
    "MCC",
    "NLMS",
    "RLS",
    "AdaptiveFilter",
    "AffineProjection",
    "Cancellation",
    "Identification",
    "InverseQRRLS",
    "LatticeRLS",
    "LeakyLMS",
    "Prediction",
    "Preview",
    "Result",
    "SignDataLMS",
    "SignErrorLMS",
    "SignSignLMS",
    "cancel",
    "gain_rule",
    "identify",
    "predict",
    "sample_rule",
    "setting",
    "theory",
]
