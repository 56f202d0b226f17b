import re
import subprocess
import sys

import numpy as np
import pandas as pd
from conftest import BINARY, ROOT, clusters


def save_set(name, spread):
    features, truth, _ = clusters(spread=spread)
    np.save(f"{name}.blobs.npy", features)
    pd.DataFrame({"label": truth}).to_csv(f"{name}.labels.csv")
    return f"{name}.blobs.npy"


def run_script(name, *arguments):
    line = [sys.executable, ROOT / "scripts" / name, *arguments]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_script_fits_the_confidences_weights():
    sets = [save_set("easy", 1.5), save_set("hard", 2.5)]
    table = run_script("fit_confidence.py", *sets, "--draws", "1", "--build", BINARY.parent)
    fitted = {words[0]: float(words[2]) for words in map(str.split, table.splitlines()[1:13])}
    assert len(fitted) == 12 and fitted["OF_HEAD_MARGIN"] > 0


def test_the_intervals_hold_however_the_labels_are_chosen():
    lines = run_script("check_intervals.py", save_set("blobs", 2), "--runs", "20", "--binary", BINARY)
    held = [float(figure) for figure in re.findall(r"holds ([\d.]+)", lines)]
    assert len(held) == 6 and min(held) >= 90, lines
