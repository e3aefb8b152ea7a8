"""weir tune, against plain Python that shares no method with it, and against the filter."""

import json
import math
import os
import pty
import random
import select
import statistics
import subprocess

import pytest
from conftest import PATIENCE, encode

COSTS = ("--cost-fp", 1, "--cost-fn", 3)
BY_AMOUNT = ("--cost-fp", 5, "--cost-tp", 5, "--cost-fn", "amount")
DAY = 86400


def tune(weir, rows, *options, **more):
    return weir("tune", "--json", *options, stdin=rows, **more).records[0]


def pairs(*rows):
    return [{"score": score, "label": label} for score, label in rows]


def history(count, seed=1, weight=1, digits=6):
    """The scores are true probabilities, with their odds multiplied by `weight`."""
    rng = random.Random(seed)
    rows = []
    for n in range(count):
        odds = math.exp(rng.gauss(-3, 2))
        rows.append(
            {
                "id": n,
                "ts": 1_700_000_000 + 600 * n,
                "score": round(weight * odds / (1 + weight * odds), digits),
                "amount": rng.randrange(-10, 200),
                "fold": rng.randrange(4),
                "label": int(rng.random() < odds / (1 + odds)),
            }
        )
    return rows


def cost_of(rows, flags):
    return sum(5 if flags(row) else row["amount"] * row["label"] for row in rows)


def cuts_of(rows):
    return [math.inf, *sorted({row["score"] for row in rows}, reverse=True)]


def best_cut(rows):
    """Of equals, the one that flags least."""
    return min(cuts_of(rows), key=lambda cut: cost_of(rows, lambda row: row["score"] >= cut))


def spread(values):
    values = list(values)
    return pytest.approx({"mean": statistics.fmean(values), "sd": statistics.pstdev(values)})


def said(found):
    return " ".join(found["notes"])


# The best cut


@pytest.mark.parametrize("turn", range(4))
def test_a_cut_never_splits_ties(weir, turn):
    rows = pairs((0.4, 1), (0.4, 0), (0.4, 0), (0.1, 0))
    found = tune(weir, rows[turn:] + rows[:turn], *COSTS)
    assert (found["best_threshold"], found["best_threshold_cost"]) == (0.4, 2)
    assert found["auc"] == {"mean": None, "sd": None} and "too few rows" in said(found)


def test_flagging_nothing_is_a_candidate(weir):
    found = tune(weir, pairs((1.0, 0), (0.2, 1)), "--cost-fp", 10, "--cost-fn", 1)
    assert (found["best_threshold"], found["best_threshold_cost"]) == (None, 1)


def test_a_score_at_the_threshold_flags_as_in_the_filter(weir):
    rows = pairs((0.25, 1), (0.2499, 0)) * 5
    found = tune(weir, rows, *COSTS)
    assert found["best_threshold"] == found["methods"]["cost"]["threshold"]["mean"] == 0.25
    assert found["methods"]["cost"]["cost"]["mean"] == found["best_threshold_cost"] == 0
    assert weir(*COSTS, stdin=rows[:2]).decisions == ["flag", "pass"]


@pytest.mark.parametrize("seed", range(24))
def test_the_best_cut_is_that_of_a_brute_force_search(weir, seed):
    rows = history(3 + seed * seed, seed, weight=4, digits=1 + seed % 3)
    found = tune(weir, rows, *BY_AMOUNT)
    cut = best_cut(rows)
    assert found["best_threshold"] == (None if cut == math.inf else cut)
    assert found["best_threshold_cost"] == cost_of(rows, lambda row: row["score"] >= cut)


def test_scores_of_any_size_and_sign_are_ranked(weir):
    rng = random.Random(1)
    rows = history(600, weight=4)
    for row in rows:
        size = rng.choice([0.0, 1e-300, 1, 1 + rng.random() * 1e-13, rng.random(), 1e308])
        row["score"] = size * (1 if rng.random() < 0.3 + row["label"] / 2 else -1)
    found = tune(weir, rows, *BY_AMOUNT, "--score-kind", "raw", "--fold-field", "fold")
    assert found["best_threshold"] == best_cut(rows)
    assert found["auc"] == spread(auc(part) for part, _ in splits(rows))
    assert list(found["methods"]) == ["threshold", "calibrate"]


def measures(rows, cut):
    flagged = [row["label"] for row in rows if row["score"] >= cut]
    positives, tp = sum(row["label"] for row in rows), sum(flagged)
    return {
        "recall": tp / positives,
        "precision": tp / len(flagged) if flagged else 1,
        "f1": 2 * tp / (len(flagged) + positives),
        "balanced_accuracy": tp / positives - (len(flagged) - tp) / (len(rows) - positives),
        "cost": -cost_of(rows, lambda row: row["score"] >= cut),
    }


@pytest.mark.parametrize(
    "options, aim, least",
    [
        ((), "balanced_accuracy", {}),
        (("--objective", "f1"), "f1", {}),
        (("--objective", "balanced-accuracy", *BY_AMOUNT), "balanced_accuracy", {}),
        (("--min-recall", 0.9), "precision", {"recall": 0.9}),
        (("--min-precision", 0.6), "recall", {"precision": 0.6}),
        (("--min-recall", 0.97, *BY_AMOUNT), "cost", {"recall": 0.97}),
        (("--min-precision", 0.5, *BY_AMOUNT), "cost", {"precision": 0.5}),
    ],
)
def test_objectives_and_constraints(weir, options, aim, least):
    rows = history(800, digits=2)
    table = {cut: measures(rows, cut) for cut in cuts_of(rows)}
    allowed = [each for each in table.values() if all(each[key] >= least[key] for key in least)]
    found = tune(weir, rows, *options)
    assert found["objective"] == aim
    assert table[found["best_threshold"]] == max(allowed, key=lambda each: each[aim])
    assert not least or found["recommended"] == "threshold"


def test_constraints_that_no_cut_meets(weir):
    found = tune(weir, history(500), "--min-recall", 0.99, "--min-precision", 0.99)
    assert "No cut meets" in said(found)


# Cross-validation


def splits(rows):
    for fold in {row["fold"] for row in rows}:
        yield [r for r in rows if r["fold"] == fold], [r for r in rows if r["fold"] != fold]


def auc(rows):
    high, low = ([row["score"] for row in rows if row["label"] == side] for side in (1, 0))
    return statistics.fmean((a > b) + (a == b) / 2 for a in high for b in low)


def average_precision(rows):
    positives = [row for row in rows if row["label"]]
    return statistics.fmean(measures(rows, row["score"])["precision"] for row in positives)


def held_out_cost(part, rest):
    cut = best_cut(rest)
    return cost_of(part, lambda row: row["score"] >= cut)


def test_each_figure_on_given_folds(weir):
    rows = history(1200, weight=3, digits=2)
    found = tune(weir, rows, *BY_AMOUNT, "--fold-field", "fold")
    parts = [part for part, _ in splits(rows)]
    methods = found["methods"]
    assert (found["rows"], found["folds"]) == (1200, 4)
    assert found["auc"] == spread(map(auc, parts))
    assert found["average_precision"] == spread(map(average_precision, parts))
    squares = ([(row["score"] - row["label"]) ** 2 for row in part] for part in parts)
    assert found["brier"] == spread(map(statistics.fmean, squares))
    for key in ("recall", "precision", "f1"):
        assert methods["default"][key] == spread(measures(part, 0.5)[key] for part in parts)

    def pays(row):
        return row["amount"] > 5 and row["score"] >= 5 / row["amount"]

    assert methods["cost"]["cost"] == spread(cost_of(part, pays) for part in parts)
    assert methods["threshold"]["cost"] == spread(held_out_cost(*split) for split in splits(rows))


def test_a_fold_is_scored_by_the_policy_saved_from_the_others(weir):
    rows = history(2000, weight=10)
    costs = []
    for part, rest in splits(rows):
        weir("tune", *BY_AMOUNT, "--tuner", "calibrate", "--save", "p.json", stdin=rest)
        decided = weir("--policy-file", "p.json", stdin=part).records
        costs.append(cost_of(decided, lambda row: row["decision"] == "flag"))
    found = tune(weir, rows, *BY_AMOUNT, "--fold-field", "fold")
    assert found["methods"]["calibrate"]["cost"] == spread(costs)


def test_by_time_learns_only_from_the_past(weir):
    rows = history(800, weight=3, digits=2)
    found = tune(weir, random.Random(1).sample(rows, 800), *BY_AMOUNT, "--by-time", "--folds", 3)
    costs = [held_out_cost(rows[start:][:200], rows[:start]) for start in (200, 400, 600)]
    assert found["methods"]["threshold"]["cost"] == spread(costs)


def test_folds_are_stratified_even_if_rows_are_sorted(weir):
    found = tune(weir, pairs((0.1, 0)) * 700 + pairs((0.2, 1)) * 70, *COSTS, "--folds", 7)
    assert found["methods"]["default"]["cost"] == {"mean": 30, "sd": 0}


def test_threads_and_formats_change_nothing(weir):
    rows = history(20_000)
    table = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
    options = (*BY_AMOUNT, "--fold-field", "fold")
    assert tune(weir, rows, *options, "--threads", 1) == tune(weir, table, *options, "--threads", 4)


# What it says


def test_it_names_the_class_weight_and_recommends_a_fit(weir):
    rows = history(10_000, weight=30)
    found = tune(weir, rows, *BY_AMOUNT)
    assert found["class_weight"] == pytest.approx(30, rel=0.1)
    assert "--class-weight" in said(found)
    assert found["recommended"] == "calibrate" and "cost" not in found["within_noise"]

    corrected = tune(weir, rows, *BY_AMOUNT, "--class-weight", 30)
    assert "--class-weight" not in said(corrected) and "may be noise" in said(corrected)
    assert {"cost", "calibrate"} <= {corrected["recommended"], *corrected["within_noise"]}


def test_compare_is_a_run_on_that_field(weir):
    name = "it's \\ $other"
    both = zip(history(2000), history(2000, weight=20))
    rows = [{**row, name: other["score"]} for row, other in both]
    found = tune(weir, rows, *BY_AMOUNT, "--class-weight", 2, "--compare", name)
    alone = tune(weir, rows, *BY_AMOUNT, "--score-field", name)
    assert found["compare"][name].items() <= alone.items()
    assert "ranks about as well" in said(found)


@pytest.mark.parametrize(
    "rows, words",
    [
        (pairs((0.1, 0), (0.2, 0)) * 10, "Every label is negative"),
        (pairs((0.3, 0), (0.3, 1)) * 10, "the same in every row"),
        (pairs((0.9, 0), (0.1, 1)) * 10, "the other class"),
    ],
)
def test_odd_history_is_explained(weir, rows, words):
    assert words in weir("tune", *COSTS, stdin=rows).text


def test_bad_records_are_named_and_the_rest_used(weir):
    rows = [*pairs((0.9, 1), (0.1, 0)), "{", {"score": 7, "label": 1}]
    run = weir("tune", "--json", *COSTS, stdin=rows, exit=1)
    assert (run.records[0]["rows"], run.records[0]["errors"]) == (2, 2)
    assert "line 3" in run.stderr and "line 4: score is 7" in run.stderr


@pytest.mark.parametrize(
    "options, rows, words",
    [
        ((), [], "empty"),
        ((), [{"p": 0.5, "label": 1}], "--score-field"),
        ((), [{"score": 0.5, "y": 1}], "--label-field"),
        ((), pairs((0.5, "ok"), (0.6, "fraud")), "--negative"),
        (("--compare", "other"), pairs((0.5, 1)), "--compare"),
        (("--fold-field", "fold"), pairs((0.5, 1)), "--fold-field fold is missing"),
        (("--fold-field", "id"), history(101), "more than 100 values"),
        (("--fold-field", "fold", "--by-time"), [], "cannot go with"),
        (("--save", "p.json"), pairs((0.5, 1)), "only one class"),
        (("--save", "p", "--report", "./p"), [], "the same file"),
        (("--objective", "cost"), [], "needs --cost-fp"),
        (("--cost-fp", 1e308, "--cost-fn", 1), pairs((0.5, 1)), "add up to more than"),
        (("kafka:scored",), [], "files or stdin"),
    ],
)
def test_refusals(weir, options, rows, words):
    assert words in weir("tune", *options, stdin=rows, exit=2).stderr
    assert not list(weir.folder.iterdir())


@pytest.mark.parametrize("option", ["--save", "--report"])
def test_history_is_never_written_over(weir, option):
    path = weir.write("history.jsonl", history(100))
    before = path.read_bytes()
    assert "both an input" in weir("tune", path, option, path.name, exit=2).stderr
    assert path.read_bytes() == before


def test_long_work_shows_progress_on_a_terminal_and_wipes_it(weir):
    screen, terminal = pty.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}

    def wait_for(ending):
        shown = b""
        while not shown.endswith(ending):
            assert select.select([screen], [], [], PATIENCE)[0], shown
            shown += os.read(screen, 1 << 16)

    with subprocess.Popen(weir.command("tune", *COSTS), **streams) as waiting:
        wait_for(b"reading...")
        assert waiting.communicate(encode(history(100)))[0].startswith(b"100 rows")
        wait_for(b"\r\x1b[K")
    assert waiting.returncode == 0
    os.close(screen)
    os.close(terminal)


# Blank labels


def chargebacks(rows):
    return [{**row, "label": row["label"] or None} for row in rows]


def test_many_blanks_need_a_mode(weir):
    run = weir("tune", *COSTS, stdin=chargebacks(history(300)), exit=2)
    assert "have no label" in run.stderr and "--unlabelled" in run.stderr


def test_a_few_blanks_are_left_out(weir):
    rows = history(300)
    found = tune(weir, rows + pairs((0.9, None), (0.9, "pending")), *COSTS)
    assert found["methods"] == tune(weir, rows, *COSTS)["methods"]
    assert "Left out 2 of 302" in said(found)


@pytest.mark.parametrize("wild", [[], [{"score": 0.5, "ts": 4_000_000_000, "label": 1}]])
def test_young_events_go_whether_labelled_or_not(weir, wild):
    rows = history(1000)
    options = (*COSTS, "--unlabelled", "negative", "--horizon", "1d")
    found = tune(weir, wild + chargebacks(rows), *options)
    assert found["rows"] == 1000 - 144
    assert found["methods"] == tune(weir, rows[:-144], *COSTS)["methods"]


def test_history_shorter_than_the_horizon_is_refused(weir):
    run = weir("tune", "--unlabelled", "negative", stdin=chargebacks(history(1000)), exit=2)
    assert "younger than --horizon (30d)" in run.stderr


def decided(rows, keeps_label):
    """With no times, so that every event is mature."""
    for row in rows:
        row["decision"] = "flag" if row["score"] >= 0.3 else "pass"
    return [
        {**row, "ts": None, "label": row["label"] if keeps_label(row) else None} for row in rows
    ]


def test_blocked_events_are_not_taken_as_fine(weir):
    rows = history(2000)
    seen = decided(rows, lambda row: row["label"] and row["decision"] == "pass")
    found = tune(weir, seen, *COSTS, "--unlabelled", "passed-negative")
    passed = [row for row in rows if row["decision"] == "pass"]
    assert found["methods"] == tune(weir, passed, *COSTS)["methods"]
    assert "they were flagged" in said(found)


def test_a_random_sample_stands_for_its_side(weir):
    rows = history(20_000)
    seen = decided(rows, lambda row: row["decision"] == "flag" or row["id"] % 5 == 0)
    found, truth = tune(weir, seen, "--unlabelled", "random"), tune(weir, rows)
    recall = truth["methods"]["default"]["recall"]["mean"]
    assert found["methods"]["default"]["recall"]["mean"] == pytest.approx(recall, abs=0.03)


def test_labels_that_come_apart_are_joined_by_id(weir):
    rows = history(500)
    events = [{key: row[key] for key in ("id", "ts", "score")} for row in rows]
    labels = [{"id": row["id"], "ts": row["ts"] + DAY, "label": row["label"]} for row in rows]
    reversed_since = [{**label, "ts": label["ts"] - 1, "label": 1} for label in labels]
    weir.write("labels.jsonl", labels + reversed_since + [{"id": "stray", "label": 1}])
    expected = tune(weir, rows, *COSTS)["methods"]
    found = tune(weir, events + events[:7], *COSTS, "--labels", "labels.jsonl")
    assert found["methods"] == expected
    assert "Left out 7" in said(found) and "found no event: 1" in said(found)
    assert tune(weir, labels[::-1] + events, *COSTS)["methods"] == expected


# Saving


def saved(weir):
    return json.loads((weir.folder / "p.json").read_text())


@pytest.mark.parametrize("kind", ["probability", "logit", "raw"])
def test_a_saved_cut_runs_alone_and_costs_what_was_said(weir, kind):
    rows = [{**row, "score": None, "risk": row["score"]} for row in history(1500, digits=2)]
    options = ("--score-field", "risk", "--score-kind", kind, "--tuner", "threshold")
    found = tune(weir, rows, *BY_AMOUNT, *options, "--save", "p.json")
    run = weir("--policy-file", "p.json", stdin=rows, stats=True)
    assert run.stats["total"]["known"]["cost"] == found["best_threshold_cost"]
    flagged = [row["risk"] for row in run.records if row["decision"] == "flag"]
    assert min(flagged) == found["best_threshold"]


def test_the_plain_cut_can_be_saved_too(weir):
    scores = pairs((0.9, 1), (0.4, 0), (0.6, 1), (0.1, 0))
    rows = [{**row, "fold": n // 2} for n, row in enumerate(scores)]
    found = tune(weir, rows, "--fold-field", "fold", "--save", "p.json")
    assert found["recommended"] == saved(weir)["policy"]["evidence"]["method"] == "default"
    run = weir("--policy-file", "p.json", stdin=pairs((0.5, None), (0.49, None)))
    assert run.decisions == ["flag", "pass"]


def test_a_saved_curve_has_a_point_on_each_line(weir):
    tune(weir, history(500), *COSTS, "--tuner", "calibrate", "--save", "p.json")
    lines = [line.strip(" ,") for line in (weir.folder / "p.json").read_text().splitlines()]
    points = [json.loads(line) for line in lines if line.startswith("[")]
    assert points == saved(weir)["policy"]["rules"][0]["curve"] != []


def test_live_retuning_starts_from_the_saved_policy(weir):
    rows = history(3000, weight=30)
    tune(weir, rows, *BY_AMOUNT, "--save", "p.json")
    fixed = weir("--policy-file", "p.json", stdin=rows).decisions
    live = weir("--policy-file", "p.json", "--retune", "1d", stdin=rows, stats=True)
    assert live.decisions[:100] == fixed[:100] and live.stats["policy"]["version"] > 0


@pytest.mark.parametrize("option", ["--segment", "--model-field"])
def test_groups_that_differ_get_their_own_rules(weir, option):
    rows = [{**row, "group": w} for w in (1, 50) for row in history(4000, seed=w, weight=w)]
    pooled = tune(weir, rows, *BY_AMOUNT)["methods"]["calibrate"]["cost"]["mean"]
    found = tune(weir, rows, *BY_AMOUNT, option, "group", "--save", "p.json")
    assert found["methods"]["calibrate"]["cost"]["mean"] < 0.95 * pooled
    events = [{"score": 0.3, "amount": 100, "group": group} for group in (1, 50)]
    assert weir("--policy-file", "p.json", stdin=events).decisions == ["flag", "pass"]
