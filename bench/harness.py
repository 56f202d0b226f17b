"""Runs and times things, and prints the rows."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE / "work"
OUT = WORK / "out"
BINARY = HERE.parent / "target/release/kinlabel"

# Does something once, and returns the seconds that count.
Timer = Callable[[], float]


def timed(work: Callable[[], object]) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return timer


def process(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed: {done.stderr[-2000:]}")
    return done.stdout


def with_memory(*command: object) -> tuple[float, float]:
    """Seconds and peak gigabytes. A child of this process would inherit its peak, so GNU time starts it."""
    process("/usr/bin/time", "-f", "%e %M", "-o", WORK / "time.txt", *command)
    seconds, kilobytes = (WORK / "time.txt").read_text().split()
    return float(seconds), int(kilobytes) * 1024 / 1e9


@dataclass
class Bench:
    runs: int
    threads: int
    udlf: Path | None

    def line(self, *arguments: object, cold: bool = True, threads: int | None = None) -> list[object]:
        """A kinlabel command line. For a `cold` one the cache is emptied now."""
        if cold:
            shutil.rmtree(WORK / "cache", ignore_errors=True)
        return [BINARY, *arguments, "--quiet", "--threads", threads or self.threads, "--cache-dir", WORK / "cache"]

    def command(self, *arguments: object, cold: bool = True, threads: int | None = None) -> Timer:
        """Times the whole process."""

        def timer() -> float:
            line = self.line(*arguments, cold=cold, threads=threads)
            return timed(lambda: process(*line))()

        return timer

    def stage(self, name: str, *arguments: object) -> Timer:
        """Times one stage of `classify`, by its summary."""

        def timer() -> float:
            process(*self.line("classify", *arguments, "--out", OUT, cold=False))
            return float(json.loads((OUT / "summary.json").read_text())["seconds"][name])

        return timer

    def compare(self, title: str, ours: Mapping[str, Timer], peers: Mapping[str, Timer]) -> None:
        """All take turns, so that a slow moment of the machine falls on each alike."""
        timers = {**ours, **peers}
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(self.runs)]
        median = {name: statistics.median(one[name] for one in rounds) for name in timers}
        cells = [f"{name} {median[name]:.3g} s" for name in ours]
        cells += [
            f"{peer} {median[peer]:.3g} s ({', '.join(f'{median[peer] / median[name]:.2f}x' for name in ours)})"
            for peer in peers
        ]
        print(f"  {title:34}", "; ".join(cells), flush=True)
