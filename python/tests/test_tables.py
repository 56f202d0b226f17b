"""Features, labels and results in the files of NumPy, pandas, safetensors and spreadsheets."""

from pathlib import Path

import kinlabel
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from conftest import clusters, run

FEATURES, _, LABELS = clusters(90, spread=2)
NAMES = [f"item {item}" for item in range(90)]
FRAME = pd.DataFrame(FEATURES, NAMES).add_prefix("f")
WRITERS = {
    "half.npy": lambda path: np.save(path, FEATURES.astype("f2")),
    "big-endian.npy": lambda path: np.save(path, FEATURES.astype(">f8")),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(FEATURES)),
    "integers.npy": lambda path: np.save(path, (8 * FEATURES).astype("i2")),
    "bare.csv": lambda path: np.savetxt(path, FEATURES, delimiter=","),
    "header.tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "plain.safetensors": lambda path: safetensors.numpy.save_file({"x": FEATURES}, path),
    "named.npz": lambda path: np.savez_compressed(path, features=FEATURES, ids=NAMES),
    "named.csv": lambda path: FRAME.to_csv(path),
    "named-with-totals.csv": lambda path: pd.concat([FRAME, FRAME.sum().to_frame("Total").T]).to_csv(path),
    "named-without-header.csv": lambda path: FRAME.to_csv(path, header=False),
    "named-decimal-commas.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=","),
    "named-columns.parquet": lambda path: FRAME.to_parquet(path),
    "named-lists.parquet": lambda path: pd.DataFrame({"id": NAMES, "embedding": list(FEATURES)}).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_features_read_as_clean_float32(name):
    WRITERS[name](name)
    found = kinlabel.classify(name, LABELS)
    np.testing.assert_array_equal(found.probabilities, kinlabel.classify(FEATURES, LABELS).probabilities)
    assert found.ids == (NAMES if name.startswith("named") else [str(item) for item in range(90)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2\n3,nan\n5,6\n", "line 2|row 1"),
        ("1,2\n3,4\n5,inf\n", "line 3|row 2"),
        ("1,2\n3,4\n5\n6,7\n", "line 3"),
        ("1.5,2\n3,4\n", "3 labels.*2 items"),
    ],
)
def test_a_bad_table_is_refused_with_its_row(content, cause):
    Path("f.csv").write_text(content)
    with pytest.raises(ValueError, match=cause):
        kinlabel.classify("f.csv", [0, 1, None])


def test_pickles_and_miscounted_ids_are_refused():
    np.save("pickled.npy", FEATURES.astype(object))
    with pytest.raises(ValueError, match="pickle"):
        kinlabel.classify("pickled.npy", LABELS)
    np.save("f.npy", FEATURES)
    Path("f.ids.txt").write_text("a\nb\n")
    with pytest.raises(ValueError, match=r"2 rows.*90"):
        kinlabel.classify("f.npy", LABELS)


def test_labels_from_a_spreadsheet_or_parquet():
    table = pd.DataFrame({"class": ["007", "None", "1.5"] * 4, "image": range(12)})
    table.to_excel("l.xlsx", index=False, startrow=2)
    table.to_parquet("l.parquet")
    expected = kinlabel.classify(FEATURES, dict(enumerate(table["class"]))).labels.tolist()
    assert (
        kinlabel.classify(FEATURES, "l.xlsx").labels.tolist()
        == kinlabel.classify(FEATURES, "l.parquet").labels.tolist()
        == expected
    )


def test_outputs_open_in_their_own_libraries():
    FRAME.to_csv("f.csv")
    found = kinlabel.classify(
        "f.csv", [["a b", "id", "c;", None][label] for label in LABELS], out="o", format="parquet", probabilities=True
    )
    assert pd.read_parquet("o/predictions.parquet").label.tolist() == found.labels.tolist()
    np.testing.assert_array_equal(pd.read_parquet("o/probabilities.parquet")[found.classes], found.probabilities)
    readers = {
        "npy": np.load,
        "npz": lambda path: np.load(path)["features"],
        "csv": lambda path: pd.read_csv(path, index_col="id").to_numpy("f4"),
        "parquet": lambda path: np.stack(pd.read_parquet(path).features),
        "safetensors": lambda path: safetensors.numpy.load_file(path)["features"],
    }
    for extension, read in readers.items():
        run("project", "f.csv", "--out", f"p.{extension}")
        np.testing.assert_array_equal(read(f"p.{extension}"), kinlabel.UMAP().fit_transform(FEATURES))
