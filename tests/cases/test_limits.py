"""Absurd input and floods, on the release binary, with 1 GiB of address space and 20 s of CPU."""

import csv
import ctypes
import json
import resource

import msgpack
import pytest

MIB = 1 << 20
CUT = ("--threshold", 0.5)
FLOOD = 500_000


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.fixture
def capped(weir_release):
    """Each run also logs little, and gives its peak of memory in `mib`."""

    def run(*args, exit=0, stdin=b"", stats=False):
        peak = weir_release.folder / "peak"
        timed = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak]
        command = weir_release.command(*args, *["--stats", "stats.json"] * stats)
        done = weir_release.run(timed + command, stdin, exit, preexec_fn=cap)
        assert len(done.stderr) < 10_000, done.stderr[:10_000]
        done.mib = int(peak.read_text()) / 1024
        if stats:
            done.all_stats = [json.loads((weir_release.folder / "stats.json").read_text())]
        return done

    return run


def flood(pattern):
    return b"".join(pattern.replace(b"#", b"%d" % i) + b"\n" for i in range(FLOOD))


def decisions_in(form, output):
    if form == "csv":
        return [row["decision"] for row in csv.DictReader(output.decode().splitlines())]
    if form == "json":
        return [json.loads(line)["decision"] for line in output.splitlines()]
    unpacker = msgpack.Unpacker()
    unpacker.feed(output)
    return [record["decision"] for record in unpacker]


FIRST = {"json": b'{"score":0.1}\n', "csv": b"x,score\na,0.1\n", "msgpack": b"\x81\xa5score\x00"}
LAST = {"json": b'\n{"score":0.9}\n', "csv": b"\nb,0.9\n", "msgpack": b"\x81\xa5score\x01"}


@pytest.mark.parametrize(
    "form, start, filler, count, cause",
    [
        ("json", b'{"x":"', b"x", 200 * MIB, "16 MiB"),
        ("csv", b"", b"x", 200 * MIB, "16 MiB"),
        ("csv", b'"', b"x", 200 * MIB, "16 MiB"),
        ("msgpack", b"\x81\xa1x\xdb" + (200 * MIB).to_bytes(4, "big"), b"x", 200 * MIB, "16 MiB"),
        ("json", b'{"x":', b"[", 1_000_000, "256"),
        ("json", b"", b'{"x":', 1_000_000, "256"),
    ],
    ids=["line", "row", "quote", "string", "brackets", "braces"],
)
def test_an_absurd_record_costs_no_other(capped, form, start, filler, count, cause):
    given = b"".join([FIRST[form], start, filler * count, LAST[form]])
    run = capped(*CUT, "--format", form, stdin=given, exit=1)
    assert decisions_in(form, run.stdout) == ["pass", "error", "flag"]
    assert cause in run.stderr and run.mib < 150


def test_a_million_nested_arrays_of_messagepack(capped):
    nested = b"\x81\xa1x" + b"\x91" * 1_000_000 + b"\x00"
    run = capped(*CUT, stdin=FIRST["msgpack"] + nested + LAST["msgpack"], exit=1)
    assert decisions_in("msgpack", run.stdout) == ["pass", "error", "flag"]
    assert "256" in run.stderr


@pytest.mark.parametrize("head", [b"\xdd", b"\xdf", b"\xdb"], ids=["array", "map", "string"])
def test_a_claim_of_four_billion_ends_the_input_with_its_offset(capped, head):
    """Nothing marks where the next record starts."""
    given = FIRST["msgpack"] + b"\x81\xa1x" + head + b"\xff" * 4 + LAST["msgpack"]
    run = capped(*CUT, stdin=given, exit=1)
    assert decisions_in("msgpack", run.stdout) == ["pass", "error"]
    assert "claims at least" in run.stderr and "offset 8" in run.stderr


@pytest.mark.parametrize("every", [FLOOD, 1], ids=["once", "on each row"])
def test_unclosed_quotes_cost_their_own_rows(capped, every):
    rows = b'"open,0.1\n' + b"a,0.9\n" * every
    count = FLOOD // every
    run = capped(*CUT, "--only", "flag", stdin=FIRST["csv"] + rows * count, exit=1, stats=True)
    assert run.stdout == b"x,score\n" + b"a,0.9\n" * FLOOD
    assert run.stats["errors"] == count and "quote" in run.stderr


@pytest.mark.parametrize("depth, cause", [(100_000, "8192 bytes"), (4000, "256 deep")])
def test_an_expression_of_many_parentheses(capped, weir_release, depth, cause):
    weir_release.write("weir.yaml", f"cost-fp: 1\ncost-fn: {'(' * depth}1{')' * depth}")
    assert cause in capped("--config", "weir.yaml", exit=2).stderr


def test_a_flood_of_orphan_labels(capped):
    given = b'{"id":"a","ts":1,"score":0.9}\n' + flood(b'{"id":#,"ts":2,"label":1}')
    given += b'{"id":7,"ts":3,"score":0.9}\n'
    run = capped(*CUT, "--horizon", "1d", stdin=given, stats=True)
    assert (run.stats["labels"]["orphan"], run.stats["labels"]["matched"]) == (FLOOD - 1, 1)
    assert run.mib < 100


@pytest.mark.parametrize(
    "record, counted",
    [(b'{"id":1,"ts":#,"label":1}', 1), (b'{"id":1,"ts":#,"score":0.9,"label":1}', 2)],
    ids=["label", "event"],
)
def test_a_flood_of_one_id(capped, record, counted):
    given = b'{"id":"a","ts":0,"score":0.9}\n' + flood(record)
    run = capped(*CUT, "--horizon", "30d", stdin=given, stats=True)
    assert run.stats["total"]["events"] == counted and sum(run.stats["labels"].values()) == FLOOD
    assert run.mib < 100


def id_with_hash(h):
    """XXH3 of eight bytes, run backwards."""
    ones, inverse = (1 << 64) - 1, 0x2AB9C720D1024AD
    h = (h ^ h >> 28 ^ h >> 56) * inverse & ones
    h = (h ^ (h >> 35) + 8) * inverse & ones
    for a, b in (49, 24), (34, 48), (4, 32), (8, 0), (16, 0), (32, 0):
        h = (h ^ h << a ^ h >> 64 - a ^ h << b ^ h >> 64 - b) & ones
    word = (h ^ 0xC73AB174C5ECD5A2).to_bytes(8, "little")
    return word[4:] + word[:4]


def test_ids_that_were_chosen_to_crowd_one_bucket(capped):
    """Searched one by one, they would take minutes."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    assert xxh3(id_with_hash(12345), 8) == 12345
    record = b"\x83\xa2ts\x01\xa5score\x01\xa2id\xc4\x08"
    given = b"".join(record + id_with_hash(1 + i) for i in range(FLOOD // 2))
    run = capped(*CUT, "--horizon", "1d", "--only", "pass", stdin=given, stats=True)
    assert run.stats["total"]["events"] == run.stats["pending"] == FLOOD // 2


@pytest.mark.parametrize(
    "record",
    [b'{"score":"x#"}', b'{"key#":1}', b'{"id":#,"score":0.9,"ts":"x#"}', b'{"score":0.9,"ts":1}'],
    ids=["score", "no score", "time", "no id"],
)
def test_a_flood_of_errors(capped, record):
    given = b'{"id":"a","ts":1,"score":0.9}\n' + flood(record)
    run = capped(*CUT, "--horizon", "1d", "--only", "pass", stdin=given, stats=True, exit=1)
    assert run.stats["errors"] == FLOOD and run.mib < 100


@pytest.mark.parametrize("option", ["--segment", "--model-field"])
def test_a_flood_of_segments_or_models(capped, option):
    given = flood(b'{"id":#,"ts":#,"score":0.#,"label":0,"kind":"k#"}')
    costs = ("--cost-fp", 1, "--cost-fn", 3, "--retune", "1d")
    run = capped(*costs, option, "kind", "--only", "flag", stdin=given, stats=True)
    assert run.stats["total"]["events"] == FLOOD and len(run.stats["segments"]) <= 1025
    assert run.mib < 200
