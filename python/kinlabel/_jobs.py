"""The whole jobs. An option that is None is left to the preset."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from . import _native, _options
from ._inputs import input_fields
from ._labels import label_fields
from ._results import Classification, Evaluation, Model
from ._types import (
    Automatic,
    Axis,
    CacheDir,
    Classifier,
    ClassList,
    ExportFormat,
    GraphKind,
    LabelRows,
    Metric,
    NodeFeatures,
    Path,
    Precision,
    Preset,
    Projection,
    Rerank,
    Settings,
    Switch,
    TableFormat,
)


def classify(
    items: Any,
    labels: Any = None,
    *,
    out: Path | None = None,
    format: TableFormat | None = None,
    probabilities: bool = False,
    export: ExportFormat | Iterable[ExportFormat] | None = None,
    export_folders: Path | None = None,
    report: bool = True,
    ids: Path | Iterable[Any] | None = None,
    columns: Path | Mapping[str, Iterable[Any]] | None = None,
    group_column: str | None = None,
    group_by_folder: bool = False,
    views: Any = None,
    boxes: Path | None = None,
    lists: Path | ArrayLike | None = None,
    edges: Any = None,
    fuse: Any = None,
    classes: ClassList | None = None,
    prior: ArrayLike | None = None,
    labels_from_folders: bool = False,
    folder_level: int | None = None,
    ignore_missing: bool = False,
    ignore_conflicts: bool = False,
    id_column: str | int | None = None,
    label_column: str | int | None = None,
    exact_labels: bool = False,
    label_rows: LabelRows | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    backbone: Path | None = None,
    precision: Precision | None = None,
    subject: Automatic | None = None,
    use_names: Automatic | None = None,
    projection: Projection | None = None,
    dimensions: int | None = None,
    metric: Metric | None = None,
    rerank: Rerank | None = None,
    rerank_k: int | None = None,
    depth: int | None = None,
    graph: GraphKind | None = None,
    graph_k: int | None = None,
    node_features: NodeFeatures | None = None,
    classifier: Classifier | None = None,
    refine: Switch | None = None,
    estimate: Switch | None = None,
    min_confidence: float | None = None,
    target: float | None = None,
    seed: int | None = None,
    settings: Settings | None = None,
    cache_dir: CacheDir | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Classification:
    """Give every item a label, from a few examples or the names of the classes.

    The arguments that are not described here are the command's options of the same names (docs/settings.md).

    Args:
        items: A folder of images, a features file or its shards, an array or a DataFrame.
        labels: A file; a dict, Series or DataFrame of ids and labels; or each item's label, with None or -1 for none.
        out: A folder to write the command's files to.
        export: Another tool, or a list of them, in whose form the labels are written to `out` too.
        ids: The ids of an array's rows, or a file with those of a features file.
        columns: Further columns of the items, by name, or a file of them with their ids, as for the command's
            `--items`. They are carried into the predictions as text.
        group_column: One of `columns`, or a column of the labels. Items that agree in it are of one site, patient or
            batch. It brings `counts` for each, and the accuracy to expect at a new one.
        group_by_folder: The same for items that lie in one folder.
        views: Further features of the same items, as a list of arrays or files.
        boxes: A file with the box around each image's subject: MegaDetector's JSON, COCO, or a table.
        lists: Ranked lists to start from: a file, or an array such as `rank` returns.
        edges: A graph to start from: a file, a `Graph`, a SciPy sparse matrix or an `edge_index`.
        fuse: A list of backbones, files or arrays whose ranked lists are fused in. An array of integers is taken for
            lists, and any other for features.
        classes: The classes, in the order of the results: a list, a dict of each with its description, or a file. A
            class need not have a label.
        prior: A probability for each item and each of `classes`, from some other source than the labels.
        target: The accuracy that is wanted of the whole table, in percent.
        settings: Any setting by its path, such as `{"network.epochs": 100}`.
        cache_dir: A folder for the cache, or False for none. By default, only work on files is cached.
        progress: Whether progress, notices and what was understood of the inputs are written to standard error.
    """
    arguments = dict(locals())
    source = input_fields(arguments)
    given, values = label_fields(arguments, source)
    job = _options.job(arguments, on_disk=bool(source["paths"]))
    predictions, model, settings_text = job.classify(source, given, _options.out_fields(arguments))
    return Classification(predictions, model, settings_text, values)


def _check_count(count: int | None) -> None:
    """The library refuses 0 in the same words, but cannot be given less."""
    if count is not None and count < 0:
        raise ValueError(f"count is {count}; ask for at least one item")


def suggest(
    items: Any,
    labels: Any = None,
    *,
    count: int | None = None,
    check: bool = False,
    random: bool = False,
    out: Path | None = None,
    ids: Path | Iterable[Any] | None = None,
    columns: Path | Mapping[str, Iterable[Any]] | None = None,
    group_column: str | None = None,
    group_by_folder: bool = False,
    views: Any = None,
    boxes: Path | None = None,
    lists: Path | ArrayLike | None = None,
    edges: Any = None,
    fuse: Any = None,
    classes: ClassList | None = None,
    prior: ArrayLike | None = None,
    labels_from_folders: bool = False,
    folder_level: int | None = None,
    ignore_missing: bool = False,
    ignore_conflicts: bool = False,
    id_column: str | int | None = None,
    label_column: str | int | None = None,
    exact_labels: bool = False,
    label_rows: LabelRows | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    backbone: Path | None = None,
    precision: Precision | None = None,
    subject: Automatic | None = None,
    use_names: Automatic | None = None,
    projection: Projection | None = None,
    dimensions: int | None = None,
    metric: Metric | None = None,
    rerank: Rerank | None = None,
    rerank_k: int | None = None,
    depth: int | None = None,
    graph: GraphKind | None = None,
    graph_k: int | None = None,
    node_features: NodeFeatures | None = None,
    classifier: Classifier | None = None,
    refine: Switch | None = None,
    target: float | None = None,
    seed: int | None = None,
    settings: Settings | None = None,
    cache_dir: CacheDir | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> list[str]:
    """The ids of the items to label next, with as many random ones among them as the confidence needs.

    The arguments that are not described here are as for `classify`.

    Args:
        count: How many items to list. With `check` it may be left out, for all that the `target` needs.
        check: Whether to list the items whose checking brings the table to its target soonest.
        random: Whether to list only random items.
        out: A .csv or .tsv file for the list, which also says how each item was chosen.
    """
    arguments = dict(locals())
    _check_count(count)
    if check and random:
        raise ValueError("`random` lists other items than `check` does; give only one of them")
    source = input_fields(arguments)
    given, _ = label_fields(arguments, source)
    job = _options.job(arguments, on_disk=bool(source["paths"]))
    if check:
        return job.suggest_checks(source, given, count, out)
    if count is None:
        raise TypeError("suggest() needs `count`, unless `check` is true")
    return job.suggest(source, given, count, random, out)


def search(
    items: Any,
    text: str | None = None,
    *,
    like: Any = None,
    count: int | None = None,
    out: Path | None = None,
    ids: Path | Iterable[Any] | None = None,
    boxes: Path | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    backbone: Path | None = None,
    precision: Precision | None = None,
    subject: Automatic | None = None,
    settings: Settings | None = None,
    cache_dir: CacheDir | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> dict[str, float]:
    """The id and score of the items that best fit a phrase or another item, the best first.

    The arguments that are not described here are as for `classify`.

    Args:
        text: What the pictures should show, in any language that the backbone knows.
        like: In its place, an item's id or, if the items are images, the path of any other image.
        count: How many items to list; by default 100.
        out: A .csv file for the list.
    """
    arguments = dict(locals())
    _check_count(count)
    source = input_fields(arguments)
    job = _options.job(arguments, on_disk=bool(source["paths"]))
    return dict(job.search(source, text, None if like is None else str(like), count, out))


def evaluate(
    items: Any,
    labels: Any = None,
    *,
    out: Path | None = None,
    report: bool = True,
    study: Path | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    per_class: int | None = None,
    group_column: str | None = None,
    ids: Path | Iterable[Any] | None = None,
    columns: Path | Mapping[str, Iterable[Any]] | None = None,
    views: Any = None,
    boxes: Path | None = None,
    lists: Path | ArrayLike | None = None,
    edges: Any = None,
    fuse: Any = None,
    classes: ClassList | None = None,
    prior: ArrayLike | None = None,
    labels_from_folders: bool = False,
    folder_level: int | None = None,
    ignore_missing: bool = False,
    ignore_conflicts: bool = False,
    id_column: str | int | None = None,
    label_column: str | int | None = None,
    exact_labels: bool = False,
    label_rows: LabelRows | None = None,
    preset: Preset | None = None,
    config: Path | None = None,
    backbone: Axis[Path] | None = None,
    precision: Axis[Precision] | None = None,
    subject: Axis[Automatic] | None = None,
    use_names: Axis[Automatic] | None = None,
    projection: Axis[Projection] | None = None,
    dimensions: Axis[int] | None = None,
    metric: Axis[Metric] | None = None,
    rerank: Axis[Rerank] | None = None,
    rerank_k: Axis[int] | None = None,
    depth: Axis[int] | None = None,
    graph: Axis[GraphKind] | None = None,
    graph_k: Axis[int] | None = None,
    node_features: Axis[NodeFeatures] | None = None,
    classifier: Axis[Classifier] | None = None,
    refine: Axis[Switch] | None = None,
    seed: int | None = None,
    settings: Settings | None = None,
    cache_dir: CacheDir | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Cross-validate on fully labelled items. An option that is a list makes a grid.

    The arguments that are not described here are as for `classify`.

    Args:
        study: A study file. `items` is then the folder that its paths start from.
        folds: Each of this many folds is labelled in turn, and the others are tested.
        repeats: How often everything is done, with other seeds.
        per_class: In place of folds, this many random labels of each class.
        group_column: One of `columns`, or a column of the labels file. Items that agree in it stay in one fold.
    """
    arguments = dict(locals())
    # Here the groups are part of the protocol, not of the input.
    source = input_fields(arguments | {"group_column": None})
    given, _ = label_fields(arguments, source)
    job = _options.job(arguments, on_disk=bool(source["paths"]))
    table, markdown = job.evaluate(source, given, arguments)
    return Evaluation(table, markdown)


def load(path: Path) -> Model:
    """Read a model.kinlabel."""
    return Model(_native.Model.load(path), {})
