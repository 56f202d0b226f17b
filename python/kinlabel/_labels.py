"""The labels of a call as the native module takes them. It knows only text, so the caller's own values stay here."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _arrays, _inputs
from ._types import Fields

#: The caller's own value for the text of each class.
Values: TypeAlias = dict[str, Any]

#: scikit-learn's mark of an unlabelled sample.
_UNLABELLED = -1


def label_text(value: Any) -> str | None:
    """None for the ways of saying "unlabelled": None, -1, NaN, pandas' NA and the empty string."""
    if isinstance(value, str):
        return str(value) or None
    if _inputs.is_missing(value) or value == _UNLABELLED:
        return None
    is_whole_float = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if is_whole_float else str(value)


def texts(labels: Any) -> tuple[list[str | None], Values]:
    """Each label as text, and the caller's own value for each text."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "U":
        # NumPy turns the -1 or NaN among names into text.
        labels = np.where(np.isin(labels, ["-1", "nan"]), "", labels)
    labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    text_of = {value: label_text(value) for value in set(labels)}
    return list(map(text_of.get, labels)), {text: value for value, text in text_of.items() if text is not None}


def _by_position(labels: Any) -> tuple[Fields, Values]:
    names, values = texts(labels)
    return {"by_position": names}, values


def _by_id(ids: Any, labels: Any) -> tuple[Fields, Values]:
    names, values = texts(list(labels))
    return {"by_id": [(str(one), name) for one, name in zip(ids, names, strict=True) if name is not None]}, values


def _from_frame(frame: Any, id_column: Any, label_column: Any) -> tuple[Fields, Values]:
    """The library finds the ids and any statuses, as in a file. The index is one more column."""
    label_column = "label" if label_column is None else label_column
    if label_column not in frame or (id_column is not None and id_column not in frame):
        raise ValueError(f"the labels have the columns {list(frame.columns)}; name two with id_column and label_column")
    names, values = texts(frame[label_column])
    table = [(str(label_column), names)]
    if "id" not in frame and id_column is None:
        table.append(("id", _inputs.cells(frame.index)))
    for name, column in frame.items():
        holds_text = any(isinstance(cell, str | os.PathLike) for cell in column.dropna().head(1))
        if name != label_column and (holds_text or name in ("id", id_column)):
            table.append((str(name), _inputs.cells(column)))
    return {"table": table, "label_column": str(label_column)}, values


def _from_series(series: Any, items: Fields) -> tuple[Fields, Values]:
    has_row_for_each = items["array"] is not None and items["ids"] is None and len(series) == len(items["array"])
    if not has_row_for_each:
        return _by_id(series.index, series)
    index = series.index.tolist()
    row_numbers = list(range(len(series)))
    if index != row_numbers and set(index) == set(row_numbers):
        raise ValueError(
            "the labels' index is the row numbers in another order; pass labels.to_numpy() or labels.to_dict()"
        )
    return _by_position(series)


def _given(arguments: Fields, items: Fields) -> tuple[Fields, Values]:
    labels = arguments["labels"]
    if labels is None:
        return {}, {}
    if _arrays.is_pandas(labels, "DataFrame"):
        return _from_frame(labels, arguments["id_column"], arguments["label_column"])
    if _arrays.is_pandas(labels, "Series"):
        return _from_series(labels, items)
    if isinstance(labels, Mapping):
        return _by_id(labels.keys(), labels.values())
    files = _inputs.paths(labels)
    # A list of strings is class names, unless every one is a file.
    if _inputs.is_path(labels) or (files and all(map(os.path.isfile, files))):
        return {"files": files}, {}
    return _by_position(labels)


def _declared(classes: Any, prior: Any, items: Fields) -> tuple[Fields, Values]:
    file = classes if _inputs.is_path(classes) else None
    names, values = (None, {}) if classes is None or file is not None else texts(classes)
    if names is not None and None in names:
        raise ValueError("None, -1, NaN and the empty string mean unlabelled, so they cannot be classes")
    if names is not None and _arrays.is_pandas(prior, "DataFrame") and texts(prior.columns)[0] != names:
        raise ValueError("the columns of the prior are not the classes in their order; reorder them, or give an array")
    _inputs.check_order(prior, items["ids"], "the prior")
    description_of = {label_text(name): text for name, text in classes.items()} if isinstance(classes, Mapping) else {}
    described = None if names is None else [(name, description_of.get(name) or "") for name in names]
    return {
        "classes": described,
        "classes_file": file,
        "prior": None if prior is None else _arrays.matrix(prior),
    }, values


def label_fields(arguments: Fields, items: Fields) -> tuple[Fields, Values]:
    """`items` is what `input_fields` made of the same call."""
    fields = {
        "files": [],
        "by_id": [],
        "table": [],
        "by_position": None,
        "from_folders": arguments["labels_from_folders"],
        "folder_level": arguments["folder_level"],
        "ignore_missing": arguments["ignore_missing"],
        "ignore_conflicts": arguments["ignore_conflicts"],
        "exact": arguments["exact_labels"],
        "rows": arguments["label_rows"],
    }
    for name in ("id_column", "label_column"):
        fields[name] = None if arguments[name] is None else str(arguments[name])
    given, given_values = _given(arguments, items)
    declared, declared_values = _declared(arguments["classes"], arguments["prior"], items)
    return fields | given | declared, given_values | declared_values
