"""Each stage as a function on arrays. The arguments that they share with `classify` mean the same here."""

import io
import pathlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _frames, _native, _options
from ._arrays import Graph
from ._inputs import is_path
from ._types import Automatic, CacheDir, GraphKind, Metric, Path, Precision, Preset, Rerank, Settings


def list_images(folder: Path) -> dict[str, pathlib.Path]:
    """The id and path of each image below a folder, in the order that every job uses."""
    return dict(_options.job({}).images(folder))


def _from_pillow(image: Any) -> Any:
    """The upright pixels of a Pillow image; or a TIFF file of them, if they are deep or transparent.

    Pillow's own conversion to RGB would clip the first kind, and show whatever colour lies beneath the second.
    """
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image, np.float32)
    elif image.has_transparency_data:
        # Pillow converts premultiplied grey only to LA.
        pixels = np.asarray((image.convert("LA") if image.mode == "La" else image).convert("RGBA"))
    else:
        return _picture(np.asarray(image.convert("RGB")))
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "TIFF")
    return file.getvalue()


def _picture(image: Any) -> Any:
    if is_path(image) or isinstance(image, bytes):
        return image
    if isinstance(image, bytearray | memoryview):
        return bytes(image)
    if hasattr(image, "getexif"):
        return _from_pillow(image)
    pixels = np.asarray(image)
    is_grey_or_rgb = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3))
    if pixels.dtype != np.uint8 or not is_grey_or_rgb:
        raise ValueError(
            f"an image is {pixels.dtype} of shape {pixels.shape}; give uint8, as height x width or height x width x 3"
        )
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3)))


def embed(
    images: Any,
    *,
    backbone: Path | None = None,
    precision: Precision | None = None,
    subject: Automatic | None = None,
    cache_dir: CacheDir | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    settings: Settings | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[np.float32]:
    """A row of features for each image: of a folder, or of paths, encoded bytes, pixel arrays or Pillow images.

    An unreadable image is an error; the others stay in the cache. The features of several backbones stand side by
    side. An array cannot say what made it, so pictures are shown whole unless `subject` is "auto", and class names
    cannot be used with it. `save_features` has neither limit.
    """
    job = _options.job(locals(), on_disk=True)
    pictures = [_picture(one) for one in (list_images(images).values() if is_path(images) else images)]
    if not pictures:
        raise ValueError("there are no images to embed")
    values, reasons = _native.Embedder(job, None).embed(pictures)
    failed = [number for number, reason in enumerate(reasons) if reason]
    if failed:
        first = failed[0]
        name = pictures[first] if is_path(pictures[first]) else f"image {first}"
        raise ValueError(
            f"{len(failed)} of the images cannot be read; leave them out. The first is {name}: {reasons[first]}"
        )
    return values.reshape(len(pictures), -1)


def save_features(
    folder: Path,
    out: Path,
    *,
    shard: str | None = None,
    boxes: Path | None = None,
    backbone: Path | None = None,
    precision: Precision | None = None,
    subject: Automatic | None = None,
    cache_dir: CacheDir | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    settings: Settings | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> int:
    """Write the features of a folder's images to a file, as the command `embed` does, and return their number.

    `classify` gives the same on that file as on the folder. `shard`, such as "0/8", picks one part of the images.
    """
    return _options.job(locals(), on_disk=True).embed(folder, boxes, shard, out)


def rank(
    features: ArrayLike,
    depth: int | None = None,
    *,
    metric: Metric | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    settings: Settings | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[np.uint32]:
    """For each row, the numbers of its `depth` nearest rows, itself first."""
    return _native.rank(_options.job(locals()), _frames.features(features))


def rerank(
    lists: ArrayLike,
    method: Rerank | None = None,
    *,
    k: int | None = None,
    depth: int | None = None,
    fuse: Iterable[ArrayLike] = (),
    preset: Preset | None = None,
    config: Path | None = None,
    settings: Settings | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[np.uint32]:
    """Better lists, with any further lists fused in. `k` and `depth` are the methods' K and L."""
    job = _options.job({**locals(), "rerank": method, "rerank_k": k})
    return _native.rerank(job, [_arrays.ranked_lists(one) for one in (lists, *fuse)])


def graph(
    lists: ArrayLike,
    kind: GraphKind | None = None,
    *,
    k: int | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    settings: Settings | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Graph:
    """Link each item to the first `k` of its list: to all for "knn", or for "reciprocal" to those that list it too."""
    job = _options.job({**locals(), "graph": kind, "graph_k": k})
    checked = _arrays.ranked_lists(lists)
    edge_index, edge_weight = _native.graph(job, checked)
    return Graph(len(checked), edge_index, edge_weight)
