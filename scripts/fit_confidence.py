"""Fits the starting weights of the confidence, which stand in crates/kinlabel/src/confidence/weights.rs.

    cargo build --release --bins --example confidence_features
    python scripts/fit_confidence.py SETS/NAME.BACKBONE.npy ...

Beside each features file lies NAME.labels.csv, with a `label` for each row. Each set is cut into several collections,
and on each the default method runs with labels that are chosen in every way that people choose them. A logistic
regression, in which every run counts alike, then leads from the features of each unlabelled item to whether it was
right. It needs NumPy and scikit-learn.
"""

import argparse
import csv
import io
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from labelled_sets import MOST_CLASSES, MOST_ITEMS, Collection, Labels, Rows, cut, read_set
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).parents[1]
WEIGHTS_FILE = ROOT / "crates/kinlabel/src/confidence/weights.rs"
#: The unlabelled items of a run that go into the fit.
SAMPLE = 300
#: Bins of equal width for the calibration error.
BINS = 10
#: In a long tail, the class of rank k has this power of k times fewer items than the first, but no fewer than this.
TAIL_POWER = 1.2
FEWEST_IN_TAIL = 6
#: The checks end at this accuracy of the table, and each round takes this fraction of the items.
FINISHED = 0.98
CHECKED_IN_A_ROUND = 0.06


@dataclass
class Run:
    """Some unlabelled items of one collection under one choice of labels."""

    name: str
    features: NDArray[np.float64]
    right: NDArray[np.bool_]


def cuts(truth: Rows, random: np.random.Generator) -> Iterator[Rows]:
    """The rows of a collection of the usual size, of one with three classes, and of one with a long tail."""
    yield cut(truth, MOST_CLASSES, random)
    yield cut(truth, 3, random)
    members = [random.permutation(np.flatnonzero(truth == own)) for own in np.argsort(-np.bincount(truth))[:12]]
    largest = min(len(members[0]), MOST_ITEMS // 3)
    sizes = (max(FEWEST_IN_TAIL, int(largest / rank**TAIL_POWER)) for rank in range(1, len(members) + 1))
    yield np.sort(np.concatenate([rows[:size] for rows, size in zip(members, sizes, strict=True)]))


def run_of(name: str, collection: Collection, labels: Labels, program: Path) -> Run:
    command = [program, collection.features, collection.write(labels), collection.cache]
    table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    # The columns are the item, its predicted class, and the features.
    cells = np.array(list(csv.reader(io.StringIO(table.stdout))))
    right = cells[:, 1].astype(int) == collection.truth[cells[:, 0].astype(int)]
    return Run(name, cells[:, 2:].astype(float), right)


def runs_on(name: str, collection: Collection, program: Path, seed: int) -> Iterator[Run]:
    classes = collection.truth.max() + 1
    most = len(collection.truth) // 2
    for labels in (
        *(collection.of_each_class(amount, seed) for amount in (1, 3, 8, 0.1, 0.3)),
        collection.of_each_class(1, seed + 1),
        collection.random(min(most, max(20, 5 * classes)), seed),
        collection.consecutive(5, seed),
    ):
        if len({collection.truth[item] for item in labels}) > 1:
            yield run_of(name, collection, labels, program)

    first = collection.suggested({}, min(most, max(12, 3 * classes)), seed)
    if len({collection.truth[item] for item in first}) < 2:
        return
    yield (run := run_of(name, collection, first, program))
    yield run_of(name, collection, collection.suggested(first, len(first) // 2 + 1, seed), program)
    labels = first
    while (~run.right).sum() > (1 - FINISHED) * len(collection.truth):
        labels = collection.suggested(labels, int(CHECKED_IN_A_ROUND * len(collection.truth)) + 1, seed, "--check")
        yield (run := run_of(name, collection, labels, program))


def runs_of(path: Path, binary: Path, program: Path, seed: int) -> list[Run]:
    features, truth = read_set(path)
    name = path.name.split(".")[0]
    runs: list[Run] = []
    for rows in cuts(truth, np.random.default_rng(seed)):
        runs.extend(runs_on(name, Collection(binary, features[rows], truth[rows]), program, seed))
    whole = Collection(binary, features, truth)
    draws = (whole.of_each_class(amount, own) for amount in (1, 2, 3, 0.1) for own in (seed, seed + 1))
    return runs + [run_of(name, whole, labels, program) for labels in draws]


def fit(runs: list[Run]) -> NDArray[np.float64]:
    random = np.random.default_rng(0)
    samples = [(run, random.integers(len(run.right), size=SAMPLE)) for run in runs]
    regression = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-8, max_iter=1000).fit(
        np.concatenate([run.features[rows] for run, rows in samples]),
        np.concatenate([run.right[rows] for run, rows in samples]),
    )
    return np.asarray(regression.coef_[0])


def calibration_error(weights: NDArray[np.float64], run: Run) -> float:
    """The mean gap between confidence and accuracy over the bins, in points."""
    confidence = 1 / (1 + np.exp(-run.features @ weights))
    bins = np.minimum((BINS * confidence).astype(int), BINS - 1)
    return float(100 * np.abs(np.bincount(bins, confidence - run.right)).sum() / len(confidence))


def report(runs: list[Run]) -> None:
    constants = dict(re.findall(r"const (\w+): f32 = (\S+);", WEIGHTS_FILE.read_text()))
    present = np.array([float(value) for value in constants.values()])
    fitted = fit(runs)
    print(f"{'weight':32} {'present':>8} {'fitted':>8}")
    for name, old, new in zip(constants, present, fitted, strict=True):
        print(f"{name:32} {old:8.2f} {new:8.2f}")

    print(f"\n{'calibration error':32} {'present':>8} {'fitted':>8} {'fitted without this set':>24}")
    for name in dict.fromkeys(run.name for run in runs):
        own = [run for run in runs if run.name == name]
        others = [run for run in runs if run.name != name]
        errors = [
            np.mean([calibration_error(weights, run) for run in own]) for weights in (present, fitted, fit(others))
        ]
        print(f"{name:32} {errors[0]:8.1f} {errors[1]:8.1f} {errors[2]:24.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--draws", type=int, default=2, help="how often each set is cut and labelled anew")
    parser.add_argument("--build", type=Path, default=ROOT / "target/release", help="the folder of the programs")
    arguments = parser.parse_args()
    if len(arguments.sets) < 2:
        parser.error("give at least two sets, since some of the weights compare one collection with another")
    binary = arguments.build.resolve() / "kinlabel"
    program = arguments.build.resolve() / "examples/confidence_features"
    seeds = range(0, 2 * arguments.draws, 2)
    report([run for path in arguments.sets for seed in seeds for run in runs_of(path, binary, program, seed)])


if __name__ == "__main__":
    main()
