"""Runs and times things, and prints the rows."""

import re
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


def _finished(*command: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed: {done.stderr[-2000:]}")
    return done


def process(*command: object) -> str:
    return _finished(*command).stdout


class WholeProcess:
    """A timer that also keeps the peak memory. A child of this process would inherit its peak, so GNU time starts it.

    A process that scales up a sample of its work prints the seconds that count, and needs `own_clock`.
    """

    def __init__(self, line: Callable[[], list[object]], own_clock: bool = False) -> None:
        self.line, self.own_clock, self.gigabytes = line, own_clock, 0.0

    def __call__(self) -> float:
        printed = process("/usr/bin/time", "-f", "%e %M", "-o", WORK / "time.txt", *self.line())
        seconds, kilobytes = (WORK / "time.txt").read_text().split()
        self.gigabytes = max(self.gigabytes, int(kilobytes) * 1024 / 1e9)
        return float(printed if self.own_clock else seconds)


@dataclass
class Bench:
    runs: int
    threads: int
    udlf: Path | None

    def line(self, *arguments: object, cold: bool = True, threads: int | None = None) -> list[object]:
        """A kinlabel command line. For a `cold` one the cache is emptied now."""
        if cold:
            shutil.rmtree(WORK / "cache", ignore_errors=True)
        return [BINARY, *arguments, "--threads", threads or self.threads, "--cache-dir", WORK / "cache"]

    def command(self, *arguments: object, cold: bool = True, threads: int | None = None) -> Timer:
        """Times the whole process."""

        def timer() -> float:
            line = self.line(*arguments, cold=cold, threads=threads)
            return timed(lambda: process(*line))()

        return timer

    def whole(self, *arguments: object) -> WholeProcess:
        return WholeProcess(lambda: self.line(*arguments))

    def step(self, name: str, *arguments: object) -> Timer:
        """Times one step of a command, with whatever the cache holds."""

        def timer() -> float:
            log = _finished(*self.line(*arguments, "--timings", cold=False)).stderr
            first, *more = map(float, re.findall(rf"^time: {name} ([\d.]+) s$", log, re.MULTILINE))
            return first + sum(more)

        return timer

    def compare(self, title: str, ours: Mapping[str, Timer], peers: Mapping[str, Timer]) -> None:
        """All take turns, so that a slow moment of the machine falls on each alike."""
        timers = {**ours, **peers}
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(self.runs)]
        median = {name: statistics.median(one[name] for one in rounds) for name in timers}

        def cell(name: str, timer: Timer) -> str:
            memory = f", {timer.gigabytes:.2f} GB" if isinstance(timer, WholeProcess) else ""
            ratios = ", ".join(f"{median[name] / median[one]:.2f}x" for one in ours)
            return f"{name} {median[name]:.3g} s{memory}" + (f" ({ratios})" if name in peers else "")

        cells = [cell(name, timer) for name, timer in timers.items()]
        print(f"  {title:34}", "; ".join(cells), flush=True)
