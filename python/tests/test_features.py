"""Features as pandas, pyarrow, SciPy and scikit-learn really write and hold them."""

import decimal
import json
import subprocess
import uuid
import zipfile
from pathlib import Path

import kinlabel
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from conftest import BINARY, clusters, rows, run
from sklearn import datasets

FEATURES, TRUTH, LABELS = clusters(90, spread=2)
FRAME = pd.DataFrame(FEATURES).add_prefix("emb_")
NAMES = [f"img_{item}.jpg" for item in range(90)]
SHUFFLED = np.random.default_rng(0).permutation(500)[:90]


def predicted(path, *options, labels=LABELS):
    """The ids, and each item's label and confidence."""
    np.save("labels.npy", labels)
    run("classify", path, "--labels", "labels.npy", "--no-report", "--out", "out", *options)
    table = rows("out/predictions.csv")
    return [row["id"] for row in table], [(row["label"], row["confidence"]) for row in table]


def assert_reads_as(path, ids):
    np.save("clean.npy", FEATURES)
    assert predicted(path) == ([str(one) for one in ids], predicted("clean.npy")[1])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(90),
        pd.RangeIndex(1, 91),
        pd.RangeIndex(270, 0, -3, name="plot"),
        pd.Index(SHUFFLED),
        pd.Index(SHUFFLED, name="plot"),
        pd.Index(NAMES),
    ],
)
def test_a_pandas_index_gives_the_ids(index):
    frame = FRAME.set_axis(index).assign(width=640 * (1 + np.arange(90) % 7))
    frame.to_parquet("f.parquet", row_group_size=40)
    frame.to_csv("f.csv")
    for path in ("f.parquet", "f.csv"):
        assert_reads_as(path, index)


@pytest.mark.parametrize(
    ("ids", "kind"),
    [
        ([2**64 - 1 - item for item in range(90)], pa.uint64()),
        ([decimal.Decimal(10**30 + item) for item in range(90)], pa.decimal128(38, 0)),
        ([decimal.Decimal(f"-0.{item + 1:02}") for item in range(90)], pa.decimal128(5, 2)),
        ([uuid.UUID(int=2**127 + item) for item in range(90)], pa.uuid()),
    ],
)
def test_ids_in_parquet_are_exact(ids, kind):
    column = pa.array([getattr(one, "bytes", one) for one in ids], kind)
    pq.write_table(pa.table({"embedding": list(FEATURES), "box": [[0, 0, 9, 9]] * 90, "id": column}), "f.parquet")
    assert_reads_as("f.parquet", ids)


@pytest.mark.parametrize("cells", [FEATURES.tolist(), list(FEATURES), [list(row) for row in FEATURES]])
@pytest.mark.parametrize("path", ["f.csv", "f.xlsx"])
def test_a_list_in_each_cell(cells, path):
    frame = pd.DataFrame({"file": NAMES, "embedding": cells, "width": 640})
    (frame.to_csv if path.endswith("csv") else frame.to_excel)(path, index=False)
    assert_reads_as(path, NAMES)


def test_a_dataframe_gives_its_embedding_alone():
    expected = kinlabel.classify(FEATURES, LABELS).probabilities
    for frame in (FRAME, pd.DataFrame({"embedding": list(FEATURES)})):
        with pytest.warns(UserWarning, match='"size", "site"'):
            found = kinlabel.classify(frame.assign(size=1000 * SHUFFLED, site="north").set_axis(NAMES), LABELS)
        np.testing.assert_array_equal(found.probabilities, expected)
        assert found.ids == NAMES


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
def test_measurements_do_as_well_as_standardised_ones(load):
    features, truth = load(return_X_y=True)
    labels = np.where(np.arange(len(truth)) % 10 == 0, truth, -1)

    def accuracy(values):
        np.save("f.npy", values)
        return np.mean([int(label) for label, _ in predicted("f.npy", labels=labels)[1]] == truth)

    assert accuracy(features) > accuracy((features - features.mean(0)) / features.std(0)) - 0.025


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_matrices_as_edges_and_as_features(layout):
    sources = np.arange(90)
    edges = np.c_[sources, (sources + 3) % 90, 1 + sources % 5]
    np.save("edges.npy", edges)
    scipy.sparse.save_npz("edges.npz", scipy.sparse.coo_array((edges[:, 2], edges.T[:2])).asformat(layout))
    scipy.sparse.save_npz("f.npz", scipy.sparse.coo_array(FEATURES).asformat(layout))
    assert_reads_as("f.npz", range(90))
    assert predicted("f.npz", "--edges", "edges.npz") == predicted("f.npz", "--edges", "edges.npy")


def test_the_summary_says_how_the_features_were_read():
    np.savez("f.npz", embeddings=FEATURES, filepaths=NAMES, labels=TRUTH)
    assert_reads_as("f.npz", NAMES)
    predicted("f.npz")
    said = json.loads(Path("out/summary.json").read_text())["inputs"][0]
    assert [column["from"] for column in said["columns"]] == ['array "embeddings", 24 columns', 'array "filepaths"']
    assert said["passed_over"] == ['1 other array, "labels"']


def test_an_archive_that_inflates_past_the_memory_is_refused():
    header = {"descr": "<f4", "fortran_order": False, "shape": (1200, 2**16)}
    with zipfile.ZipFile("f.npz", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("features.npy", "w") as array:
        np.lib.format.write_array_header_1_0(array, header)
        for _ in range(1200):
            array.write(bytes(2**18))
    command = ["sh", "-c", 'ulimit -v 300000; exec "$0" rank f.npz --threads 1 --out lists.npy', BINARY]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "memory" in done.stderr
