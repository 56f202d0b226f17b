"""Fully labelled sets of features, and the ways in which people choose a few of their labels."""

import csv
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
#: How each labelled item was chosen, as the column `chosen_by` has it.
Labels = dict[int, str]

#: The usual cut of a set.
MOST_ITEMS = 1500
MOST_CLASSES = 25


def read_table(path: Path) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def table_of(features: Path) -> Path:
    return features.with_name(f"{features.name.split('.')[0]}.labels.csv")


def cut(truth: Rows, classes: int, random: np.random.Generator) -> Rows:
    """Some of the rows of some of the classes, in their order."""
    chosen = random.permutation(truth.max() + 1)[:classes]
    return np.sort(random.permutation(np.flatnonzero(np.isin(truth, chosen)))[:MOST_ITEMS])


def read_set(path: Path) -> tuple[NDArray[np.float32], Rows]:
    """The features in NAME.BACKBONE.npy, and the number of each row's `label` in NAME.labels.csv."""
    rows = read_table(table_of(path))
    return np.load(path).astype(np.float32), np.unique([row["label"] for row in rows], return_inverse=True)[1]


class Collection:
    """Features whose classes are known, in a folder of their own where `binary` runs."""

    def __init__(self, binary: Path, features: NDArray[np.float32], truth: Rows) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        self.binary = binary
        self.features = self.folder / "features.npy"
        self.cache = self.folder / "cache"
        self.truth: Rows = np.unique(truth, return_inverse=True)[1]
        self.members = [np.flatnonzero(self.truth == own) for own in range(self.truth.max() + 1)]
        np.save(self.features, features)

    def write(self, labels: Labels) -> Path:
        path = self.folder / "labels.csv"
        lines = (f"{item},{self.truth[item]},{chosen_by}\n" for item, chosen_by in labels.items())
        path.write_text("id,label,chosen_by\n" + "".join(lines))
        return path

    def run(self, command: str, labels: Labels, *options: str) -> None:
        given = ["--labels", str(self.write(labels))] if labels else []
        words = [str(self.binary), command, str(self.features), *given, "--cache-dir", str(self.cache), "--quiet"]
        subprocess.run([*words, *options], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def predict(self, features: NDArray[np.float32]) -> tuple[Rows, NDArray[np.float64]]:
        """The class and the confidence that the model in the folder `out` gives to other items."""
        np.save(self.folder / "new.npy", features)
        words = [str(self.binary), "predict", "out", "new.npy", "--out", "new", "--quiet"]
        subprocess.run(words, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        rows = read_table(self.folder / "new/predictions.csv")
        return np.array([int(row["label"]) for row in rows]), np.array([float(row["confidence"]) for row in rows])

    def of_each_class(self, amount: float, seed: int) -> Labels:
        """A number of each class or, below 1, a fraction of it. Each keeps an item back."""
        random = np.random.default_rng(seed)
        chosen: list[np.intp] = []
        for rows in self.members:
            count = int(amount) if amount >= 1 else round(amount * len(rows))
            chosen.extend(random.permutation(rows)[: max(1, min(count, len(rows) - 1))])
        return dict.fromkeys(map(int, chosen), "")

    def random(self, count: int, seed: int) -> Labels:
        return dict.fromkeys(map(int, np.random.default_rng(seed).permutation(len(self.truth))[:count]), "random")

    def consecutive(self, count: int, seed: int) -> Labels:
        """Neighbours in the order of each class, as someone labels who opens its folder."""
        random = np.random.default_rng(seed)
        runs = (np.roll(rows, random.integers(len(rows)))[: max(1, min(count, len(rows) - 1))] for rows in self.members)
        return {int(item): "" for rows in runs for item in rows}

    def suggested(self, labels: Labels, count: int, seed: int, *options: str) -> Labels:
        """The `labels`, with the answers to what `suggest` then lists."""
        self.run("suggest", labels, "--count", str(count), "--seed", str(seed), "--out", "next.csv", *options)
        return labels | {int(row["id"]): row["chosen_by"] for row in read_table(self.folder / "next.csv")}
