"""Embedding and prediction on Ray Data, with one backbone for each actor.

The images are divided into parts, and each part becomes one Parquet file whose name says which job made it. So a part
can be done again without harm, as Ray does when it loses an actor, and a rerun does only the parts that are missing.
"""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet
import ray.data

from . import _native, _options
from ._labels import label_text
from ._results import Model
from ._stages import list_images
from ._types import CacheDir, Fields, Path, Precision

#: Images that an actor takes at a time.
_BATCH = 64
#: Parts are the unit that is retried and written, so they stay small: about this many, within the two sizes below.
_PARTS = 64
_SMALLEST_PART = _BATCH // 4
_LARGEST_PART = 64 * _BATCH
#: The seconds before each new try after a storage error.
_WAITS = (0.5, 2.0, 8.0)
#: A part's file has this before its name until it is whole.
_UNFINISHED = ".kinlabel-"

_T = TypeVar("_T")


def _retried(action: Callable[..., _T], *arguments: Any) -> _T:
    """Storage fails now and then, and PyArrow raises each such fault as an `OSError`."""
    for seconds in _WAITS:
        try:
            return action(*arguments)
        except OSError:
            time.sleep(seconds)
    return action(*arguments)


def _locate(place: Path) -> tuple[pyarrow.fs.FileSystem, str]:
    files, path = pyarrow.fs.FileSystem.from_uri(place if "://" in str(place) else os.path.abspath(place))
    return files, path


def _listing(images: Path | Sequence[Path]) -> dict[str, str]:
    """Each image's id and its path or URI."""
    if not isinstance(images, str | os.PathLike):
        return {str(one): str(one) if "://" in str(one) else os.path.abspath(one) for one in images}
    if "://" not in str(images):
        return {name: os.path.abspath(path) for name, path in list_images(images).items()}
    files, root = _retried(_locate, images)
    names = (
        info.path.removeprefix(root).lstrip("/")
        for info in _retried(files.get_file_info, pyarrow.fs.FileSelector(root, recursive=True))
        if info.is_file
    )
    base, mark, query = str(images).partition("?")
    return {name: f"{base.rstrip('/')}/{quote(name)}{mark}{query}" for name in sorted(names) if _native.is_image(name)}


class _Worker:
    def __init__(self, options: Fields, model: Model | None, about: str, out: str) -> None:
        self.out = out
        self.model = model
        self.about = about
        self.options = options
        self.embedder = _embedder(options, model)
        self.dimensions = len(self.embedder.embed([np.zeros((1, 1, 3), np.uint8)])[0])

    def __call__(self, parts: pa.Table) -> pa.Table:
        """Writes each of the parts. A row has its file's `name`, and its images' `ids` and `places`."""
        for part in parts.to_pylist():
            images = pa.table({"id": part["ids"], "place": part["places"]})
            results = [self.results(images.slice(first, _BATCH)) for first in range(0, len(images), _BATCH)]
            _retried(_write, pa.concat_tables(results), self.out, part["name"])
        return parts.select(["name"])

    def results(self, batch: pa.Table) -> pa.Table:
        values, reasons = self.embedder.embed([_retried(_content, place) for place in batch["place"].to_pylist()])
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
    """A local file is read by the library. A fault in other storage is raised, and never passes for a bad image."""
    if "://" not in place:
        return place
    files, path = _locate(place)
    with files.open_input_stream(path, compression=None) as stream:
        return bytes(stream.read())


def _write(table: pa.Table, out: str, name: str) -> None:
    files, folder = _locate(out)
    unfinished = f"{folder}/{_UNFINISHED}{name}.tmp"
    pyarrow.parquet.write_table(table, unfinished, filesystem=files)
    files.move(unfinished, f"{folder}/{name}")


def _parts(listing: dict[str, str], job: str) -> dict[str, pa.Table]:
    """By the name of its file, each part as one row for a `_Worker`."""
    ids = list(listing)
    size = max(_SMALLEST_PART, min(_LARGEST_PART, len(ids) // _PARTS))
    parts = {}
    for number, first in enumerate(range(0, len(ids), size)):
        name = f"{job}-{number:06}.parquet"
        own = ids[first : first + size]
        parts[name] = pa.table({"name": [name], "ids": [own], "places": [[listing[one] for one in own]]})
    return parts


def _job_name(listing: dict[str, str], about: str, model: Model | None, options: Fields) -> str:
    """A hash of all that the results depend on, but for the content of the images."""
    digest = hashlib.sha256(repr((about, options.get("min_confidence"))).encode())
    for place in listing.values():
        # The query of a URI may hold credentials, which expire.
        digest.update(os.fsencode(place.partition("?")[0]) + b"\0")
    if model is not None:
        digest.update(*model._native.__getnewargs__())
    return digest.hexdigest()[:16]


def _names_in(out: str) -> set[str]:
    """What the folder holds, without unfinished parts. Those are written over."""
    files, folder = _locate(out)
    found = files.get_file_info(pyarrow.fs.FileSelector(folder, allow_not_found=True))
    return {info.base_name for info in found if not info.base_name.startswith(_UNFINISHED)}


def _make_folder(out: str) -> None:
    files, folder = _locate(out)
    # Object storage has no folders, and a user who may write objects is often not allowed to look for the bucket.
    if files.type_name not in ("s3", "gcs"):
        files.create_dir(folder)


def _embedder(options: Fields, model: Model | None) -> _native.Embedder:
    return _native.Embedder(_options.job(options), model._native if model else None)


def _run(images: Path | Sequence[Path], out: Path, model: Model | None, actors: int | None, options: Fields) -> None:
    # An actor has another working folder.
    out = str(out) if "://" in str(out) else os.path.abspath(out)
    present = _retried(_names_in, out)
    if not (listing := _listing(images)):
        raise ValueError(f"there are no images in {images}")
    about = _embedder(options, model).about(list(listing))
    parts = _parts(listing, _job_name(listing, about, model, options))
    if not present <= parts.keys():
        raise ValueError(f"{out} is not empty, and its files would be taken for parts of this run; choose a new folder")
    if not (missing := [part for name, part in parts.items() if name not in present]):
        raise ValueError(f"{out} is not empty, but holds the finished results of this call; choose a new folder")
    _retried(_make_folder, out)
    written = ray.data.from_arrow(missing).map_batches(
        _Worker,
        fn_constructor_args=(options, model, about, out),
        batch_size=1,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=options["threads"],
    )
    written.materialize()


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

    The features are of whole pictures. The arguments that are not described here are as for `kinlabel.embed`.

    Args:
        images: A folder that every node sees, a URI such as `s3://bucket/photos`, or a list of paths or URIs.
        out: A new folder or URI, or that of the same call if it was stopped. The call then goes on where it was.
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
