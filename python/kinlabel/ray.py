"""Embedding and prediction on Ray Data, with one backbone for each actor. Ray retries the work of a lost actor."""

import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.fs
import ray.data

from . import _convert, _native
from ._convert import Path
from ._results import Model
from ._stages import list_images

_BATCH = 64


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
    def __init__(self, options: _convert.Options, model: Model | None, about: str) -> None:
        self.model, self.about, self.threads = model, about, options["threads"]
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
        found = model.predict(np.vstack([features, np.ones(self.dimensions, np.float32)]), threads=self.threads)
        label, runner_up = (
            pa.array([_convert.label_text(one) for one in column[:-1]], pa.string())
            for column in (found.labels, found.runner_up)
        )
        notes = [reason or note for reason, note in zip(reasons, found.notes[:-1], strict=True)]
        confidence = pa.array(found.confidence[:-1], from_pandas=True)
        return pa.table(
            {
                "id": ids,
                "label": label,
                "confidence": confidence,
                "status": found.status[:-1].tolist(),
                "runner_up": runner_up,
                "note": notes,
            }
        )


def _content(place: str) -> bytes | str:
    """A local file is read by the library. A fault in object storage is raised, so that Ray tries again."""
    if "://" not in place:
        return place
    files, path = _locate(place)
    with files.open_input_stream(path, compression=None) as stream:
        return bytes(stream.read())


def _embedder(options: _convert.Options, model: Model | None) -> _native.Embedder:
    return _native.Embedder(_convert.job(dict(options)), model._native if model else None)


def _run(
    images: Path | Sequence[Path],
    out: Path,
    model: Model | None,
    actors: int | None,
    threads: int,
    options: _convert.Options,
) -> None:
    files, folder = _locate(out)
    if files.get_file_info(pyarrow.fs.FileSelector(folder, allow_not_found=True)):
        raise ValueError(f"{out} is not empty, and its files would be taken for parts of this run; choose a new folder")
    if not (listing := _listing(images)):
        raise ValueError(f"there are no images in {images}")
    options = options | {"threads": threads}
    about = _embedder(options, model).about(list(listing))
    table = pa.table({"id": list(listing), "place": list(listing.values())})
    # Blocks are the unit that is retried and written, so they stay small.
    size = max(_BATCH // 4, min(64 * _BATCH, len(table) // 64))
    results = ray.data.from_arrow([table.slice(first, size) for first in range(0, len(table), size)]).map_batches(
        _Worker,
        fn_constructor_args=(options, model, about),
        batch_size=min(_BATCH, size),
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=threads,
    )
    results.write_parquet(folder, filesystem=files)


def embed(
    images: Path | Sequence[Path], out: Path, *, actors: int | None = None, threads: int = 1, **options: Any
) -> None:
    """Write the features of images to a folder of Parquet files, which `classify` reads.

    Args:
        images: A folder that every node sees, a URI such as `s3://bucket/photos`, or a list of paths or URIs.
        out: A new folder or URI.
        actors: How many backbones run; by default Ray scales them to the cluster.
        threads: The cores of each.
        **options: `backbone`, `precision` and `cache_dir`.
    """
    _run(images, out, None, actors, threads, options)


def predict(
    model: Model,
    images: Path | Sequence[Path],
    out: Path,
    *,
    actors: int | None = None,
    threads: int = 1,
    **options: Any,
) -> None:
    """Write a model's predictions for images as Parquet, with the columns of predictions.csv. See `embed`."""
    _run(images, out, model, actors, threads, options)
