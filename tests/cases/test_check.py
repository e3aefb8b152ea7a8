"""weir check: it finds what a run would stumble on, and leaves no trace."""

import os

import pytest

COSTS = ("--cost-fp", 5, "--cost-fn", "amount")
EVENTS = [{"id": i, "ts": 100 + i, "score": 0.5, "amount": 20, "shop": "a"} for i in range(30)]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_good_job_passes_and_nothing_is_written(weir):
    events = weir.write("events.jsonl", EVENTS)
    labels = weir.write("labels.csv", "id,ts,label\n1,200,1\n")
    weir.write("old.jsonl", "precious\n")
    before = contents(weir.folder)
    outputs = ("-o", "old.jsonl", "--flag-to", "new.jsonl", "--stats", "a/b/stats.jsonl")
    run = weir("check", *COSTS, events, "--labels", labels, "--state", "a/b", *outputs)
    assert run.stdout == b"" and contents(weir.folder) == before
    assert "30 events tried" in run.stderr and "1 label tried" in run.stderr
    assert "warning" not in run.stderr


@pytest.mark.parametrize(
    "args, words",
    [
        (["--treshold", 1], ["did you mean --threshold"]),
        (["--cost-fn", "amount * * 2"], ["--cost-fn", "column 10"]),
        (["--listen", "http://9464"], ["--listen", "[HOST:]PORT"]),
        (["--score-field", "proba"], ["proba", "id, ts, score, amount, shop", "--score-field"]),
        (["--cost-fn", "amout"], ["amout", "amount", "--cost-fn"]),
        (["--horizon", "1d", "--id-field", "key"], ["key", "--id-field"]),
        (["--horizon", "1d", "--time-field", "when"], ["when", "ts", "--time-field"]),
        (["--stats", "-", "--segment", "shpo"], ["shpo", "shop", "--segment"]),
        (["--retune", "1h", "--model-field", "version"], ["version", "--model-field"]),
        (["--stats", "-", "--shadow", "next:--score-field v2"], ["next", "v2"]),
    ],
)
def test_a_mistake_in_the_options_is_named(weir, args, words):
    log = weir("check", *COSTS, *args, stdin=EVENTS, exit=2).stderr
    assert all(word in log for word in words) and log.count("\n") <= 2, log


def test_a_misnamed_score_among_labelled_events(weir):
    records = [{"id": 1, "proba": 0.5, "label": 1}]
    log = weir("check", "--threshold", 0.5, "--horizon", "1d", stdin=records, exit=2).stderr
    assert "id, proba, label" in log and "--score-field" in log


@pytest.mark.parametrize(
    "label, args, word",
    [
        ({"payment": 1, "label": 1}, [], "--labels-id-field"),
        ({"id": 1}, [], "--labels-value"),
        ({"id": 1, "label": "chargeback"}, [], "--positive"),
        ({"id": 1, "label": 1}, ["--labels-time-field", "filed"], "--labels-time-field"),
    ],
)
def test_labels_are_tried_too(weir, label, args, word):
    labels = ("--labels", weir.write("labels.jsonl", [label]))
    assert word in weir("check", *COSTS, *labels, *args, stdin=EVENTS, exit=2).stderr


def test_a_few_bad_records_exit_1(weir):
    log = weir("check", *COSTS, stdin=[*EVENTS, "{", "{", {"score": 7}], exit=1).stderr
    assert "line 31" in log and "line 32" not in log and "line 33" in log
    assert "3 of 33 records" in log


def test_every_source_is_tried(weir):
    files = weir.write("a.jsonl", EVENTS), weir.write("b.jsonl", [{"score": 0.5}])
    assert "b.jsonl line 1" in weir("check", *COSTS, *files, exit=2).stderr
    assert "cannot read c.jsonl" in weir("check", *COSTS, files[0], "c.jsonl", exit=3).stderr


def test_sources_are_judged_together(weir):
    job = (*COSTS, "--horizon", "1d", weir.write("labels.jsonl", [{"id": 1, "label": 1}]))
    weir("check", *job, weir.write("events.jsonl", EVENTS))
    table = weir.write("events.csv", "id,score,amount\n1,0.5,20\n")
    assert "one run has one format" in weir("check", *job, table, exit=2).stderr


def test_a_silent_pipe_and_an_endless_one_both_end(weir):
    live = weir.start("check", *COSTS)
    assert live.wait(60) == 0 and "not checked" in live.log
    weir.shell("""weir check --threshold 0.5 <(yes '{"score":0.5}')""")


def test_a_named_pipe_keeps_its_records(weir):
    os.mkfifo(weir.folder / "fifo")
    with open(weir.folder / "fifo", "r+b", buffering=0) as fifo:
        fifo.write(b"for the run\n")
        assert "not read" in weir("check", *COSTS, "fifo").stderr
        os.set_blocking(fifo.fileno(), False)
        assert fifo.read(100) == b"for the run\n"


@pytest.mark.parametrize(
    "args",
    [
        ["-o", "missing/out.jsonl"],
        ["--flag-to", "."],
        ["--stats", "events.jsonl/stats"],
        ["--state", "events.jsonl"],
        ["--state", "events.jsonl/below"],
    ],
)
def test_a_place_that_cannot_be_written_fails_as_a_run_does(weir, args):
    job = (*COSTS, weir.write("events.jsonl", EVENTS), *args)
    assert weir("check", *job, exit=3).stderr.splitlines()[-1] in weir(*job, exit=3).stderr


def test_one_check_shows_mistakes_of_every_kind(weir):
    log = weir("check", *COSTS, "-o", "no/out", stdin=[{"score": 0.5}], exit=3).stderr
    assert "amount" in log and "no/out" in log


@pytest.mark.parametrize(
    "args, spoiled, text",
    [
        (["--id-field", "shop"], None, ""),
        ([], "events.jsonl", '{"id":0,"ts":1,"score":0.1,"amount":1}\n'),
        ([], "out.jsonl", "something else\n"),
        ([], "state/ledger.db", "not a database, though long enough to look for a header in"),
    ],
)
def test_a_state_is_refused_as_a_run_refuses_it(weir, args, spoiled, text):
    events = weir.write("events.jsonl", EVENTS)
    job = (*COSTS, events, "--horizon", "1d", "--state", "state", "-o", "out.jsonl")
    weir(*job)
    weir("check", *job)
    if spoiled:
        weir.write(spoiled, text)
    before = contents(weir.folder)
    check = weir("check", *job, *args, exit=None)
    assert contents(weir.folder) == before
    run = weir(*job, *args, exit=check.code)
    assert check.code >= 2 and check.stderr.splitlines()[-1] in run.stderr


def test_the_config_of_a_running_weir_can_be_checked(weir):
    job = (*COSTS, "--horizon", "1d", "--state", "state")
    live = weir.start(*job)
    live.send(EVENTS[0])
    live.receive()
    assert "in use" in weir("check", *job, stdin=EVENTS).stderr
    assert "--id-field" in weir("check", *job, "--id-field", "shop", stdin=EVENTS, exit=2).stderr
    live.finish()
