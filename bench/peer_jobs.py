"""The Python stack's whole jobs, each as a process: `images FOLDER LABELS`, or `table FEATURES LABELS [UDLF]`."""

import itertools
import sys
from pathlib import Path

import numpy as np
import peers
from harness import WORK, timed


def images(folder: Path, labels: Path) -> None:
    from peer_embed import Backbone

    features = Backbone("dinov2-base").embed(sorted(folder.glob("*/*"), key=str))
    np.save(WORK / "peer-labels.npy", peers.fastest_route(features, np.load(labels)))


def table(features_file: Path, labels_file: Path, udlf: Path | None = None) -> None:
    """Prints the seconds for Table 1, without imports and compilation. One training stands for a cell's ten."""
    features, labels = np.load(features_file), np.load(labels_file)
    layout = peers.project(features, classic=False)
    seconds = timed(lambda: (peers.rank(features, 40), peers.rank(peers.project(features, classic=False), 800)))()
    lists = [peers.rank(features, 40), peers.rank(layout, 800)]
    for method in ("cprr", "lhrr", "rdpac", "rfe"):
        spent, better = peers.rerank(udlf, method, lists[1]) if udlf else (0.0, lists[1])
        seconds, lists = seconds + spent, [*lists, better]
    for one, reciprocal, kind in itertools.product(lists, (False, True), ("gcn", "sgc", "appnp")):
        seconds += 10 * peers.training_timer(kind, features, peers.edges(one, reciprocal), labels)()
    print(seconds)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
