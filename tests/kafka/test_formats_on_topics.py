"""CSV and MessagePack as the values of messages."""

import msgpack

HALF = ("--threshold", 0.5)
TABLES = [b"id,score\n1,0.9\n", b"SCORE;id\r\n0,1;2", b"id,score\n3,0.9\n4,0.9\n"]


def values(kafka, job):
    partitions = (kafka.values(job.output, partition) for partition in range(4))
    return [value for each in partitions for _, value in each]


def test_a_csv_message_is_a_header_and_one_row(weir, kafka, job):
    kafka.produce_raw(job.events, [{"value": table} for table in TABLES])
    weir(*job.plain, *HALF, "--format", "csv", "-e", exit=1)
    first, second, third = values(kafka, job)
    assert first == b"id,score,decision\n1,0.9,flag"
    assert second == b"SCORE;id;decision\r\n0,1;2;pass"
    assert third.startswith(b"decision,weir_error,weir_raw\nerror,") and TABLES[2] in third


def test_csv_messages_share_one_header_in_a_file(weir, kafka, job):
    kafka.produce_raw(job.events, [{"value": table} for table in TABLES[:2] * 20_000])
    run = weir(*job.member, f"kafka:{job.events}", *HALF, "--format", "csv", "-e")
    assert run.text == "id,score,decision\n" + '1,0.9,flag\n2,"0,1",pass\n' * 20_000


def test_a_corrupt_msgpack_message_costs_no_other(weir, kafka, job):
    good = msgpack.packb({"score": 0.9})
    sent = [good, b"\x81\xc1\0", b"\xdf\xff\xff\xff\xff", good + b"\0", good]
    kafka.produce_raw(job.events, [{"value": value} for value in sent])
    weir(*job.plain, *HALF, "--format", "msgpack", "-e", exit=1)
    decisions = [msgpack.unpackb(value)["decision"] for value in values(kafka, job)]
    assert decisions == ["flag", "error", "error", "error", "flag"]
