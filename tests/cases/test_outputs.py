"""Where decisions go, what --explain adds, and how weir behaves in a pipeline."""

import json
import os
import signal

import pytest

CUT = ("--threshold", 0.5)
MIXED = [{"n": 1, "score": 0.9}, {"n": 2, "score": 0.1}, {"n": 3, "score": None}]


def numbers(path):
    return [json.loads(line)["n"] for line in path.read_text().splitlines()]


def test_explain(weir):
    costs = ("--cost-fp", 5, "--cost-tp", 2, "--cost-fn", "amount", "--cost-tn", 1)
    event = {"score": 0.5, "amount": 98}
    record = weir(*costs, "--class-weight", 4, "--explain", stdin=event).records[0]
    assert record.pop("weir_reason")
    assert record == {
        **event,
        "decision": "flag",
        "weir_probability": pytest.approx(0.2),
        "weir_threshold": pytest.approx(0.04),
        "weir_cost_flag": pytest.approx(0.2 * 2 + 0.8 * 5),
        "weir_cost_pass": pytest.approx(0.2 * 98 + 0.8 * 1),
        "weir_policy": 0,
    }


def test_refund_has_no_threshold(weir):
    run = weir("--cost-fp", 5, "--cost-fn", "amount", "--explain", stdin={"score": 1, "amount": -9})
    assert run.records[0]["weir_threshold"] is None


def test_output_read_again_comes_out_the_same(weir):
    options = ("--cost-fp", 1, "--cost-fn", 3, "--explain")
    once = weir(*options, stdin=MIXED, exit=1).stdout
    assert weir(*options, stdin=once, exit=1).stdout == once


def test_only_prints_no_errors(weir):
    for kind, kept in (("flag", MIXED[0]), ("pass", MIXED[1])):
        assert weir(*CUT, "--only", kind, stdin=MIXED + ["oops"], exit=1).records == [kept]


def test_only_prints_an_error_that_fails_to_its_side(weir):
    run = weir(*CUT, "--only", "flag", "--on-error", "flag", stdin=MIXED, exit=1)
    assert [record["n"] for record in run.records] == [1, 3]


def test_output_takes_every_decision(weir):
    path = weir.write("out.jsonl", "an older and longer file\n" * 100)
    assert weir(*CUT, "--output", path, stdin=MIXED, exit=1).stdout == b""
    assert numbers(path) == [1, 2, 3]


@pytest.mark.parametrize("option, taken", [("--flag-to", 1), ("--pass-to", 2), ("--error-to", 3)])
def test_one_kind_is_diverted(weir, option, taken):
    run = weir(*CUT, option, "kind.jsonl", stdin=MIXED, exit=1)
    assert numbers(weir.folder / "kind.jsonl") == [taken]
    assert [record["n"] for record in run.records] == [n for n in (1, 2, 3) if n != taken]


def test_error_to_keeps_what_only_drops(weir):
    run = weir(*CUT, "--only", "flag", "--error-to", "bad.jsonl", stdin=MIXED, exit=1)
    assert run.records == [MIXED[0]]
    assert numbers(weir.folder / "bad.jsonl") == [3]


def test_two_kinds_to_one_file_lose_nothing(weir):
    weir(*CUT, "--flag-to", "both.jsonl", "--error-to", "./both.jsonl", stdin=MIXED * 2, exit=1)
    assert numbers(weir.folder / "both.jsonl") == [1, 3, 1, 3]


@pytest.mark.parametrize(
    "words",
    [
        f"in.jsonl --{name} in.jsonl"
        for name in ("output", "flag-to", "pass-to", "error-to", "stats")
    ]
    + [
        "in.jsonl --output ./in.jsonl",
        "in.jsonl --output soft.jsonl",
        "in.jsonl --output hard.jsonl",
        "other.jsonl in.jsonl --output in.jsonl",
        "other.jsonl --labels in.jsonl --output in.jsonl",
        "--output in.jsonl < in.jsonl",
        "in.jsonl >> in.jsonl",
    ],
)
def test_refuses_to_write_over_an_input(weir, words):
    path = weir.write("in.jsonl", {"id": 1, "score": 0.9, "label": 1})
    before = path.read_bytes()
    weir.write("other.jsonl", before)
    os.symlink(path, weir.folder / "soft.jsonl")
    os.link(path, weir.folder / "hard.jsonl")
    run = weir.shell(f"ulimit -f 1000; weir --threshold 0.5 {words}", exit=2)
    assert path.read_bytes() == before
    assert "input" in run.stderr


def test_refuses_to_write_over_its_config(weir):
    path = weir.write("weir.yaml", "threshold: 0.5\n")
    weir("--config", path, "--output", path, stdin=MIXED[0], exit=2)
    assert path.read_text() == "threshold: 0.5\n"


def test_missing_source_spares_the_old_output(weir):
    path = weir.write("out.jsonl", "yesterday\n")
    assert "typo.jsonl" in weir(*CUT, "typo.jsonl", "--output", path, exit=3).stderr
    assert path.read_text() == "yesterday\n"


@pytest.mark.parametrize("words", [">", "--output", "--flag-to", "--stats"])
def test_full_disk_exits_3(weir, words):
    run = weir.shell(f"weir --threshold 0.5 {words} /dev/full", stdin=MIXED[0], exit=3)
    assert "No space left" in run.stderr


def test_output_in_a_missing_folder_exits_3(weir):
    assert "no/such" in weir(*CUT, "--output", "no/such.jsonl", stdin=MIXED[0], exit=3).stderr


def test_closed_stdout_ends_weir_quietly(weir):
    script = """yes '{"score":0.9}' | weir --threshold 0.5 | head -1; exit "${PIPESTATUS[1]}" """
    run = weir.shell(script, exit=128 + signal.SIGPIPE)
    assert (run.decisions, run.stderr) == (["flag"], "")


@pytest.mark.parametrize(
    "options", [(), ("--threads", 1), ("--threads", 4), ("--horizon", "1d"), ("--retune", "1h")]
)
def test_event_on_an_open_pipe_is_answered_at_once(weir, options):
    live = weir.start("--cost-fp", 1, "--cost-fn", 1, *options)
    for n in range(3):
        live.send({"id": n, "ts": 100 + n, "score": 0.9})
        assert live.receive()["id"] == n
    assert live.finish().stdout == b""


def test_half_a_line_holds_back_nothing_before_it(weir):
    live = weir.start(*CUT)
    live.send('{"score":0.9}\n{"sco')
    assert live.receive()["decision"] == "flag"
    live.send('re":0.1}\n')
    assert live.receive()["decision"] == "pass"
    live.finish()


def test_sigterm_drains_and_writes_the_stats(weir):
    live = weir.start(*CUT, "--stats", "stats.jsonl")
    live.send(MIXED[0])
    live.receive()
    live.terminate()
    assert live.wait(60) == 0
    assert json.loads((weir.folder / "stats.jsonl").read_text())["total"]["events"] == 1
