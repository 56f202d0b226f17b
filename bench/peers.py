"""The Python and C++ stack that does the paper's job."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch
import torch_geometric.nn as geometric
import umap
from harness import WORK, Timer, process, timed
from sklearn.neighbors import NearestNeighbors
from torch import nn

warnings.simplefilter("ignore")


def project(features: Any, classic: bool, seed: int = 42) -> Any:
    return umap.UMAP(metric="cosine", random_state=seed, compatibility_layout=classic).fit_transform(features)


def rank(features: Any, depth: int, algorithm: str = "auto") -> Any:
    return (
        NearestNeighbors(n_neighbors=depth, algorithm=algorithm, n_jobs=torch.get_num_threads())
        .fit(features)
        .kneighbors(features, return_distance=False)
    )


def rerank(udlf: Path, method: str, *inputs: Any) -> tuple[float, Any]:
    """The seconds on UDLF's own timer, and its lists. K is 40 and L is 400."""
    files = [WORK / f"udlf-{number}.txt" for number in range(len(inputs))]
    for file, lists in zip(files, inputs, strict=True):
        np.savetxt(file, lists, "%d")
    np.savetxt(WORK / "udlf-names.txt", np.arange(len(inputs[0])), "%d")
    name = method.upper()
    config = {
        "UDL_TASK": "FUSION" if len(inputs) > 1 else "UDL",
        "UDL_METHOD": name,
        "SIZE_DATASET": len(inputs[0]),
        "INPUT_FILE": files[0],
    }
    config |= {"INPUT_FILE_FORMAT": "RK", "INPUT_RK_FORMAT": "NUM", "INPUT_FILE_LIST": WORK / "udlf-names.txt"}
    config |= {"INPUT_FILES_FUSION_1": files[0], "INPUT_FILES_FUSION_2": files[-1], "EFFECTIVENESS_EVAL": "FALSE"}
    config |= {
        "OUTPUT_FILE_FORMAT": "RK",
        "OUTPUT_RK_FORMAT": "NUM",
        "OUTPUT_FILE_PATH": WORK / "udlf-out",
        "OUTPUT_LOG_FILE_PATH": WORK / "udlf.log",
    }
    config |= {f"PARAM_{name}_L": 400, f"PARAM_{name}_K{'_END' if method == 'rdpac' else ''}": 40}
    shipped = dict(re.findall(r"^(\w+)\s*=\s*([^#\n]*)", udlf.with_name("config.ini").read_text(), re.MULTILINE))
    (WORK / "udlf.ini").write_text("".join(f"{key} = {value}\n" for key, value in (shipped | config).items()))
    process(udlf, WORK / "udlf.ini")
    seconds = re.findall(r"Total Time of the Algorithm Execution: *([\d.]+)", (WORK / "udlf.log").read_text())
    return float(seconds[-1]), np.loadtxt(WORK / "udlf-out.txt", int)


def edges(lists: Any, reciprocal: bool = True) -> Any:
    heads = lists[:, :40]
    listed = scipy.sparse.csr_array((np.ones(heads.size, np.float32), heads.ravel(), np.arange(0, heads.size + 1, 40)))
    return (listed.multiply(listed.T) if reciprocal else listed).tocoo()


def _layers(kind: str, inputs: int, classes: int, cached: bool) -> list[Any]:
    def over_graph(layer: Any) -> tuple[Any, str]:
        return layer, "x, graph -> x"

    def dropout(share: float = 0.5) -> tuple[Any, str]:
        return nn.Dropout(share), "x -> x"

    arma = {"num_stacks": 3, "num_layers": 2, "shared_weights": True, "dropout": 0.25}
    return {
        "gcn": [
            over_graph(geometric.GCNConv(inputs, 256, cached=cached)),
            nn.ReLU(),
            dropout(),
            over_graph(geometric.GCNConv(256, classes, cached=cached)),
        ],
        "sgc": [over_graph(geometric.SGConv(inputs, classes, K=2, cached=True))],
        "appnp": [
            dropout(),
            nn.Linear(inputs, 64),
            nn.ReLU(),
            dropout(),
            nn.Linear(64, classes),
            over_graph(geometric.APPNP(10, 0.1, cached=cached)),
        ],
        "gat": [
            dropout(0.6),
            over_graph(geometric.GATConv(inputs, 8, heads=8, dropout=0.6)),
            nn.ELU(),
            dropout(0.6),
            over_graph(geometric.GATConv(64, classes, dropout=0.6)),
        ],
        "arma": [
            dropout(),
            over_graph(geometric.ARMAConv(inputs, 16, **arma)),
            nn.ReLU(),
            dropout(),
            over_graph(geometric.ARMAConv(16, classes, **arma, act=None)),
        ],
    }[kind]


def train(kind: str, features: Any, graph: Any, labels: Any, sparse: bool = True, epochs: int = 200) -> Any:
    """With `sparse`, on a cached sparse adjacency; otherwise on an edge list, as the paper's authors do."""
    x, y, links = torch.from_numpy(features), torch.from_numpy(labels), torch.from_numpy(np.stack(graph.coords)).long()
    if sparse:
        # The layers add their own self-loops.
        links = links[:, links[0] != links[1]].flip(0)
        links = torch.sparse_coo_tensor(links, torch.ones(links.shape[1]), graph.shape).to_sparse_csr()
    model = geometric.Sequential("x, graph", _layers(kind, x.shape[1], int(y.max()) + 1, sparse))
    optimizer, given = torch.optim.Adam(model.parameters(), lr=1e-3, weight_decay=5e-4), (y >= 0).nonzero()[:, 0]
    for _ in range(epochs):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x, links)[given], y[given]).backward()
        optimizer.step()
    return model.eval()(x, links).argmax(1).numpy()


def training_timer(kind: str, features: Any, graph: Any, labels: Any, sparse: bool = True) -> Timer:
    """One training of 200 epochs. Except for SGC, it is scaled up from the cost of the 2nd to the 11th."""

    def seconds(epochs: int) -> float:
        return timed(lambda: train(kind, features, graph, labels, sparse, epochs))()

    seconds(1)
    return lambda: seconds(200) if kind == "sgc" else (first := seconds(1)) + 19.9 * (seconds(11) - first)


def fastest_route(features: Any, labels: Any) -> Any:
    return train("sgc", features, edges(rank(project(features, classic=False), 40)), labels)
