"""CSV and TSV as people save them."""

import csv
import io
import random

import pytest

CUT = ("--threshold", 0.5)
COSTS = ("--cost-fp", 5, "--cost-fn", "amount")
MIB = 1 << 20


def table(run, separator=","):
    text = io.StringIO(run.stdout.decode("utf-8-sig"), newline="")
    return list(csv.DictReader(text, delimiter=separator))


def decisions(run, separator=","):
    return [row["decision"] for row in table(run, separator)]


SAVED = {
    "pandas": (",score,amount\n0,0.9,1\n", ",score,amount,decision\n0,0.9,1,flag\n"),
    "bom": ('\ufeff"score"\r\n0.9\r\n', '\ufeff"score",decision\r\n0.9,flag\r\n'),
    "cr": ("id,score\r1,0.9\r2,0.1", "id,score,decision\r1,0.9,flag\r2,0.1,pass\r"),
    "titles": (
        'Score,,\n"Q1, draft\n\n ID ; SCORE \n;\n1;0,9\n',
        " ID ; SCORE ;decision\n1;0,9;flag\n",
    ),
    "sep": ("sep=;\nscore\n0,9\n", "score;decision\n0,9;flag\n"),
    "tab": ("a,b\tscore\n1,2\t0.1\n", "a,b\tscore\tdecision\n1,2\t0.1\tpass\n"),
    "bar": ("id|score\n1|0.9\n", "id|score|decision\n1|0.9|flag\n"),
    "no rows": ("id,score\n", "id,score,decision\n"),
    "breaks": ('n,score\n"a\n""b",0.9\n', 'n,score,decision\n"a\n""b",0.9,flag\n'),
    "inches": ('n,score\n5",0.9\n6",0.1\n', 'n,score,decision\n5",0.9,flag\n6",0.1,pass\n'),
    "short": ("score,a,b\n0.9\n", "score,a,b,decision\n0.9,,,flag\n"),
    "trailing": ("id,score\n1,0.9,\n2,0.1,\n", "id,score,decision\n1,0.9,flag\n2,0.1,pass\n"),
    "decided": ("Decision,score\nold,0.9\n", "Decision,score\nflag,0.9\n"),
    "joined": (
        "a,score\n1,0.9\n2,0.9\n\ufeffScore,a\n0.1,0.8\n",
        "a,score,decision\n1,0.9,flag\n2,0.9,flag\n0.8,0.1,pass\n",
    ),
    "word": ("kind,score\nscore,0.9\n", "kind,score,decision\nscore,0.9,flag\n"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_it_was_saved(weir, name):
    given, wanted = SAVED[name]
    assert weir(*CUT, stdin=given).text == wanted


def test_only_prints_the_header_and_rows_as_they_came(weir):
    given = b' Id ,"score"\r\n\xff\0,0.90\r\n2,0.1\r\n'
    assert weir(*CUT, "--only", "flag", stdin=given).stdout == given[: given.index(b"2,")]


@pytest.mark.parametrize("field", ["model.score", "risk score", "proba[1]", "p [%]"])
def test_a_path_names_a_column(weir, field):
    assert decisions(weir(*CUT, "--score-field", field, stdin=f"id,{field}\n1,0.9\n")) == ["flag"]


@pytest.mark.parametrize(
    "separator, score, amounts",
    [
        (",", "1", {"010": 10, "1,234": 1234, "1.234": 1.234, "$1,234.50": 1234.5, "1e3": 1000}),
        (",", "1", {"($20.00)": -20, "-$5": -5, "12.5%": 0.125, "12,34,567": 1234567}),
        (",", "1", {"CHF 1'200.5": 1200.5, "NOK 5": 5, "\u22123": -3, " 7 ": 7, ".5": 0.5}),
        (";", "1,0", {"1.234,5 €": 1234.5, "1,234": 1.234, "1\u00a0234": 1234, "12.5": 12.5}),
        (";", "1.0", {"1.234": 1.234, "0,123": 0.123, "1.234.567": 1234567, "1,234.5": 1234.5}),
        ("\t", "1,0", {"19,9": 19.9}),
    ],
)
def test_numbers_as_spreadsheets_show_them(weir, separator, score, amounts):
    rows = [f"score{separator}amount", *(f'{score}{separator}"{cell}"' for cell in amounts)]
    run = weir(*COSTS, "--explain", stdin=rows)
    costs = [row["weir_cost_pass"] for row in table(run, separator)]
    mark = "," if "," in score else "."
    assert costs == [f"{amount:.10g}".replace(".", mark) for amount in amounts.values()]


@pytest.mark.parametrize(
    "given, words",
    [
        ("score;amount\n0,9;1.234\n", ["1.234 or 1234"]),
        ("score;amount\n1;1,234\n", ["1234 or 1.234"]),
        ('score,amount\n0.9,"12,5"\n', ["decimal comma"]),
        ('score,amount\n0.9,"1,23,4"\n', ["not a number"]),
        ("score,amount\n0.9,0x10\n", ["not a number"]),
        ("score,amount,note\n0.9,1,a\n0.9,1,234,\n", ["line 3", "4 cells"]),
        ("score,amount,note\n0.9,20", ["truncated"]),
    ],
)
def test_a_doubtful_row_is_an_error(weir, given, words):
    run = weir(*COSTS, stdin=given, exit=1)
    assert run.text.endswith("error\n") and all(word in run.stderr for word in words), run.stderr


@pytest.mark.parametrize(
    "given, words",
    [
        ("Report\nid,prob,amount\n" + "1,0.5,2\n" * 500, ["id, prob, amount", "--score-field"]),
        ("1,0.5\n2,0.7\n", ["no header row"]),
        ("score,id,Score\n1,2,3\n", ["twice", "1 and 3"]),
        ("ts,score\n46095.5,0.9\n", ["2026-03-14T12:00:00Z", "1970-01-01"]),
    ],
    ids=["no score", "no header", "duplicate", "day numbers"],
)
def test_an_unusable_table_gets_one_message(weir, given, words):
    run = weir(*CUT, "--horizon", "1d", stdin=given, exit=2)
    assert run.stderr.count("\n") == 1 and all(word in run.stderr for word in words), run.stderr


def test_files_are_put_under_the_first_header(weir):
    first = weir.write("a.csv", "id,score,note\n1,0.9,x\n")
    second = weir.write("b.tsv", "NOTE\tscore\r\na,b\t0.1\r\n")
    assert (
        weir(*CUT, first, second).text == 'id,score,note,decision\n1,0.9,x,flag\n,0.1,"a,b",pass\n'
    )
    assert '"id"' in weir(*CUT, second, first, exit=2).stderr


@pytest.mark.parametrize("later", ["plain", '"quoted"'])
def test_an_unclosed_quote_costs_one_row(weir, later):
    run = weir(*CUT, stdin=f'n,score\n"open,0.9\nb,0.9\n{later},0.1\n', exit=1)
    assert decisions(run) == ["error", "flag", "pass"]
    assert table(run)[0]["n"] == '"open,0.9' and "line 2" in run.stderr


def test_limits_refuse_one_row(weir):
    wide = b"x" * (MIB - 5) + b",0.1\n"
    given = b'n,score\n"open,0.1\n' + wide * 17 + b"y" * (17 * MIB) + b",0.1\nlast,0.9\n"
    run = weir(*CUT, "--only", "flag", stdin=given, exit=1)
    assert run.text == "n,score\nlast,0.9\n"
    assert "line 2: " in run.stderr and "line 20: " in run.stderr and "2 records" in run.stderr


def test_added_cells_start_no_formula(weir):
    run = weir(*CUT, "--decision-field", "=x", stdin='n,score\n=1+1,0.9\n@a,"0.1\n', exit=1)
    assert run.text == 'n,score,"\'=x"\n=1+1,0.9,flag\n"\'@a,""0.1",,error\n'


def test_a_slow_stream_is_not_held_back(weir):
    live = weir.start(*CUT)
    live.send("score\n0.9\n")
    assert [live.receive_line(), live.receive_line()] == [b"score,decision", b"0.9,flag"]
    live.finish()


@pytest.mark.parametrize("seed", range(8))
def test_python_reads_the_output_back(weir, seed):
    rng = random.Random(seed)
    separator = ",;\t|"[seed % 4]
    letters = ["abc 12é", "ab\"',;\t|\r\n é"]

    def text():
        return "".join(rng.choices(letters[rng.random() < 0.2], k=rng.randrange(40)))

    rows = [[text(), f"{rng.random():.{rng.randint(1, 18)}f}", text()] for _ in range(4000)]
    rows = [row for row in rows if row[1] != "1.000"]
    given = io.StringIO(newline="")
    quoting = csv.QUOTE_ALL if seed > 3 else csv.QUOTE_MINIMAL
    csv.writer(given, delimiter=separator, quoting=quoting).writerows([["a", "score", "b"], *rows])
    path = ["portable", "avx2", "avx512"][seed % 3]
    run = weir(*CUT, stdin=given.getvalue(), env={"WEIR_SIMD": path})
    wanted = [[*row, "flag" if float(row[1]) >= 0.5 else "pass"] for row in rows]
    assert [list(row.values()) for row in table(run, separator)] == wanted


@pytest.mark.parametrize("name", ["risk_score", "prob"])
def test_a_slow_stream_is_told_at_once_that_it_lacks_the_score(weir, name):
    live = weir.start("--threshold", 0.5)
    live.send(f"id,{name}\n1,0.9\n")
    live.wait_until(lambda: name in live.log and "--score-field" in live.log)
    live.finish(exit=2)
