"""Each stage beside its peers."""

from functools import partial
from pathlib import Path
from typing import Any

import kinlabel
import numpy as np
import peers
from harness import HERE, OUT, WORK, Bench, Timer, process, timed
from inputs import Data, Inputs
from peer_embed import CHECKPOINTS
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

IMAGES = 24


def embedding_timer(backbone: str, folder: Path, threads: int, own_kernels: bool = True) -> Timer:
    """Seconds an image, less those of loading the model, which is a call on one image a thread."""
    paths = sorted(folder.iterdir())

    def call(count: int) -> float:
        images = (paths * 2)[:count]
        settings = {"embed.own_kernels": own_kernels, "embed.framing": "checkpoint"}
        embed = partial(kinlabel.embed, images, backbone=backbone, threads=threads, settings=settings, cache_dir=False)
        return timed(embed)()

    return lambda: (call(len(paths) + threads) - call(threads)) / len(paths)


def _embedding(bench: Bench, title: str, backbone: str, folder: Path, threads: int, own_kernels: bool = True) -> None:
    def peer() -> float:
        seconds = process(WORK / "torch/bin/python", HERE / "peer_embed.py", backbone, folder, threads)
        return float(seconds) / len(list(folder.iterdir()))

    bench.compare(title, {"ours": embedding_timer(backbone, folder, threads, own_kernels)}, {"PyTorch": peer})


def embed(bench: Bench, inputs: Inputs) -> None:
    for backbone in CHECKPOINTS:
        for threads in sorted({1, bench.threads}):
            _embedding(
                bench, f"{backbone}, {threads} threads", backbone, inputs.some_images(IMAGES * threads // 2), threads
            )


def photos(bench: Bench, inputs: Inputs) -> None:
    for backbone, size in (("dinov2-base", (4000, 3000)), ("dinov2-small", (6000, 4000))):
        for threads in sorted({1, bench.threads}):
            _embedding(
                bench,
                f"{backbone}, {size[0] * size[1] / 1e6:.0f} MP, {threads} threads",
                backbone,
                inputs.some_images(8, size),
                threads,
            )


def portable(bench: Bench, inputs: Inputs) -> None:
    for backbone in ("dinov2-base", "resnet-50"):
        _embedding(
            bench,
            f"{backbone} without own kernels",
            backbone,
            inputs.some_images(IMAGES),
            bench.threads,
            own_kernels=False,
        )


class _Layouts:
    """Times a projection with one seed after another, and keeps the layouts."""

    def __init__(self, data: Data, project: Any) -> None:
        self.data, self.project = data, project
        self.layouts: list[Any] = []

    def __call__(self) -> float:
        return timed(lambda: self.layouts.append(self.project(self.data.features, seed=len(self.layouts))))()

    def quality(self) -> str:
        features, classes, step = self.data.features, self.data.classes, max(1, len(self.data.classes) // 4000)
        trust = np.mean(
            [trustworthiness(features[::step], one[::step], n_neighbors=15, metric="cosine") for one in self.layouts]
        )
        accuracy = np.mean(
            [
                KNeighborsClassifier(10).fit(one[::2], classes[::2]).score(one[1::2], classes[1::2])
                for one in self.layouts
            ]
        )
        return f"{100 * trust:.2f} / {100 * accuracy:.2f}"


def umap(bench: Bench, inputs: Inputs) -> None:
    # Compilation does not count.
    for classic in (True, False):
        peers.project(inputs.large.features[:5000], classic)
        peers.project(inputs.large.features[:500], classic)
    for data in (inputs.small, inputs.medium, inputs.large):
        ours = _Layouts(
            data, lambda features, seed: kinlabel.UMAP(random_state=seed, n_jobs=bench.threads).fit_transform(features)
        )
        theirs = {
            name: _Layouts(data, partial(peers.project, classic=name == "classic")) for name in ("classic", "fastest")
        }
        bench.compare(
            data.name,
            {"Python": ours, "command": bench.command("project", data.files()[0], "--out", WORK / "layout.npy")},
            theirs,
        )
        print(
            "    trustworthiness / accuracy:",
            "; ".join(f"{name} {one.quality()}" for name, one in {"ours": ours, **theirs}.items()),
        )


def rank(bench: Bench, inputs: Inputs) -> None:
    for data in (inputs.small, inputs.medium):
        ours = {"Python": timed(partial(kinlabel.rank, data.features, 400, threads=bench.threads))}
        ours["command"] = bench.command("rank", data.files()[0], "--depth", 400, "--out", WORK / "lists.npy")
        bench.compare(
            data.name,
            ours,
            {name: timed(partial(peers.rank, data.features, 400, name)) for name in ("ball_tree", "brute")},
        )


def _udlf(udlf: Path | None, method: str, lists: list[Any]) -> dict[str, Timer]:
    return {"UDLF": lambda: peers.rerank(udlf, method, *lists)[0]} if udlf else {}


def rerank(bench: Bench, inputs: Inputs) -> None:
    for data, fused in ((inputs.small, False), (inputs.medium, False), (inputs.small, True)):
        sources = [data.features[:, ::2], data.features[:, 1::2]] if fused else [data.features]
        for method in ("cprr", "lhrr", "rdpac", "rfe"):
            lists = [kinlabel.rank(features, 800 if method == "rdpac" else 400) for features in sources]
            for number, one in enumerate(lists):
                np.save(WORK / f"lists-{number}.npy", one)
            arguments = [
                "--rerank",
                method,
                "--depth",
                400,
                "--out",
                WORK / "lists.npy",
                *(["--fuse", WORK / "lists-1.npy"] if fused else []),
            ]
            ours = {
                "Python": timed(
                    partial(kinlabel.rerank, lists[0], method, fuse=lists[1:], depth=400, threads=bench.threads)
                )
            }
            ours["command"] = bench.command("rerank", WORK / "lists-0.npy", *arguments)
            bench.compare(
                f"{method}, {data.name}{', fusing two' if fused else ''}", ours, _udlf(bench.udlf, method, lists)
            )


def networks(bench: Bench, inputs: Inputs) -> None:
    for data in (inputs.small, inputs.medium):
        graph, files = peers.edges(kinlabel.rank(kinlabel.UMAP().fit_transform(data.features), 40)), data.files()
        for kind in ("gcn", "appnp", "sgc", "gat", "arma"):
            ours = bench.step(
                "train",
                "classify",
                *files,
                "--out",
                OUT,
                "--preset",
                "paper",
                "--rerank",
                "none",
                "--classifier",
                kind,
                "--no-report",
            )
            modes = {"edge list": False} | ({} if kind in ("gat", "arma") else {"sparse": True})
            bench.compare(
                f"{kind}, {data.name}",
                {"ours": ours},
                {
                    name: peers.training_timer(kind, data.features, graph, data.draw(), sparse)
                    for name, sparse in modes.items()
                },
            )
