"""However --labels come, and in whatever order, each finds its event."""

import random

import pytest

START = 1_767_225_600
COUNT = 6000  # four days of events, and more labels than one read of a pipe takes
JOIN = ("--threshold", 0.5, "--horizon", "6h", "-o", "/dev/null")
ALL_MATCHED = {"matched": COUNT, "duplicate": 0, "changed": 0, "orphan": 0, "unknown": 0}


def stream():
    rng = random.Random(1)
    events = [{"id": i, "ts": START + 60 * i, "score": rng.random()} for i in range(COUNT)]
    labels = [
        {"id": e["id"], "ts": e["ts"] + rng.randrange(20_000), "label": rng.randrange(2)}
        for e in events
    ]
    return events, sorted(labels, key=lambda label: label["ts"])


def timeless(labels):
    return [{"id": label["id"], "label": label["label"]} for label in labels]


ORDERS = {
    "in order": list,
    "newest first": lambda labels: labels[::-1],
    "shuffled": lambda labels: random.Random(2).sample(labels, len(labels)),
    "without times": timeless,
}


@pytest.fixture
def labels(weir):
    events, labels = stream()
    weir.write("events", events)
    return labels


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("source", ["events", "<(cat events)"])
def test_a_label_pipe_that_starts_late(weir, labels, order, source):
    weir.write("labels", ORDERS[order](labels))
    words = " ".join(map(str, JOIN))
    run = weir.shell(f"weir {words} {source} --labels <(sleep 1.3; cat labels) --stats -")
    assert run.records[-1]["labels"] == ALL_MATCHED
    assert order == "without times" or run.stderr == ""


def test_labels_without_times_that_come_after_all_events_are_no_dead_feed(weir, labels):
    live = weir.start(*JOIN[:4], "events", "--labels", "-")
    for _ in range(COUNT):
        live.receive()
    live.send(timeless(labels))
    assert live.finish().stderr == ""


@pytest.mark.parametrize("order", ORDERS)
def test_a_pipe_of_history_is_as_good_as_its_file(weir, labels, order):
    path = weir.write("labels", ORDERS[order](labels))
    job = ("--cost-fp", 1, "--cost-fn", 3, "--horizon", "6h", "--retune", "1h", "events")
    from_file = weir(*job, "--explain", "--labels", path, stats=True)
    from_pipe = weir(*job, "--explain", "--labels", "-", stdin=path.read_bytes(), stats=True)
    assert from_pipe.stats == from_file.stats
    assert from_pipe.records == from_file.records


def test_labels_that_run_ahead_of_their_events_hold_no_policy(weir, labels):
    events = stream()[0]
    lines = [*events[:100], *timeless(labels), *events[100:]]
    job = ("--cost-fp", 1, "--cost-fn", 3, "--horizon", "30d", "--retune", "1h", "-o", "/dev/null")
    run = weir(*job, stdin=lines, stats=True)
    assert run.stats["labels"] == ALL_MATCHED and "warning" not in run.stderr


def test_labels_used_while_events_are_idle_make_none_late(weir, labels):
    weir.write("labels", labels)
    job = "weir -q --cost-fp 1 --cost-fn 3 --horizon 2d --retune 1h -o /dev/null --stats -"
    slowly = "(head -100 events; sleep 0.5; tail -n +101 events)"
    run = weir.shell(f"{slowly} | {job} --window 3d --labels <(cat labels)")
    steady = weir.shell(f"{job} --window 3d events --labels labels")
    assert run.stderr == ""
    assert run.records[0]["windows"]["3d"]["events"] == steady.records[0]["windows"]["3d"]["events"]


@pytest.mark.parametrize("order", ["in order", "without times"])
@pytest.mark.parametrize("horizon", ["1h", "5000ev"])
def test_events_without_times_learn_from_a_file_at_once(weir, labels, order, horizon):
    weir.write("events", [{"id": event["id"], "score": event["score"]} for event in stream()[0]])
    job = ("--cost-fp", 1, "--cost-fn", 3, "--horizon", horizon, "--retune", "1500ev", "events")
    stats = weir(*job, "--labels", weir.write("labels", ORDERS[order](labels)), stats=True).stats
    assert (stats["labels"], stats["policy"]["version"]) == (ALL_MATCHED, 4)


def test_a_file_without_times_beside_a_pipe(weir, labels):
    weir.write("labels", timeless(labels))
    words = " ".join(map(str, JOIN))
    run = weir.shell(f"weir {words} <(cat events) --labels labels --labels <(true) --stats -")
    assert run.records[-1]["labels"] == ALL_MATCHED


@pytest.mark.parametrize("stand_in", [0, "9999-12-31"])
def test_stand_in_times_move_no_clock(weir, labels, stand_in):
    for label in labels[:-100:500]:
        label["ts"] = stand_in
    stats = weir(*JOIN, "events", "--labels", weir.write("labels", labels), stats=True).stats
    assert stats["time"].startswith("2026-01-05")
    assert stats["windows"]["30d"]["events"] == COUNT


@pytest.mark.parametrize("order", ["in order", "without times"])
def test_events_in_parts_share_one_labels_file(weir, labels, order):
    job = (*JOIN, "--labels", weir.write("labels", ORDERS[order](labels)))
    events = stream()[0]
    weir.write("first", events[:2000])
    weir.write("second", events[2000:])
    alone = weir(*job, "first", stats=True).stats
    for _ in range(2):
        assert weir(*job, "first", "--state", "state", stats=True).stats == alone
    stats = weir(*job, "second", "--state", "state", stats=True).stats
    assert stats["labels"] == ALL_MATCHED
    assert stats["total"]["known"] == weir(*job, "events", stats=True).stats["total"]["known"]


def test_labels_are_used_once_whatever_runs_come_between(weir, labels):
    job = ("--threshold", 0.5, "--horizon", "30d", "--state", "state", "events")
    weir(*job, "--labels", weir.write("labels", labels[:1000]))
    weir(*job)
    weir.write("labels", labels)
    for _ in range(2):
        assert weir(*job, "--labels", "labels", stats=True).stats["labels"] == ALL_MATCHED

    weir.shell("mkdir moved && mv events labels state moved")
    again = weir(*job, "--labels", "labels", stats=True, cwd=weir.folder / "moved")
    assert again.stats["labels"] == ALL_MATCHED


def test_labels_without_times_outlive_a_failure_before_the_first_commit(weir, labels):
    job = (*JOIN[:4], "events", "--labels", weir.write("labels", timeless(labels)))
    weir(*job, "--state", "state", "-o", "/dev/full", exit=3)
    assert weir(*job, "--state", "state", stats=True).stats["labels"] == ALL_MATCHED


def test_a_label_pipe_of_an_earlier_run_holds_nothing_back(weir):
    job = ("--threshold", 0.5, "--horizon", "1h", "--state", "state")
    events = [{"id": i, "ts": START + 600 * i, "score": 0.9} for i in range(100)]
    live = weir.start(*job, weir.write("first", events[:3]), "--labels", "-")
    for _ in range(3):
        live.receive()
    live.terminate()
    assert live.wait() == 0
    weir.write("second", events[3:])
    assert weir(*job, "first", "second", stats=True).stats["pending"] == 7


def test_labels_count_as_they_come_once_the_events_have_ended(weir):
    events = weir.write("events", [{"id": i, "ts": START + i, "score": 0.9} for i in range(3)])
    live = weir.start(*JOIN, events, "--labels", "-", "--stats", "-", "--stats-every", "1h")
    live.send([{"id": i, "ts": START + 2000 * (i + 1), "label": 1} for i in range(2)])
    assert live.receive()["labels"]["matched"] == 1
    live.terminate()
    assert live.receive()["labels"]["matched"] == 2


def test_a_pipe_that_holds_no_labels_spares_the_old_output(weir, labels):
    old = weir.write("out", "old")
    weir(*JOIN[:4], "events", "--labels", "-", "-o", old, stdin=b"\x1f\x8b\x08", exit=2)
    assert old.read_text() == "old"


def test_a_wild_first_time_uses_up_no_labels(weir, labels):
    events = stream()[0]
    weir.write("events", [{**events[0], "ts": 4_102_444_800}, *events[1:]])
    weir.write("labels", labels)
    words = " ".join(map(str, JOIN))
    slowly = "(head -1 events; sleep 0.5; tail -n +2 events)"
    run = weir.shell(f"{slowly} | weir {words} --labels <(cat labels) --stats -")
    assert run.records[-1]["labels"] == ALL_MATCHED


def test_labels_from_before_a_long_pause_expire_no_event_after_it(weir):
    times = [START + 60 * i + (i >= 200) * 86_400 for i in range(300)]
    weir.write("events", [{"id": i, "ts": ts, "score": 0.9} for i, ts in enumerate(times)])
    weir.write("labels", [{"id": i, "ts": ts + 600, "label": 1} for i, ts in enumerate(times)])
    stats = weir(*JOIN, "--window", "6h", "events", "--labels", "labels", stats=True).stats
    assert (stats["labels"]["matched"], stats["windows"]["6h"]["events"]) == (300, 100)
