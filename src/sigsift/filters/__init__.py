"""Adaptive filters, and the jobs that they do."""

from sigsift.filters import theory
from sigsift.filters.active import FilteredXLMS
from sigsift.filters.base import AdaptiveFilter, Result, setting
from sigsift.filters.block import BlockLMS
from sigsift.filters.cancellation import Cancellation, cancel
from sigsift.filters.catalog import FILTERS
from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.driver import sample_rule
from sigsift.filters.equalisers import ConstantModulus, DecisionDirected
from sigsift.filters.forecaster import Forecaster
from sigsift.filters.forecasting import Forecast, forecast
from sigsift.filters.fourier import FourierLMS, FourierRLS
from sigsift.filters.frequency import FrequencyKalman, FrequencyNLMS
from sigsift.filters.identification import Identification, identify
from sigsift.filters.klms import KLMS, KNLMS, QKLMS, KernelAffineProjection
from sigsift.filters.krls import KRLS, KRLST
from sigsift.filters.lattice import LatticeRLS
from sigsift.filters.lms import LMF, LMS, MCC, LeakyLMS, SignDataLMS, SignErrorLMS, SignSignLMS
from sigsift.filters.lookahead import gain_rule
from sigsift.filters.nlms import GNGD, IPNLMS, NLMS
from sigsift.filters.prediction import Prediction, predict
from sigsift.filters.preview import Preview
from sigsift.filters.projection import AffineProjection
from sigsift.filters.rls import RLS, InverseQRRLS
from sigsift.filters.system import SystemModel
from sigsift.filters.window import FixedBudgetKRLS, SlidingWindowKRLS

__all__ = [
    "FILTERS",
    "GNGD",
    "IPNLMS",
    "KLMS",
    "KNLMS",
    "KRLS",
    "KRLST",
    "LMF",
    "LMS",
    "MCC",
    "NLMS",
    "QKLMS",
    "RLS",
    "AdaptiveFilter",
    "AffineProjection",
    "BlockLMS",
    "Cancellation",
    "ConstantModulus",
    "DecisionDirected",
    "FilteredXLMS",
    "FixedBudgetKRLS",
    "Forecast",
    "Forecaster",
    "FourierLMS",
    "FourierRLS",
    "FrequencyKalman",
    "FrequencyNLMS",
    "Identification",
    "InverseQRRLS",
    "KernelAffineProjection",
    "KernelFilter",
    "LatticeRLS",
    "LeakyLMS",
    "Prediction",
    "Preview",
    "Result",
    "SignDataLMS",
    "SignErrorLMS",
    "SignSignLMS",
    "SlidingWindowKRLS",
    "SystemModel",
    "cancel",
    "forecast",
    "gain_rule",
    "identify",
    "predict",
    "sample_rule",
    "setting",
    "theory",
]
