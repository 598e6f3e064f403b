"""The filters by the names that commands know them under."""

from sigsift.errors import InputError
from sigsift.filters.active import FilteredXLMS
from sigsift.filters.base import AdaptiveFilter
from sigsift.filters.block import BlockLMS
from sigsift.filters.dictionary import KernelFilter
from sigsift.filters.fourier import FourierLMS, FourierRLS
from sigsift.filters.frequency import FrequencyKalman, FrequencyNLMS
from sigsift.filters.klms import KLMS, KNLMS, QKLMS, KernelAffineProjection
from sigsift.filters.krls import KRLS, KRLST
from sigsift.filters.lattice import LatticeRLS
from sigsift.filters.lms import LMF, LMS, MCC, LeakyLMS, SignDataLMS, SignErrorLMS, SignSignLMS
from sigsift.filters.nlms import GNGD, IPNLMS, NLMS
from sigsift.filters.projection import AffineProjection
from sigsift.filters.rls import RLS, InverseQRRLS
from sigsift.filters.window import FixedBudgetKRLS, SlidingWindowKRLS

LINEAR_FILTERS: dict[str, type[AdaptiveFilter]] = {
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
    "block-lms": BlockLMS,
    "fxlms": FilteredXLMS,
    "fd-nlms": FrequencyNLMS,
    "fd-kalman": FrequencyKalman,
}
KERNEL_FILTERS: dict[str, type[KernelFilter]] = {
    "klms": KLMS,
    "qklms": QKLMS,
    "knlms": KNLMS,
    "kap": KernelAffineProjection,
    "rff-lms": FourierLMS,
    "rff-rls": FourierRLS,
    "krls": KRLS,
    "sw-krls": SlidingWindowKRLS,
    "fb-krls": FixedBudgetKRLS,
    "krlst": KRLST,
}
FILTERS: dict[str, type[AdaptiveFilter]] = {**LINEAR_FILTERS, **KERNEL_FILTERS}


def find_filter(name: str) -> type[AdaptiveFilter]:
    if str(name).lower() not in FILTERS:
        raise InputError(f"there is no filter {name!r}; choose from {', '.join(FILTERS)}")
    return FILTERS[name.lower()]
