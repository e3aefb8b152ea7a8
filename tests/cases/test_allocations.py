"""Each allocation of a small run fails in turn, those inside libraries too.

weir either says that memory ran out, or does without and gives the same result. What it wrote
before it stopped is right, and its state can be resumed.
"""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

EVENTS = [{"id": i, "ts": 1000 + i, "score": i / 10, "amount": 30, "shop": "a"} for i in (1, 5, 9)]
LABELS = [{"id": 1, "ts": 1020, "label": 1}, {"id": 4, "ts": 1021, "label": 0}]
CONFIG = """\
cost-fp: &fee 5
cost-tp: *fee
cost-fn: "amount * rate[shop]"
tables:
  rate: {a: 1.5, default: 1}
window: [1h]
"""
COSTS = "--cost-fp 5 --cost-fn amount"
JOIN = f"{COSTS} --labels labels.jsonl --window 1h"
RUNS = {
    "plain": f"{COSTS} --explain events.jsonl",
    "csv": f"{COSTS} events.csv",
    "config": "--config weir.yaml events.jsonl",
    "join": f"{JOIN} --retune 10s --budget 1/1h --stats - events.jsonl",
}
# A run with a state allocates thousands of times, mostly in SQLite, and waits for the disk.
STATE_STRIDE = int(os.environ.get("WEIR_ALLOCATION_STRIDE", 29))


@pytest.fixture(scope="session")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "failing_allocations.so"
    source = Path(__file__).with_name("failing_allocations.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return str(library)


@pytest.fixture
def weir(weir_release):
    """The sanitizers bring their own allocator, which could not be made to fail."""
    weir_release.write("events.jsonl", EVENTS)
    weir_release.write("events.csv", ["score,amount", "0.1,30", "0.9,30"])
    weir_release.write("labels.jsonl", LABELS)
    weir_release.write("weir.yaml", CONFIG)
    return weir_release


def failing_runs(weir, preload, args, stride=1):
    """Yields each number and its run, up to the first that weir does not reach."""
    mark = weir.folder / "failed"
    for nth in itertools.count(1, stride):
        failing = {"LD_PRELOAD": preload, "FAIL_ALLOCATION": str(nth), "FAILED_MARK": str(mark)}
        run = weir(*args, env=failing, exit=None)
        stopped = run.code == 3 and re.search("memory|cannot start a thread", run.stderr)
        assert stopped or run.code == 0, f"allocation {nth}: exit {run.code}\n{run.stderr}"
        yield nth, run
        if not mark.exists():
            assert nth > 20, "the library was not preloaded"
            return
        mark.unlink()


@pytest.mark.parametrize("name", RUNS)
def test_what_is_written_is_right(weir, preload, name):
    args = RUNS[name].split()
    whole = weir(*args).stdout
    for nth, run in failing_runs(weir, preload, args):
        assert whole.startswith(run.stdout) if run.code else whole == run.stdout, nth


@pytest.mark.parametrize("begun", [False, True], ids=["new", "resumed"])
def test_the_same_command_finishes_the_job(weir, preload, begun):
    args = f"{JOIN} --state state --output out.jsonl events.jsonl".split()
    state, output = weir.folder / "state", weir.folder / "out.jsonl"
    if begun:
        weir.write("events.jsonl", EVENTS[:1])
        weir(*args)
        weir.write("events.jsonl", EVENTS)
    start = {path: path.read_bytes() for path in (state / "ledger.db", output) if begun}

    def finish_and_start_over():
        result = weir(*args, stats=True).stats, output.read_bytes()
        shutil.rmtree(state)
        state.mkdir()
        output.unlink()
        for path, content in start.items():
            path.write_bytes(content)
        return result

    expected = finish_and_start_over()
    for nth, _ in failing_runs(weir, preload, args, STATE_STRIDE):
        assert finish_and_start_over() == expected, nth
