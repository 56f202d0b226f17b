"""Turns what callers pass into what the native module takes.

Each function removes from `options` the keywords that it understands. `job` comes last, and hands the rest to the
library, which refuses any that it does not know.
"""

import os
import sys
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

Path: TypeAlias = str | os.PathLike[str]
Options: TypeAlias = dict[str, Any]


def _is_pandas(value: object, kind: str) -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _paths(value: object) -> list[Path]:
    if isinstance(value, str | os.PathLike):
        return [value]
    return (
        list(value)
        if isinstance(value, list | tuple) and all(isinstance(one, str | os.PathLike) for one in value)
        else []
    )


def matrix(features: Any) -> NDArray[np.float32]:
    """Contiguous float32 features are used where they lie; any others are copied once."""
    array = np.require(features.toarray() if hasattr(features, "toarray") else features, np.float32, ["C", "A", "E"])
    if array.ndim != 2:
        raise ValueError(f"the features have the shape {array.shape}; give a row of numbers for each item")
    return array


def source(items: Any, options: Options) -> Options:
    paths, ids, fuse = _paths(items), options.pop("ids", None), options.pop("fuse", [])
    if not _paths(fuse) and fuse is not None and len(fuse):
        raise ValueError("fuse takes files or backbones here; save an array with numpy.save first")
    if ids is None and _is_pandas(items, "DataFrame"):
        ids = items.index
    if ids is not None and bool(paths) != isinstance(ids, str | os.PathLike):
        raise ValueError("ids are a file for a features file, and a sequence for an array")
    return {
        "array": None if paths else matrix(items),
        "ids": None if paths or ids is None else [str(one) for one in ids],
        "paths": paths,
        "ids_file": ids if paths else None,
        "lists": options.pop("lists", None),
        "edges": options.pop("edges", None),
        "fuse": [os.fspath(one) for one in _paths(fuse)],
    }


def label_text(value: Any) -> str | None:
    """None for the ways of saying "unlabelled": None, -1, NaN, pandas' NA and the empty string."""
    if isinstance(value, str):
        return str(value) or None
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value or value == -1:
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def texts(values: Any) -> tuple[list[str | None], dict[str, Any]]:
    """Each label as text, and the caller's own value for each text."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        # NumPy turns the -1 or NaN among names into text.
        values = np.where(np.isin(values, ["-1", "nan"]), "", values)
    values = values.tolist() if hasattr(values, "tolist") else list(values)
    text_of = {value: label_text(value) for value in set(values)}
    return list(map(text_of.get, values)), {text: value for value, text in text_of.items() if text is not None}


def _frame_pairs(frame: Any, id_column: str | None, label_column: str, rows: str | None) -> list[tuple[Any, Any]]:
    if not {id_column or label_column, label_column} <= set(frame.columns):
        raise ValueError(f"the labels have the columns {list(frame.columns)}; name two with id_column and label_column")
    if "status" in frame and frame["status"].isin(["predicted", "unsure"]).any() and rows != "all":
        if rows != "given":
            raise ValueError(
                'these are predictions, and guesses must not pass for labels; use label_rows="given" or "all"'
            )
        frame = frame[frame["status"] == "given"]
    return list(zip(frame.get(id_column or "id", frame.index), frame[label_column], strict=True))


def labels(given: Any, items: Options, options: Options) -> tuple[Options, dict[str, Any]]:
    fields: Options = {"files": [], "by_id": [], "by_position": None, "rows": options.pop("label_rows", None)}
    fields |= {"from_folders": options.pop("labels_from_folders", False), "exact": options.pop("exact_labels", False)}
    values: dict[str, Any] = {}
    pairs: list[tuple[Any, Any]] | None
    columns = {name: options.pop(name, None) for name in ("id_column", "label_column")}
    if _is_pandas(given, "DataFrame"):
        pairs = _frame_pairs(given, columns["id_column"], columns["label_column"] or "label", fields["rows"])
        columns = dict.fromkeys(columns)
    elif _is_pandas(given, "Series"):
        by_position = items["array"] is not None and items["ids"] is None and len(given) == len(items["array"])
        if (
            by_position
            and (index := given.index.tolist()) != (rows := list(range(len(given))))
            and set(index) == set(rows)
        ):
            raise ValueError(
                "the labels' index is the row numbers in another order; pass labels.to_numpy() or labels.to_dict()"
            )
        pairs = None if by_position else list(given.items())
    else:
        pairs = list(given.items()) if isinstance(given, Mapping) else None
    if pairs is not None:
        names, values = texts([label for _, label in pairs])
        fields["by_id"] = [(str(key), name) for (key, _), name in zip(pairs, names, strict=True) if name is not None]
    elif (files := _paths(given)) and (not isinstance(given, list | tuple) or all(map(os.path.isfile, files))):
        fields["files"] = files
    elif given is not None:
        fields["by_position"], values = texts(given)
    return fields | {name: None if column is None else str(column) for name, column in columns.items()}, values


def destination(folder: Path | None, options: Options) -> Options | None:
    if folder is None:
        return None
    fields = {"format": None, "probabilities": False, "report": True, "export_folders": None}
    return {"folder": folder} | {name: options.pop(name, usual) for name, usual in fields.items()}


def _option_text(value: Any, switch: bool) -> str:
    if isinstance(value, list | tuple):
        return ",".join(_option_text(one, switch) for one in value)
    return ("on" if value else "off") if switch and isinstance(value, bool) else str(value)


def job(options: Options, *, on_disk: bool = False) -> _native.Job:
    """Work on files is cached like a command's; work on arrays only if `cache_dir` is given."""
    preset, config, threads = (options.pop(name, None) for name in ("preset", "config", "threads"))
    cache, stream = options.pop("cache_dir", None), sys.stderr if options.pop("progress", False) else None
    if threads is not None and threads < 1:
        raise ValueError(f"threads is {threads}; use at least 1")
    settings = options.pop("settings", None) or {}
    named = {name.replace("_", "-"): value for name, value in options.items()} | settings
    chosen = [(name, _option_text(value, "." not in name)) for name, value in named.items() if value is not None]
    return _native.Job(chosen, preset, config, on_disk if cache is None else cache, threads, stream)
