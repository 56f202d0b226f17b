"""Label a whole collection from a few examples. docs/python.md is the guide."""

from typing import TYPE_CHECKING

from ._arrays import Graph
from ._jobs import classify, evaluate, load, search, suggest
from ._native import VERSION as __version__
from ._results import Classification, Evaluation, Model, Predictions
from ._stages import embed, graph, list_images, rank, rerank, save_features

if TYPE_CHECKING:
    from ._estimators import UMAP, KinlabelClassifier

__all__ = [
    "UMAP",
    "Classification",
    "Evaluation",
    "Graph",
    "KinlabelClassifier",
    "Model",
    "Predictions",
    "__version__",
    "classify",
    "embed",
    "evaluate",
    "graph",
    "list_images",
    "load",
    "rank",
    "rerank",
    "save_features",
    "search",
    "suggest",
]


def __getattr__(name: str) -> object:
    # scikit-learn is optional, and takes a second to import.
    if name in ("UMAP", "KinlabelClassifier"):
        from . import _estimators

        return getattr(_estimators, name)
    raise AttributeError(f"module 'kinlabel' has no attribute {name!r}")
