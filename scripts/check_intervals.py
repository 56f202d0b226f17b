"""Counts how often kinlabel's 95% intervals hold the truth, with picked, random and consecutive labels.

    cargo build --release
    python scripts/check_intervals.py SETS/NAME.BACKBONE.npy ...

Beside each features file lies NAME.labels.csv, with a `label` for each row. Each set is cut to at most 25 classes and
1,500 items. If the table also has a `site`, the counts of each site are checked, and a third of the sites are held back
and labelled by the saved model. It needs NumPy.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from labelled_sets import MOST_CLASSES, Collection, Labels, cut, read_set, read_table, table_of
from numpy.typing import NDArray

WAYS = ("picked", "random", "consecutive")
#: Each run has this many labels for each class, in turn.
AMOUNTS = (4, 6, 10)
HELD_BACK = 1 / 3

#: The values of each figure over the runs, from 0 to 1.
Figures = dict[str, list[float]]


def choose(collection: Collection, way: str, seed: int) -> Labels:
    each = AMOUNTS[seed % len(AMOUNTS)]
    count = each * len(collection.members)
    if way == "picked":
        return collection.suggested({}, count, seed)
    return collection.random(count, seed) if way == "random" else collection.consecutive(each, seed)


def results(collection: Collection, folder: str) -> tuple[float, Any]:
    """The true accuracy of the table in `folder`, and its summary."""
    labels = [int(row["label"]) for row in read_table(collection.folder / folder / "predictions.csv")]
    summary = json.loads((collection.folder / folder / "summary.json").read_text())
    return float(np.mean(labels == collection.truth)), summary


def add_interval(figures: Figures, name: str, claim: Any, truth: float) -> None:
    low, high = claim["interval"]
    figures[f"{name} holds"].append(low <= truth <= high)
    figures[f"{name} width"].append(high - low)
    figures[f"{name} bias"].append(claim["accuracy"] - truth)


def check_table(collection: Collection, labels: Labels, sites: NDArray[np.str_] | None, figures: Figures) -> None:
    collection.run("classify", labels, "--out", "out", "--no-report", *site_options(collection, sites))
    truth, summary = results(collection, "out")
    add_interval(figures, "table", summary["table"], truth)
    for line in read_table(collection.folder / "out/counts.csv"):
        within = collection.truth if sites is None or not line["group"] else collection.truth[sites == line["group"]]
        name = "site's count holds" if line["group"] else "count holds"
        figures[name].append(int(line["low"]) <= (within == int(line["class"])).sum() <= int(line["high"]))


def site_options(collection: Collection, sites: NDArray[np.str_] | None) -> list[str]:
    if sites is None:
        return []
    (collection.folder / "sites.csv").write_text("id,site\n" + "".join(f"{i},{s}\n" for i, s in enumerate(sites)))
    return ["--items", "sites.csv", "--group-column", "site"]


def check_new_sites(whole: Collection, sites: NDArray[np.str_], way: str, seed: int, figures: Figures) -> None:
    names = np.random.default_rng(seed).permutation(np.unique(sites))
    is_new = np.isin(sites, names[: round(HELD_BACK * len(names))])
    features = np.load(whole.features)
    old = Collection(whole.binary, features[~is_new], whole.truth[~is_new])
    if len(old.members) < len(whole.members):
        return
    old.run("classify", choose(old, way, seed), "--out", "out", "--no-report", *site_options(old, sites[~is_new]))
    claim = results(old, "out")[1]["new_site"]
    figures["new sites estimated"].append(claim is not None)
    if claim is None:
        return
    predicted, confidence = old.predict(features[is_new])
    truth = float(np.mean(predicted == whole.truth[is_new]))
    add_interval(figures, "new sites", claim, truth)
    figures["model's confidence bias"].append(float(confidence.mean()) - truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "target/release/kinlabel")
    arguments = parser.parse_args()
    for path in arguments.sets:
        features, truth = read_set(path)
        rows = cut(truth, MOST_CLASSES, np.random.default_rng(0))
        table = read_table(table_of(path))
        sites = np.array([f"s{line['site']}" for line in table])[rows] if "site" in table[0] else None
        collection = Collection(arguments.binary.resolve(), features[rows], truth[rows])
        for way in WAYS:
            figures: Figures = defaultdict(list)
            for seed in range(arguments.runs):
                check_table(collection, choose(collection, way, seed), sites, figures)
                if sites is not None:
                    check_new_sites(collection, sites, way, seed, figures)
            means = (f"{name} {100 * np.mean(values):.1f}" for name, values in figures.items())
            print(f"{path.stem}, {way}: {', '.join(means)}", flush=True)


if __name__ == "__main__":
    main()
