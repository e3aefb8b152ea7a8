"""The public test files for CSV and MessagePack, and the public data in all three formats."""

import csv
import io
import json
import lzma

import msgpack
import pytest

FLAGGED = b"\xa8decision\xa4flag"


def test_csv_spectrum(weir, shared):
    files = sorted((shared / "conformance/csv-spectrum/csvs").glob("*.csv"))
    assert files
    for file in files:
        wanted = json.loads((file.parent.parent / "json" / f"{file.stem}.json").read_text())
        # A score goes before each row; Python tells on which lines the rows start.
        lines = file.read_bytes().decode().splitlines(keepends=True)
        reader = csv.reader(lines)
        for start in [0, *(reader.line_num for _ in reader)][:-1]:
            lines[start] = ("0.9," if start else "score,") + lines[start]
        run = weir("--threshold", 0.5, stdin="".join(lines))
        rows = list(csv.DictReader(io.StringIO(run.text, newline="")))
        assert rows == [{"score": "0.9", **row, "decision": "flag"} for row in wanted], file


def test_msgpack_test_suite(weir, shared):
    path = shared / "conformance/msgpack-test-suite/dist/msgpack-test-suite.json"
    cases = [case for group in json.loads(path.read_text()).values() for case in group]
    forms = [(c, bytes.fromhex(form.replace("-", ""))) for c in cases for form in c["msgpack"]]
    members = [b"\xa5score\x01\xa1x" + form for _, form in forms]
    run = weir("--threshold", 0.5, stdin=b"".join(b"\x82" + each for each in members))
    assert run.stdout == b"".join(b"\x83" + each + FLAGGED for each in members)

    numbers = [(case, form) for case, form in forms if "number" in case or "bignum" in case]
    given = b"".join(b"\x82\xa5score\x01\xa1x" + form for _, form in numbers)
    run = weir("--cost-fp", 1, "--cost-fn", "x", "--explain", stdin=given)
    read = [record["weir_cost_pass"] for record in msgpack.Unpacker(io.BytesIO(run.stdout))]
    assert read == [float(case.get("number", case.get("bignum"))) for case, _ in numbers]


COSTS = {
    "cards": "--cost-fp 5 --cost-tp 5 --cost-fn amount",
    "bank_marketing": "--cost-fp cost_fp --cost-tp cost_tp --cost-fn cost_fn",
    "electricity": "--cost-fp 1 --cost-fn 3",
    "mammography": "--cost-fp 1 --cost-fn 20",
}


@pytest.mark.parametrize("name", COSTS)
def test_each_format_gives_the_same_decisions_and_totals(weir, shared, name):
    table = lzma.decompress((shared / f"data/{name}.csv.xz").read_bytes())
    header, *rows = table.decode().splitlines()
    shape = "{" + ",".join(f'"{key}":%s' for key in header.split(",")) + "}\n"
    lines = [shape % tuple(row.split(",")) for row in rows]
    packed = b"".join(map(msgpack.packb, json.loads(f"[{','.join(lines)}]")))
    options = [*COSTS[name].split(), "--retune", "7d"]
    runs = [weir(*options, stdin=each, stats=True) for each in (table, "".join(lines), packed)]
    flags = [
        [line.endswith(b"flag") for line in runs[0].stdout.splitlines()[1:]],
        [line.endswith(b'flag"}') for line in runs[1].stdout.splitlines()],
        [each["decision"] == "flag" for each in msgpack.Unpacker(io.BytesIO(runs[2].stdout))],
    ]
    assert len(flags[0]) == len(rows) and flags[0] == flags[1] == flags[2]
    assert runs[0].stats == runs[1].stats == runs[2].stats
