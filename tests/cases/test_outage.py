"""Estimates across a spell in which labels are lost."""

import os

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
