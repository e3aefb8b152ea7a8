"""Seeded streams with early, repeated, reversed and lost labels, against a plain count."""

import math
import os
import random
import socket
import threading
from collections import Counter

import pytest

from conftest import encode

T = 1767225600
HORIZON = 3600
WINDOWS = {"10m": 600, "2h": 7200, "500ev": 500}
COSTS = ("--cost-fp", 5, "--cost-tp", 2, "--cost-fn", "amount")
OPTIONS = (*COSTS, "--horizon", "1h", "--window", ",".join(WINDOWS))


def make_stream(seed, count=4000):
    """Events, then labels, each by time. No label falls within 2% of the horizon's edge."""
    rng = random.Random(seed)
    events, labels, now = [], [], T
    for n in range(count):
        now += rng.choice((0, 0, 1, 3, 20))
        id, score = rng.choice((n, f"tx-{n}")), round(rng.random() ** 3, 4)
        events.append(
            {"id": id, "ts": now, "score": score, "amount": rng.randrange(-500, 9000) / 100}
        )
        truth, at = int(rng.random() < score), now + rng.randrange(-30, 1500)
        for _ in range(rng.choice((0, 1, 1, 1, 2, 3))):
            labels.append({"id": id, "ts": at, "label": truth})
            truth ^= rng.random() < 0.5
            at = max(at, now) + rng.randrange(1, 900)
    return events, sorted(labels, key=lambda label: label["ts"])


def by_time(events, labels):
    return sorted(events + labels, key=lambda record: record["ts"])


def flags(event):
    gain, loss = event["amount"] - 2, 5
    return gain > 0 and event["score"] >= loss / (loss + gain)


def count_block(events, truth):
    cells, costs = Counter(), []
    for event in events:
        if event["id"] in truth:
            cell = [["tn", "fn"], ["fp", "tp"]][flags(event)][truth[event["id"]]]
            cells[cell] += 1
            costs.append({"tp": 2, "fp": 5, "fn": event["amount"], "tn": 0}[cell])

    def share(part, whole):
        return pytest.approx(part / whole) if whole else None

    tp, fp, fn, tn = (cells[cell] for cell in ("tp", "fp", "fn", "tn"))
    known = {"tp": tp, "fp": fp, "fn": fn, "tn": tn, "cost": pytest.approx(math.fsum(costs))}
    known.update(recall=share(tp, tp + fn), precision=share(tp, tp + fp))
    flagged = sum(map(flags, events))
    block = {"events": len(events), "flagged": flagged, "passed": len(events) - flagged}
    return {
        **block,
        "known": known,
        **({"settled": share(len(costs), len(events))} if events else {}),
    }


def count_labels(labels):
    truth, results = {}, Counter(matched=0, duplicate=0, changed=0, orphan=0, unknown=0)
    for label in labels:
        before = truth.get(label["id"])
        truth[label["id"]] = label["label"]
        results[{None: "matched", label["label"]: "duplicate"}.get(before, "changed")] += 1
    return truth, dict(results)


def check(run, events, labels, now):
    def check_block(block, members):
        expected = count_block(members, truth)
        assert {key: block[key] for key in expected} == expected

    def younger(age):
        return [event for event in events if now - event["ts"] <= age]

    def silent(members):
        return sum(event["id"] not in truth for event in members)

    truth, results = count_labels(labels)
    assert run.decisions == ["flag" if flags(event) else "pass" for event in events]
    assert run.stats["labels"] == results
    assert (
        silent(younger(HORIZON * 0.99)) <= run.stats["pending"] <= silent(younger(HORIZON * 1.01))
    )
    check_block(run.stats["total"], events)
    # A window moves in steps, so its edge may be 1% off. All within the edge must be exact.
    for name, length in WINDOWS.items():
        block = run.stats["windows"][name]
        least, most = length * 0.99, length * 1.01
        if not name.endswith("ev"):
            least, most = len(younger(least)), len(younger(most))
        assert least <= block["events"] <= most
        check_block(block, events[len(events) - block["events"] :])


def cut_stream(seed):
    """A stream that ends at its last event, with labels still to come."""
    events, labels = make_stream(seed)
    now = events[-1]["ts"]
    return events, [label for label in labels if label["ts"] <= now], now


@pytest.mark.parametrize("seed", range(3))
def test_labels_on_the_same_pipe(weir, seed):
    events, labels, now = cut_stream(seed)
    check(weir(*OPTIONS, stdin=by_time(events, labels), stats=True), events, labels, now)


@pytest.mark.parametrize("seed", range(3))
def test_labels_file_is_merged_by_time(weir, seed):
    events, labels = make_stream(seed)
    files = weir.write("events.jsonl", events), "--labels", weir.write("labels.jsonl", labels)
    check(weir(*OPTIONS, *files, stats=True), events, labels, labels[-1]["ts"])


@pytest.mark.parametrize("seed", range(3))
def test_labels_file_without_times_in_any_order(weir, seed):
    events, labels, now = cut_stream(seed)
    labels = [{"id": id, "label": label} for id, label in count_labels(labels)[0].items()]
    random.Random(seed).shuffle(labels)
    run = weir(*OPTIONS, "--labels", weir.write("labels.jsonl", labels), stdin=events, stats=True)
    check(run, events, labels, now)


def test_estimate_is_the_known_figure_once_all_labels_are_in(weir):
    events = [{**event, "label": n % 2} for n, event in enumerate(make_stream(0)[0])]
    stats = weir(*OPTIONS, stdin=events, stats=True).stats
    for block in (stats["total"], *stats["windows"].values()):
        assert block["settled"] == 1
        for key in ("cost", "recall", "precision"):
            assert block["estimated"][key] == pytest.approx(block["known"][key])


def run_in_pieces(weir, options, content, largest):
    """A packet socket, unlike a pipe, hands weir each piece in a read of its own."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)

    def feed():
        rng, at = random.Random(largest), 0
        with ours:
            while at < len(content):
                at += os.write(ours.fileno(), content[at : at + rng.randint(1, largest)])

    with theirs:
        live = weir.start(*options, stdin=theirs)
    threading.Thread(target=feed, daemon=True).start()
    return live.finish(exit=1)


@pytest.mark.parametrize("separate", [False, True], ids=["one pipe", "labels file"])
def test_same_bytes_at_any_threads_and_read_sizes(weir, separate):
    events, labels = make_stream(7, count=20000)
    records = events if separate else by_time(events, labels)
    content = encode(records[:9000] + ["oops"] + records[9000:])
    options = (*OPTIONS, "--retune", "30m", "--unlabelled", "random", "--explain")
    options += ("--stats", "stats.jsonl", "--stats-every", "3h")
    if separate:
        options += ("--labels", weir.write("labels.jsonl", labels))

    def result(run):
        return run.stdout.splitlines(), (weir.folder / "stats.jsonl").read_text().splitlines()

    first = weir(*options, "--threads", 1, weir.write("events.jsonl", content), exit=1)
    assert first.records[-1]["weir_policy"] > 0
    expected = result(first)
    assert result(weir(*options, "--threads", 8, "events.jsonl", exit=1)) == expected
    assert result(weir(*options, "--threads", 2, stdin=content, exit=1)) == expected
    for threads, largest in ((1, 300), (3, 2000)):
        run = run_in_pieces(weir, (*options, "--threads", threads), content, largest)
        assert result(run) == expected
