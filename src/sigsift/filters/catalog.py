"""The filters by the names that commands know them under."""

from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.lattice import LatticeRLS
from sigsift.filters.lms import LMF, LMS, MCC, LeakyLMS, SignDataLMS, SignErrorLMS, SignSignLMS
from sigsift.filters.nlms import GNGD, IPNLMS, NLMS
from sigsift.filters.projection import AffineProjection
from sigsift.filters.rls import RLS, InverseQRRLS

FILTERS: dict[str, type[AdaptiveFilter]] = {
    "lms": LMS,
    "leaky": LeakyLMS,
    "sign-error": SignErrorLMS,
    "sign-data": SignDataLMS,
    "sign-sign": SignSignLMS,
    "lmf": LMF,
    "mcc": MCC,
    "nlms": NLMS,
    "gngd": GNGD,
    "ipnlms": IPNLMS,
    "ap": AffineProjection,
    "rls": RLS,
    "qr-rls": InverseQRRLS,
    "lattice": LatticeRLS,
}
