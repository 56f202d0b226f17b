"""Each reader and writer beside NumPy or pandas. The files lie in memory, so the disk's speed does not count."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import kinlabel
import numpy as np
import pandas as pd
import safetensors.numpy
import scipy.sparse
from harness import Bench, process, timed
from inputs import Inputs

Action = Callable[[Path], object]

ROWS, ITEMS, DEPTH, MATRIX_ITEMS = 20_000, 200_000, 400, 3000
MILLION = 1_000_000


@contextmanager
def _folder(inputs: Inputs) -> Iterator[Path]:
    """It holds `wide.npy`, `narrow.npy`, `lists.npy` of the wide features' rows, and a model for each width."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder, small = Path(name), inputs.small
        np.save(folder / "wide.npy", wide := small.mixed(ROWS).features)
        np.save(folder / "narrow.npy", np.random.default_rng(0).standard_normal((ITEMS, 2), np.float32))
        np.save(folder / "lists.npy", kinlabel.rank(wide[:, :2], DEPTH).astype("i4"))
        kinlabel.classify(small.features, small.draw()).model.save(folder / "wide.kinlabel")
        kinlabel.classify(small.features[:, :2], small.draw()).model.save(folder / "narrow.kinlabel")
        (folder / "quick.toml").write_text("project.epochs = 1")
        yield folder


def _feature_formats(features: Any) -> dict[str, tuple[Action, Action]]:
    """How the peer writes and reads each."""
    ids = np.arange(len(features)).astype(str)
    frame, lists = pd.DataFrame(features).add_prefix("f"), pd.DataFrame({"id": ids, "features": list(features)})
    named = frame.set_axis(pd.Index("café-" + ids, name="id"))
    read_table = partial(pd.read_csv, dtype=dict.fromkeys(frame, "f4"))
    return {
        "f.npy": (lambda path: np.save(path, features), np.load),
        "half.npy": (lambda path: np.save(path, features.astype("f2")), lambda path: np.load(path).astype("f4")),
        "f.npz": (lambda path: np.savez(path, features=features, ids=ids), lambda path: np.load(path)["features"]),
        "f.safetensors": (partial(safetensors.numpy.save_file, {"features": features}), safetensors.numpy.load_file),
        "f.csv": (partial(frame.to_csv, index=False), lambda path: read_table(path).to_numpy()),
        "accents.csv": (named.to_csv, lambda path: read_table(path, index_col=0).to_numpy()),
        "columns.parquet": (frame.to_parquet, lambda path: np.ascontiguousarray(pd.read_parquet(path))),
        "f.parquet": (lists.to_parquet, lambda path: np.stack(pd.read_parquet(path).features)),
    }


def _edges(lists: Any) -> Any:
    return np.stack([np.repeat(lists[:, 0], 39), lists[:, 1:40].ravel()], 1)


def _save_table(values: Any, path: Path) -> None:
    pd.DataFrame(values).to_csv(path, sep=" ", header=False, index=False)


def _load_table(path: Path) -> Any:
    return pd.read_csv(path, sep=" ", header=None).to_numpy()


def _graph(read: Action, path: Path) -> object:
    ends = np.asarray(read(path)).T
    return scipy.sparse.csr_array((np.ones(ends.shape[1], "f4"), tuple(ends)))


def _matched(read: Callable[[Path], Any], ids: list[str], path: Path) -> object:
    labels = read(path)
    return pd.Index(ids).get_indexer(labels.id), labels.label.factorize()


def readers(bench: Bench, inputs: Inputs) -> None:
    with _folder(inputs) as folder:
        lists, out = np.load(folder / "lists.npy"), ["--out", folder / "out"]

        def row(step: str, command: list[object], name: str, write: Action, **reads: Action) -> None:
            """`...` in the command stands for the file."""
            write(path := folder / name)
            ours = bench.step(step, *(path if word is ... else word for word in command))
            bench.compare(name, {"ours": ours}, {peer: timed(partial(read, path)) for peer, read in reads.items()})
            path.unlink()

        for name, (write, read) in _feature_formats(np.load(folder / "wide.npy")).items():
            row("read", ["predict", folder / "wide.kinlabel", ..., *out], name, write, peer=read)

        graph = ["graph", ..., "--out", folder / "graph.npy"]
        points = inputs.medium.features[:MATRIX_ITEMS, :2]
        distances = np.linalg.norm(points[:, None] - points, axis=2)
        row("read lists", graph, "ranks.npy", lambda path: np.save(path, lists), NumPy=np.load)
        texts: dict[str, Any] = {"NumPy": partial(np.loadtxt, dtype="i4"), "pandas": _load_table}
        row("read lists", graph, "ranks.txt", partial(_save_table, lists), **texts)
        texts = {"NumPy": lambda path: np.loadtxt(path).argsort(), "pandas": lambda path: _load_table(path).argsort()}
        row("read lists", graph, "distances.txt", partial(_save_table, distances), **texts)

        np.save(folder / "two.npy", np.r_[0, 1, np.full(ROWS - 2, -1)])
        np.save(folder / "thin.npy", np.load(folder / "wide.npy")[:, :2])
        classify = ["classify", folder / "thin.npy", "--labels", folder / "two.npy", "--edges", ..., *out]
        classify += ["--preset", "paper", "--classifier", "sgc", "--no-report"]
        edges = pd.DataFrame(_edges(lists), columns=["source", "target"])
        for name, write, read in (
            ("edges.npy", lambda path: np.save(path, edges), np.load),
            ("edges.csv", partial(edges.to_csv, index=False), pd.read_csv),
        ):
            row("read edges", classify, name, write, bare=read, into_a_graph=partial(_graph, read))

        ids = [f"site-{item % 50}/{item}.jpg" for item in range(ITEMS)]
        (folder / "narrow.ids.txt").write_text("\n".join(ids))
        labels = pd.DataFrame({"id": ids, "label": [f"class {item % 100}" for item in range(ITEMS)]})
        rank = ["rank", folder / "narrow.npy", "--labels", ..., "--depth", 2, "--out", folder / "ranked.npy"]
        for kind, extension in (("csv", "csv"), ("parquet", "parquet"), ("excel", "xlsx")):
            write, read = partial(getattr(labels, f"to_{kind}"), index=False), getattr(pd, f"read_{kind}")
            row("labels", rank, f"labels.{extension}", write, bare=read, matched=partial(_matched, read, ids))


def labels(bench: Bench, _: Inputs) -> None:
    """A million labels in a random order, with their ids in each form. pandas gets the exact ones."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder, random = Path(name), np.random.default_rng(0)
        ids = [f"site{item % 50}/card{item % 7}/IMG_{item:07}.JPG" for item in range(MILLION)]
        np.save(folder / "f.npy", random.standard_normal((MILLION, 2), np.float32))
        (folder / "f.ids.txt").write_text("\n".join(ids))
        exact = pd.DataFrame({"id": ids, "label": [f"class {item % 100}" for item in range(MILLION)]})
        exact = exact.sample(frac=1, random_state=0)
        exact.to_csv(folder / "peer.csv", index=False)
        parts = exact.id.str.rsplit("/", n=1, expand=True)
        tables = {
            "exact.csv": exact,
            "exact.jsonl": exact,
            "windows-paths.csv": exact.assign(id="C:\\photos\\" + exact.id.str.replace("/", "\\")),
            "bare-names.csv": exact.assign(id=parts[1].str.removesuffix(".JPG")),
            "two-columns.csv": exact.assign(id=parts[1], RelativePath=parts[0].str.replace("/", "\\")),
            "uploads.csv": exact.assign(id="/data/upload/1/3fa85f64-" + parts[1]),
        }
        peer = timed(partial(_matched, pd.read_csv, ids, folder / "peer.csv"))
        for file, table in tables.items():
            if file.endswith(".jsonl"):
                table.to_json(folder / file, orient="records", lines=True)
            else:
                table.to_csv(folder / file, index=False)
            suggest = ["suggest", folder / "f.npy", "--labels", folder / file, "--random", "--count", 1]
            bench.compare(
                file, {"ours": bench.step("labels", *suggest, "--out", folder / "next.csv")}, {"pandas": peer}
            )


def writers(bench: Bench, inputs: Inputs) -> None:
    with _folder(inputs) as folder:
        features, lists = np.load(folder / "wide.npy"), np.load(folder / "lists.npy")

        def row(command: list[object], name: str, **writes: Action) -> None:
            ours, theirs = bench.step("write", *command, "--out", folder / name), folder / f"peer-{name}"
            bench.compare(name, {"ours": ours}, {peer: timed(partial(write, theirs)) for peer, write in writes.items()})

        project = ["project", folder / "wide.npy", "--dimensions", features.shape[1], "--config", folder / "quick.toml"]
        for name, (write, _) in _feature_formats(features).items():
            if name.startswith("f."):
                row(project, name, peer=write)

        np.save(folder / "thin.npy", features[:, :2])
        rank = ["rank", folder / "thin.npy", "--depth", DEPTH]
        row(rank, "ranks.npy", NumPy=lambda path: np.save(path, lists))
        row(rank, "ranks.txt", NumPy=lambda path: np.savetxt(path, lists, "%d"), pandas=partial(_save_table, lists))
        graph, edges = ["graph", folder / "lists.npy", "--graph", "knn"], _edges(lists)
        row(graph, "edges.npy", NumPy=lambda path: np.save(path, edges))
        row(graph, "edges.csv", pandas=partial(pd.DataFrame(edges).to_csv, index=False))

        for kind in ("csv", "parquet"):
            predict = ["predict", folder / "narrow.kinlabel", folder / "narrow.npy", "--format", kind]
            for names in (["predictions"], ["predictions", "probabilities"]):
                command = [*predict, *(f"--{name}" for name in names[1:])]
                process(*bench.line(*command, "--out", folder / kind, cold=False))
                tables = [getattr(pd, f"read_{kind}")(folder / kind / f"{name}.{kind}") for name in names]
                row(command, f"{names[-1]}.{kind}", pandas=partial(_save_all, tables, kind))


def _save_all(tables: list[Any], kind: str, path: Path) -> None:
    for table in tables:
        getattr(table, f"to_{kind}")(path, index=False)
