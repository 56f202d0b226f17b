"""Embedding and prediction on Ray Data, with one backbone for each actor. Ray retries the work of a lost actor."""

import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.fs
import ray.data

from . import _native, _options
from ._labels import label_text
from ._results import Model
from ._stages import list_images
from ._types import CacheDir, Fields, Path, Precision

#: Images that an actor takes at a time.
_BATCH = 64
#: Blocks are the unit that is retried and written, so they stay small: about this many, within the two sizes below.
_BLOCKS = 64
_SMALLEST_BLOCK = _BATCH // 4
_LARGEST_BLOCK = 64 * _BATCH


def _locate(place: Path) -> tuple[pyarrow.fs.FileSystem, str]:
    files, path = pyarrow.fs.FileSystem.from_uri(place if "://" in str(place) else os.path.abspath(place))
    return files, path


def _listing(images: Path | Sequence[Path]) -> dict[str, str]:
    """Each image's id and its path or URI."""
    if not isinstance(images, str | os.PathLike):
        return {str(one): str(one) if "://" in str(one) else os.path.abspath(one) for one in images}
    if "://" not in str(images):
        return {name: os.path.abspath(path) for name, path in list_images(images).items()}
    files, root = _locate(images)
    names = (
        info.path.removeprefix(root).lstrip("/")
        for info in files.get_file_info(pyarrow.fs.FileSelector(root, recursive=True))
        if info.is_file
    )
    base, mark, query = str(images).partition("?")
    return {name: f"{base.rstrip('/')}/{quote(name)}{mark}{query}" for name in sorted(names) if _native.is_image(name)}


class _Worker:
    def __init__(self, options: Fields, model: Model | None, about: str) -> None:
        self.model = model
        self.about = about
        self.options = options
        self.embedder = _embedder(options, model)
        self.dimensions = len(self.embedder.embed([np.zeros((1, 1, 3), np.uint8)])[0])

    def __call__(self, batch: pa.Table) -> pa.Table:
        values, reasons = self.embedder.embed([_content(place) for place in batch["place"].to_pylist()])
        features = np.zeros((len(reasons), self.dimensions), np.float32)
        features[[reason is None for reason in reasons]] = values.reshape(-1, self.dimensions)
        if self.model is not None:
            return self.predictions(self.model, batch["id"], features, reasons)
        lists = pa.ListArray.from_arrays(
            np.arange(len(features) + 1, dtype=np.int32) * self.dimensions, features.ravel()
        )
        notes = [reason or "" for reason in reasons]
        return pa.table({"id": batch["id"], "features": lists, "provenance": [self.about] * len(notes), "note": notes})

    def predictions(self, model: Model, ids: pa.ChunkedArray, features: Any, reasons: list[str | None]) -> pa.Table:
        # One further row, dropped below, keeps a batch of unreadable images from being an error.
        padded = np.vstack([features, np.ones(self.dimensions, np.float32)])
        found = model.predict(padded, threads=self.options["threads"], min_confidence=self.options["min_confidence"])
        label, runner_up = (
            pa.array([label_text(one) for one in column[:-1]], pa.string())
            for column in (found.labels, found.runner_up)
        )
        notes = [reason or note for reason, note in zip(reasons, found.notes[:-1], strict=True)]
        confidence = pa.array(found.confidence[:-1], from_pandas=True)
        columns = (ids, label, confidence, found.status[:-1].tolist(), runner_up, notes)
        return pa.table(dict(zip(_native.COLUMNS, columns, strict=True)))


def _content(place: str) -> bytes | str:
    """A local file is read by the library. A fault in object storage is raised, so that Ray tries again."""
    if "://" not in place:
        return place
    files, path = _locate(place)
    with files.open_input_stream(path, compression=None) as stream:
        return bytes(stream.read())


def _embedder(options: Fields, model: Model | None) -> _native.Embedder:
    return _native.Embedder(_options.job(options), model._native if model else None)


def _run(images: Path | Sequence[Path], out: Path, model: Model | None, actors: int | None, options: Fields) -> None:
    files, folder = _locate(out)
    if files.get_file_info(pyarrow.fs.FileSelector(folder, allow_not_found=True)):
        raise ValueError(f"{out} is not empty, and its files would be taken for parts of this run; choose a new folder")
    if not (listing := _listing(images)):
        raise ValueError(f"there are no images in {images}")
    about = _embedder(options, model).about(list(listing))
    table = pa.table({"id": list(listing), "place": list(listing.values())})
    size = max(_SMALLEST_BLOCK, min(_LARGEST_BLOCK, len(table) // _BLOCKS))
    results = ray.data.from_arrow([table.slice(first, size) for first in range(0, len(table), size)]).map_batches(
        _Worker,
        fn_constructor_args=(options, model, about),
        batch_size=min(_BATCH, size),
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=options["threads"],
    )
    results.write_parquet(folder, filesystem=files)


def embed(
    images: Path | Sequence[Path],
    out: Path,
    *,
    actors: int | None = None,
    threads: int = 1,
    backbone: Path | None = None,
    precision: Precision | None = None,
    cache_dir: CacheDir | None = None,
) -> None:
    """Write the features of images to a folder of Parquet files, which `classify` reads.

    The arguments that are not described here are as for `kinlabel.embed`.

    Args:
        images: A folder that every node sees, a URI such as `s3://bucket/photos`, or a list of paths or URIs.
        out: A new folder or URI.
        actors: How many backbones run; by default Ray scales them to the cluster.
        threads: The cores of each.
    """
    options = {"threads": threads, "backbone": backbone, "precision": precision, "cache_dir": cache_dir}
    _run(images, out, None, actors, options)


def predict(
    model: Model,
    images: Path | Sequence[Path],
    out: Path,
    *,
    actors: int | None = None,
    threads: int = 1,
    backbone: Path | None = None,
    precision: Precision | None = None,
    cache_dir: CacheDir | None = None,
    min_confidence: float | None = None,
) -> None:
    """Write a model's predictions for images as Parquet, with the columns of predictions.csv. See `embed`."""
    options = {"threads": threads, "backbone": backbone, "precision": precision, "cache_dir": cache_dir}
    _run(images, out, model, actors, options | {"min_confidence": min_confidence})
