"""Runs each folder under tests/cases that holds a `cmd`.

    cmd      a bash script, run in a copy of the folder; `weir` is the binary under test
    input    its stdin
    output   its stdout, byte for byte
    errors   phrases, one a line, that its stderr must hold
    exit     its exit code

Without `input`, `output` or `errors` that stream is empty; without `exit` the code is 0.
"""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CASES = sorted(str(path.parent.relative_to(HERE)) for path in HERE.rglob("cmd"))


@pytest.mark.parametrize("case", CASES)
def test_folder(weir, case):
    def part(name):
        path = HERE / case / name
        return path.read_bytes() if path.exists() else b""

    shutil.copytree(HERE / case, weir.folder, dirs_exist_ok=True)
    run = weir.shell(part("cmd").decode(), stdin=part("input"), exit=int(part("exit") or 0))
    assert run.stdout == part("output")
    for phrase in part("errors").decode().splitlines():
        assert phrase in run.stderr
    assert part("errors") or not run.stderr
