"""Accuracy, trust and suggestions on each of the --sets. Every figure is in percent, and a mean over --runs draws."""

from typing import Any

import kinlabel
import numpy as np
from harness import WORK, Bench
from inputs import Data, Inputs

METHODS = {"default": {}, "paper": {"preset": "paper"}} | {
    name: {"classifier": name} for name in ("logistic", "centroid", "spreading", "poisson")
}


def _classify(data: Data, labels: Any, **options: Any) -> kinlabel.Classification:
    return kinlabel.classify(data.features, labels, cache_dir=WORK / "quality-cache", **options)


def _row(title: str, figures: Any) -> None:
    print(f"  {title:42}", *(f"{100 * figure:6.1f}" for figure in np.atleast_1d(np.mean(figures, 0))), flush=True)


def methods(bench: Bench, inputs: Inputs) -> None:
    print("  ", *METHODS)
    for data in inputs.sets:
        for title, each in (("10%", None), ("3 each", 3), ("1 each", 1)):
            draws = [data.draw(each=each, seed=seed) for seed in range(bench.runs)]
            right = [
                [
                    (_classify(data, labels, estimate=False, **options).labels == data.classes)[labels < 0].mean()
                    for options in METHODS.values()
                ]
                for labels in draws
            ]
            _row(f"{data.name}, {title}", right)


def _calibration_error(confidence: Any, right: Any) -> float:
    return float(np.abs(np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)).sum() / len(right))


def _trust(data: Data, seed: int) -> list[float]:
    labels, random, count = data.draw(seed=seed), np.random.default_rng(seed), data.classes.max() + 1
    found, open_ = _classify(data, labels), labels < 0
    right, (low, high) = (found.labels == data.classes)[open_], found.summary["table"]["interval"]
    figures = [_calibration_error(found.confidence[open_], right), low <= (found.labels == data.classes).mean() <= high]

    new = np.isin(data.classes, random.permutation(count)[: round(count / 5)])
    unsure = _classify(data, np.where(new, -1, labels)).status == "unsure"
    figures += [unsure[new].mean(), unsure[~new & open_].mean()]

    flipped, wrong = random.permutation(np.flatnonzero(~open_))[: (~open_).sum() // 10], labels.copy()
    wrong[flipped] = (wrong[flipped] + random.integers(1, count, len(flipped))) % count
    listed = [int(suspect["id"]) for suspect in _classify(data, wrong).summary["suspects"]]
    figures += [np.isin(flipped, listed).mean(), np.isin(listed, flipped).mean()]

    held = np.random.default_rng(0).random(len(labels)) < 0.2
    for preset in ("default", "paper"):
        together = _classify(data, np.where(held, -1, labels), preset=preset, estimate=False).labels[held]
        model = _classify(
            Data("", data.features[~held], data.classes[~held]), labels[~held], preset=preset, estimate=False
        ).model
        figures.append(
            (model.predict(data.features[held]).labels == data.classes[held]).mean()
            - (together == data.classes[held]).mean()
        )
    return figures


def trust(bench: Bench, inputs: Inputs) -> None:
    print(
        "   calibration error; interval holds; unsure among new classes, among others;"
        " flips listed, list's precision; predict's gain, default and paper"
    )
    for data in inputs.sets:
        _row(data.name, [_trust(data, seed) for seed in range(bench.runs)])


def _answered(data: Data, items: Any) -> Any:
    return np.where(np.isin(np.arange(len(data.classes)), items), data.classes, -1)


def _curves(data: Data, seed: int) -> tuple[list[float], list[bool]]:
    """Each way picks a round of one label a class at a time. All are scored on the items that none labelled."""
    count, order, options = (
        data.classes.max() + 1,
        np.random.default_rng(seed).permutation(len(data.classes)),
        dict[str, Any](cache_dir=WORK / "quality-cache"),
    )
    suggested: list[int] = []
    doubted = list(order[:count])
    while len(suggested) < 8 * count:
        suggested += map(
            int, kinlabel.suggest(data.features, _answered(data, suggested), count=count, seed=seed, **options)
        )
    while len(doubted) < 8 * count:
        best = np.sort(_classify(data, _answered(data, doubted), estimate=False).probabilities, 1)
        doubted += list(np.argsort(best[:, -1] - best[:, -2])[:count])
    at_once = list(map(int, kinlabel.suggest(data.features, count=3 * count, seed=seed, **options)))
    choices = [list(items[: each * count]) for items in (suggested, order, doubted) for each in (1, 2, 3, 5, 8)] + [
        at_once
    ]
    tested, found = (
        _answered(data, np.concatenate(choices)) < 0,
        [_classify(data, _answered(data, items), estimate=items is choices[9]) for items in choices],
    )

    audit = list(
        map(int, kinlabel.suggest(data.features, _answered(data, choices[2]), count=100, random=True, seed=seed))
    )
    rows = [
        f"{item},{data.classes[item]},{kind}\n"
        for kind, items in (("suggest", choices[2]), ("random", audit))
        for item in items
    ]
    (WORK / "answers.csv").write_text("id,label,chosen_by\n" + "".join(rows))
    held = []
    for one in (found[9], _classify(data, WORK / "answers.csv")):
        low, high = one.summary["table"]["interval"]
        held.append(low <= (one.labels.astype(int) == data.classes).mean() <= high)
    return [(one.labels == data.classes)[tested].mean() for one in found], held


def suggest(bench: Bench, inputs: Inputs) -> None:
    print("   suggest, random and margin sampling at 1, 2, 3, 5 and 8 labels a class; suggest at 3 in one call")
    results = {data.name: [_curves(data, seed) for seed in range(bench.runs)] for data in inputs.sets}
    for name, runs in results.items():
        _row(name, [curves for curves, _ in runs])
    _row("mean", [curves for runs in results.values() for curves, _ in runs])
    _row("interval holds: random, audited", [held for runs in results.values() for _, held in runs])
