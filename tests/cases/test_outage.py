"""Estimates across a spell in which labels are lost."""

import os
import random

import pytest

SAMPLE = ("sample", "--count", 144_000, "--rate", 500, "--delay", "2h", "--drift", 0)
RUN = ("--cost-fp", 5, "--cost-tp", 5, "--cost-fn", "amount", "--threshold", 0.5, "--horizon", "1d")


def test_a_policy_that_never_retunes_does_not_take_a_dead_feed_for_good_news(weir):
    def total(*outage):
        stream = weir(*SAMPLE, *outage).stdout
        return weir(*RUN, "--output", os.devnull, stdin=stream, stats=True).stats["total"]

    truth = total()["known"]["cost"]
    estimated = total("--outage", "36h")["estimated"]
    assert estimated["cost"] == pytest.approx(truth, abs=3 * estimated["cost_sd"])


@pytest.mark.parametrize("retune", [(), ("--retune", "1h")], ids=["static", "retuning"])
@pytest.mark.parametrize("outage", ["12h", "36h", "200h"])
def test_lost_chargebacks_are_estimated(weir, outage, retune):
    frauds = weir(*SAMPLE, "--frauds-only").stdout.count(b'"label"')
    stream = weir(*SAMPLE, "--frauds-only", "--outage", outage).stdout
    options = (*RUN, *retune, "--unlabelled", "negative", "--output", os.devnull)
    total = weir(*options, stdin=stream, stats=True).stats["total"]
    estimated = total["estimated"]
    assert estimated["basis"] == "labels"
    assert estimated["precision"] * total["flagged"] / estimated["recall"] == pytest.approx(
        frauds, rel=0.025
    )


def test_chargebacks_that_were_only_held_up_count_once(weir):
    lines = weir(*SAMPLE, "--frauds-only").stdout.splitlines()
    start, end = 100_000, 106_000
    lines[start:end] = sorted(lines[start:end], key=lambda line: b'"label"' in line)
    run = weir(*RUN, "--unlabelled", "negative", "--output", os.devnull, stdin=lines, stats=True)
    assert "the label feed has" in run.stderr
    total = run.stats["total"]
    assert total["estimated"]["cost"] == pytest.approx(total["known"]["cost"], rel=0.01)
    assert total["settled"] > 0.9


@pytest.mark.parametrize("feed", ["in batches", "fraud falls", "ends early"])
def test_no_alarm_changes_what_is_known(weir, feed):
    rng, count, horizon = random.Random(1), 3000, 700
    lines, due, negatives = [], [], 0
    for i in range(count):
        score, late = rng.random(), i > count // 2
        share = {"in batches": 1, "fraud falls": 0.1 if late else 1, "ends early": not late}[feed]
        lines.append({"id": i, "score": score})
        if rng.random() < score * share / 2:
            due.append({"id": i, "label": 1})
        else:
            negatives += i < count - horizon
        if feed != "in batches" or i % 300 == 299:
            lines, due = lines + due, []
    job = ("--threshold", 0.5, "--horizon", f"{horizon}ev", "--unlabelled", "negative")
    known = weir(*job, stdin=lines, stats=True).stats["total"]["known"]
    assert known["fp"] + known["tn"] == negatives


def test_the_wait_for_a_batch_is_no_loss(weir):
    lines = weir(*SAMPLE, "--frauds-only").stdout.splitlines()
    for start in range(0, len(lines), 4000):
        batch = slice(start, start + 4000)
        lines[batch] = sorted(lines[batch], key=lambda line: b'"label"' in line)
    run = weir(*RUN, "--unlabelled", "negative", "--output", os.devnull, stdin=lines, stats=True)
    assert "the label feed has" in run.stderr
    total = run.stats["total"]
    assert total["estimated"]["cost"] == pytest.approx(total["known"]["cost"], rel=0.05)
