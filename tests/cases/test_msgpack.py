"""MessagePack streams."""

import io

import msgpack
import pytest
from msgpack import packb

CUT = ("--threshold", 0.5)
GOOD = packb({"score": 0.9})


def unpacked(run):
    return list(msgpack.Unpacker(io.BytesIO(run.stdout), strict_map_key=False))


def decisions(run):
    return [record["decision"] for record in unpacked(run)]


@pytest.mark.parametrize("members", [1, 14, 15, 16, 65535])
def test_the_head_of_a_map_grows(weir, members):
    record = {"score": 0.9, **{f"k{n}": n for n in range(members - 1)}}
    assert weir(*CUT, stdin=packb(record) * 2).stdout == packb({**record, "decision": "flag"}) * 2


def test_unused_values_pass_byte_for_byte(weir):
    members = b"\xd9\x05score\xca\x3f\x40\0\0" + b"\x01\xd3" + bytes(8) + b"\xa1\xff\xd4\x07x"
    run = weir(*CUT, stdin=b"\x83" + members)
    assert run.stdout == b"\x84" + members + b"\xa8decision\xa4flag"


def test_notes_replace_their_namesakes(weir):
    given = packb({"decision": [1], "weir_error": "old", "m": {"p": [0, 0.9]}})
    (record,) = unpacked(weir(*CUT, "--score-field", "m.p[1]", "--explain", stdin=given))
    assert list(record)[:2] == ["decision", "m"] and record["decision"] == "flag"
    assert record["weir_probability"] == 0.9 and "weir_error" not in record


def test_ids_and_times_of_every_kind_meet_their_labels(weir):
    ids = [41, b"bin", "text", 2**53, 2**53 + 1, 2**64 - 1, -(2**63)]
    time = msgpack.Timestamp(1_800_000_000, 500_000_000)
    events = b"".join(packb({"id": each, "ts": time, "score": 0.9}) for each in ids)
    words = ["41.0", "bin", "text", *ids[4:]]
    labels = weir.write("labels.csv", ["id,label", *(f"{word},1" for word in words)])
    stats = weir(*CUT, "--labels", labels, stdin=events, stats=True).stats
    assert stats["labels"]["matched"] == 6 and stats["pending"] == 1
    assert stats["time"].startswith("2027-01-15T08:00:00.5")


@pytest.mark.parametrize(
    "bad, cause",
    [
        (packb([1, 2]), "array"),
        (b"\x82" + GOOD[1:] * 2, "twice"),
        (b"\x82" + GOOD[1:] + b"\xa1x" + b"\x91" * 256 + b"\0", "256"),
        (packb({"score": 0.9, "x": bytes(17 << 20), "y": [1]}), "16 MiB"),
        (packb({"score": msgpack.ExtType(3, b"x")}), "extension"),
    ],
    ids=["array", "twice", "deep", "long", "extension"],
)
def test_a_bad_record_costs_no_other(weir, bad, cause):
    run = weir(*CUT, stdin=GOOD + bad + GOOD, exit=1)
    assert decisions(run) == ["flag", "error", "flag"]
    assert cause in unpacked(run)[1]["weir_error"] and f"offset {len(GOOD)}" in run.stderr


def test_a_truncated_record_is_one_error(weir):
    run = weir(*CUT, stdin=GOOD + GOOD[:-3], exit=1)
    assert decisions(run) == ["flag", "error"] and "score" in unpacked(run)[1]["weir_raw"]


def test_corruption_ends_the_input_and_says_so(weir):
    run = weir(*CUT, stdin=GOOD + b"\x81\xc1" + GOOD, exit=1)
    assert decisions(run) == ["flag", "error"]
    assert f"nothing from offset {len(GOOD) + 2} on was read" in run.stderr


def test_an_absurd_count_is_refused_at_once(weir):
    live = weir.start(*CUT)
    live.send(b"\x81\xa1x\xdd\xff\xff\xff\xff")
    live.wait_until(lambda: "claims" in live.log)
    assert decisions(live.finish(exit=1)) == ["error"]


def test_a_missing_score_lists_the_fields(weir):
    assert "id, m.p" in weir(*CUT, stdin=packb({"id": 1, "m": {"p": 1}}), exit=1).stderr
