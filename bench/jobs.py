"""Whole jobs and large collections."""

import subprocess
import sys
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import kinlabel
import numpy as np
import pandas as pd
import peers
from harness import BINARY, HERE, OUT, WORK, Bench, WholeProcess, process, timed
from inputs import Data, Inputs
from sklearn.semi_supervised import LabelSpreading

LOGISTIC = """
import sys, numpy as np, sklearn.linear_model
X, y = map(np.load, sys.argv[1:])
X /= np.linalg.norm(X, axis=1)[:, None]
sklearn.linear_model.LogisticRegression(C=100).fit(X[y >= 0], y[y >= 0])
"""


def _accuracy(data: Data, labels: Any, found: Any = None) -> str:
    found = pd.read_csv(OUT / "predictions.csv").label if found is None else found
    return f"{100 * (np.asarray(found) == data.classes)[labels < 0].mean():.2f}%"


def _once(title: str, timer: WholeProcess, accuracy: Callable[[], str] = str) -> None:
    print(f"  {title:34} {timer():.1f} s, {timer.gigabytes:.2f} GB {accuracy()}", flush=True)


def images(bench: Bench, inputs: Inputs) -> None:
    """From images to labels, each side as one process."""
    data, labels, file = inputs.small, inputs.small.draw(), inputs.small.files()[2]
    ours = bench.whole("classify", inputs.images, "--backbone", "dinov2-base", "--labels", file, "--out", OUT)
    theirs = WholeProcess(lambda: [sys.executable, HERE / "peer_jobs.py", "images", inputs.images, file])
    bench.compare("images to labels", {"ours": ours}, {"Python stack": theirs})
    print("  accuracy:", _accuracy(data, labels), _accuracy(data, labels, np.load(WORK / "peer-labels.npy")))


def default(bench: Bench, inputs: Inputs) -> None:
    """From images to labels with both default backbones, beside the one of release 0.1 and its crop."""
    line = ["classify", inputs.images, "--labels", inputs.small.files()[2], "--out", OUT]
    (release := WORK / "release-0.1.toml").write_text("version = 1\n")
    bench.compare("the default", {"ours": bench.whole(*line)}, {"0.1's": bench.whole(*line, "--config", release)})


def table(bench: Bench, inputs: Inputs) -> None:
    """Table 1 for one backbone's features, one repeat."""
    data, grid = inputs.small, WORK / "table.toml"
    grids = "[[grid]]\nprojection = 'none'\nrerank = 'none'\n[[grid]]\nrerank = 'none,cprr,lhrr,rdpac,rfe'\n"
    dataset = "[[dataset]]\nname = 'small'\ninputs = ['features.npy']\nlabels = ['labels.npy']\n"
    grid.write_text(
        f"preset = 'paper'\noptions = {{classifier = 'gcn,sgc,appnp', graph = 'knn,reciprocal'}}\n{grids}{dataset}"
    )
    features = data.files(data.classes)[0]
    np.save(WORK / "fold.npy", data.draw())
    peer = [sys.executable, HERE / "peer_jobs.py", "table", features, WORK / "fold.npy", *filter(None, [bench.udlf])]
    ours = bench.whole("evaluate", "--study", grid, "--repeats", 1, "--no-report", "--out", OUT)
    bench.compare("Table 1", {"ours": ours}, {"Python stack": WholeProcess(lambda: peer, own_clock=True)})


def large(bench: Bench, inputs: Inputs) -> None:
    data = inputs.large
    labels = data.draw(0.01)
    classify, accuracy = ["classify", *data.files(labels), "--out", OUT], partial(_accuracy, data, labels)
    print("  the peer's accuracy:", _accuracy(data, labels, peers.fastest_route(data.features, labels)))
    bench.compare(
        "default",
        {"ours": bench.whole(*classify)},
        {"Python stack": timed(partial(peers.fastest_route, data.features, labels))},
    )
    print("  our accuracy:", accuracy())
    (WORK / "exact.toml").write_text("search.exact_up_to = 70000")
    _once("with exact neighbours", bench.whole(*classify, "--config", WORK / "exact.toml"), accuracy)
    found, exact = (
        kinlabel.rank(data.features, 15, metric="cosine"),
        kinlabel.rank(data.features, 15, metric="cosine", config=WORK / "exact.toml"),
    )
    print(f"  recall at 15: {(found[:, :, None] == exact[:, None]).any(2).mean():.3f}")
    np.save(WORK / "lists-0.npy", kinlabel.rank(kinlabel.UMAP().fit_transform(data.features), 800))
    for method in ("cprr", "lhrr", "rdpac", "rfe"):
        _once(f"paper preset, {method}", bench.whole(*classify, "--preset", "paper", "--rerank", method), accuracy)
        _once(
            f"rerank at L = 400, {method}",
            bench.whole(
                "rerank", WORK / "lists-0.npy", "--rerank", method, "--depth", 400, "--out", WORK / "lists.npy"
            ),
        )


def commands(bench: Bench, inputs: Inputs) -> None:
    bench.compare(
        "start-up",
        {
            "command": timed(lambda: process(BINARY, "--version")),
            "Python": timed(lambda: process(sys.executable, "-c", "import kinlabel")),
        },
        {},
    )
    for data in (inputs.medium, inputs.large):
        labels = data.draw(0.01 if data is inputs.large else 0.1)
        files = data.files(labels)
        classify = ["classify", *files, "--out", OUT]
        bench.compare(
            f"default, {data.name}",
            {"command": bench.command(*classify), "Python": timed(partial(kinlabel.classify, data.features, labels))},
            {},
        )
        bench.compare(
            f"new labels, {data.name}",
            {"command": bench.command(*classify, cold=False)},
            {"scikit-learn": timed(partial(process, sys.executable, "-c", LOGISTIC, files[0], files[2]))},
        )
        model = kinlabel.load(OUT / "model.kinlabel")
        predict = {
            "command": bench.command("predict", OUT / "model.kinlabel", files[0], "--out", OUT, cold=False),
            "Python": timed(partial(model.predict, data.features)),
        }
        bench.compare(f"predict, {data.name}", predict, {})
        bench.compare(
            f"suggest 100, {data.name}",
            {"command": bench.command("suggest", *files, "--count", 100, "--out", WORK / "next.csv", cold=False)},
            {},
        )
        bench.compare(f"report, {data.name}", {"stage": bench.step("report", *classify)}, {})


def review(bench: Bench, inputs: Inputs) -> None:
    data = inputs.small.mixed(50_000)
    labels = data.draw(0.006)
    (WORK / "review.csv").write_text(
        "id,label\n" + "".join(f"{item},{labels[item]}\n" for item in np.flatnonzero(labels >= 0))
    )
    with (
        subprocess.Popen(
            list(map(str, bench.line("review", data.files()[0], "--labels", WORK / "review.csv", "--out", OUT))),
            stdout=subprocess.PIPE,
            text=True,
        ) as server,
        ExitStack() as stack,
    ):
        stack.callback(server.kill)
        assert server.stdout
        address = server.stdout.readline().split()[1]
        update = timed(
            lambda: urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}update", b"{}").read()
        )
        bench.compare(
            "update, 50,000 items",
            {"ours": update},
            {"LabelSpreading": timed(lambda: LabelSpreading("knn", n_jobs=bench.threads).fit(data.features, labels))},
        )


def overhead(bench: Bench, inputs: Inputs) -> None:
    """The same call from Python and from Rust, on features in memory."""
    tiny = Data("tiny", inputs.small.features[::8, :64].copy(), inputs.small.classes[::8])
    for data in (tiny, inputs.medium, inputs.large):
        labels, calls = data.draw(each=3), 1 if data is inputs.large else 9
        data.features.tofile(WORK / "raw.f32")
        labels.astype("i4").tofile(WORK / "raw.i32")
        rust = partial(process, BINARY.parent / "examples/call", WORK / "raw.f32", WORK / "raw.i32", calls)
        python = timed(partial(kinlabel.classify, data.features, labels))
        bench.compare(
            data.name,
            {"Rust": partial(lambda run: float(run()), rust)},
            {"Python": partial(lambda timer, count: min(timer() for _ in range(count)), python, calls)},
        )


def scale(bench: Bench, inputs: Inputs) -> None:
    def classify(title: str, data: Data, count: int) -> None:
        labels = data.draw(count / len(data.classes))
        _once(title, bench.whole("classify", *data.files(labels), "--out", OUT), partial(_accuracy, data, labels))

    for items in (10_000, 100_000, 1_000_000):
        classify(f"{items:,} items, 1,000 labels", inputs.medium.mixed(items), 1000)
    data = inputs.medium.mixed(200_000)
    classify("200,000 items, 1,000 labels", data, 1000)
    classify("the same, 100,000 labels", data, 100_000)
    data.features[::5] = data.features[0]
    classify("the same, a fifth identical", data, 1000)
    classify("the same, ten times the classes", inputs.medium.mixed(200_000, parts=10), 3000)
