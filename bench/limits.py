"""How many times longer each stage takes than the machine needs for its bare arithmetic or memory traffic."""

from functools import partial
from typing import Any

import kinlabel
import numpy as np
from harness import OUT, WORK, Bench, Timer, timed
from inputs import Inputs
from stages import IMAGES, embedding_timer

# For each backbone: billions of multiply-adds an image in its layers and in attention, which is always f32, and how
# many of the former VNNI does in the time of one f32.
BACKBONES = {
    "dinov2-small": (5.52, 0.61, 4),
    "dinov2-base": (21.94, 1.22, 4),
    "vit-base": (16.85, 0.72, 4),
    "swin-base": (15.13, 0.30, 4),
    "resnet-50": (4.09, 0.0, 2),
}
# About how many vector operations one of UMAP's forces takes in two dimensions.
FORCE = 30


def limits(bench: Bench, inputs: Inputs) -> None:
    square, block = np.ones((4096, 4096), np.float32), np.ones((2, 1 << 26), np.uint8)
    products = len(square) ** 3 / min(timed(lambda: square @ square)() for _ in range(5))
    copies = block[0].size / min(timed(lambda: np.copyto(*block))() for _ in range(5))
    print(f"  NumPy does {products / 1e9:.0f} billion f32 multiply-adds a second, and copies {copies / 1e9:.0f} GB")

    def row(title: str, ours: Timer, least: float) -> None:
        bench.compare(title, {"limit": lambda: least}, {"ours": ours})

    for backbone, (layers, attention, gain) in BACKBONES.items():
        ours = embedding_timer(backbone, inputs.some_images(IMAGES), bench.threads)
        row(backbone, ours, 1e9 * (layers / gain + attention) / products)

    data = inputs.medium
    (items, width), classes = data.features.shape, data.classes.max() + 1
    pairs, forces = items * items * width, 500 * items * (20 + 16) * FORCE
    row("rank", timed(partial(kinlabel.rank, data.features, 400, threads=bench.threads)), pairs / products)
    row("UMAP", timed(partial(kinlabel.UMAP(n_jobs=bench.threads).fit, data.features)), (pairs + forces) / products)

    # Each pass reads and writes the lists once.
    methods: list[tuple[Any, int, int]] = [("cprr", 400, 3), ("lhrr", 400, 3), ("rdpac", 800, 40), ("rfe", 400, 5)]
    for method, depth, passes in methods:
        lists = kinlabel.rank(data.features, depth)
        ours = timed(partial(kinlabel.rerank, lists, method, depth=400, threads=bench.threads))
        row(method, ours, passes * lists.nbytes / copies)

    np.save(WORK / "top.npy", lists := kinlabel.rank(kinlabel.UMAP().fit_transform(data.features), 40))
    edges, labelled = kinlabel.graph(lists, "reciprocal").edge_weight.size, (data.draw() >= 0).sum()
    # Multiply-adds of a forward pass; the backward pass has as many again.
    networks = {
        "gcn": items * 256 * (width + classes),
        "appnp": items * 64 * (width + classes) + 10 * edges * classes,
        "sgc": labelled * width * classes,
        "gat": items * 64 * (width + classes) + edges * 64,
        "arma": 3 * 3 * items * 16 * (width + classes) + 3 * 2 * edges * (16 + classes),
    }
    classify = ["classify", *data.files(), "--out", OUT, "--preset", "paper", "--lists", WORK / "top.npy"]
    for kind, forward in networks.items():
        ours = bench.step("train", *classify, "--rerank", "none", "--classifier", kind, "--no-report")
        row(kind, ours, 200 * 2 * forward / products)
