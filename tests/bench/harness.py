"""Runs commands in turn, checks that they agree, and prints what each took."""

import hashlib
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Sequence

FOLDER = Path("build/bench").resolve()

Word = str | float | Path


class Failure(Exception):
    """A command failed, or gave another answer than its peers."""


@dataclass
class Entrant:
    name: str
    command: Sequence[Word]
    # Reads the file that took its stdout. All the entrants that have an answer must agree.
    answer: Callable[[Path], object] | None = None
    one_core: bool = False
    exit_code: int = 0
    once: bool = False  # too slow to be worth a second run
    prepare: Callable[[], object] | None = None  # before each run, and not timed


@dataclass(order=True)
class Timing:
    wall: float
    cpu: float
    peak_bytes: int


def call(*command: Word) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"{command[0]} exited {done.returncode}: {done.stderr}")
    return done.stdout


def measure(entrant: Entrant, output: Path) -> Timing:
    # Linux counts the memory of the process that forked in a child's peak, so GNU time, which is
    # small, does the forking.
    peak = FOLDER / "peak"
    command = ["/usr/bin/time", "--quiet", "-f", "%M", "-o", peak, *entrant.command]
    if entrant.one_core:
        command = ["taskset", "-c", min(os.sched_getaffinity(0)), *command]
    if entrant.prepare:
        entrant.prepare()
    output.unlink(missing_ok=True)
    with open(output, "wb") as stdout, open(FOLDER / "log", "w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [str(word) for word in command], stdin=subprocess.DEVNULL, stdout=stdout, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != entrant.exit_code:
            log.seek(0)
            raise Failure(f"{entrant.name} exited {child.returncode}: {log.read()[-2000:]}")
    return Timing(wall, usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024)


@dataclass
class Bench:
    weir: str
    scale: float
    runs: int

    def __post_init__(self) -> None:
        FOLDER.mkdir(parents=True, exist_ok=True)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def best(self, *entrants: Entrant) -> list[Timing]:
        """Each entrant's quickest run. They take turns, so that a busy moment hits them alike."""
        output = FOLDER / "output"
        timings: list[list[Timing]] = [[] for _ in entrants]
        answers = {}
        for _ in range(self.runs):
            for entrant, own in zip(entrants, timings):
                if own and entrant.once:
                    continue
                own.append(measure(entrant, output))
                if entrant.answer and entrant.name not in answers:
                    answers[entrant.name] = entrant.answer(output)
        output.unlink(missing_ok=True)
        if len(set(map(repr, answers.values()))) > 1:
            raise Failure(f"the outputs differ: {answers}")
        return [min(own) for own in timings]

    def race(self, events: int, *entrants: Entrant) -> list[Timing]:
        """Prints a table. A ratio is an entrant's time over that of the first."""
        timings = self.best(*entrants)
        first = timings[0]
        row(f"{events:,} events", "wall s", "CPU s", "peak MiB", "M/s", "wall x", "CPU x")
        for entrant, own in zip(entrants, timings):
            row(
                entrant.name,
                f"{own.wall:.3f}",
                f"{own.cpu:.3f}",
                f"{own.peak_bytes / 2**20:.1f}",
                f"{events / own.wall / 1e6:.2f}",
                f"{own.wall / first.wall:.2f}",
                f"{own.cpu / first.cpu:.2f}",
            )
        return timings


def row(name: str, *cells: str) -> None:
    print(f"  {name:<32}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def ids(output: Path) -> tuple[int, str]:
    """Which records came out, in which order. Some peers respell the rest of a record."""
    found = re.findall(rb'"id":("[^"]*"|\d+)', output.read_bytes())
    if not found:
        raise Failure("no record came out")
    return len(found), hashlib.sha256(b"\n".join(found)).hexdigest()[:16]


STATS = FOLDER / "stats.jsonl"


def last_stats() -> Any:
    """What the last run with `--stats STATS` wrote at its exit."""
    return json.loads(STATS.read_text().splitlines()[-1])


Benchmark = Callable[[Bench], None]
BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(function: Benchmark) -> Benchmark:
    """Lists the function as MODULE.NAME. Its docstring is its title."""
    BENCHMARKS[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function
    return function
