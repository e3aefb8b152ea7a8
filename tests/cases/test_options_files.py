"""The config and the policy file, as people save them."""

import json
from pathlib import Path

import pytest

CONFIG = """\
# Card screening
cost-fp: 5
cost-fn: amount * rate[country]  # in euros
tables:
  rate:
    NO: 0.1
    DE: 1
"""
EVENTS = [{"score": 0.1, "amount": 100, "country": country} for country in ("NO", "DE")]
SAMPLE = Path(__file__).parent / "policies/version-1.json"
RISKS = [{"risk": 100, "amount": 200, "currency": currency} for currency in ("EUR", "JPY")]


@pytest.mark.parametrize(
    "config",
    [
        CONFIG,
        "\ufeff" + CONFIG.replace("\n", "\r\n"),
        CONFIG.encode("utf-16"),
        CONFIG.rstrip(),
        f"%YAML 1.1\n---\n{CONFIG}---\n",
        CONFIG.replace("fp: 5", "fp: &fee '05.0'\nclass-weight: 1e0\ncost-tp: 0 * 1"),
        CONFIG.replace("amount * rate[country]  # in euros", "|\n  amount\n  * rate[country]"),
        CONFIG + "score-field: >\n  score\nexplain: No\nscore-kind: Probability\njson: true\n",
        CONFIG + "positive: [yes, 1]\nnegative: no, 0\nsources: ['-']\n",
        '{"cost-fp":5,"cost-fn":"amount*rate[country]","tables":{"rate":{"NO":0.1,"DE":1}}}',
    ],
    ids=range(10),
)
def test_variants_of_a_config_decide_alike(weir, config):
    run = weir("--config", weir.write("weir.yaml", config), stdin=EVENTS)
    assert run.records == [{**EVENTS[0], "decision": "pass"}, {**EVENTS[1], "decision": "flag"}]
    assert run.stderr == ""


@pytest.mark.parametrize(
    "more, message",
    [
        ("cost-fp: 6", 'line 8: "cost-fp" was already set on line 2'),
        ("    DE: 2", 'line 8: tables: rate: "DE" was already set on line 7'),
        ("    FR: 1,5", 'line 8: tables: rate: FR: "1,5" is not a number'),
        ("    FR:", "line 8: tables: rate: FR: there is no value"),
        ("cost_tp: 5", 'line 8: unknown key "cost_tp"; did you mean "cost-tp"?'),
        ("--Threshold: 0.5", 'did you mean "threshold"?'),
        ("b: localhost", 'did you mean "brokers"?'),
        ("threshold: 0,5", 'line 8: threshold: "0,5" is not a number'),
        ("threshold:", "line 8: threshold: there is no value"),
        ("threshold: [1]", "not a list"),
        ("horizon: 30", "line 8: horizon"),
        ("window:\n  - 1h\n  - soon", "line 10: window"),
        ("explain: maybe", "not true or false"),
        ("config: other.yaml", "only the command line"),
        ("output: -", "quote a value"),
        ("\tthreshold: 1", "tabs"),
        ("# caf\udce9\n", "line 8: incomplete UTF-8"),
        ('segment: "a\\0"', "NUL"),
        ("---\nthreshold: 1", "one document"),
        ("labels: " + "[" * 1_000_000, "nested"),
        ("labels: &a [*a]", "not a list"),
        ("labels: [" + ",".join(f"&a{n} x" for n in range(99)) + "]", "anchors"),
        ("#" * (5 << 20), "over 4 MiB"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_bad_config_is_refused_with_its_cause(weir, more, message):
    weir.write("weir.yaml", (CONFIG + more).encode(errors="surrogateescape"))
    assert message in weir("--config", "weir.yaml", exit=2).stderr


def test_the_command_line_wins(weir):
    weir.write("a.jsonl", EVENTS[:1])
    weir.write("b.jsonl", EVENTS[1:])
    weir.write("weir.yaml", CONFIG + "sources: [a.jsonl, b.jsonl]\nthreshold: 0.9\n")
    assert weir("-c", "weir.yaml").decisions == ["pass", "pass"]
    assert weir("--threshold", 0, "-c", "weir.yaml", "b.jsonl").decisions == ["flag"]
    assert weir("-c", "weir.yaml", "--threshold", "none").decisions == ["pass", "flag"]


def test_one_config_serves_every_command(weir):
    weir.write("weir.yaml", "cost-fp: 1\ncost-fn: 3\nhorizon: 1d\nsources: [a.csv]\n")
    assert json.loads(weir("threshold", "-c", "weir.yaml", "--json").text)["threshold"] == 0.25
    assert weir("-c", weir.write("empty.yaml", ""), "--threshold", 1).stdout == b""


def test_shadows_from_a_config_cost_what_a_real_run_does(weir):
    events = [{"score": n / 20, "label": int(n % 3 == 0), "an amount": n} for n in range(20)]
    own = ["--cost-fp", 4, "--cost-fn", "`an amount` + 1"]
    weir.write("weir.yaml", "shadow:\n  own: --cost-fn '`an amount` + 1'\n")
    run = ["--threshold", 0.9, "--cost-fp", 4, "--cost-fn", 1, "-c", "weir.yaml"]
    shadow = weir(*run, stdin=events, stats=True).stats["shadows"]["own"]
    real = weir(*own, stdin=events, stats=True).stats["total"]
    assert shadow.get("total", shadow)["known"] == real["known"]


def test_a_policy_file_runs_alone_and_ranks_lowest(weir):
    assert weir("--policy-file", SAMPLE, stdin=RISKS).decisions == ["flag", "pass"]
    assert weir("--policy-file", SAMPLE, "--cost-fp", 50, stdin=RISKS).decisions == ["pass"] * 2
    weir.write("weir.yaml", f"policy-file: {SAMPLE}\ntables: {{rate: {{EUR: 0, JPY: 1}}}}")
    assert weir("-c", "weir.yaml", stdin=RISKS).decisions == ["pass", "flag"]
    resaved = weir.write("policy.json", "\ufeff" + SAMPLE.read_text().replace("\n", "\r\n"))
    assert weir("--policy-file", resaved, "--score-kind", "RAW", stdin=RISKS).stderr == ""


def test_new_costs_beside_a_fixed_cut_are_pointed_out(weir):
    policy = weir.write("policy.json", SAMPLE.read_text().replace('"cut": null', '"cut": 500'))
    assert "changes prices but no decision" in weir("--policy-file", policy, "--cost-fp", 1).stderr


@pytest.mark.parametrize(
    "args, message",
    [
        (["--score-kind", "logit"], "fitted with --score-kind raw"),
        (["--class-weight", "2"], "fitted with --class-weight 1"),
        (["--model-field", "model"], "fitted without --model-field"),
        (["--threshold", "500"], "--threshold would not"),
    ],
)
def test_an_option_that_would_change_a_curves_meaning_is_refused(weir, args, message):
    assert message in weir("--policy-file", SAMPLE, *args, exit=2).stderr


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"version": 1,\n  "options"', '"version": 2,\n  "options"', "newer weir"),
        ("weir-policy", "other", "not a policy file"),
        ('"evidence": null\n  }\n}', "", "damaged"),
        ('"options"', '"option"', '"options" is missing'),
        ('"score-field"', '"output"', 'cannot set "output"'),
        ('"score-field"', '"cost-fp"', "duplicate"),
        ('"raw"', "true", "neither a string nor a number"),
        ("0.01", '"0.01"', "table rate"),
        ("0.5]", "1.5]", "damaged"),
    ],
)
def test_a_bad_policy_file_is_refused_with_its_cause(weir, old, new, message):
    weir.write("policy.json", SAMPLE.read_text().replace(old, new))
    stderr = weir("--policy-file", "policy.json", exit=2).stderr
    assert "policy.json" in stderr and message in stderr
