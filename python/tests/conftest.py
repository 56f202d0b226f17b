import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "crates/kinlabel/tests/fixtures"
TINY = FIXTURES / "backbones/dinov2"
EXAMPLE = ROOT / "examples/fashion"
BINARY = ROOT / "target/debug/kinlabel"


@pytest.fixture(autouse=True)
def scratch(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KINLABEL_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


def run(*arguments):
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def clusters(items=300, classes=3, labelled=12, dimensions=24, spread=1.0):
    """Features that every float format holds exactly, the true classes, and those with -1 for most."""
    random = np.random.default_rng(0)
    truth = np.arange(items) % classes
    features = random.normal(size=(classes, dimensions))[truth] + spread * random.normal(size=(items, dimensions))
    return np.round(8 * features).astype(np.float32) / 8, truth, np.where(np.arange(items) < labelled, truth, -1)


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
