"""weir tune against scikit-learn, and weir replay against a closed loop, on the public data."""

import lzma
from pathlib import Path

import pytest
from bench import peers

COSTS = {
    "cards": (5, "amount", 5, 0),
    "bank_marketing": ("cost_fp", "cost_fn", "cost_tp", "cost_tn"),
    "electricity": (1, 3, 0, 0),
    "mammography": (1, 20, 0, 0),
}


def cost_options(name):
    return [f"--cost-{cell}={cost}" for cell, cost in zip(("fp", "fn", "tp", "tn"), COSTS[name])]


def near(expected):
    return pytest.approx(expected, rel=0, abs=1e-9)


@pytest.mark.parametrize("name", COSTS)
def test_tune_agrees_with_scikit_learn(weir_release, shared, name):
    python = peers.scikit_learn()
    assert python, "this check needs micromamba"
    oracle = Path(__file__).with_name("sklearn_figures.py")
    command = [python, oracle, shared / f"data/{name}.csv.xz", "folds.csv", *map(str, COSTS[name])]
    for field, expected in weir_release.run(command, timeout=600).records[0].items():
        options = (*cost_options(name), "--score-field", field, "--fold-field", "fold")
        found = weir_release("tune", "--json", *options, "folds.csv").records[0]
        for key in ("auc", "average_precision", "brier"):
            assert found[key] == near(expected[key]), (field, key)
        for method, figures in expected["methods"].items():
            for key, figure in figures.items():
                assert found["methods"][method][key] == near(figure), (field, method, key)
        assert found["best_threshold_cost"] <= expected["grid_cost"] + 1e-9, field


@pytest.mark.parametrize("field", ["score", "score_weighted"])
def test_replay_agrees_with_a_closed_loop(weir_release, shared, field):
    data = shared / "data/cards.csv.xz"
    loop = "--retune 1d --horizon 30d --label-delay 10d --unlabelled passed-negative -q".split()
    driver = [
        shared / "tools/feedback-loop",
        data,
        "--world",
        "chargebacks",
        "--score",
        field,
        "--",
    ]
    driven = weir_release.run([*driver, *weir_release.command(*loop)], timeout=600).records[0]

    options = (*loop, *cost_options("cards"), "--score-field", field, "--feedback", "chargebacks")
    history = lzma.decompress(data.read_bytes())
    found = weir_release("replay", "--json", *options, stdin=history).records[0]
    print(f"replay {found['cost']:.0f}, closed loop {driven['cost']:.0f}")
    assert found["cost"] == pytest.approx(driven["cost"], rel=0.02)
    assert found["hindsight"]["cost"] == pytest.approx(driven["hindsight"], rel=1e-4)
