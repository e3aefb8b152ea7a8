"""Learning through the real binary. tests/unit/retune_test.c covers the closed loop."""

import math
import random

import pytest

DAY = 86400
START = 20000 * DAY
COSTS = ("--cost-fp", 1, "--cost-fn", 9)
RETUNE = ("--horizon", "3d", "--retune", "12h")


def events(count, overstated=lambda event: 1, seed=1):
    """A thousand a day, each with its true label. Scores' odds are `overstated` times the truth."""
    rng = random.Random(seed)
    for n in range(count):
        odds = math.exp(rng.gauss(-3, 1.5))
        event = {
            "id": n,
            "ts": START + n * DAY // 1000,
            "shop": "ab"[n % 2],
            "model": "old" if n < count // 2 else "new",
            "label": int(rng.random() < odds / (1 + odds)),
        }
        odds *= overstated(event)
        yield {**event, "score": round(odds / (1 + odds), 6)}


def with_late_labels(stream, reported=lambda event: True, lag=500):
    """Moves each label into a record of its own, half a day later."""
    stream = list(stream)
    for n, event in enumerate(stream):
        if n >= lag and reported(old := stream[n - lag]):
            yield {"id": old["id"], "ts": event["ts"], "label": old["label"]}
        yield {key: value for key, value in event.items() if key != "label"}


def cost(run):
    return run.stats["total"]["known"]["cost"]


@pytest.mark.parametrize("tuner", ["calibrate", "threshold"])
def test_retuning_undoes_a_class_weight(weir, tuner):
    stream = with_late_labels(events(15000, lambda event: 9))
    run = weir(*COSTS, *RETUNE, "--tuner", tuner, stdin=stream, stats=True)
    policy = run.stats["policy"]
    assert policy["state"] == "learning"
    assert policy["threshold"] == pytest.approx(0.5, abs=0.1)
    assert f"policy {policy['version']} at " in run.stderr
    assert policy["evidence"]["fits"][0]["positives"] > 1000


@pytest.mark.parametrize("kind, scale, start", [("logit", 1, ()), ("raw", 100, ("--threshold", 0))])
def test_other_kinds_of_score(weir, kind, scale, start):
    stream = [
        {**event, "score": scale * math.log(event["score"] / (1 - event["score"]))}
        for event in events(10000, lambda event: 3)
    ]
    run = weir(*COSTS, *RETUNE, "--score-kind", kind, *start, stdin=stream, stats=True)
    assert run.stats["policy"]["threshold"] / scale == pytest.approx(math.log(3 / 9), abs=0.25)


@pytest.mark.parametrize("figure, least", [("recall", 0.9), ("precision", 0.4)])
def test_constraints_need_no_costs(weir, figure, least):
    options = ("--threshold", 0.05, f"--min-{figure}", least, "--window", "10d")
    run = weir(*options, *RETUNE, stdin=events(20000), stats=True)
    assert run.stats["windows"]["10d"]["known"][figure] == pytest.approx(least, abs=0.04)


def test_chargebacks_alone_leave_the_rule_alone(weir):
    stream = list(with_late_labels(events(10000, lambda event: 9), lambda event: event["label"]))
    run = weir(*COSTS, *RETUNE, stdin=stream, stats=True)
    assert run.decisions == weir(*COSTS, "--horizon", "3d", stdin=stream).decisions
    assert run.stats["policy"]["state"] == "holding"
    assert "--unlabelled" in run.stats["policy"]["reason"]

    told = weir(*COSTS, *RETUNE, "--unlabelled", "negative", stdin=stream, stats=True)
    assert told.stats["policy"]["threshold"] == pytest.approx(0.5, abs=0.1)


def test_a_dead_feed_is_not_the_end_of_fraud(weir):
    stream = with_late_labels(events(20000), lambda event: event["label"] and event["id"] < 8000)
    run = weir(*COSTS, *RETUNE, "--unlabelled", "negative", stdin=stream, stats=True)
    assert run.stats["policy"]["state"] == "holding"
    assert run.stats["policy"]["threshold"] == pytest.approx(0.1, abs=0.03)
    assert run.stderr.count("the label feed has") == 1


@pytest.mark.parametrize("shift, state", [(0, "learning"), (10**6, "holding")])
def test_labels_read_ahead_are_orphans_only_if_they_never_match(weir, shift, state):
    stream = list(events(3000))
    labels = weir.write(
        "l.jsonl", [{"id": e["id"] + shift, "label": e.pop("label")} for e in stream]
    )
    run = weir(*COSTS, *RETUNE, "--labels", labels, weir.write("e.jsonl", stream), stats=True)
    assert run.stats["policy"]["state"] == state
    assert ("--labels-id-field" in run.stderr) == bool(shift)


def test_segments_that_differ_are_told_apart(weir):
    stream = list(events(15000, lambda event: 5 if event["shop"] == "a" else 0.2))
    apart = weir(*COSTS, *RETUNE, "--segment", "shop", stdin=stream, stats=True)
    assert cost(apart) < 0.92 * cost(weir(*COSTS, *RETUNE, stdin=stream, stats=True))
    segments = apart.stats["segments"]
    assert {name: block["events"] for name, block in segments.items()} == {"a": 7500, "b": 7500}
    assert sum(block["known"]["cost"] for block in segments.values()) == cost(apart)


def test_segments_past_the_limit_are_pooled_with_one_message(weir):
    run = weir(*COSTS, *RETUNE, "--segment", "id", stdin=events(3000), stats=True)
    assert len(run.stats["segments"]) == 1025
    assert run.stats["segments"]["(other)"]["events"] == 3000 - 1024
    assert run.stderr.count("more than 1024 values") == 1


def test_models_past_the_limit_are_still_counted(weir):
    run = weir(*COSTS, *RETUNE, "--model-field", "id", stdin=events(3000), stats=True)
    assert cost(run) == cost(weir(*COSTS, stdin=events(3000), stats=True))
    assert run.stderr.count("more than 32 values") == 1


def test_a_new_model_does_not_inherit_the_curve(weir):
    stream = events(10000, lambda event: 20 if event["model"] == "old" else 1)
    records = weir(*COSTS, *RETUNE, "--model-field", "model", "--explain", stdin=stream).records
    assert all(record["weir_probability"] < record["score"] for record in records[4900:5000])
    assert all(record["weir_probability"] == record["score"] for record in records[5000:5100])


@pytest.mark.parametrize("options", [("--threshold", 0.3), ("--retune", "12h")])
def test_a_shadow_costs_what_a_real_run_would(weir, options):
    stream = list(events(8000, lambda event: 4))
    real = weir(*COSTS, "--horizon", "3d", *options, stdin=stream, stats=True)
    shadow = "other:" + " ".join(map(str, options))
    run = weir(*COSTS, "--horizon", "3d", "--shadow", shadow, stdin=stream, stats=True)
    assert run.stats["shadows"]["other"]["known"] == real.stats["total"]["known"]
    assert cost(run) != cost(real)


def test_threads_change_no_byte(weir):
    path = weir.write("in.jsonl", with_late_labels(events(30000, lambda event: 4)))
    options = (*COSTS, *RETUNE, "--segment", "shop", "--explain", "--stats-every", "5d", path)
    one, many = (weir(*options, "--threads", count, stats=True) for count in (1, 5))
    assert one.stats["policy"]["version"] > 50
    assert (one.stdout, one.all_stats) == (many.stdout, many.all_stats)


def test_a_model_that_comes_back_has_its_name(weir):
    days = [f"v{day}" for day in range(40)] + ["v0"] * 200
    lines = [
        {"id": n, "ts": 86_400 * min(n, 40) + n, "score": 0.5, "model": model, "label": n % 2}
        for n, model in enumerate(days)
    ]
    options = ("--cost-fp", 1, "--cost-fn", 3, "--model-field", "model", "--retune", "100ev")
    fits = weir(*options, stdin=lines, stats=True).stats["policy"]["evidence"]["fits"]
    assert [fit["model"] for fit in fits] == ["v0"]
