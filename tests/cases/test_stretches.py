"""Records are priced and sifted many at a time. No result may depend on that."""

import json
import random

import msgpack
import pytest

ODD = [None, "abc", "7.5", True, -3, 0, 1e308, -1e308, 5, [1]]
OPTIONS = {
    "fee": ("--cost-fp", 5, "--cost-tp", 5, "--cost-fn", "amount"),
    "any signs": ("--cost-fp", "a", "--cost-tn", "b", "--cost-fn", "amount", "--cost-tp", "-a"),
    "weights": ("--cost-fp", 1, "--cost-fn", "amount", "--class-weight", "a"),
    "logits": ("--cost-fp", 1, "--cost-fn", "amount * 2", "--score-kind", "logit"),
    "threshold": ("--threshold", 0.25, "--cost-fp", 1, "--cost-fn", "amount"),
    "failing closed": ("--cost-fp", 5, "--cost-fn", "amount", "--on-error", "flag"),
}


def events(count=3000):
    rng = random.Random(1)
    for id in range(count):
        event = {
            "id": id,
            "score": rng.choice([rng.random(), 0, 0.25, 0.5, 1]),
            "amount": rng.choice([round(rng.uniform(-5, 60), 2), 10, 20]),
            "a": rng.randint(-2, 6),
            "b": rng.randint(-2, 3),
        }
        if rng.random() < 0.1:
            event[rng.choice(["score", "amount", "a", "b"])] = rng.choice(ODD)
        if rng.random() < 0.02:
            del event[rng.choice(["score", "amount"])]
        yield event


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_only_prints_what_the_full_output_decides(weir, options):
    path = weir.write("in.jsonl", list(events()))
    full = weir(*options, path, exit=1)
    for wanted in ("flag", "pass"):
        only = weir(*options, "--only", wanted, path, exit=1)
        ids = [record["id"] for record in full.records if record["decision"] == wanted]
        assert ids and [record["id"] for record in only.records] == ids
        assert only.stderr == full.stderr


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_record_is_decided_alike_alone_and_among_others(weir, options):
    together = weir(*options, "--explain", stdin=list(events()), exit=1).records
    # A key with an escape keeps its record out of every stretch.
    lines = [json.dumps(event).replace('"id"', '"\\u0069d"') for event in events()]
    assert weir(*options, "--explain", stdin=lines, exit=1).records == together


def test_wide_integers_of_one_stretch_keep_their_own_digits(weir):
    ids = [2**60 + n for n in range(300)]
    path = weir.write("in.msgpack", b"".join(msgpack.packb({"id": n, "score": 0.9}) for n in ids))
    labels = weir.write("labels.jsonl", [{"id": n, "label": 1} for n in ids])
    stats = weir("--threshold", 0.5, path, "--labels", labels, stats=True).stats
    assert stats["labels"]["matched"] == len(ids)


def test_runs_of_backslashes_upset_no_later_record(weir):
    lines = [
        json.dumps({"x": "\\" * (size // 2) + '"' * (size % 2), "y": {"score": 0}, "score": 0.9})
        for size in range(300)
    ]
    assert weir("--threshold", 0.5, stdin=lines).decisions == ["flag"] * len(lines)


def test_a_key_belongs_to_the_object_that_holds_it(weir):
    records = [
        {"a": {"b": {"score": 0.9}}, "c": [{"score": 0}]},
        {"a": {"b": {"x": "." * 900}, "c": {"score": 0}}},
        {"a": {"b": {}}, "c": [{"score": 0}]},
        {"a": {"c": [0], "b": {"x": "." * 900, "score": 0.9}}},
    ]
    run = weir("--threshold", 0.5, "--score-field", "a.b.score", stdin=records * 50, exit=1)
    assert run.decisions == ["flag", "error", "error", "flag"] * 50
