"""Applying a model to a table."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sigsift.atomic import PathLike, check_outputs, require_suffix
from sigsift.errors import InputError
from sigsift.io.frames import Frame, read_table
from sigsift.io.sinks import TABLE_SUFFIXES, write_table

if TYPE_CHECKING:
    from sigsift.estimator import TableModel


class TablePrediction(NamedTuple):
    columns: dict[str, np.ndarray]  # a value for each row of the table; NaN or None where an input is missing
    notes: tuple[str, ...]


def predict_table(
    model: "TableModel", table: Frame | PathLike, output: PathLike | None = None
) -> TablePrediction:
    """A model's predictions for every row of a table, whose columns are matched to the model's by name."""
    frame = table if isinstance(table, Frame) else read_table(table)
    if output is not None:
        require_suffix(output, TABLE_SUFFIXES)
        check_outputs([output], [frame.path])
    inputs = match_columns(frame, list(model.input_names()))
    text = [inputs.names[i] for i in model.text_columns()]
    inputs = inputs.as_text(text)
    whole = inputs.complete()
    X: Any = whole.drop(text).numbers()  # which refuses text in any other column
    if hasattr(model, "feature_names_in_"):
        X = whole.to_polars().rename(dict(zip(whole.names, model.input_names(), strict=True)))
    elif text:
        X = np.array([whole[name] for name in whole.names], object).T
    columns = model.predict_columns(X)
    if whole.n_dropped > frame.n_dropped:
        kept = ~inputs.missing().any(axis=1)
        for name, values in columns.items():
            is_numeric = values.dtype.kind in "biufc"
            columns[name] = np.full(len(inputs), np.nan * values[0] if is_numeric else None)
            columns[name][kept] = values
    if output is not None:
        write_table(output, columns)
    return TablePrediction(columns, whole.notes)


def match_columns(frame: Frame, names: list[str]) -> Frame:
    """The frame's columns of these names, in their order, as for a test table or a saved model.

    If either side has no names and the numbers of columns agree, they are taken in the order they have.
    """
    is_unnamed = not frame.has_header or all(name.isdecimal() for name in names)
    if is_unnamed and len(frame.names) == len(names):
        return frame
    if is_unnamed and not all(name.isdecimal() for name in frame.names):  # numbers would be a guess
        if len((frame := frame.drop(frame.identifiers())).names) == len(names):
            return frame
        raise InputError(
            f"{frame.name}: the model has {len(names)} columns without names; choose them from"
            f" {', '.join(frame.names[:40])}, as in FILE:NAME,NAME"
        )
    found = [frame.find(name) for name in names]
    if None in found or len(set(found)) < len(names):
        lacking = [name for i, name in enumerate(names) if found[i] is None or found[i] in found[:i]]
        has = ", ".join(frame.names[:40]) if frame.has_header else f"{len(frame.names)} columns and no header"
        raise InputError(f"{frame.name}: lacks the columns {', '.join(lacking[:20])}; it has {has}")
    return frame.select([name for name in found if name])
