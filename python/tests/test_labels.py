"""Labels as pandas and spreadsheets hold them."""

import kinlabel
import pandas as pd
import pytest
from conftest import clusters, rows, run

FEATURES, _, _ = clusters(12)
FILES = [f"{item}.jpg" for item in range(12)]


def given(labels, ids=FILES, **options):
    found = kinlabel.classify(FEATURES, labels, ids=ids, **options)
    return {one: label for one, label, status in zip(ids, found.labels, found.status, strict=True) if status == "given"}


def workbook(**sheets):
    with pd.ExcelWriter("l.xlsx") as book:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=name, index=False)
    return "l.xlsx"


def test_each_sheet_is_read_by_its_own_columns():
    book = workbook(
        Summary={"species": ["a", "b"], "count": [7, 8]},
        May={"file": ["0.jpg", "1.jpg", "5.jpg"], "species": ["a", "b", "#N/A"]},
        Notes={"who": ["x"], "when": ["y"]},
        June={"notes": ["wet"], "Label": ["c"], "Photo": ["2.jpg"]},
        July={"picture": ["3.jpg"], "animal": ["a"]},
    )
    assert given(book) == {"0.jpg": "a", "1.jpg": "b", "2.jpg": "c", "3.jpg": "a"}
    said = kinlabel.classify(FEATURES, book, ids=FILES).summary["inputs"][-1]
    assert said["sheets"] == ["May", "June", "July"]
    assert all(any(sheet in phrase for phrase in said["passed_over"]) for sheet in ["Summary", "Notes"])


def test_a_sheet_of_sites_is_not_taken_for_labels():
    book = workbook(
        Labels={"file": ["0.jpg", "1.jpg"], "species": ["a", "b"]},
        Lenses={"file": ["0.jpg", "1.jpg"], "lens": ["wide", "long"]},
        Sites={"file": ["2.jpg", "3.jpg"], "place": ["lake", "moor"]},
    )
    with pytest.raises(ValueError, match=r'sheet "Sites".*label_column'):
        given(book)
    assert given(book, label_column="species") == {"0.jpg": "a", "1.jpg": "b"}


def test_parquet_keeps_lists_of_labels_times_and_short_floats():
    times = pd.to_datetime(["2020-01-02 03:04:05", "2021-01-02 00:00:00"])
    frame = pd.DataFrame({"file": FILES[:2], "label": [["a"], ["b"]], "at": times, "utc": times.tz_localize("UTC")})
    frame.assign(size=pd.Series([0.1, 2], dtype="f4")).to_parquet("l.parquet")
    assert given("l.parquet") == {"0.jpg": "a", "1.jpg": "b"}
    columns = kinlabel.classify(FEATURES, "l.parquet", ids=FILES, columns="l.parquet").columns
    assert [columns[name][0] for name in ["at", "utc", "size"]] == [
        "2020-01-02T03:04:05",
        "2020-01-02T03:04:05Z",
        "0.1",
    ]


def test_a_frames_file_names_win_over_its_index():
    frame = pd.DataFrame({"name": ["7.jpg", "4.jpg", "2.jpg"], "label": [3, 5, None]})
    assert given(frame) == {"7.jpg": 3, "4.jpg": 5}
    frame["object_annotation_status"] = ["validated", "validated", "predicted"]
    assert given(frame.fillna(3)) == {"7.jpg": 3, "4.jpg": 5}


def test_the_options_reach_the_reader():
    labels = pd.DataFrame({"id": ["0.jpg", "1.jpg", "2.jpg", "2.jpg", "gone.jpg"], "label": [*"ababa"]})
    with pytest.raises(ValueError, match=r"(?s)ignore_missing.*ignore_conflicts"):
        given(labels)
    assert given(labels, ignore_missing=True, ignore_conflicts=True) == {"0.jpg": "a", "1.jpg": "b"}


def test_a_table_of_items_reaches_the_predictions_and_the_groups():
    pd.DataFrame(FEATURES, FILES).add_prefix("f").to_csv("f.csv")
    pd.DataFrame({"id": FILES, "label": [*"abc"] * 4}).to_csv("l.csv", index=False)
    sites = ["lake"] * 6 + ["moor"] * 6
    pd.DataFrame({"site": sites, "file": FILES})[::-1].to_excel("items.xlsx", index=False)
    assert kinlabel.classify("f.csv", "l.csv", columns="items.xlsx").columns == {"site": sites}
    run("classify", "f.csv", "--labels", "l.csv", "--items", "items.xlsx", "--no-report")
    run("predict", "kinlabel-out/model.kinlabel", "f.csv", "--items", "items.xlsx", "--out", "new")
    for folder in ["kinlabel-out", "new"]:
        assert [row["site"] for row in rows(f"{folder}/predictions.csv")] == sites
    with pytest.raises(ValueError, match="groups"):
        kinlabel.evaluate("f.csv", "l.csv", columns="items.xlsx", group_column="site", folds=3)
    assert kinlabel.evaluate("f.csv", "l.csv", columns="items.xlsx", group_column="site", folds=2, repeats=1)
