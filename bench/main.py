"""Times kinlabel beside its peers, and prints each ratio."""

import argparse
import os
from pathlib import Path

GROUPS = {
    "stages": ["embed", "photos", "portable", "umap", "rank", "rerank", "networks"],
    "jobs": ["images", "default", "table", "large", "commands", "review", "overhead", "scale"],
    "files": ["readers", "labels", "writers"],
    "limits": ["limits"],
    "quality": ["methods", "trust", "suggest"],
}


def main() -> None:
    modules = {group: module for module, groups in GROUPS.items() for group in groups}
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(modules)} (default: the first seven)")
    parser.add_argument(
        "--images", type=Path, help="the small set: a folder for each class (default: of Fashion-MNIST)"
    )
    parser.add_argument(
        "--sets",
        type=Path,
        nargs="+",
        default=[],
        help="SET.BACKBONE.npy files, each beside SET.labels.csv; the first is the medium set",
    )
    parser.add_argument("--udlf", type=Path, help="a UDLF binary, the peer of the re-rankers")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=3, help="how many timings or draws stand behind each figure")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(modules):
        parser.error(f"there is no group {unknown.pop()}")
    # These must be set before any peer is imported.
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
    from harness import Bench
    from inputs import Inputs

    bench, inputs = Bench(options.runs, options.threads, options.udlf), Inputs(options.images, options.sets)
    for group in options.groups or GROUPS["stages"]:
        print(f"\n{group}", flush=True)
        getattr(__import__(modules[group]), group)(bench, inputs)


if __name__ == "__main__":
    main()
