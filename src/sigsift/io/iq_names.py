"""What the name of a radio recording says about it, by the conventions of the programs that record."""

import re
from pathlib import Path
from typing import NamedTuple

from sigsift.errors import InputError
from sigsift.io.recording import DATATYPE

# URH counts the bits of both halves, so its complex16s is two bytes. c8 and c16 are PortaPack's.
_ALIASES = {
    "cu8": "cu8 uc8 complex16u",
    "ci8": "cs8 sc8 ci8 c8 complex16s",
    "cu16_le": "cu16 complex32u",
    "ci16_le": "cs16 sc16 ci16 c16 sc16q11 complex32s",
    "ci32_le": "cs32 sc32 ci32",
    "cf32_le": "cf32 fc32 cfile complex complex64",
    "cf64_le": "cf64 fc64 complex128",
}
FORMATS = {alias: datatype for datatype, aliases in _ALIASES.items() for alias in aliases.split()}
UNCLEAR = {".iq", ".bin", ".raw", ".dat", ".data", ""}
_GQRX = re.compile(r"(?:^|_)\d{6,8}_\d{6}_(\d+)_(\d+)_fc\b")
_QUANTITY = re.compile(r"(?<![a-z\d])(\d+(?:\.\d+)?) ?([kmg]?)(hz|sps|s_s|)(?![a-z\d])", re.IGNORECASE)
_HIGH_RATES = {30.72e6, 40e6, 50e6, 56e6, 61.44e6}  # those above 25 MS/s that receivers commonly offer
_NFC = 13.56e6


class Tuning(NamedTuple):
    rate: float | None
    center: float | None
    guess: str = ""  # the part of the name that was taken for a rate, but may be a centre


def datatype_of(format: str) -> str:
    """SigMF's name for a format that the user gave."""
    word = format.lower().lstrip(".")
    if word in FORMATS:
        return FORMATS[word]
    if match := DATATYPE.fullmatch(word):
        return match[1] + match[2] + ("" if match[2][1:] == "8" else f"_{match[3] or 'l'}e")
    raise InputError(
        f"the format {format!r} is unknown; use cu8, cs8, cs16, cf32 or a SigMF datatype such as ri16_le"
    )


def named_datatype(path: Path) -> str | None:
    """The datatype of a file without a header, if its extension or a convention decides."""
    name, suffix = path.name.lower(), path.suffix.lower()
    if suffix[1:] in FORMATS:
        return FORMATS[suffix[1:]]
    if suffix not in UNCLEAR:
        return None
    if name.endswith("_fc.raw"):
        return "cf32_le"
    if re.fullmatch(r"g(file)?\d{3}(_.*)?\.data", name):  # rtl_433, before it wrote .cu8
        return "cu8"
    words = [word for word in re.split(r"[^a-z\d]", name) if word in FORMATS]
    return next((FORMATS[word] for word in words if word not in ("complex", "c8", "c16")), None)


def named_tuning(path: Path, stated_rate: float | None = None) -> Tuning:
    """As in rtl_433, `k` and `sps` mark the rate, and `M` and `Hz` the centre. People also write `20M` for
    a rate, so with no other rate, an `M` is one if receivers sample at it but seldom tune to it.

    >>> named_tuning(Path("g001_433.92M_250k.cu8"))[:2], named_tuning(Path("wifi_20M.cs16"))[:2]
    ((250000.0, 433920000.0), (20000000.0, None))
    """
    name = path.name
    if match := _GQRX.search(name):
        return Tuning(float(match[2]) or None, float(match[1]) or None)
    if re.search(r"Hz-[\d_,]+[KMG]?Sps", name):  # URH writes 433.92 as 433_92
        name = re.sub(r"(?<=-)(\d+)[_,](\d+[KMG]?(?:Hz|Sps))", r"\1.\2", name)
    found: dict[str, list[tuple[float, str]]] = {"sps": [], "hz": [], "k": [], "M": []}
    for match in _QUANTITY.finditer(name):
        number, prefix, unit = match.groups()
        value = float(f"{number}e{3 * ' kmg'.index(prefix.lower() or ' ')}")
        # A small m is metres, as in 20m, and a whole number of G a generation, as in 5G.
        bare = "k" if prefix.lower() == "k" else "M" if prefix == "M" or (prefix and "." in number) else ""
        kind = unit.lower().replace("s_s", "sps") or bare
        if kind and value >= (1 if kind == "sps" else 1000):
            found[kind].append((value, match[0]))
    rates = [value for value, _ in found["sps"] or found["k"][-1:]]
    rate, guess = stated_rate or (rates[-1] if rates else None), ""
    if not rate:
        usual = [m for m in found["M"] if (m[0] <= 25e6 and m[0] != _NFC) or m[0] in _HIGH_RATES]
        rate, guess = min(usual, default=(None, ""))
    others = [value for value, _ in found["M"] + found["k"][:-1] if value != rate]
    centers = [value for value, _ in found["hz"]] + others
    # A width is often named too, but is no more than the rate.
    center = next((value for value in centers if value > (rate or 0)), centers[0] if centers else None)
    return Tuning(rate, center, "" if center else guess)
