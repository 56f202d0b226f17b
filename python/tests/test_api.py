import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import kinlabel
import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLE, ROOT, TINY, clusters, rows, run
from PIL import Image


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_python_rust_and_both_commands_agree(preset):
    features, _, labels = clusters(spread=2.5, labelled=45)
    np.save("f.npy", features)
    np.save("l.npy", labels)
    found = kinlabel.classify(features, labels, preset=preset, out="python")
    run("classify", "f.npy", "--labels", "l.npy", "--preset", preset, "--out", "binary")
    script = Path(sys.executable).with_name("kinlabel")
    subprocess.run(
        [script, "classify", "f.npy", "--labels", "l.npy", "--preset", preset, "--out", "script"], check=True
    )
    subprocess.run([ROOT / "target/debug/examples/classify", "f.npy", "l.npy", "rust", preset], check=True)
    assert len({Path(out, "predictions.csv").read_bytes() for out in ("python", "binary", "script", "rust")}) == 1
    table = pd.read_csv("binary/predictions.csv")
    assert found.to_pandas().label.tolist() == table.label.tolist()
    np.testing.assert_allclose(found.confidence, table.confidence, atol=1e-6)
    assert kinlabel.KinlabelClassifier(preset).fit(features, labels).transduction_.tolist() == table.label.tolist()


def test_arrays_and_labels_of_any_kind_give_one_result():
    features, _, labels = clusters(spread=2)
    expected = kinlabel.classify(features, labels).labels.tolist()
    for other in (
        features.astype(">f8"),
        np.asfortranarray(features),
        features.repeat(2, 1)[:, ::2],
        features.tolist(),
    ):
        assert kinlabel.classify(other, labels).labels.tolist() == expected
    given = {item: label for item, label in enumerate(labels) if label >= 0}
    frame = pd.DataFrame({"label": given.values(), "id": given.keys()})
    for other in (
        given,
        pd.Series(given),
        frame,
        [given.get(item) for item in range(300)],
        pd.Series(given, dtype="Int64").reindex(range(300)),
        np.where(labels < 0, np.nan, labels),
    ):
        assert kinlabel.classify(features, other).labels.tolist() == expected
    names = [f"item{item}" for item in range(300)]
    found = kinlabel.classify(pd.DataFrame(features, names), pd.Series(labels, names)[::-1])
    assert (found.ids, found.labels.tolist()) == (names, expected)


PEAK_RISE = """
import re, sys, numpy as np, kinlabel
from pathlib import Path
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
features = np.empty((80_000, 1024), np.float32, sys.argv[1])
np.random.default_rng(0).random(dtype=np.float32, out=features)
before = peak()
labels = [0, 1] + [None] * 79_998
model = kinlabel.classify(features, labels, projection="none", threads=2, settings={"space.components": 3}).model
model.predict(features, threads=2)
print((peak() - before) / features.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_contiguous_float32_is_not_copied():
    def copies(order):
        return float(subprocess.run([sys.executable, "-c", PEAK_RISE, order], check=True, capture_output=True).stdout)

    # The whole process is measured, so a copy in Rust would show as the one of a Fortran array does.
    assert copies("C") < 0.75 and copies("F") > 1


def test_results_show_as_text_and_models_travel():
    features, truth, labels = clusters(spread=0.5)
    found = kinlabel.classify(features, [["<b>", "A", "a", None][label] for label in labels])
    assert "<b>" not in found._repr_html_() and "300 items in 3 classes" in repr(found)
    assert found.probabilities.argmax(1).tolist() == truth.tolist()
    found.model.save("m.kinlabel")
    for model in (kinlabel.load("m.kinlabel"), pickle.loads(pickle.dumps(found.model))):
        assert model.predict(features[:3]).labels.tolist() == ["<b>", "A", "a"]


def test_every_result_survives_pickling():
    features, truth, labels = clusters(spread=2, labelled=45)
    features[50] = 0
    found = kinlabel.classify(features, labels, columns={"site": truth})
    for result in (found, found.model.predict(features)):
        copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
        pd.testing.assert_frame_equal(copy.to_pandas(), result.to_pandas())
        np.testing.assert_array_equal(copy.probabilities, result.probabilities)
        assert (repr(copy), copy.summary, copy.classes) == (repr(result), result.summary, [0, 1, 2])
    copy = pickle.loads(pickle.dumps(found))
    assert copy.settings == found.settings and copy.model.predict(features[:3]).labels.tolist() == [0, 1, 2]
    scores = kinlabel.evaluate(features, truth, per_class=2, repeats=1)
    assert pickle.loads(pickle.dumps(scores)).rows == scores.rows
    with pytest.raises(ValueError, match="newer"):
        copy.__setstate__({"version": 2})


def test_errors_carry_the_librarys_message():
    features, _, labels = clusters()
    with pytest.raises(FileNotFoundError, match=r"missing\.npy"):
        kinlabel.classify("missing.npy", labels)
    with pytest.raises(ValueError, match="no option or setting"):
        kinlabel.classify(features, labels, settings={"network.epoks": 3})
    with pytest.raises(ValueError, match="`rerank_k` would have no effect"):
        kinlabel.classify(features, labels, rerank_k=5)
    with pytest.raises(ValueError, match="give `out` too"):
        kinlabel.classify(features, labels, format="parquet")
    features[7, 2] = np.nan
    with pytest.raises(ValueError, match="row 7, column 2"):
        kinlabel.classify(features, labels)


def test_other_threads_run_and_ctrl_c_ends_a_job_that_would_take_hours(capsys):
    features, _, labels = clusters(3000, labelled=1000)
    # A shell starts a background job with Ctrl-C ignored, and the test would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=lambda: (time.sleep(1), os.kill(os.getpid(), signal.SIGINT))).start()
    with pytest.raises(KeyboardInterrupt):
        kinlabel.classify(features, labels, preset="paper", progress=True, settings={"network.epochs": 1_000_000})
    assert "left" in capsys.readouterr().err


def test_the_stages_are_the_commands():
    features = clusters(500)[0]
    np.save("f.npy", features)
    for line in (
        "project f.npy -o p.npy",
        "rank p.npy -o l.npy",
        "rerank l.npy --rerank rfe -o r.npy",
        "graph r.npy --graph knn -o e.csv",
    ):
        run(*line.split())
    lists = kinlabel.rerank(kinlabel.rank(kinlabel.UMAP().fit_transform(features)).astype(int), "rfe")
    np.testing.assert_array_equal(lists, np.load("r.npy"))
    graph = kinlabel.graph(lists, "knn")
    assert graph.edge_index.T.tolist() == [[int(row["source"]), int(row["target"])] for row in rows("e.csv")]
    assert set(graph.to_scipy()[[7]].indices) == set(lists[7, 1:40])


def test_embed_takes_paths_bytes_and_pixels():
    path = EXAMPLE / "images/005.png"
    features = kinlabel.embed(
        [path, str(path), path.read_bytes(), Image.open(path), np.array(Image.open(path))], backbone=TINY
    )
    assert (features == kinlabel.embed(path.parent, backbone=TINY)[5]).all()
    with pytest.raises(ValueError, match="image 1"):
        kinlabel.embed([path, b"text"], backbone=TINY)


def test_suggest_and_evaluate():
    features, truth, _ = clusters(spread=0.5)
    assert {int(item) % 3 for item in kinlabel.suggest(features, count=3)} == {0, 1, 2}
    table = kinlabel.evaluate(features, truth, classifier=["ridge", "centroid"], per_class=2, repeats=2).to_pandas()
    assert table.classifier.tolist() == ["ridge", "centroid"] and table.accuracy.min() > 99


def test_the_package_needs_only_numpy():
    code = "import sys, kinlabel; kinlabel.rank([[0.]]); assert not {'sklearn', 'pandas', 'scipy'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_numpys_text_for_minus_one_is_no_class():
    features, _, labels = clusters()
    assert kinlabel.classify(features, np.array([["a", "b", "c", -1][label] for label in labels])).classes == [
        "a",
        "b",
        "c",
    ]


def test_a_forked_process_can_work_too():
    code = """
import os, numpy as np, kinlabel
work = lambda: kinlabel.classify(np.random.rand(300, 400), [0, 1] + [None] * 298).probabilities
work()
os._exit(os.wait()[1] if os.fork() else len(work()) - 300)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_labels_that_could_mean_two_things_are_refused():
    features, truth, labels = clusters()
    with pytest.raises(ValueError, match="another order"):
        kinlabel.classify(features, pd.Series(truth).sort_values())
    earlier = kinlabel.classify(features, labels).to_pandas()
    with pytest.raises(ValueError, match="guesses"):
        kinlabel.classify(features, earlier)
    assert kinlabel.classify(features, earlier, label_rows="given").summary["counts"]["given"] == 12
    earlier.to_csv("earlier.csv", index=False)
    for guesses in (earlier, "earlier.csv"):
        of_guesses = kinlabel.classify(features, guesses, label_rows="all").summary
        assert "no fair test" in of_guesses["no_estimate"] and of_guesses["table"] is None


def test_a_table_is_finished_and_counted_by_site():
    features, truth, labels = clusters()
    sites = {"site": [f"s{item * 4 // len(truth)}" for item in range(len(truth))]}
    found = kinlabel.classify(features, labels, columns=sites, group_column="site", target=100)
    assert found.summary["table"]["target"] == 1 and {line["group"] for line in found.counts} == {None, *sites["site"]}
    for line in (line for line in found.counts if line["group"] is None):
        assert line["low"] <= (truth == line["class"]).sum() <= line["high"]
    again = found.model.predict(features, columns=sites, group_column="site")
    assert len(again.counts) == len(found.counts)

    listed = kinlabel.suggest(features, labels, check=True, target=100)
    assert len(set(listed)) >= found.summary["table"]["to_check"] > 0
    assert len(kinlabel.suggest(features, labels, check=True, count=5)) == 5
    with pytest.raises(TypeError, match="count"):
        kinlabel.suggest(features, labels)
    with pytest.raises(ValueError, match="only one"):
        kinlabel.suggest(features, labels, check=True, random=True)
    with pytest.raises(ValueError, match="group_by_folder"):
        kinlabel.classify(features, labels, columns=sites, group_column="site", group_by_folder=True)
