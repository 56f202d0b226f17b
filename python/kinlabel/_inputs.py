"""The items of a call, and all that comes with them, as the native module takes them."""

import os
from typing import Any

import numpy as np

from . import _arrays, _frames
from ._types import Fields, Path


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def paths(value: Any) -> list[Path]:
    """A path or a list of paths, as a list. For anything else it is empty."""
    if is_path(value):
        return [value]
    return list(value) if isinstance(value, list | tuple) and all(map(is_path, value)) else []


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def cells(column: Any) -> list[str | None]:
    return [None if is_missing(cell) else str(cell) for cell in column]


def check_order(value: Any, ids: list[str] | None, what: str) -> None:
    """Rows are taken in their order, so a pandas index that says otherwise is refused."""
    if not _arrays.is_pandas(value, "DataFrame", "Series"):
        return
    if list(map(str, value.index)) != (ids or list(map(str, range(len(value))))):
        raise ValueError(f"the index of {what} is not the items' ids in their order; reorder it, or give an array")


def _several(value: Any) -> list[Any]:
    """An argument that is a list of files and arrays, or just one."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _view(view: Any, ids: list[str] | None) -> Any:
    check_order(view, ids, "a view")
    return view if is_path(view) else _frames.features(view)


def _fused(source: Any, ids: list[str] | None) -> Any:
    if is_path(source):
        return os.fspath(source)
    check_order(source, ids, "the features to fuse in")
    return _arrays.ranked_lists(source) if _arrays.holds_integers(np.asarray(source)) else _frames.features(source)


def _columns(columns: Any, ids: list[str] | None) -> list[tuple[str, list[str | None]]]:
    named = []
    for name, column in () if columns is None else columns.items():
        check_order(column, ids, f"the column {name!r}")
        named.append((str(name), cells(column)))
    return named


def input_fields(arguments: Fields) -> Fields:
    items = arguments["items"]
    files = paths(items)
    array = None if files else _frames.features(items)
    given_ids = arguments.get("ids")
    if given_ids is None and _arrays.is_pandas(items, "DataFrame"):
        given_ids = items.index
    if given_ids is not None and bool(files) != is_path(given_ids):
        raise ValueError("ids are a file for a features file, and a sequence for an array")
    ids = None if files or given_ids is None else [str(one) for one in given_ids]

    columns = arguments.get("columns")
    lists = arguments.get("lists")
    if lists is not None and not is_path(lists):
        lists = _arrays.ranked_lists(lists)
    edges = arguments.get("edges")
    if edges is not None and not is_path(edges):
        edges = _arrays.graph_fields(edges, None if array is None else len(array))
    return {
        "array": array,
        "ids": ids,
        "paths": files,
        "ids_file": given_ids if files else None,
        "columns": [] if is_path(columns) else _columns(columns, ids),
        "columns_file": columns if is_path(columns) else None,
        "group_column": arguments.get("group_column"),
        "group_by_folder": arguments.get("group_by_folder", False),
        "boxes": arguments.get("boxes"),
        "views": [_view(view, ids) for view in _several(arguments.get("views"))],
        "lists": lists,
        "edges": edges,
        "fuse": [_fused(source, ids) for source in _several(arguments.get("fuse"))],
    }
