"""The command line, the checks across options, the log, and what the table of options yields."""

import json
import math
import os
import random
import re
import signal
from pathlib import Path

import pytest

COSTS = ["--cost-fp", "1", "--cost-fn", "3"]
EVENTS = [{"score": 0.25}, {"score": 0.2499}]
ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    "args",
    [
        ["--threshold", "0.25", "in.jsonl"],
        ["in.jsonl", "--threshold=0.25"],
        ["run", "--threshold", "0.9", "in.jsonl", "--threshold", ".25"],
        ["-qo-", "--threshold", "0.25", "run", "in.jsonl"],
        ["--threshold", "0.25", "--", "--explain"],
        ["--threshold", "0.25", "run", "threshold"],
        ["--cost-fp", "0", "--cost-tn", "-1", "--cost-fn", "3", "--explain=false", "in.jsonl"],
    ],
)
def test_ways_to_write_a_command_line(weir, args):
    for name in ("in.jsonl", "--explain", "threshold"):
        weir.write(name, EVENTS)
    run = weir(*args)
    assert run.records == [{**EVENTS[0], "decision": "flag"}, {**EVENTS[1], "decision": "pass"}]
    assert run.stderr == ""


@pytest.mark.parametrize(
    "args, message",
    [
        ([], "(--cost-fp 5 --cost-fn 200), or a score to flag from (--threshold 0.8)"),
        (["--treshold", "1"], "did you mean --threshold?"),
        (["--cost_fp", "1"], "did you mean --cost-fp?"),
        (["--unlabeled", "negative"], "did you mean --unlabelled?"),
        (["-output", "x"], "did you mean --output?"),
        (["--zzz"], "unknown option --zzz; see weir help run"),
        (["-z"], "unknown option -z"),
        (["treshold", *COSTS], "did you mean weir threshold?"),
        (["--threshold"], "--threshold needs a value"),
        (["--output", "--explain"], "--output needs a value"),
        (["--threshold 0.5"], "two arguments"),
        (["--threshold", "0,5"], '"0,5" is not a number'),
        (["--threshold", "nan"], "not a number"),
        (["--threshold", "1e999"], "not a number"),
        (["--threshold", ""], "empty"),
        (["--threshold", "700"], "--score-kind raw"),
        (["--cost-fp", "1"], "--cost-fn is missing"),
        (["--threshold", "1", "--cost-tp", "1"], "--cost-fp is missing"),
        (["--cost-fp", "1", "--cost-fn", "amount + * 2"], '--cost-fn: column 10, at "* 2"'),
        (["--cost-fp", "1", "--cost-fn", "(" * 100000], "too long"),
        ([*COSTS, "--json"], "weir run takes no --json"),
        ([*COSTS, "--only", "none"], "not one of pass|flag"),
        ([*COSTS, "--horizon", "30"], "--horizon"),
        ([*COSTS, "--window", "1h,"], "--window"),
        ([*COSTS, "--window", "1s,2s,3s,4s,5s,6s,7s,8s,9s"], "at most 8"),
        ([*COSTS, "--budget", "200"], "200/1h"),
        ([*COSTS, "--budget", "0%"], "above 0%"),
        ([*COSTS, "--threads", "0"], "between 1 and 256"),
        ([*COSTS, "--min-recall", "90"], "between 0 and 1"),
        ([*COSTS, "--max-memory", "512"], "64K"),
        ([*COSTS, "--score-kind", "raw"], "give --threshold"),
        ([*COSTS, "--class-weight", "0"], "above 0"),
        (["--threshold", "9", "--score-kind", "raw", "--class-weight", "2"], "raw scores"),
        (["--threshold", "1", "--retune", "1h", "--objective", "cost"], "needs --cost-fp"),
        ([*COSTS, "--horizon", "9ev", "--label-delay", "1h"], "both be durations"),
        ([*COSTS, "--labels", "-"], "stdin can be read only once"),
        ([*COSTS, "--labels", "x", "--labels-value", "bad"], "neither --positive"),
        ([*COSTS, "--decision-field", "score"], "would replace score"),
        ([*COSTS, "--decision-field", "weir_error"], "weir uses itself"),
        ([*COSTS, "--only", "flag", "kafka:in"], "give --error-to"),
        ([*COSTS, "--shadow", "a"], "NAME:OPTIONS"),
        ([*COSTS, "--shadow", "a:", "--shadow", "a:"], "another shadow has this name"),
        ([*COSTS, "--shadow", "a:--output x"], "--shadow a: --output is for the whole run"),
        ([*COSTS, "--shadow", "a:--cost-fn amount + 1"], "quote a value"),
        ([*COSTS, "--shadow", "a:--cost-fn 'amount"], "not closed"),
        ([*COSTS, *(f"--shadow={n}:" for n in range(9))], "at most 8 shadows"),
        (["threshold"], "--cost-fp 5 --cost-fn 200"),
        (["threshold", "5", "200"], "takes only options"),
        (["threshold", "--cost-fp", "1", "--cost-fn", "amount"], "its own threshold"),
        (["threshold", *COSTS, "--score-kind", "raw"], "weir tune"),
        (["reference"], "too few arguments"),
        (["help", "me"], "no command me"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_mistake_gets_one_line_that_names_it(weir, args, message):
    run = weir(*args, exit=2)
    assert message in run.stderr and run.stderr.count("\n") == 1
    assert run.stdout == b""


def test_an_option_with_no_effect_is_pointed_out(weir):
    run = weir(*COSTS, "--unlabelled", "negative", stdin=EVENTS)
    assert "warning: --unlabelled has no effect without --labels" in run.stderr


@pytest.mark.parametrize(
    "args",
    [
        ["-X", "hunter2"],
        ["-X=hunter2"],
        ["--kafka-propery=sasl.password=hunter2"],
        ["--kafka-property sasl.password=hunter2"],
        ["-xsasl.password=hunter2"],
        ["--threshold", "-Xsasl.password=hunter2"],
        ["--output", "-X", "sasl.password=hunter2"],
        ["threshold", "-X", "sasl.password=hunter2"],
        ["--shadow", "a:-X sasl.password=hunter2"],
        ["--config", "list.yaml"],
        ["--config", "quote.yaml"],
        ["--config", "client.properties"],
        ["--policy-file", "bare.txt"],
    ],
)
def test_no_message_shows_a_secret(weir, args):
    weir.write("list.yaml", "kafka-property: [sasl.password=a,hunter2]")
    weir.write("quote.yaml", "kafka-property:\n  sasl.password: 'hunter2")
    weir.write("client.properties", "sasl.password=hunter2: x\n")
    weir.write("bare.txt", "hunter2")
    assert "hunter" not in weir(*COSTS, *args, exit=2).stderr


def test_the_log_keeps_users_text_as_text(weir):
    name = "a\nb\x1b[2J\u2028é\udcff"
    text = weir(*COSTS, "--config", name, exit=2).stderr
    assert "a\\nb\\x1b[2J\\xe2\\x80\\xa8é\\xff" in text
    fact = json.loads(weir(*COSTS, "--log-format", "json", name, exit=None).stderr)
    assert fact["level"] == "error" and "a\nb\x1b[2J\u2028é\ufffd" in fact["message"]


def test_a_bad_config_is_logged_as_json_on_request(weir):
    run = weir("--log-format", "json", "--config", "absent.yaml", exit=2)
    assert "absent.yaml" in json.loads(run.stderr)["message"]


@pytest.mark.parametrize("args", [["--help"], ["--version"], ["threshold", *COSTS]])
def test_a_failed_stdout_exits_3_and_a_closed_pipe_is_quiet(weir, args):
    with open("/dev/full", "wb") as full:
        assert "No space left" in weir(*args, stdout=full, exit=3).stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert weir(*args, stdout=writer, exit=-signal.SIGPIPE).stderr == ""
    os.close(writer)


def test_running_out_of_memory_is_said_plainly(weir_release):
    weir_release.write("big.json", "[" + "{}," * 10_000_000 + "{}]")
    run = weir_release.shell("ulimit -v 200000; weir --policy-file big.json", exit=3)
    assert run.stderr == "weir: out of memory\n"


def test_version_names_the_libraries(weir):
    names = [line.split()[0] for line in weir("--version").text.splitlines()]
    assert names[0] == "weir" and {"librdkafka", "jansson", "libyaml", "SQLite"} <= set(names)


def test_help_is_for_the_command(weir):
    assert "Commands" in weir("--help").text and weir("help").text == weir("-h").text
    text = weir("threshold", "--help").text
    assert "--cost-fp" in text and "--horizon" not in text
    assert text == weir("help", "threshold").text


def test_the_manual_is_current(weir):
    made = weir("reference", "markdown").text
    assert (
        made == (ROOT / "docs/options.md").read_text()
    ), "weir reference markdown > docs/options.md"


@pytest.mark.parametrize("form, prefix", [("man", "--"), ("zsh", "--"), ("fish", "-l ")])
def test_each_form_has_every_option(weir, form, prefix):
    text = weir("reference", form).text.replace("\\-", "-")
    names = re.findall(r"^  (?:-\w, )?--([\w-]+)", weir("--help").text, re.MULTILINE)
    assert len(names) > 40 and all(prefix + name in text for name in names)


@pytest.mark.parametrize(
    "line, offered",
    [
        ("weir thr", "threshold"),
        ("weir --hor", "--horizon"),
        ("weir threshold --h", "--help"),
        ("weir --only f", "flag"),
        ("weir --tuner = c", "calibrate"),
    ],
)
def test_bash_completes(weir, line, offered):
    words = line.split()
    script = f"""source <(weir reference bash); COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}
        _weir weir {words[-1]} {words[-2]}; echo "${{COMPREPLY[@]}}" """
    assert weir.shell(script).text.strip() == offered


def threshold(weir, fp, fn, *more):
    return json.loads(weir("threshold", "--json", "--cost-fp", fp, "--cost-fn", fn, *more).text)


@pytest.mark.parametrize("fp, fn, expected", [(1, 10, 0.0909), (1, 20, 0.0476), (5, 200, 0.0244)])
def test_threshold_from_costs(weir, fp, fn, expected):
    found = threshold(weir, fp, fn)
    assert round(found["threshold"], 4) == expected
    assert (found["class_weight"], found["keep_negatives"]) == (fn / fp, fp / fn)


def test_threshold_on_the_scale_of_the_score(weir):
    assert round(threshold(weir, 5, 200, "--class-weight", 99)["threshold"], 4) == 0.7122
    logit = threshold(weir, 5, 200, "--score-kind", "logit")["threshold"]
    assert logit == pytest.approx(math.log(5 / 200))


@pytest.mark.parametrize(
    "fp, fn, expected, note",
    [(5, -1, None, "never pays"), (0, 9, 0, "always pays"), (-1, -9, None, "low scores")],
)
def test_odd_costs_are_explained(weir, fp, fn, expected, note):
    found = threshold(weir, fp, fn)
    assert found["threshold"] == expected and found["class_weight"] is None
    assert note in found["note"]


def test_the_printed_threshold_is_the_lowest_score_that_flags(weir):
    rng = random.Random(1)
    for kind in ("probability", "logit") * 6:
        args = ["--cost-fp", rng.randint(1, 50), "--cost-fn", rng.uniform(1, 900)]
        args += ["--class-weight", rng.choice([1, 3, 145.7]), "--score-kind", kind]
        printed = float(weir("threshold", *args).text.split()[1])
        scores = [{"score": printed}, {"score": math.nextafter(printed, -math.inf)}]
        assert weir(*args, stdin=scores).decisions == ["flag", "pass"]
