"""Telling what an input is."""

import bz2
import gzip
import lzma

import msgpack
import pytest

TABLE = "id,score\n1,0.9\n"
LINES = '{"score":0.9}\n'

FOREIGN = {
    "gzip": (gzip.compress(TABLE.encode()), "gzip"),
    "bzip2": (bz2.compress(TABLE.encode()), "bzip2"),
    "xz": (lzma.compress(TABLE.encode()), "xz"),
    "xlsx": (b"PK\x03\x04\x14\0\n\n", "workbook"),
    "parquet": (b"PAR1\x15\x04\n\n", "Parquet"),
    "utf-16": (TABLE.encode("utf-16"), "UTF-16"),
    "utf-16le": (TABLE.encode("utf-16le"), "UTF-16LE"),
    "utf-16be": (LINES.encode("utf-16be"), "UTF-16BE"),
    "html": (b"<!DOCTYPE html>\n<td>score</td>\n", "HTML"),
    "array": (b'[\n{"score":0.9},\n{"score":0.1}\n]\n', "array"),
    "pretty": (b'{\n"score": 0.9\n}\n', "pretty"),
}


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("file", ["data", "data.csv", "data.msgpack"])
def test_a_foreign_file_gets_one_message(weir, name, file):
    content, word = FOREIGN[name]
    run = weir("--threshold", 0.5, weir.write(file, content), exit=2)
    assert run.stdout == b"" and run.stderr.count("\n") == 1
    assert word in run.stderr or (name in ("array", "pretty") and "--format" in run.stderr)


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        LINES,
        msgpack.packb({"score": 0.9}),
        "[Draft] scores\n" + TABLE,
        "BZh,score\n1,0.9\n",
        "id,score\r1,0.9\r",
        b"\x80 amounts\n" + TABLE.encode(),
    ],
)
def test_the_first_bytes_tell_the_format(weir, content):
    assert weir("--threshold", 0.5, stdin=content).stdout.count(b"flag") == 1
