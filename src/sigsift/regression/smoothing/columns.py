"""Categorical columns: finding them, numbering their values, and their bandwidths.

A column's levels are None if it is numeric, and otherwise its values in order: all numbers or all text.
A column of dates is numeric, in days, and has a form: that in which its text is read.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, time
from numbers import Integral
from typing import Any

import numpy as np

from sigsift.errors import InputError
from sigsift.io import words
from sigsift.regression.smoothing.points import APART, FLAT
from sigsift.simd import Array

Levels = list[Array | None]
Forms = list[str | None]


def place(key: Any, names: Sequence[str], what: str) -> int:
    """Where a column is, given its name or its number."""
    if isinstance(key, Integral) and not isinstance(key, bool) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    if isinstance(key, str) and key in names:
        return list(names).index(key)
    raise InputError(f"{what}: there is no column {key!r} among {', '.join(names[:40])}")


def listed(keys: Any) -> list[Any]:
    return (
        []
        if keys is None
        else list(keys)
        if isinstance(keys, Iterable) and not isinstance(keys, str)
        else [keys]
    )


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def _is_labelled(dtype: Any) -> bool:
    return str(dtype).lower().startswith(("categor", "enum", "str", "object", "date", "time", "duration"))


def may_hold_text(X: Any) -> bool:
    if _is_frame(X):
        return any(map(_is_labelled, X.dtypes))
    return isinstance(X, list | tuple) or getattr(getattr(X, "dtype", None), "kind", "f") in "OUTMm"


def split(X: Any) -> list[Any]:
    """The columns of a pandas or polars frame, or of anything like an array."""
    if _is_frame(X):
        return [X.iloc[:, c] for c in range(X.shape[1])] if hasattr(X, "iloc") else X.get_columns()
    is_dated = getattr(getattr(X, "dtype", None), "kind", "f") in "Mm"
    if (array := np.asarray(X, None if is_dated else object)).ndim != 2:
        raise InputError(f"Expected 2D array, got shape {array.shape}. Reshape your data to (rows, columns)")
    return list(array.T)


def _values(column: Any, name: str, as_text: bool) -> Array:
    """Floats, or strings if there is text that is no number or `as_text` asks for it."""
    cells = np.asarray(column, "datetime64[ns]" if getattr(column.dtype, "tz", None) else None)
    if cells.dtype == object and len(cells) and isinstance(cells[0], date | time):
        cells = np.array([str(cell) for cell in cells], object)
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "D")
    if cells.dtype.kind == "M":
        return (cells - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    if cells.dtype.kind == "c":
        raise InputError(f"column {name} holds {cells.dtype}; real numbers or text are needed")
    if cells.dtype.kind not in "OUT":
        return cells.astype(float)
    are_text = np.fromiter((isinstance(cell, str) for cell in cells), bool, len(cells))
    if not are_text.any():
        return np.asarray(
            column.to_numpy(float, na_value=np.nan) if hasattr(column, "iloc") else cells, float
        )
    if not as_text:
        with suppress(ValueError, TypeError):
            return cells.astype(float)
    if not are_text.all():
        row = int(are_text.argmin())
        raise InputError(f"column {name} holds text, but {cells[row]!r} in row {row}; fill or drop that row")
    return cells.astype(object)


def _distinct(values: Array) -> Array:
    """In order, with each word in its commonest spelling."""
    if values.dtype != object:
        return np.unique(values)
    counts = Counter(values.tolist())
    usual = {words.spelling(word): word for word in sorted(counts, key=lambda word: (counts[word], word))}
    return np.array([usual[key] for key in sorted(usual)], object)


def find_levels(X: Any, names: Sequence[str], categorical: Any, ordered: Any) -> tuple[Levels, Array, Forms]:
    """Each column's levels, which columns are ordered, and the form of each that holds dates."""
    unordered = {place(key, names, "categorical") for key in listed(categorical)}
    orders = ordered if isinstance(ordered, Mapping) else dict.fromkeys(listed(ordered))
    orders = {place(key, names, "ordered"): order for key, order in orders.items()}
    if both := unordered & orders.keys():
        raise InputError(f"column {names[min(both)]} cannot be both categorical and ordered")
    levels: Levels = []
    forms: Forms = [None] * len(names)
    for c, (column, name) in enumerate(zip(split(X), names, strict=True)):
        kind = str(column.dtype).lower()
        has_order = getattr(column.dtype, "ordered", False) or kind.startswith("enum")
        if has_order and c not in unordered and orders.get(c) is None:
            orders[c] = list(column.dtype.categories)
        if orders.get(c) is not None:
            order = _values(np.array(listed(orders[c]), object), name, True)
            if not 0 < len(set(order)) == len(order):
                raise InputError(f"the order of column {name} must name each value once")
            levels.append(order)
            continue
        values = _values(column, name, _is_frame(X) and kind != "object" and c not in orders)
        if c not in unordered and c not in orders and not kind.startswith(("categor", "enum")):
            is_date = kind.startswith(("date", "timestamp"))
            is_span = kind.startswith(("timedelta", "duration"))
            if is_date or is_span:
                forms[c] = words.ISO if is_date else words.CLOCK
            elif values.dtype == object:
                forms[c] = words.date_form(values, name)
        if values.dtype == object and c in orders:
            raise InputError(f"column {name} holds text, so its order must be given: list its values")
        is_categorical = values.dtype == object or kind.startswith("categor") or c in unordered or c in orders
        levels.append(_distinct(values) if is_categorical and not forms[c] else None)
    return levels, np.isin(np.arange(len(names)), list(orders)), forms


def encode(X: Any, names: Sequence[str], levels: Levels, ordered: Array, forms: Forms) -> Array:
    """X as numbers. A new unordered value is -1, unlike all others; a new ordered number falls in between."""
    columns = []
    for column, name, known, is_ordered, form in zip(split(X), names, levels, ordered, forms, strict=True):
        is_text = known is not None and known.dtype == object
        values = _values(column, name, is_text)
        if form and values.dtype == object:
            values = words.days(values, form, name)
        if len(values) and is_text != (values.dtype == object):
            raise InputError(f"column {name} must hold {'text' if is_text else 'numbers'}, not {values[0]!r}")
        if not is_text and not np.isfinite(values).all():
            raise InputError(f"column {name} has NaN or infinity in row {np.isfinite(values).argmin()}")
        if known is not None and is_ordered and not is_text and (np.diff(known) > 0).all():
            values = np.interp(values, known, np.arange(len(known)))
        elif known is not None:
            codes = {level: code for code, level in enumerate(known.tolist())}
            if is_text:
                spelt = {words.spelling(level): code for level, code in codes.items()}
                codes |= {word: spelt.get(words.spelling(word), -1) for word in set(values) - set(codes)}
            numbered = np.array([codes.get(value, -1) for value in values.tolist()], float)
            if is_ordered and (numbered < 0).any():
                raise InputError(f"column {name}: {values[numbered.argmin()]!r} has no place in its order")
            values = numbered
        columns.append(values)
    return np.column_stack(columns)


def to_lambda(precision: float, others: int) -> float:
    """Li and Racine's λ if `others` is 0; Aitchison and Aitken's if that counts the other categories."""
    ratio = float(np.exp(-precision / 2))
    return others * ratio / (1 + others * ratio) if others else ratio


def from_lambda(value: float, others: int, name: str) -> float:
    most = others / (others + 1) if others else 1.0
    if not 0 <= value <= most + 1e-9:
        raise InputError(
            f"the bandwidth of the categorical column {name} must be in [0, {most:.4g}], not {value}"
        )
    ratio = value / (others * (1 - value)) if others else value
    return float(np.clip(-2 * np.log(ratio + 1e-300), FLAT, APART))
