"""Tables that a spreadsheet or a warehouse has changed on the way."""

import pytest

JOIN = ("--threshold", 0.5, "--horizon", "1d")


@pytest.mark.parametrize(
    "cell, as_date, as_epoch",
    [
        (45000, "2023-03-15T00:00:00Z", "1970-01-01T12:30:00Z"),
        (20260201, "2026-02-01T00:00:00Z", "1970-08-23T11:50:01Z"),
        (202602011200, "2026-02-01T12:00:00Z", "1976-06-02T22:20:11.200Z"),
        (20260201120000, "2026-02-01T12:00:00Z", "2612-01-09T01:38:40Z"),
    ],
)
def test_a_time_with_two_readings(weir, cell, as_date, as_epoch):
    table = f"id,ts,score\n1,{cell},0.9\n"
    message = weir(*JOIN, stdin=table, exit=2).stderr
    assert as_date in message and as_epoch in message and "--epoch-times" in message
    assert weir(*JOIN, "--epoch-times", stdin=table, stats=True).stats["time"] == as_epoch


@pytest.mark.parametrize(
    "row", ["1.23457E+16;1767225600", "1,23457E+16;1767225600", "1;1.76723E+12", "4E+15;"]
)
def test_rounded_ids_and_times(weir, row):
    table = f"id;ts;score\n{row};0,9\n"
    assert "rounded" in weir(*JOIN, stdin=table, exit=2).stderr
    assert weir(*JOIN[:2], stdin=table).text.endswith(";flag\n")


def test_labels_with_a_decimal_comma(weir):
    stats = weir(*JOIN, stdin="score;label\n0,9;1,0\n0,1;0,0\n", stats=True).stats
    assert (stats["total"]["known"]["tp"], stats["total"]["known"]["tn"]) == (1, 1)


def test_no_break_spaces_around_names(weir):
    table = "\u00a0Score\u00a0,amount\u00a0\n0.9,100\n"
    assert weir("--cost-fp", 5, "--cost-fn", "amount", stdin=table).text.endswith(",flag\n")


@pytest.mark.parametrize("option", ["--time-field", "--labels-time-field"])
def test_a_time_field_that_is_named_and_not_there(weir, option):
    events = weir.write("events.csv", "id,ts,score\n1,1000,0.9\n2,1001,0.9\n")
    labels = weir.write("labels.csv", "id,ts,label\n1,1002,1\n2,1003,1\n")
    job = (*JOIN, events, "--labels", labels)
    (warning,) = weir(*job, option, "when").stderr.splitlines()
    assert "no time in when" in warning and "id, ts" in warning and option in warning
    assert weir(*job, option, "ts").stderr == ""


def test_only_keeps_a_broken_row_within_the_header(weir):
    run = weir(
        *JOIN[:2], "--only", "flag", "--on-error", "flag", stdin='id,score\n3,"0.1\n', exit=1
    )
    assert run.text == 'id,score\n"3,""0.1",\n'
