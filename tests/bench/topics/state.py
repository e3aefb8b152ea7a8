"""The state folder, and events that spill to disk."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

from bench import inputs
from bench.harness import FOLDER, STATS, Bench, Entrant, Failure, Word, benchmark, last_stats, row

STATE = FOLDER / "state"
FLAGS = FOLDER / "flags.jsonl"


def unlabelled(count: int) -> Path:
    """Twenty days of events, so that all are pending at the default horizon."""
    lines = (
        f'{{"id":{n},"ts":{1767225600 + n * 20 * 86400 // count},'
        f'"score":0.00{n * 7919 % 1000:03d},"amount":{n * 104729 % 599}}}'
        for n in range(count)
    )
    return inputs.from_lines(f"pending-{count}.jsonl", lines)


def joining(bench: Bench, *more: Word) -> list[Word]:
    join = ("--horizon", "30d", "--stats", STATS)
    return [bench.weir, *inputs.COSTS, "--only", "flag", "-o", FLAGS, *join, *more]


def forget() -> None:
    shutil.rmtree(STATE, ignore_errors=True)


def assert_pending(count: int) -> None:
    if last_stats()["pending"] != count:
        raise Failure(f"{last_stats()['pending']} are pending, not {count}")


def snapshot_pause(bench: Bench) -> float:
    """The longest wait for a decision just after a reload, which takes a snapshot."""
    command = [bench.weir, *inputs.COSTS, "--horizon", "30d", "--state", str(STATE), "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as weir:

        def ask() -> float:
            assert weir.stdin and weir.stdout
            start = time.perf_counter()
            weir.stdin.write(b'{"id":"probe","ts":1767225600,"score":0.9,"amount":50}\n')
            weir.stdin.flush()
            if not weir.stdout.readline():
                raise Failure("weir ended without an answer")
            return time.perf_counter() - start

        ask()
        weir.send_signal(signal.SIGHUP)
        return max(ask() for _ in range(50_000))


@benchmark
def durable(bench: Bench) -> None:
    """the join with and without --state; then a restart, from its start to one decision and exit"""
    count = bench.scaled(10_000_000)
    events = unlabelled(count)
    bench.race(
        count,
        Entrant("in memory", joining(bench, events), lambda _: last_stats()),
        Entrant(
            "--state",
            joining(bench, events, "--state", STATE),
            lambda _: last_stats(),
            prepare=forget,
        ),
    )
    disk = sum(file.stat().st_size for file in STATE.iterdir())
    one = inputs.from_lines("one-more.jsonl", ['{"id":"next","score":0.9,"amount":50}'])
    (restart,) = bench.best(Entrant("restart", joining(bench, one, "--state", STATE)))
    assert_pending(count + 1)
    row("restart", f"{restart.wall:.3f}", f"{restart.cpu:.3f}")
    row("pause for a snapshot", f"{snapshot_pause(bench):.3f}")
    row("disk bytes for each event", f"{disk / count:.1f}")
    forget()


@benchmark
def spill(bench: Bench) -> None:
    """more pending events than --max-memory 512M can hold"""
    count = bench.scaled(50_000_000)
    bench.race(count, Entrant("512M", joining(bench, unlabelled(count), "--max-memory", "512M")))
    assert_pending(count)
