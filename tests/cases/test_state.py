"""--state: a run that is killed goes on as if it had not been.

$WEIR_KILLS sets how often the first test kills weir; the long form of it is 200.
"""

import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest

LOOP = (
    *("--cost-fp", 5, "--cost-tp", 5, "--cost-fn", "amount", "--explain"),
    *("--horizon", "2d", "--retune", "12h", "--segment", "country", "--budget", "40/1h"),
    *("--shadow", "strict:--threshold 0.2"),
)


def sample(weir, count, *options):
    with open(weir.folder / "events.jsonl", "wb") as events:
        weir("sample", "-n", count, *options, stdout=events)


def job(name, *more):
    return (*LOOP, "events.jsonl", "-o", f"{name}.jsonl", "--stats", f"{name}.stats", *more)


def outcome(weir, name):
    stats = (weir.folder / f"{name}.stats").read_text().splitlines()[-1]
    return (weir.folder / f"{name}.jsonl").read_bytes(), json.loads(stats)


def assert_same_outcome(weir, name, other):
    (output, stats), (other_output, other_stats) = outcome(weir, name), outcome(weir, other)
    assert stats == other_stats
    same = output == other_output  # apart, or pytest would try to show the difference
    assert same


def kill_past(live, path, size):
    """Kills weir once `path` is longer than `size`. Returns whether it was still running."""
    while live.poll() is None and not (path.exists() and path.stat().st_size > size):
        time.sleep(0.001)
    live.kill()
    return live.wait() == -signal.SIGKILL


@pytest.mark.parametrize("apart", [False, True], ids=["one file", "a labels file"])
def test_kills_change_neither_output_nor_totals(weir_release, apart):
    weir = weir_release
    kills = int(os.environ.get("WEIR_KILLS", 12))
    sample(weir, 400_000, *(("--labels-to", "labels.jsonl") if apart else ()))
    labels = ("--labels", "labels.jsonl") if apart else ()
    weir(*job("steady", *labels))
    length = (weir.folder / "steady.jsonl").stat().st_size

    chance = random.Random(1)
    killed = 0
    for size in sorted(chance.randrange(length) for _ in range(kills)):
        live = weir.start(*job("killed", "--state", "state", *labels))
        if chance.random() < 0.3:  # while it starts, restores or cuts back
            time.sleep(chance.random() * 0.03)
            size = -1
        killed += kill_past(live, weir.folder / "killed.jsonl", size)
    assert killed > kills / 2
    weir(*job("killed", "--state", "state", *labels))
    assert_same_outcome(weir, "killed", "steady")


def test_a_full_disk_exits_3_and_loses_nothing(weir):
    sample(weir, 60_000)
    weir(*job("steady", "--only", "flag"))

    def cap_files(size):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    capped = job("capped", "--only", "flag", "--state", "state")
    for size in (20_000, 1_000_000):
        run = weir(*capped, exit=3, preexec_fn=lambda: cap_files(size))
        assert "ledger.db" in run.stderr
    weir(*capped)
    assert_same_outcome(weir, "capped", "steady")


def test_a_label_finds_its_event_after_a_restart(weir):
    options = ("--threshold", 0.5, "--horizon", "30d", "--state", "a/b/state")
    weir(*options, stdin=[{"id": "x", "ts": 1000, "score": 0.9}])
    stats = weir(
        *options, stdin=[{"id": "y", "ts": 2000, "score": 0.1}, {"id": "x", "label": 1}], stats=True
    ).stats
    assert (stats["total"]["known"]["tp"], stats["pending"]) == (1, 1)


def test_a_second_weir_on_the_folder_is_refused(weir):
    options = ("--threshold", 0.5, "--state", "state")
    first = weir.start(*options)
    first.send({"score": 0.9})
    first.receive()
    assert "in use" in weir(*options, exit=3).stderr
    first.finish()


def test_another_id_field_is_refused(weir):
    options = ("--threshold", 0.5, "--horizon", "1d", "--state", "state")
    weir(*options, stdin=[{"id": 1, "key": 2, "ts": 1, "score": 0.9}])
    assert "--id-field" in weir(*options, "--id-field", "key", exit=2).stderr


def test_events_that_spill_still_find_their_labels(weir_release):
    weir = weir_release
    sample(weir, 1_000_000, "--delay", "10d", "--rate", 100_000)
    options = ("--threshold", 0.5, "--only", "flag", "--horizon", "300d", "events.jsonl")
    roomy = weir(*options, stats=True, stdout=subprocess.DEVNULL).stats
    tight = (*options, "--max-memory", "8M", "--state", "state")
    assert roomy["labels"]["matched"] > 900_000
    assert weir(*tight, stats=True, stdout=subprocess.DEVNULL).stats == roomy
    assert weir(*tight, stats=True, stdout=subprocess.DEVNULL).stats == roomy


def test_each_run_may_bring_a_labels_file_without_times(weir):
    options = ("--threshold", 0.5, "--horizon", "1h", "--state", "state")
    for month in (1, 2):
        ids = range(month * 100, month * 100 + 50)
        events = [{"id": n, "ts": 1_700_000_000 + n * 20_000, "score": 0.9} for n in ids]
        labels = weir.write(f"labels-{month}.jsonl", [{"id": n, "label": 1} for n in ids])
        stats = weir(*options, "--labels", labels, stdin=events, stats=True).stats
        assert (stats["labels"]["matched"], stats["labels"]["orphan"]) == (50 * month, 0)
