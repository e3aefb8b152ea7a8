"""The 1.35 million card payments, as JSON Lines, against decisions in exact arithmetic."""

import csv
import json
import lzma
from fractions import Fraction

import pytest

COSTS = ("--cost-fp", 5, "--cost-tp", 5, "--cost-fn", "amount")


@pytest.fixture(scope="module")
def cards(shared):
    """Each payment's line, and whether a review at 5 costs no more than the expected loss."""
    with lzma.open(shared / "data/cards.csv.xz", "rt") as file:
        rows = list(csv.DictReader(file))
    shape = '{{"id":{id},"ts":{ts},"score":{score},"amount":{amount},"label":{label}}}'
    lines = [shape.format(id=n, **row).encode() for n, row in enumerate(rows)]
    stakes = ((Fraction(row["score"]), Fraction(row["amount"])) for row in rows)
    return lines, [amount > 5 and score * amount >= 5 for score, amount in stakes]


def first_difference(found, expected):
    assert len(found) == len(expected)
    return next((pair for pair in zip(found, expected) if pair[0] != pair[1]), None)


def decided(lines, flags):
    endings = (b',"decision":"pass"}', b',"decision":"flag"}')
    return [line[:-1] + endings[flag] for line, flag in zip(lines, flags)]


def test_through_a_pipe(weir, cards):
    lines, flags = cards
    assert len(lines) == 1_350_990
    run = weir(*COSTS, "--horizon", "30d", stdin=lines, stats=True)
    assert first_difference(run.stdout.splitlines(), decided(lines, flags)) is None

    missed = (json.loads(line) for line, flag in zip(lines, flags) if not flag)
    cost = 5 * sum(flags) + sum(payment["amount"] * payment["label"] for payment in missed)
    known = run.stats["total"]["known"]
    assert known["cost"] == pytest.approx(cost)
    assert (known["tp"] + known["fn"], known["tp"] + known["fp"]) == (11_933, sum(flags))


def test_only_flag(weir, cards):
    lines, flags = cards
    found = weir(*COSTS, "--only", "flag", stdin=lines).stdout.splitlines()
    assert first_difference(found, [line for line, flag in zip(lines, flags) if flag]) is None


def test_through_a_broker(weir, cards, kafka, job):
    lines, flags = cards
    kafka.produce(job.events, lines)
    stats = weir(*job.plain, *COSTS, "--horizon", "30d", "-e", stats=True).stats
    found = sorted(kafka.read(job.output).splitlines())
    assert first_difference(found, sorted(decided(lines, flags))) is None
    assert (stats["total"]["events"], stats["total"]["flagged"]) == (len(lines), sum(flags))
