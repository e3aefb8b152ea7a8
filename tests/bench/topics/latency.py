"""Waiting: for one answer, for a start, and for nothing."""

import os
import statistics
import subprocess
import time
from pathlib import Path

from bench import inputs, peers
from bench.harness import Bench, Entrant, Word, benchmark, call, ids, row
from bench.topics.state import STATE, forget


@benchmark
def one_event(bench: Bench) -> None:
    """one event in and one decision out, over pipes"""
    count = max(1000, bench.scaled(200_000))
    lines = call(bench.weir, "sample", "--count", count, "--label-style", "inline").splitlines()
    path = inputs.from_lines(f"inline-{count}.jsonl", lines)
    commands: dict[str, list[Word]] = {
        "cat": ["cat"],
        "weir": [bench.weir, *inputs.COSTS],
        "weir --state": [bench.weir, *inputs.COSTS, "--horizon", "1d", "--state", STATE],
        "weir --retune 1000ev": [bench.weir, *inputs.COSTS, "--retune", "1000ev"],
    }
    best: dict[str, tuple[float, float, float]] = {}
    for _ in range(bench.runs):
        for name, command in commands.items():
            forget()
            times = [int(line) / 1000 for line in call(peers.round_trip(), path, *command).split()]
            ranks = statistics.quantiles(times, n=10_000)
            run = ranks[9899], ranks[4999], ranks[9998]
            best[name] = min(run, best.get(name, run))
    row(f"{count:,} events", "p50 us", "p99 us", "p99 x", "p99.99 us")
    for name, (p99, p50, rare) in best.items():
        row(name, f"{p50:.1f}", f"{p99:.1f}", f"{p99 / best['cat'][0]:.2f}", f"{rare:.0f}")


@benchmark
def start(bench: Bench) -> None:
    """start, decide ten records and exit"""
    starts = max(10, bench.scaled(200))
    path = inputs.from_lines("ten.jsonl", (f'{{"id":{n},"score":0.{n}}}' for n in range(10)))
    repeat = ("sh", "-ec", 'for _ in $(seq "$0"); do "$@"; done', starts)
    entrants = (
        Entrant("weir", [*repeat, bench.weir, "--threshold", 0.5, "--only", "flag", path], ids),
        Entrant("jq", [*repeat, "jq", "-c", "select(.score >= 0.5)", path], ids),
    )
    timings = bench.best(*entrants)
    row(f"mean of {starts} starts", "wall ms", "CPU ms", "wall x")
    for entrant, own in zip(entrants, timings):
        each = (f"{1000 * seconds / starts:.2f}" for seconds in (own.wall, own.cpu))
        row(entrant.name, *each, f"{own.wall / timings[0].wall:.2f}")


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@benchmark
def idle(bench: Bench) -> None:
    """the share of a core that weir uses while its input is silent"""
    seconds = max(2, bench.scaled(10))
    row(f"{seconds} s", "CPU %")
    for options in ((), ("--retune", "1s")):
        command = [bench.weir, *inputs.COSTS, *options]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as weir:
            assert weir.stdin and weir.stdout
            os.write(weir.stdin.fileno(), b'{"id":1,"score":0.5,"amount":20}\n')
            weir.stdout.readline()
            before = cpu_seconds(weir.pid)
            time.sleep(seconds)
            used = cpu_seconds(weir.pid) - before
        row(" ".join(("weir", *options)), f"{100 * used / seconds:.2f}")
