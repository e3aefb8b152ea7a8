"""Reloading on SIGHUP, draining on SIGTERM, and the summary on a terminal."""

import json
import os
import pty
import signal

import pytest

EVENT = {"score": 0.2, "amount": 10, "fee": 100, "currency": "EUR"}


def reload(weir, live, config):
    """Rewrites the config, and waits for the line that says what came of it."""
    said = live.log.count("reload")
    weir.write("weir.yaml", config)
    live.send_signal(signal.SIGHUP)
    live.wait_until(lambda: live.log.count("reload") > said)
    return live.log.splitlines()[-1]


def ask(live, **fields):
    live.send({**EVENT, **fields})
    return live.receive()["decision"]


def start(weir, config, *args):
    weir.write("weir.yaml", config)
    return weir.start("--config", "weir.yaml", *args)


@pytest.mark.parametrize("more", [[], ["--horizon", "1d"], ["--state", "state"]])
def test_reload_takes_costs_that_use_new_fields_while_idle(weir, more):
    live = start(weir, "cost-fp: 5\ncost-fn: amount\n", *more)
    assert ask(live, id=1) == "pass"
    assert "reloaded" in reload(weir, live, "cost-fp: 5\ncost-fn: amount + fee\n")
    assert ask(live, id=2) == "flag"
    live.finish()


def test_reload_takes_tables_again_and_again(weir):
    config = "cost-fp: 5\ncost-fn: amount * rate[currency]\ntables:\n  rate: {EUR: %d}\n"
    live = start(weir, config % 1)
    assert ask(live) == "pass"
    for rate, decision in [(9, "flag"), (1, "pass"), (3, "flag"), (1, "pass")]:
        reload(weir, live, config % rate)
        assert ask(live) == decision
    live.finish()


@pytest.mark.parametrize(
    "config, cause",
    [
        ("cost-fp: 1\ncost-fn: amount +\n", "cost-fn"),
        ("cost-fp: 1\ncost-fn: [\n", "weir.yaml"),
        ("cost-fp: 1\ncost-fn: amount\nid-field: key\n", "id-field"),
        ("cost-fp: 1\ncost-fn: amount\nshadow: ['a:--retune 1h']\n", "restart"),
    ],
)
def test_broken_reload_changes_no_decision(weir, config, cause):
    live = start(weir, "cost-fp: 5\ncost-fn: amount\n")
    assert ask(live) == "pass"
    line = reload(weir, live, config)
    assert "nothing has changed" in line and cause in line
    assert ask(live) == "pass"
    live.finish()


def test_reload_keeps_the_columns_of_a_table(weir):
    live = start(weir, "cost-fp: 5\ncost-fn: amount\n")
    live.send("score;amount;fee\n0,2;10;100\n")
    assert live.receive_line() == b"score;amount;fee;decision"
    assert live.receive_line() == b"0,2;10;100;pass"
    reload(weir, live, "cost-fp: 5\ncost-fn: amount + fee\n")
    live.send("0,2;10;100\n")
    assert live.finish().stdout == b"0,2;10;100;flag\n"


def test_reload_adds_a_budget_and_keeps_what_it_has_spent(weir):
    live = start(weir, "threshold: 0.1\n")
    assert ask(live, ts=3599) == "flag"
    reload(weir, live, "threshold: 0.1\nbudget: 1/1h\n")
    assert [ask(live, ts=7199) for _ in range(5)].count("flag") == 1
    reload(weir, live, "threshold: 0.15\nbudget: 1/1h\n")
    assert [ask(live, ts=7199) for _ in range(5)].count("flag") == 0
    live.finish()


@pytest.mark.parametrize("more", [[], ["--state", "state"]])
def test_reload_keeps_shadows_by_name(weir, more):
    config = "threshold: 0.5\nstats: stats.json\nshadow: [%s]\n"
    live = start(weir, config % "'old:--threshold 0.9', 'kept:--threshold 0.1'", *more)
    ask(live)
    reload(weir, live, config % "'kept:--threshold 0.1', 'new:--threshold 0.3'")
    ask(live)
    live.finish()
    shadows = json.loads((weir.folder / "stats.json").read_text())["shadows"]
    counts = {name: (block["events"], block["flagged"]) for name, block in shadows.items()}
    assert counts == {"kept": (2, 2), "new": (1, 0)}


def test_reloads_under_load_lose_and_reorder_nothing(weir):
    live = start(weir, "threshold: 0.5\noutput: out.jsonl\nthreads: 3\n")
    live.send({"id": 0, "score": 0.4})
    live.wait_until((weir.folder / "out.jsonl").exists)
    for turn in range(10):
        live.send({"id": 1 + turn * 5000 + i, "score": 0.4} for i in range(5000))
        live.send_signal(signal.SIGHUP)
    live.finish()
    lines = (weir.folder / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == list(range(50001))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains_and_writes_statistics(weir, number):
    live = weir.start("--threshold", 0.1, "--stats", "stats.json")
    assert ask(live) == "flag"
    live.send_signal(number)
    assert live.wait(30) == 0
    assert json.loads((weir.folder / "stats.json").read_text())["total"]["flagged"] == 1


def on_a_terminal(weir, *args):
    events = [{"score": 0.9, "label": 1, "ts": "never"}, {"score": 0.1, "label": 0}]
    ours, theirs = pty.openpty()
    weir.write("in.jsonl", events)
    run = weir.shell(
        f"weir --cost-fp 1 --cost-fn 3 in.jsonl {' '.join(args)} 2>&{theirs}; echo . >&{theirs}",
        pass_fds=[theirs],
    )
    said = b""
    while not said.endswith(b".\r\n"):
        said += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return run, said.decode()


def test_a_terminal_gets_a_summary_and_the_same_output(weir):
    run, said = on_a_terminal(weir)
    assert "2 events" in said and "1 flagged (50%), 1 passed; expected cost 0.40" in said
    assert "never" not in said
    piped = weir("--cost-fp", 1, "--cost-fn", 3, "in.jsonl")
    assert (piped.stdout, piped.stderr) == (run.stdout, "")


def test_the_summary_has_outcomes_when_there_are_labels(weir):
    assert "cost 0.00, recall 100.0%, precision 100.0%" in on_a_terminal(weir, "--horizon 1d")[1]
    assert on_a_terminal(weir, "--quiet")[1] == ".\r\n"


def test_the_summary_counts_the_events_that_are_not_printed(weir):
    for only in ("flag", "pass"):
        said = on_a_terminal(weir, "--only", only)[1]
        assert "2 events" in said and "1 flagged (50%), 1 passed; expected cost 0.40" in said
