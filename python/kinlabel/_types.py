"""The types of the arguments that several functions share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

_T = TypeVar("_T")

Path: TypeAlias = str | os.PathLike[str]
#: The arguments of a call by their keywords, and the dictionaries that the native module takes.
Fields: TypeAlias = dict[str, Any]
#: One value, or for `evaluate` a list of values to try.
Axis: TypeAlias = _T | Sequence[_T]
#: Any settings by their paths, such as `{"network.epochs": 100}`.
Settings: TypeAlias = Mapping[str, object]
#: A folder; or True for the command's cache, and False for none.
CacheDir: TypeAlias = Path | bool
Switch: TypeAlias = bool | Literal["on", "off"]
Automatic: TypeAlias = Literal["auto", "off"]
#: A list of classes; a description for each; or a file of either.
ClassList: TypeAlias = Path | Mapping[Any, str | None] | Iterable[Any]

Preset: TypeAlias = Literal["default", "paper"]
Precision: TypeAlias = Literal["auto", "f32", "int16", "int8"]
Projection: TypeAlias = Literal["umap", "none"]
Metric: TypeAlias = Literal["cosine", "euclidean"]
Rerank: TypeAlias = Literal["none", "cprr", "lhrr", "rdpac", "rfe"]
GraphKind: TypeAlias = Literal["knn", "reciprocal", "fuzzy"]
NodeFeatures: TypeAlias = Literal["features", "projection"]
Classifier: TypeAlias = Literal[
    "ridge", "gcn", "sgc", "appnp", "gat", "arma", "logistic", "centroid", "spreading", "poisson"
]
LabelRows: TypeAlias = Literal["given", "all"]
TableFormat: TypeAlias = Literal["csv", "parquet"]
ExportFormat: TypeAlias = Literal["label-studio", "huggingface"]
