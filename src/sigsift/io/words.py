"""What a column of text stands for: words in several spellings, or dates and times."""

import unicodedata
from typing import TYPE_CHECKING

import numpy as np

from sigsift.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_STAMP = (
    r"(?i)^(?<date>(?:\d{1,4}|[a-z]{3,9})[-/. ]+(?:\d{1,2}|[a-z]{3,9})[-/., ]+\d{1,4})?"
    r"(?:(?:^|[T, ]+)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:Z|UTC|(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?$"
)
ISO, CLOCK, _SHORT = "%Y-%m-%d", "%H:%M", "%y-%m-%d"
FORMS = ISO, CLOCK, *(f"{a}-{year}" for a in ("%d-%m", "%m-%d", "%d-%B", "%B-%d") for year in ("%Y", "%y"))


def spelling(text: str) -> str:
    """What two spellings of one word share. Case is kept in short codes, such as the genotypes Aa and AA."""
    plain = " ".join(unicodedata.normalize("NFKC", text).removesuffix(".").split())
    return plain.casefold() if len(plain) > 2 or plain.casefold() == "no" else plain


def _parts(cells: "pl.Series") -> "pl.DataFrame":
    return cells.str.strip_chars().str.extract_groups(_STAMP).struct.unnest()


def _days(parts: "pl.DataFrame", form: str) -> np.ndarray:
    days, seconds = _moments(parts, form)
    return days + seconds / 86400


def _moments(parts: "pl.DataFrame", form: str) -> tuple[np.ndarray, np.ndarray]:
    """Whole days, which are NaN where a cell is not of that form, and the seconds into them."""
    import polars as pl

    hour, minute, second, hours, minutes = (
        parts[key].str.replace(",", ".").cast(pl.Float64).fill_null(0).to_numpy()
        for key in ("hour", "minute", "second", "hours", "minutes")
    )
    half, is_west = parts["half"].str.to_lowercase().fill_null("").to_numpy(), parts["sign"].eq_missing("-")
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    zone = np.where(is_west, -1, 1) * (60 * hours + minutes)
    time = 60 * (60 * hour + minute - zone) + second
    if form == CLOCK:
        return np.where(parts["date"].is_null() & parts["hour"].is_not_null(), 0, np.nan), time
    dates = parts["date"].str.replace_all("[-/., ]+", "-").str.to_date(form, strict=False)
    return np.where(dates.dt.year().to_numpy() >= 1000, dates.to_physical().to_numpy(), np.nan), time


def date_form(cells: np.ndarray, name: str) -> str | None:
    """The order of day, month and year in these strings, or None unless most are dates or times of day."""
    import polars as pl

    text = pl.Series(cells[:: 1 + len(cells) // 5000].tolist(), dtype=pl.String).drop_nulls()
    if text.str.contains(_STAMP).sum() <= len(text) / 2:
        return None
    parts = _parts(text)
    readings = {form: _days(parts, form) for form in FORMS}
    counts = {form: np.isfinite(values).sum() for form, values in readings.items()}
    best, *rivals = [form for form, count in counts.items() if count == max(counts.values())]
    if counts[best] <= len(text) / 2:
        return None
    readings[_SHORT] = short = _days(parts, _SHORT)
    if np.isfinite(short).sum() == counts[best] and np.nanstd(short) < np.nanstd(readings[best]):
        rivals.append(_SHORT)  # rare, but likely where it brings the dates closer together
    for rival in rivals:
        if (differs := np.abs(readings[rival] - readings[best]) > 0).any():
            raise InputError(
                f"column {name}: the date {text[int(differs.argmax())]!r} can be read in more than one"
                " order; write dates as 2024-01-31, or drop the column, or make it categorical"
            )
    return best


def days(cells: np.ndarray, form: str, name: str) -> np.ndarray:
    """Days since 1970, or since midnight, of strings in a form from `date_form` or else as 2024-01-31.

    >>> days(np.array(["2/1/1970 6:00 PM", "1970-01-02T00:00+06:00"]), "%d-%m-%Y", "when")
    array([1.75, 0.75])
    """
    import polars as pl

    text = pl.Series(cells.tolist(), dtype=pl.String)
    values = _days(parts := _parts(text), form)
    if np.isnan(values).any() and form != CLOCK:
        values = np.where(np.isnan(values), _days(parts, ISO), values)
    if np.isnan(values).any():
        cell = text[int(np.isnan(values).argmax())]
        raise InputError(f"column {name}: {cell!r} is no date or time of the form {form}")
    return values


def seconds(cells: "pl.Series") -> np.ndarray | None:
    """A column of dates or times in seconds from some start, or None if it is not one.

    Of day and month, the order counts that brings the rows closest together.
    """
    if cells.head(20).str.contains(r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.\d]*Z?$").all():  # sooner done so
        plain = cells.str.replace("T", " ").str.strip_suffix("Z")
        stamps = plain.str.to_datetime("%F %T%.f", time_unit="ns", strict=False).to_physical()
        if stamps.count():
            return (stamps - stamps.drop_nulls()[0]).to_numpy() / 1e9

    def completed(some: "pl.Series") -> "pl.DataFrame":
        """A month gets a day, and minutes and seconds an hour."""
        for short, whole in (
            (r"^\d{4}-\d\d$", "${0}-01"),
            (r"^\d:\d\d[.,]\d+$", "0${0}"),
            (r"^\d\d:\d\d[.,]\d+$", "0:${0}"),
        ):
            some = some.str.replace(short, whole)
        return _parts(some)

    sample = completed(cells.gather_every(1 + len(cells) // 400))
    if not (sample["date"].count() or sample["hour"].count()):
        return None
    readings = {form: _days(sample, form) for form in FORMS}
    ranks = {form: (-np.isfinite(d).sum(), np.nansum(np.abs(np.diff(d)))) for form, d in readings.items()}
    form = min(ranks, key=ranks.__getitem__)
    if -ranks[form][0] <= len(sample) / 2:
        return None
    days, time = _moments(completed(cells), form)
    times = 86400 * (days - np.nanmin(days)) + time
    if form == CLOCK:  # past midnight
        times[np.isfinite(times)] = np.unwrap(times[np.isfinite(times)], period=86400)
    return times
