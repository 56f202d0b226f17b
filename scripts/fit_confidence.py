"""Fits the six starting weights of the confidence, which stand in crates/kinlabel/src/confidence/weights.rs.

    cargo build --release --example confidence_features
    python scripts/fit_confidence.py SETS/NAME.BACKBONE.npy ...

Beside each features file lies NAME.labels.csv, with a `label` for each row. On each set the default method runs with
several amounts of labels. A logistic regression, in which every run counts alike, then leads from the features of each
unlabelled item to whether it was right. It needs NumPy and scikit-learn.
"""

import argparse
import csv
import io
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).parents[1]
WEIGHTS_FILE = ROOT / "crates/kinlabel/src/confidence/weights.rs"
#: The constants there, with the intercept first and the others in the order of the features.
NAMES = ("INTERCEPT", "OF_MEAN_AGREEMENT", "OF_AGREEMENT_AT_LABELS", "OF_AGREEMENT", "OF_MARGIN", "OF_FAMILIARITY")
#: Labels of each class: a number, or below 1 a fraction of the class.
AMOUNTS = (1, 3, 0.1)
#: Bins of equal width for the calibration error.
BINS = 10


@dataclass
class Run:
    """The unlabelled items of one set under one draw of labels."""

    name: str
    features: NDArray[np.float64]
    right: NDArray[np.bool_]


def draw(truth: NDArray[np.str_], amount: float, random: np.random.Generator) -> NDArray[np.intp]:
    chosen = []
    for name in np.unique(truth):
        members = np.flatnonzero(truth == name)
        count = int(amount) if amount >= 1 else max(1, round(amount * len(members)))
        chosen.append(random.permutation(members)[:count])
    return np.concatenate(chosen)


def runs_of(path: Path, program: Path, draws: int) -> list[Run]:
    name = path.name.split(".")[0]
    with open(path.with_name(f"{name}.labels.csv"), newline="", encoding="utf-8") as file:
        truth = np.array([row["label"] for row in csv.DictReader(file)])
    random = np.random.default_rng(0)
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        labels = Path(folder, "labels.npy")
        for amount in AMOUNTS * draws:
            is_given = np.isin(np.arange(len(truth)), draw(truth, amount, random))
            np.save(labels, np.where(is_given, truth, ""))
            table = subprocess.run([program, path, labels, folder], check=True, stdout=subprocess.PIPE, text=True)
            cells = np.array(list(csv.reader(io.StringIO(table.stdout))))
            # The columns are the item, its predicted class, and the features.
            right = cells[:, 1] == truth[cells[:, 0].astype(int)]
            runs.append(Run(path.stem, cells[:, 2:].astype(float), right))
    return runs


def fit(runs: list[Run]) -> NDArray[np.float64]:
    regression = LogisticRegression(C=np.inf, tol=1e-8, max_iter=1000).fit(
        np.concatenate([run.features for run in runs]),
        np.concatenate([run.right for run in runs]),
        sample_weight=np.concatenate([np.full(len(run.right), 1 / len(run.right)) for run in runs]),
    )
    return np.concatenate([regression.intercept_, regression.coef_[0]])


def calibration_error(weights: NDArray[np.float64], run: Run) -> float:
    """The mean gap between confidence and accuracy over the bins, in points."""
    confidence = 1 / (1 + np.exp(-weights[0] - run.features @ weights[1:]))
    bins = np.minimum((BINS * confidence).astype(int), BINS - 1)
    return float(100 * np.abs(np.bincount(bins, confidence - run.right)).sum() / len(confidence))


def present_weights() -> NDArray[np.float64]:
    constants = dict(re.findall(r"const (\w+): f\d+ = (\S+);", WEIGHTS_FILE.read_text()))
    return np.array([float(constants[name]) for name in NAMES])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--draws", type=int, default=3, help="draws of each amount of labels")
    parser.add_argument("--program", type=Path, default=ROOT / "target/release/examples/confidence_features")
    arguments = parser.parse_args()
    if len(arguments.sets) < 2:
        parser.error("give at least two sets, since two of the weights compare one collection with another")
    runs = [run for path in arguments.sets for run in runs_of(path, arguments.program, arguments.draws)]

    present = present_weights()
    fitted = fit(runs)
    print(f"{'weight':32} {'present':>8} {'fitted':>8}")
    for name, old, new in zip(NAMES, present, fitted, strict=True):
        print(f"{name:32} {old:8.2f} {new:8.2f}")

    print(f"\n{'calibration error':32} {'present':>8} {'fitted':>8} {'fitted without this set':>24}")
    for name in dict.fromkeys(run.name for run in runs):
        own = [run for run in runs if run.name == name]
        others = [run for run in runs if run.name != name]
        errors = [
            np.mean([calibration_error(weights, run) for run in own]) for weights in (present, fitted, fit(others))
        ]
        print(f"{name:32} {errors[0]:8.1f} {errors[1]:8.1f} {errors[2]:24.1f}")


if __name__ == "__main__":
    main()
