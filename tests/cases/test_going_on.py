"""Outputs of a run that goes on from an earlier one."""

import pytest

JOB = ("--threshold", 0.5, "--state", "state")
TABLE = "id,score,amount\n1,0.9,10\n"


@pytest.mark.parametrize(
    "first, second, options",
    [
        (TABLE, "amount,score,id\n20,0.1,2\n", ()),
        (TABLE, "id;score;amount\n2;0,1;20\n", ()),
        (TABLE, TABLE, ("--explain",)),
        (TABLE, {"score": 0.1}, ()),
        ({"score": 0.1}, TABLE, ()),
        ({"score": 0.1}, b"\x81\xa5score\x01", ()),
    ],
)
@pytest.mark.parametrize("piped", [False, True])
def test_rows_go_under_no_other_header(weir, first, second, options, piped):
    def run(name, content, *more, **expected):
        source = "-" if piped else weir.write(name, content)
        return weir(*JOB, source, *more, stdin=content, **expected)

    run("first", first, "-o", "out")
    before = (weir.folder / "out").read_bytes()
    assert "cannot add to out" in run("second", second, "-o", "out", *options, exit=2).stderr
    assert (weir.folder / "out").read_bytes() == before
    stats = run("second", second, "-o", "other", *options, stats=True).stats
    assert stats["total"]["events"] == 2


def test_rows_go_on_under_their_own_header(weir):
    for _ in range(2):
        weir(*JOB, "-o", "out", stdin=TABLE)
    assert (weir.folder / "out").read_text() == "id,score,amount,decision\n" + "1,0.9,10,flag\n" * 2


def test_half_a_line_from_a_crash_spoils_no_other(weir):
    weir(*JOB, "-o", "out", stdin={"score": 0.9})
    out = weir.write("out", (weir.folder / "out").read_text() + '{"sco')
    assert "half a line" in weir(*JOB, "-o", "out", stdin={"score": 0.1}).stderr
    assert out.read_text().splitlines()[1:] == ['{"sco', '{"score":0.1,"decision":"pass"}']


@pytest.mark.parametrize("lost", [0, 1, 14, 23])
@pytest.mark.parametrize("count", [1, 30_000])
def test_half_a_messagepack_record_spoils_no_other(weir, count, lost):
    event, decided = b"\x81\xa5score\x01", b"\x82\xa5score\x01\xa8decision\xa4flag"
    weir(*JOB, "-o", "out", stdin=event * (count + 1))
    out = weir.write("out", (decided * (count + 1))[: -lost or None])
    log = weir(*JOB, "-o", "out", stdin=event).stderr
    assert out.read_bytes() == decided * (count + 2 - -(-lost // len(decided)))
    assert ("half a record" in log) == (lost > 0)


def test_a_finished_job_exits_as_it_did(weir):
    bad, good = weir.write("bad", ["oops", {"score": 0.9}]), weir.write("good", {"score": 0.9})
    for _ in range(3):
        assert "1 record could not" in weir(*JOB, bad, exit=1).stderr
        weir(*JOB, good)
    weir.write("bad", ["oops", {"score": 0.9}, {"score": 0.1}])
    assert weir(*JOB, bad).decisions == ["pass"]
    weir(*JOB, bad)


def test_any_finished_job_may_be_run_again(weir):
    for day in "abcabc":
        weir(*JOB, weir.write(day, {"score": 0.9}), "-o", f"{day}.out")
        assert (weir.folder / f"{day}.out").read_text() == '{"score":0.9,"decision":"flag"}\n'


def test_a_finished_job_makes_no_empty_output(weir):
    weir(*JOB, weir.write("in", {"score": 0.9}), "-o", "out")
    assert "has been decided" in weir(*JOB, "in", "-o", "other", exit=2).stderr
    assert not (weir.folder / "other").exists()
    assert weir(*JOB, "in", "-o", "/dev/null", stats=True).stats["total"]["events"] == 1


def test_a_later_input_that_changed_is_refused_before_any_cut(weir):
    job = (*JOB, "--on-error", "stop", "-o", "out", weir.write("a", {"score": 0.9}), "b")
    weir.write("b", [{"score": 0.1}] * 150_000 + ["bad"])
    weir(*job, exit=1)
    size = (weir.folder / "out").stat().st_size
    weir.write("b", [{"score": 0.2}] * 150_000)
    assert "b is not the input" in weir(*job, exit=2).stderr
    assert (weir.folder / "out").stat().st_size == size


def test_a_new_job_keeps_the_closing_stats_of_the_last(weir):
    for day in "abb":
        weir(*JOB, weir.write(day, {"score": 0.9}), "--stats", "stats", "--stats-every", "9ev")
    assert len((weir.folder / "stats").read_text().splitlines()) == 2


def test_standard_streams_by_name_keep_what_they_hold(weir):
    weir.write("out", "old\n")
    weir.write("log", "old\n")
    words = "--threshold 0.5 -o /dev/stdout --stats /dev/stderr >> out 2>> log"
    weir.shell(f"weir {words}", stdin={"score": 0.9})
    for name in ("out", "log"):
        old, new = (weir.folder / name).read_text().splitlines()
        assert old == "old" and new.startswith("{")


def test_without_costs_none_are_explained(weir):
    record = weir(*JOB[:2], "--explain", stdin={"score": 0.9}).records[0]
    assert record["weir_cost_flag"] is None and record["weir_cost_pass"] is None
