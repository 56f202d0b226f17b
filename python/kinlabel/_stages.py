"""Each stage as a function on arrays. All take `threads`, `progress` and `settings`, as `classify` does."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _convert, _native

if TYPE_CHECKING:
    import scipy.sparse


def list_images(folder: _convert.Path) -> dict[str, Path]:
    """The id and path of each image below a folder, in the order that every job uses."""
    return dict(_convert.job({}).images(folder))


def _picture(image: Any) -> Any:
    if isinstance(image, str | os.PathLike | bytes):
        return image
    if isinstance(image, bytearray | memoryview):
        return bytes(image)
    pixels = np.asarray(image.convert("RGB") if hasattr(image, "convert") else image)
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (1,), (3,)):
        raise ValueError(
            f"an image is {pixels.dtype} of shape {pixels.shape}; give uint8, as height x width or height x width x 3"
        )
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)))


def embed(images: _convert.Path | Iterable[Any], **options: Any) -> NDArray[np.float32]:
    """A row of features for each image: of a folder, or of paths, encoded bytes, pixel arrays or Pillow images.

    The options are `backbone` and `precision`. An unreadable image is an error; the others stay in the cache.
    """
    pictures = [
        _picture(one) for one in (list_images(images).values() if isinstance(images, str | os.PathLike) else images)
    ]
    if not pictures:
        raise ValueError("there are no images to embed")
    values, reasons = _native.Embedder(_convert.job(options, on_disk=True), None).embed(pictures)
    if failed := [at for at, reason in enumerate(reasons) if reason]:
        name = pictures[failed[0]] if isinstance(pictures[failed[0]], str | os.PathLike) else f"image {failed[0]}"
        raise ValueError(
            f"{len(failed)} of the images cannot be read; leave them out. The first is {name}: {reasons[failed[0]]}"
        )
    return values.reshape(len(pictures), -1)


def rank(features: ArrayLike, depth: int | None = None, **options: Any) -> NDArray[np.uint32]:
    """For each row, the numbers of its `depth` nearest rows, itself first. The option is `metric`."""
    return _native.rank(_convert.job(options | {"depth": depth}), _convert.matrix(features))


def _lists(lists: ArrayLike) -> NDArray[np.uint32]:
    array = np.asarray(lists)
    if array.ndim != 2 or array.dtype.kind not in "iu":
        raise ValueError(
            f"the lists are {array.dtype} of shape {array.shape}; give a row of whole numbers for each item"
        )
    if array.dtype != np.uint32 and array.size and not 0 <= array.min() <= array.max() < len(array):
        raise ValueError(
            f"the lists hold {array.min()} to {array.max()}, but the {len(array)} items are numbered from 0"
        )
    return np.require(array, np.uint32, ["C", "A", "E"])


def rerank(
    lists: ArrayLike, method: str | None = None, *, k: int | None = None, fuse: Iterable[ArrayLike] = (), **options: Any
) -> NDArray[np.uint32]:
    """Better lists, by "cprr", "lhrr", "rdpac" or "rfe", with any further lists fused in. `depth` is L."""
    return _native.rerank(
        _convert.job({"rerank": method, "rerank_k": k} | options), [_lists(one) for one in (lists, *fuse)]
    )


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


def graph(lists: ArrayLike, kind: str | None = None, *, k: int | None = None, **options: Any) -> Graph:
    """Link each item to the first `k` of its list: to all for "knn", or for "reciprocal" to those that list it too."""
    checked = _lists(lists)
    return Graph(len(checked), *_native.graph(_convert.job({"graph": kind, "graph_k": k} | options), checked))
