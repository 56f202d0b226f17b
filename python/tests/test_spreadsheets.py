"""Workbooks as openpyxl saves them, and results as pandas and other tools read them."""

import datetime
import json
from pathlib import Path
from xml.etree import ElementTree

import kinlabel
import openpyxl
import pandas as pd
import pytest
from conftest import clusters, rows, run

FEATURES, _, LABELS = clusters(30)
ACCENTED = [["érable", "frêne", "oak", None][label] for label in LABELS]


def given(labels):
    """The given labels that the command finds in a file, by id."""
    pd.DataFrame(FEATURES).to_csv("f.csv", index=False)
    run("classify", "f.csv", "--labels", labels, "--no-report")
    return {row["id"]: row["label"] for row in rows("kinlabel-out/predictions.csv") if row["status"] == "given"}


def test_a_workbook_is_read_as_it_is_shown():
    book = openpyxl.Workbook()
    old, sheet = book.active, book.create_sheet("current")
    for row in [("id", "label"), (0, "old"), (9, "older")]:
        old.append(row)
    old.sheet_state, book.active = "hidden", 1
    for row in [("Survey",), ("id", "label"), (0, datetime.date(2020, 1, 1)), (1,), (2, True), (3, 7.0), (4,)]:
        sheet.append(row)
    sheet.merge_cells("A1:B1")
    sheet.merge_cells("B3:B4")
    book.save("l.xlsx")
    assert given("l.xlsx") == {"0": "2020-01-01", "1": "2020-01-01", "2": "TRUE", "3": "7"}


@pytest.mark.parametrize("corner", ["Z1048576", "XFD1048576"])
def test_a_stray_cell_changes_no_label(corner):
    book = openpyxl.Workbook()
    for row in [("id", "label"), (0, "oak"), (1, "elm")]:
        book.active.append(row)
    book.active[corner] = "x"
    book.save("l.xlsx")
    assert given("l.xlsx") == {"0": "oak", "1": "elm"}


def test_accented_results_come_back_through_pandas_and_kinlabel():
    found = kinlabel.classify(FEATURES, ACCENTED, out="o", report=False, export="huggingface")
    for name, first in (("o/predictions.csv", "id"), ("o/metadata.csv", "file_name")):
        assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")
        table = pd.read_csv(name)
        assert table.columns[0] == first and table["label"].tolist() == found.labels.tolist()
        assert kinlabel.classify(FEATURES, name, label_rows="given").labels.tolist() == found.labels.tolist()


def test_exports_are_asked_for_by_name():
    model = kinlabel.classify(FEATURES, ACCENTED).model
    found = model.predict(FEATURES, out="o", export=["label-studio", "huggingface"])
    tasks = json.loads(Path("o/label-studio.json").read_bytes())
    assert [task["predictions"][0]["result"][0]["value"]["choices"][0] for task in tasks] == found.labels.tolist()
    assert [choice.get("value") for choice in ElementTree.parse("o/label-studio.xml").iter("Choice")] == model.classes
    assert len(rows("o/metadata.csv")) == len(FEATURES)
    with pytest.raises(ValueError, match="label-studio, huggingface"):
        model.predict(FEATURES, out="o", export="coco")
    with pytest.raises(ValueError, match="give `out` too"):
        model.predict(FEATURES, export="huggingface")
