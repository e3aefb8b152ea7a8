"""Every file of JSONTestSuite, as a value inside a record, on every vector path."""

import json
import platform

import pytest

PATHS = ["portable", *(["neon"] if platform.machine() == "aarch64" else ["avx2", "avx512"])]
PYTHON_WORDS = {"n_number_NaN", "n_number_infinity", "n_number_minus_infinity"}


def is_accepted(file):
    if file.stem.startswith(("y_", "n_")):
        return file.stem.startswith("y_") or file.stem in PYTHON_WORDS
    # Of the cases left open, weir refuses bad UTF-8, a BOM in a record, and 500 levels.
    try:
        json.loads(file.read_bytes().decode())
    except ValueError:
        return False
    return "500_nested" not in file.stem


def record_of(file):
    # A CR is as good a space as an LF, and as bad inside a string, but it keeps to one line.
    return b'{"score":0.9,"value":' + file.read_bytes().replace(b"\n", b"\r") + b"}"


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("used", [[], ["--segment", "value"]], ids=["unused", "used"])
def test_each_file_is_accepted_or_refused(weir, shared, monkeypatch, path, used):
    monkeypatch.setenv("WEIR_SIMD", path)
    files = sorted(shared.glob("conformance/JSONTestSuite/test_*/*.json"))
    assert len(files) > 300
    records = [record_of(file) for file in files]
    run = weir("--format", "json", "--threshold", 0.5, *used, stdin=records, exit=1)
    lines = run.stdout.split(b"\n")[:-1]
    assert len(lines) == len(files)
    for file, record, line in zip(files, records, lines):
        if is_accepted(file):
            assert line == record[:-1] + b',"decision":"flag"}', file.name
        else:
            assert json.loads(line)["decision"] == "error", file.name
