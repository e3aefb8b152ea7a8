"""weir replay, against the filter given the same labels at the same times."""

import itertools

import pytest
from test_tune import BY_AMOUNT, DAY, cost_of, history, said

LOOP = (*BY_AMOUNT, "--retune", "1d", "--horizon", "6d")


def replay(weir, rows, *options):
    return weir("replay", "--json", *options, stdin=rows).records[0]


def filter_cost(weir, rows, *options, delay=lambda row: DAY):
    events = [{key: row[key] for key in row if key != "label"} for row in rows]
    labels = [
        {"id": row["id"], "ts": row["ts"] + delay(row), "label": row["label"]} for row in rows
    ]
    stream = sorted(labels + events, key=lambda record: record["ts"])
    decisions = weir(*options, stdin=stream).decisions
    return cost_of(rows, lambda row: decisions[row["id"]] == "flag")


@pytest.mark.parametrize(
    "more", [(), ("--tuner", "threshold"), ("--budget", "10/1d"), ("--segment", "fold")]
)
def test_it_costs_what_the_filter_does(weir, more):
    rows = history(4000, weight=30)
    found = replay(weir, rows[::-1], *LOOP, *more, "--label-delay", "1d")
    assert found["cost"] == filter_cost(weir, rows, *LOOP, *more, "--label-delay", "1d")
    still = filter_cost(weir, rows, *BY_AMOUNT, "--horizon", "6d", *more)
    assert found["never_retuning"]["cost"] == still != found["cost"]


def test_label_times_from_history(weir):
    def delay(row):
        return 3600 + row["id"] * 7919 % (2 * DAY)

    rows = history(4000, weight=30)
    expected = filter_cost(weir, rows, *LOOP, delay=delay)
    timed = [{**row, "known": row["ts"] + delay(row)} for row in rows]
    assert replay(weir, timed, *LOOP, "--labels-time-field", "known")["cost"] == expected

    weir.write("labels.jsonl", [{**row, "ts": row["known"]} for row in timed])
    found = replay(
        weir, [{**row, "label": None} for row in rows], *LOOP, "--labels", "labels.jsonl"
    )
    assert found["cost"] == expected and "when history says" in said(found)


def test_hindsight_is_the_best_rising_curve(weir):
    rows = history(1500, weight=30, digits=1)
    ranked = sorted(rows, key=lambda row: row["score"])
    runs = [list(run) for _, run in itertools.groupby(ranked, lambda row: row["score"])]

    def rate(first, last):
        labels = [row["label"] for run in runs[first : last + 1] for row in run]
        return sum(labels) / len(labels)

    fitted = {
        run[0]["score"]: max(min(rate(a, b) for b in range(i, len(runs))) for a in range(i + 1))
        for i, run in enumerate(runs)
    }
    expected = cost_of(rows, lambda row: fitted[row["score"]] * row["amount"] >= 5)
    assert replay(weir, rows, *LOOP)["hindsight"]["cost"] == expected


@pytest.mark.parametrize("feedback", ["all", "chargebacks", "blocked"])
def test_which_labels_come_back(weir, feedback):
    rows = history(1000)
    rows.append({**rows[-1], "ts": rows[-1]["ts"] + 6 * DAY, "label": 0, "score": 0})
    options = ("--threshold", 0.3, "--horizon", "6d", "--feedback", feedback)
    flagged = sum(row["score"] >= 0.3 for row in rows)
    missed = sum(row["label"] for row in rows if row["score"] < 0.3)
    expected = {"all": 1000, "chargebacks": flagged + missed, "blocked": missed}
    assert replay(weir, rows, *options)["labels"] == expected[feedback]


def test_it_learns_from_chargebacks_only_if_told_what_silence_means(weir):
    rows = history(8000, weight=30)
    told = replay(weir, rows, *LOOP, "--feedback", "chargebacks", "--unlabelled", "passed-negative")
    assert told["hindsight"]["cost"] < told["cost"] < 0.9 * told["never_retuning"]["cost"]
    untold = replay(weir, rows, *LOOP, "--feedback", "blocked")
    assert untold["cost"] == untold["never_retuning"]["cost"]
    assert "--unlabelled" in said(untold)


def test_shadows_are_priced_and_change_nothing(weir):
    rows = history(3000, weight=30)
    shadows = ("--shadow", "plain:--threshold 0.5", "--shadow", "cut:--tuner threshold")
    found = replay(weir, rows, *LOOP, *shadows)
    assert found["cost"] == replay(weir, rows, *LOOP)["cost"]
    assert found["shadows"]["plain"]["cost"] == cost_of(rows, lambda row: row["score"] >= 0.5)
    alone = replay(weir, rows, *LOOP, "--tuner", "threshold")["cost"]
    assert found["shadows"]["cut"]["cost"] == pytest.approx(alone, rel=0.02)
    assert "shadow plain" in weir("replay", *LOOP, *shadows, stdin=rows).text


def test_history_without_times_needs_spans_in_events(weir):
    rows = [{**row, "ts": None, "id": None} for row in history(4000, weight=30)]
    assert "no times" in weir("replay", *LOOP, stdin=rows, exit=2).stderr
    found = replay(weir, rows, *BY_AMOUNT, "--retune", "100ev", "--horizon", "300ev")
    assert found["cost"] < 0.9 * found["never_retuning"]["cost"]
