"""What the jobs return."""

import csv
import html
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._inputs import input_fields
from ._types import Automatic, CacheDir, ExportFormat, Fields, Path, Precision, Preset, Settings, TableFormat

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_ROWS = 10
#: The version of the state that pickled predictions hold.
_PICKLE_VERSION = 1


def _html_table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        texts = ("" if cell is None else html.escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    return "<table>" + line("th", header) + "".join(line("td", row) for row in rows) + "</table>"


class Predictions:
    """A prediction for each item, in the order of the input. Labels are the values that were given, not their text."""

    def __init__(self, native: _native.Predictions, values: Mapping[str, Any]) -> None:
        self._native = native
        self.classes: list[Any] = [values.get(name, name) for name in native.classes()]

    def _named(self, numbers: NDArray[np.int64]) -> NDArray[np.object_]:
        # The number -1 picks the last entry.
        return np.fromiter([*self.classes, None], object)[numbers]

    @cached_property
    def ids(self) -> list[str]:
        return self._native.ids()

    @cached_property
    def labels(self) -> NDArray[np.object_]:
        """None for a skipped item."""
        return self._named(self._native.labels())

    @cached_property
    def confidence(self) -> NDArray[np.float32]:
        """The probability that each label is right."""
        return self._native.confidence()

    @cached_property
    def status(self) -> NDArray[np.str_]:
        """Each is "given", "predicted", "unsure" or "skipped"."""
        return np.array(self._native.statuses())

    @cached_property
    def runner_up(self) -> NDArray[np.object_]:
        return self._named(self._native.runners_up())

    @cached_property
    def notes(self) -> list[str]:
        return self._native.notes()

    @cached_property
    def probabilities(self) -> NDArray[np.float32]:
        """A column for each of `classes`."""
        return self._native.probabilities()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return dict(json.loads(self._native.summary_json()))

    @cached_property
    def counts(self) -> list[dict[str, Any]]:
        """The lines of counts.csv: the size of each class, in all and in each group, with its interval."""
        values = dict(zip(self._native.classes(), self.classes, strict=True))
        return [line | {"class": values[line["class"]]} for line in json.loads(self._native.counts_json())]

    @cached_property
    def columns(self) -> dict[str, list[str | None]]:
        """The columns of predictions.csv that follow the first six."""
        return dict(self._native.columns())

    @cached_property
    def _summary_text(self) -> str:
        return self._native.summary_text().rstrip()

    def _table(self) -> dict[str, Any]:
        own = (self.ids, self.labels, self.confidence, self.status, self.runner_up, self.notes)
        return dict(zip(_native.COLUMNS, own, strict=True)) | self.columns

    def to_pandas(self) -> "pd.DataFrame":
        """The columns of predictions.csv."""
        import pandas as pd

        return pd.DataFrame(self._table()).infer_objects()

    def __getstate__(self) -> Fields:
        """Every attribute is made now, so that a pickle holds only lists and arrays, which any later release reads."""
        lazy = [name for name, member in vars(Predictions).items() if isinstance(member, cached_property)]
        attributes = vars(self) | {name: getattr(self, name) for name in lazy}
        attributes.pop("_native", None)
        return {"version": _PICKLE_VERSION, "attributes": attributes}

    def __setstate__(self, state: Fields) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise ValueError(f"these predictions are of version {state['version']}, from a newer kinlabel; upgrade it")
        vars(self).update(state["attributes"])

    def __len__(self) -> int:
        return len(self.confidence)

    def __repr__(self) -> str:
        return self._summary_text

    def _repr_html_(self) -> str:
        columns = self._table()
        rows = zip(*(column[:_SHOWN_ROWS] for column in columns.values()), strict=True)
        return f"<pre>{html.escape(repr(self))}</pre>{_html_table(columns, rows)}"


class Model:
    """Labels new items, each on its own. It can be pickled; a file keeps its classes as text."""

    def __init__(self, native: _native.Model, values: Mapping[str, Any]) -> None:
        self._native = native
        self._values = values
        self.classes: list[Any] = [values.get(name, name) for name in native.classes()]

    def predict(
        self,
        items: Any,
        *,
        out: Path | None = None,
        format: TableFormat | None = None,
        probabilities: bool = False,
        export: ExportFormat | Iterable[ExportFormat] | None = None,
        export_folders: Path | None = None,
        ids: Path | Iterable[Any] | None = None,
        columns: Path | Mapping[str, Iterable[Any]] | None = None,
        group_column: str | None = None,
        group_by_folder: bool = False,
        views: Any = None,
        boxes: Path | None = None,
        preset: Preset | None = None,
        config: Path | None = None,
        backbone: Path | None = None,
        subject: Automatic | None = None,
        precision: Precision | None = None,
        min_confidence: float | None = None,
        target: float | None = None,
        settings: Settings | None = None,
        cache_dir: CacheDir | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> Predictions:
        """The arguments are as for `kinlabel.classify`. `backbone` says where the model's own is, if it has moved."""
        arguments = dict(locals())
        source = input_fields(arguments)
        job = _options.job(arguments, on_disk=bool(source["paths"]))
        return Predictions(job.predict(self._native, source, _options.out_fields(arguments)), self._values)

    def save(self, path: Path) -> None:
        """Writes a model.kinlabel, for `kinlabel.load` or `kinlabel predict`."""
        self._native.save(path)

    def __repr__(self) -> str:
        return f"<kinlabel model of {len(self.classes)} classes>"


class Classification(Predictions):
    """Predictions, with the `model` that was learnt and the `settings` as TOML."""

    def __init__(
        self, native: _native.Predictions, model: _native.Model, settings: str, values: Mapping[str, Any]
    ) -> None:
        super().__init__(native, values)
        self.model = Model(model, values)
        self.settings = settings


class Evaluation:
    """`rows` holds the lines of results.csv, one for each setting."""

    def __init__(self, table: str, markdown: str) -> None:
        self._markdown = markdown
        rows = csv.DictReader(io.StringIO(table))
        self.rows: Sequence[dict[str, Any]] = [
            row | {name: float(row[name]) for name in ("accuracy", "std")} for row in rows
        ]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows)

    def __repr__(self) -> str:
        return self._markdown

    def _repr_html_(self) -> str:
        return _html_table(self.rows[0], (row.values() for row in self.rows))
