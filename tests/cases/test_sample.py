"""weir sample."""

import json
import statistics
import time

import pytest


def split(records):
    return [r for r in records if "score" in r], [r for r in records if "score" not in r]


def test_seed_decides_the_stream(weir):
    first, again, other = (weir("sample", "-n", 500, "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("count", [1, 31, 3000])
def test_each_payment_has_one_later_label_in_order_of_time(weir, count):
    records = weir("sample", "--count", count).records
    payments, labels = split(records)
    assert [r["ts"] for r in records] == sorted(r["ts"] for r in records)
    assert [r["id"] for r in payments] == sorted(r["id"] for r in labels) == [*range(1, count + 1)]
    assert all(label["ts"] > payments[label["id"] - 1]["ts"] for label in labels)


def test_rate_start_and_delay(weir):
    run = weir("sample", "-n", 3200, "--rate", 60, "--start", 1700000000, "--delay", "2h")
    payments, labels = split(run.records)
    assert [r["ts"] for r in payments] == [1700000000 + 60 * n for n in range(3200)]
    delays = [label["ts"] - payments[label["id"] - 1]["ts"] for label in labels]
    assert statistics.median(delays) == pytest.approx(7200, rel=0.01)


def test_scores_are_true_until_they_drift(weir):
    records = weir("sample", "-n", 60000, "--label-style", "inline").records

    def overstatement(part):
        return sum(r["score"] for r in part) / sum(r["label"] for r in part)

    assert overstatement(records[:20000]) == pytest.approx(1, abs=0.15)
    assert overstatement(records[30000:]) > 4


def test_label_styles_tell_one_story(weir):
    def sample(*options):
        return weir("sample", "-n", 2000, *options).records

    payments, labels = split(sample())
    truth = {label["id"]: label["label"] for label in labels}
    assert sample("--label-style", "none") == sample("--labels-to", "labels.jsonl") == payments
    assert [*map(json.loads, (weir.folder / "labels.jsonl").read_text().splitlines())] == labels
    assert sample("--label-style", "inline") == [{**r, "label": truth[r["id"]]} for r in payments]
    assert split(sample("--frauds-only"))[1] == [label for label in labels if label["label"]]


def test_outage_loses_the_labels_due_in_it(weir):
    options = ("sample", "-n", 3000, "--rate", 100, "--start", 0)
    kept = [r for r in weir(*options).records if "score" in r or not 20 <= r["ts"] / 3600 < 25]
    assert weir(*options, "--outage", "5h").records == kept


def test_paced_stream_comes_record_by_record(weir):
    before = time.time()
    live = weir.start("sample", "--speed", 1, "--rate", 1, "--start", "now")
    assert before - 0.001 <= live.receive()["ts"] <= time.time()
    time.sleep(0.1)
    live.kill()
    assert live.finish(exit=None).stdout == b""


@pytest.mark.parametrize(
    "options",
    [("--delay", "5ev"), ("--start", "soon"), ("--count", 10**12), ("--rate", 0)]
    + [("--labels-to", "labels.jsonl", "--label-style", "none")],
)
def test_bad_options_are_named(weir, options):
    assert options[0] in weir("sample", *options, exit=2).stderr
