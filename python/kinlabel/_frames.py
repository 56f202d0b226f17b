"""The features among the columns of a pandas DataFrame, which are found by the same rule as in a file."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._types import Fields

_NUMERIC_KINDS = "biuf"


def _list_length(cell: Any) -> int | None:
    """The number of numbers in a cell that holds a list or an array."""
    if not isinstance(cell, list | tuple) and not getattr(cell, "ndim", 0):
        return None
    array = np.asarray(cell)
    return array.size if array.dtype.kind in _NUMERIC_KINDS else 0


def _describe(name: object, column: Any) -> Fields:
    is_numeric = column.dtype.kind in _NUMERIC_KINDS
    list_length = None if is_numeric or column.empty else _list_length(column.iloc[0])
    is_distinct = column.dtype.kind in "iu" and bool(column.is_unique)
    return {"name": str(name), "is_numeric": is_numeric, "is_distinct": is_distinct, "list_length": list_length}


def features(value: Any) -> NDArray[np.float32]:
    """The embedding of a DataFrame, or else its numbers. Anything else is taken whole, as a matrix."""
    if not _arrays.is_pandas(value, "DataFrame"):
        return _arrays.matrix(value)
    frame = value.infer_objects()
    columns = [_describe(name, column) for name, column in frame.items()]
    chosen, passed_over = _native.feature_columns(columns)
    if passed_over is not None:
        warnings.warn(f"the features of the DataFrame leave out {passed_over}", stacklevel=2)
        frame = frame.iloc[:, chosen]
    if columns[chosen[0]]["list_length"] is None:
        return _arrays.matrix(frame)
    rows = [np.ravel(cell) for cell in frame.iloc[:, 0]]
    if len({len(row) for row in rows}) > 1:
        raise ValueError(f"the lists in the column {frame.columns[0]!r} differ in length; give every item the same")
    return _arrays.matrix(rows)
