"""Features, ranked lists and graphs in memory, in the forms that the native module takes."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._types import Fields

if TYPE_CHECKING:
    import scipy.sparse

_Number = TypeVar("_Number", bound=np.generic)


def _contiguous(array: Any, dtype: type[_Number]) -> NDArray[_Number]:
    """It is copied only if it is not such an array already."""
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


def is_pandas(value: object, *kinds: str) -> bool:
    """Whether it is, say, a "DataFrame". This does not import pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, kind) for kind in kinds))


def matrix(features: Any) -> NDArray[np.float32]:
    """Contiguous float32 features are used where they lie; any others are copied once."""
    dense = features.toarray() if hasattr(features, "toarray") else features
    array = _contiguous(dense, np.float32)
    if array.ndim != 2:
        raise ValueError(f"the array has the shape {array.shape}; give a row of numbers for each item")
    return array


def _item_numbers(array: NDArray[Any], items: int, what: str) -> NDArray[np.uint32]:
    # A number out of range could wrap around to a valid one. The library checks those that need no conversion.
    if array.dtype != np.uint32 and array.size and not 0 <= array.min() <= array.max() < items:
        raise ValueError(f"the {what} hold {array.min()} to {array.max()}, but the {items} items are numbered from 0")
    return _contiguous(array, np.uint32)


def holds_integers(array: NDArray[Any]) -> bool:
    return bool(np.issubdtype(array.dtype, np.integer))


def ranked_lists(lists: ArrayLike) -> NDArray[np.uint32]:
    array = np.asarray(lists)
    if array.ndim != 2 or not holds_integers(array):
        raise ValueError(
            f"the lists are {array.dtype} of shape {array.shape}; give a row of whole numbers for each item"
        )
    return _item_numbers(array, len(array), "lists")


@dataclass(frozen=True, eq=False)
class Graph:
    """Directed edges without self-loops. `torch.from_numpy(graph.edge_index)` is what PyTorch Geometric takes."""

    items: int
    edge_index: NDArray[np.int64]
    edge_weight: NDArray[np.float32]

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """Entry (i, j) is the weight of the edge from i to j."""
        import scipy.sparse

        return scipy.sparse.csr_array((self.edge_weight, tuple(self.edge_index)), shape=(self.items, self.items))


def _as_graph(edges: Any, items: int | None) -> Graph:
    if isinstance(edges, Graph):
        return edges
    if hasattr(edges, "tocoo"):
        if edges.shape[0] != edges.shape[1]:
            raise ValueError(f"the graph has the shape {edges.shape}; give a row and a column for each item")
        entries = edges.tocsr().tocoo()
        return Graph(edges.shape[0], np.stack([entries.row, entries.col]), entries.data)
    if items is None:
        raise ValueError("an edge_index does not say how many items there are; give a kinlabel.Graph")
    edge_index = np.asarray(edges)
    return Graph(items, edge_index, np.ones(edge_index.shape[-1:], np.float32))


def graph_fields(edges: Any, items: int | None) -> Fields:
    """Takes a `Graph`, a SciPy sparse matrix, or an `edge_index` over this many `items`."""
    graph = _as_graph(edges, items)
    ends = np.asarray(graph.edge_index)
    weights = _contiguous(graph.edge_weight, np.float32)
    if ends.shape != (2, *weights.shape) or weights.ndim != 1 or not holds_integers(ends):
        raise ValueError(
            f"the edge_index is {ends.dtype} of shape {ends.shape}; "
            "give two rows of whole numbers, the sources and the targets, and a weight for each edge"
        )
    sources, targets = _item_numbers(ends, graph.items, "edges")
    return {"items": graph.items, "sources": sources, "targets": targets, "weights": weights}
