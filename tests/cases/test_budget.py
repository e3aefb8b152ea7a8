"""--budget, through the real binary."""

import math
import random
from collections import Counter, defaultdict

import pytest

COSTS = ("--cost-fp", 5, "--cost-tp", 5, "--cost-fn", "amount")
START = 1_767_225_600  # a midnight
HOUR = 3600


def stream(hours, seed=1):
    """About 2,000 events an hour, with a daily cycle."""
    rng = random.Random(seed)
    events, now = [], 0.0
    while now < hours * HOUR:
        score = 1 / (1 + math.exp(-rng.gauss(-3, 1.5)))
        amount = round(rng.lognormvariate(4, 1), 2)
        events.append({"id": len(events), "ts": START + int(now), "score": score, "amount": amount})
        now += rng.expovariate(2000 / HOUR * (1 - 0.6 * math.cos(now / HOUR / 24 * 2 * math.pi)))
    return events


def saving(event):
    return event["score"] * event["amount"] - 5


def flagged(run):
    return [record for record in run.records if record["decision"] == "flag"]


def flags_by_hour(run):
    return Counter(record["ts"] // HOUR for record in flagged(run))


def test_a_count_goes_to_the_largest_savings(weir):
    events = stream(12)
    run = weir(*COSTS, "--budget", "60/1h", "--explain", stdin=events)
    assert max(flags_by_hour(run).values()) == 60

    hours = defaultdict(list)
    for event in events:
        hours[event["ts"] // HOUR].append(max(saving(event), 0))
    best = sum(sum(sorted(savings)[-60:]) for savings in hours.values())
    assert sum(map(saving, flagged(run))) >= 0.95 * best

    for record in run.records:
        turned_down = record["decision"] == "pass" and saving(record) > 0
        assert (record["weir_reason"] == "budget") == turned_down


def test_late_and_wild_times_do_not_renew_a_count(weir):
    rng = random.Random(2)
    events = stream(6)
    for event in events:
        event["ts"] += rng.choice([0] * 20 + [-HOUR, -3 * HOUR, 10**8, -(10**8)])
    hours = flags_by_hour(weir(*COSTS, "--budget", "20/1h", stdin=events))
    assert max(hours.values()) == 20
    assert all(hours[START // HOUR + hour] >= 18 for hour in range(6))


def test_a_count_in_events(weir):
    run = weir(*COSTS, "--budget", "10/1000ev", stdin=stream(4))
    assert max(Counter(record["id"] // 1000 for record in flagged(run)).values()) == 10


def test_a_share_is_never_passed(weir):
    events = stream(12)
    flags = flagged(weir("--threshold", 0, "--budget", "2%", stdin=events))
    assert all(nth <= 0.02 * (record["id"] + 1) for nth, record in enumerate(flags, 1))
    best = sorted(event["score"] for event in events)[-len(events) // 50 :]
    assert sum(record["score"] for record in flags) >= 0.9 * sum(best)


def test_tied_scores_use_the_whole_count(weir):
    events = [{"ts": START, "score": 0.9}] * 5 + [{"ts": START + HOUR, "score": 0.9}]
    run = weir("--threshold", 0.5, "--budget", "2/1h", stdin=events)
    assert run.decisions == ["flag", "flag", "pass", "pass", "pass", "flag"]


def test_the_count_outranks_failing_closed(weir):
    events = [{"ts": START, "score": score} for score in (0.9, None, None, 0.9)]
    run = weir("--threshold", 0.5, "--budget", "2/1h", "--on-error", "flag", stdin=events, exit=1)
    assert run.decisions == ["flag", "flag", "pass", "pass"]


def test_a_count_holds_across_a_restart(weir):
    options = ("--threshold", 0.5, "--budget", "3/1h", "--state", "state")
    events = [{"ts": START, "score": 0.9}] * 2
    assert weir(*options, stdin=events).decisions == ["flag", "flag"]
    assert weir(*options, stdin=events).decisions == ["flag", "pass"]


def test_threads_change_no_decision(weir):
    path = weir.write("events.jsonl", stream(24))
    one, many = (weir(*COSTS, "--budget", "30/1h", "--threads", n, path) for n in (1, 4))
    assert one.stdout == many.stdout


@pytest.mark.parametrize("budget", ["200", "0%", "150%", "200/60", "1.5/1h"])
def test_an_unclear_budget_is_refused(weir, budget):
    assert "--budget" in weir("--threshold", 0.5, "--budget", budget, exit=2).stderr
