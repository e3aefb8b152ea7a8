"""Reading JSON Lines, and what becomes of an event that cannot be decided."""

import json
import re
import subprocess

import pytest

CUT = ("--threshold", 0.5)
FLAG, PASS = b'{"score":0.9}', b'{"score":0.1}'


def error_of(weir, line, *options):
    """The output for a bad line, which must cost its neighbours nothing."""
    good = {"score": 0.9, "amount": 100, "id": 1, "ts": 100}
    run = weir(*(options or CUT), stdin=[good, line, good], exit=1)
    assert run.decisions == ["flag", "error", "flag"]
    assert re.search(r"(line |:)2\b", run.stderr)
    return run.records[1]


@pytest.mark.parametrize(
    "score",
    ["null", "true", "NaN", "Infinity", "-0.1", "1.0001", "1e999", "[0.9]", "{}"]
    + ['""', '"high"', '"NaN"', '"0x1"', '"0.9 or so"', '"0,9"'],
)
def test_bad_score_is_an_error_that_names_the_field(weir, score):
    record = error_of(weir, f'{{"id":7,"score":{score}}}')
    assert record["id"] == 7 and "score" in record["weir_error"]


def test_missing_score(weir):
    assert "score" in error_of(weir, {"id": 7})["weir_error"]


def test_text_does_not_compare_above_numbers(weir):
    run = weir(*CUT, stdin=[{"score": score} for score in ("0.01", None, True)], exit=1)
    assert run.decisions == ["pass", "error", "error"]


def test_python_nan_leaves_the_totals_finite(weir):
    lines = ['{"id":1,"score":NaN,"label":1}', '{"id":2,"score":0.9,"x":NaN,"label":0}']
    run = weir("--cost-fp", 1, "--cost-fn", 3, stdin=lines, stats=True, exit=1)
    assert run.decisions == ["error", "flag"]
    assert run.stats["errors"] == 1
    assert run.stats["total"]["known"]["cost"] == 1
    json.dumps(run.stats, allow_nan=False)


@pytest.mark.parametrize("amount", ["", ',"amount":null', ',"amount":NaN', ',"amount":"lots"'])
def test_bad_cost_field_is_named(weir, amount):
    record = error_of(weir, f'{{"score":0.9{amount}}}', "--cost-fp", 5, "--cost-fn", "amount")
    assert "amount" in record["weir_error"]


def test_cost_that_is_not_finite(weir):
    line = {"score": 0.9, "amount": 0}
    record = error_of(weir, line, "--cost-fp", 5, "--cost-fn", "1000 / amount")
    assert "cost-fn" in record["weir_error"]


@pytest.mark.parametrize("second", ["score", r"sc\u006fre"])
def test_used_key_twice(weir, second):
    assert "score" in error_of(weir, f'{{"score":0.1,"{second}":0.9}}')["weir_error"]


@pytest.mark.parametrize(
    "line",
    [
        b"oops",
        b"0.9",
        b'{"score":0.9',
        b'{"score":0.9,}',
        b'{"score":0.9} trailing',
        b'{"score":0.9}{"score":0.9}',
        b'{"score":.9}',
        b'{"score":0.9,"x":01}',
        b'{"score":0.9,"x":tru}',
        b'{"score":0.9,"x":[1}}',
        b'{"score":0.9,"x":"open}',
        b'{"score":0.9,"x":"\\q"}',
        b'{"score":0.9,"x":"\t"}',
        b'{"score":0.9,"x":"\0"}',
        b'{"score":0.9,"x":"caf\xe9"}',
        b"{'score':0.9}",
    ],
)
def test_bytes_that_do_not_parse_are_carried(weir, line):
    record = error_of(weir, line)
    assert record["weir_raw"] == line.decode(errors="replace")
    assert record["weir_error"]


def nested(depth):
    return '{"score":0.9,"x":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def test_nesting_limit(weir):
    assert weir(*CUT, stdin=nested(256)).decisions == ["flag"]
    assert "256" in error_of(weir, nested(257))["weir_error"]
    assert "256" in error_of(weir, nested(1_000_000))["weir_error"]


def padded(size):
    return b'{"score":0.9,"x":"'.ljust(size - 2, b"x") + b'"}'


def test_size_limit(weir):
    assert weir(*CUT, stdin=[padded(16 << 20), PASS]).decisions == ["flag", "pass"]
    for size in ((16 << 20) + 1, 40 << 20):
        error = error_of(weir, padded(size))
        assert "16 MiB" in error["weir_error"]
        assert error["weir_raw"].startswith('{"score":0.9') and len(error["weir_raw"]) <= 1024


@pytest.mark.parametrize(
    "text",
    [FLAG + b"\n" + PASS, FLAG + b"\r\n" + PASS + b"\r\n", b"\xef\xbb\xbf%s\n%s\n" % (FLAG, PASS)],
    ids=["no last newline", "CRLF", "BOM"],
)
def test_files_as_people_save_them(weir, text):
    assert weir(*CUT, stdin=text).decisions == ["flag", "pass"]


def test_last_line_of_a_file_does_not_run_into_the_next_file(weir):
    files = weir.write("a.jsonl", FLAG), weir.write("b.jsonl", FLAG)
    assert weir(*CUT, *files).decisions == ["flag", "flag"]
    assert weir(*CUT, "--only", "flag", *files).stdout.splitlines() == [FLAG, FLAG]


def test_locale_with_a_decimal_comma(weir_release):
    weir = weir_release  # with LOCPATH set, glibc itself leaks, which the sanitizer would report
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", weir.folder / "de"], check=True)
    german = {"LOCPATH": str(weir.folder), "LC_ALL": "de"}
    assert weir.shell("locale decimal_point", env=german).text == ",\n"
    run = weir("--threshold", 0.7, "--explain", stdin={"score": 0.75}, env=german)
    assert run.decisions == ["flag"]
    assert run.records[0]["weir_probability"] == 0.75


def test_first_event_without_the_field_lists_those_it_has(weir):
    run = weir(*CUT, stdin={"risk": 0.9, "merchant": "x"}, exit=1)
    assert all(word in run.stderr for word in ("risk", "merchant", "--score-field"))


@pytest.mark.parametrize("mode", ["flag", "pass"])
def test_on_error_fails_closed_or_open(weir, mode):
    run = weir(*CUT, "--on-error", mode, stdin=[PASS, {"score": None}, "oops", FLAG], exit=1)
    assert run.decisions == ["pass", mode, mode, "flag"]
    assert ["weir_error" in record for record in run.records] == [False, True, True, False]


def test_on_error_stop(weir):
    run = weir(*CUT, "--on-error", "stop", stdin=[PASS] * 5000 + ["oops"] + [FLAG] * 50000, exit=1)
    assert run.decisions in (["pass"] * 5000, ["pass"] * 5000 + ["error"])
    assert "5001" in run.stderr


def test_flood_of_errors_is_logged_at_widening_intervals(weir):
    run = weir(*CUT, stdin=[FLAG] + ["oops"] * 20000, stats=True, exit=1)
    assert run.decisions.count("error") == run.stats["errors"] == 20000
    assert 2 < len(run.stderr.splitlines()) < 50


def test_bad_bytes_cannot_forge_a_log_line_or_drive_the_terminal(weir):
    run = weir(*CUT, stdin=[FLAG, {"score": "\x1b[2J\nforged"}], exit=1)
    assert "\x1b" not in run.stderr and "\nforged" not in run.stderr
