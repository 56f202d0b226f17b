"""The whole jobs."""

from typing import Any

from . import _convert, _native
from ._convert import Path
from ._results import Classification, Evaluation, Model


def classify(items: Any, labels: Any = None, *, out: Path | None = None, **options: Any) -> Classification:
    """Give every item a label, from a few examples.

    Args:
        items: A folder of images, a features file or its shards, an array or a DataFrame.
        labels: A file; a dict, Series or DataFrame of ids and labels; or each item's label, with None or -1 for none.
        out: A folder to write the command's files to.
        **options: Any option of the command, with underscores: `preset="paper"`, `labels_from_folders=True`.
            Also `progress=True`, and `settings={"network.epochs": 100}` for any other setting.
    """
    source, destination = _convert.source(items, options), _convert.destination(out, options)
    given, values = _convert.labels(labels, source, options)
    job = _convert.job(options, on_disk=bool(source["paths"]))
    return Classification(*job.classify(source, given, destination), values)


def suggest(
    items: Any, labels: Any = None, *, count: int, random: bool = False, out: Path | None = None, **options: Any
) -> list[str]:
    """The ids of the items to label next, the most useful first; with `random`, of a fair sample. See `classify`."""
    if count < 0:
        raise ValueError(f"count is {count}; ask for at least one item")
    source = _convert.source(items, options)
    given, _ = _convert.labels(labels, source, options)
    return _convert.job(options, on_disk=bool(source["paths"])).suggest(source, given, count, random, out)


def evaluate(
    items: Any, labels: Any = None, *, out: Path | None = None, report: bool = True, **options: Any
) -> Evaluation:
    """Cross-validate on fully labelled items. See `classify`.

    An option that is a list makes a grid. `folds`, `repeats`, `per_class` and `group_column` set the protocol. With a
    `study` file, `items` is the folder that its paths start from.
    """
    source = _convert.source(items, options)
    given, _ = _convert.labels(labels, source, options)
    plan = {name: options.pop(name, None) for name in ("study", "folds", "repeats", "per_class", "group_column")}
    job = _convert.job(options, on_disk=bool(source["paths"]))
    return Evaluation(*job.evaluate(source, given, plan | {"out": out, "report": report}))


def load(path: Path) -> Model:
    """Read a model.kinlabel."""
    return Model(_native.Model.load(path), {})
