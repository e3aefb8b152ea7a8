"""A state folder, when the rule that it started from changes."""

import json

import pytest

COSTS = ("--cost-fp", 5, "--cost-fn", 200)
LATER = 1_800_000_000


def decide(weir, *options, score=0.5):
    event = {"id": "x", "ts": LATER, "score": score}
    (record,) = weir(*options, "--state", "state", "--explain", stdin=[event]).records
    return record["decision"], record["weir_policy"]


def policy(weir, *words):
    return json.loads(weir("policy", *words, "--state", "state", "--json").stdout)


@pytest.fixture
def save(weir):
    history = weir("sample", "-n", 20_000, "--label-style", "inline").stdout
    return lambda name, *options: weir("tune", *options, "--save", name, stdin=history)


@pytest.fixture
def cuts(save):
    """A score of 0.5 flags under the file `low`, and passes under `high`."""
    save("low", "--cost-fp", 1, "--cost-fn", 20, "--tuner", "threshold")
    save("high", "--cost-fp", 1, "--cost-fn", 2, "--tuner", "threshold")


@pytest.fixture
def learned(weir):
    """The version that a run with --retune has learned."""
    events = weir("sample", "-n", 30_000).stdout
    run = weir(*COSTS, "--retune", "6h", "--state", "state", stdin=events, stats=True)
    policy(weir, "freeze")
    return run.stats["policy"]["version"]


def test_each_new_rule_is_the_next_version(weir, cuts):
    assert decide(weir, "--policy-file", "low") == ("flag", 0)
    assert decide(weir, "--policy-file", "high") == ("pass", 1)
    assert decide(weir, "--policy-file", "high") == ("pass", 1)
    assert decide(weir, *COSTS) == ("flag", 2)
    assert decide(weir, "--threshold", 0.9) == ("pass", 2)
    assert [each["version"] for each in policy(weir, "list")["versions"]] == [0, 1, 2]
    policy(weir, "pin", 0)
    assert decide(weir, "--threshold", 0.9) == ("flag", 0)


def test_a_shadow_takes_its_new_file(weir, cuts):
    for name, flagged in ("high", 0), ("low", 1):
        options = (*COSTS, "--shadow", f"s:--policy-file {name}", "--state", "state")
        stats = weir(*options, stdin=[{"score": 0.5}], stats=True).stats
        assert stats["shadows"]["s"]["flagged"] == flagged


def test_raw_scores_are_never_left_without_a_rule(weir, save):
    save("curve", "--score-kind", "raw", *COSTS, "--tuner", "calibrate")
    assert decide(weir, "--score-kind", "raw", "--threshold", 0.5, score=0.99) == ("flag", 0)
    assert decide(weir, "--policy-file", "curve", score=0.99) == ("flag", 1)
    policy(weir, "pin", 0)
    assert decide(weir, "--policy-file", "curve", score=0.99) == ("flag", 1)


def test_a_new_threshold_replaces_what_was_learned(weir, learned):
    run = (*COSTS, "--retune", "6h")
    assert decide(weir, *run, score=0.85) == ("flag", learned)
    assert decide(weir, *run, "--threshold", 0.9, score=0.85) == ("pass", learned + 1)
    assert f"policy {learned + 1};" in policy(weir, "list")["policy"]["reason"]


def test_a_run_that_retunes_can_drop_its_file(weir, cuts):
    assert decide(weir, "--policy-file", "high", "--retune", "6h") == ("pass", 0)
    assert decide(weir, *COSTS, "--retune", "6h") == ("pass", 0)


def test_a_new_model_needs_a_rule(weir, save):
    save("models", "--model-field", "channel")
    event = [{"score": 1, "channel": "new"}]
    assert "--threshold" in weir("--policy-file", "models", stdin=event, exit=2).stderr
    assert weir("--policy-file", "models", "--threshold", 0.5, stdin=event).decisions == ["flag"]
