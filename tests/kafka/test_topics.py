"""Topics as sources and sinks, for one instance."""

import json
import os
import signal

import pytest
from confluent_kafka import Producer

from kafka.cluster import wait_until
from kafka.history import COSTS, DAY, History
from serving import Server

HALF = ("--threshold", 0.5)


@pytest.mark.parametrize("delivery", ["exactly-once", "at-least-once"])
def test_each_event_is_decided_once_over_two_runs(weir, kafka, job, delivery):
    history = History.of(30_000, days=1)
    for part in history.events[:20_000], history.events[20_000:], []:
        kafka.produce(job.events, part)
        assert weir(*job.plain, *COSTS, "-e", "--delivery", delivery).stderr == ""
    history.check_decisions(kafka.read(job.output).splitlines())
    assert kafka.committed(job.group, job.events) == 30_000
    assert not {job.ledger, job.board} & kafka.topics()


def test_keys_and_headers_are_kept_and_keys_land_where_java_puts_them(weir, kafka, job):
    lines = [b'card%d|{"score":0.9}' % i for i in range(40)]
    headers = ("-H", "trace=abc", "-H", "trace=def", "-H", "empty=")
    kafka.produce(job.events, lines, "-K|", "-X", "partitioner=murmur2", *headers)
    weir(*job.plain, *HALF, "-e")
    before, after = (kafka.read(topic, "-f", "%p %k %h\n") for topic in (job.events, job.output))
    assert sorted(after.splitlines()) == sorted(before.splitlines())
    assert after.count(b"trace=abc,trace=def,empty=") == 40


def test_records_without_keys_keep_their_order_in_a_partition(weir, kafka, job):
    kafka.produce(job.events, ({"id": i, "score": 0.1} for i in range(20_000)), "-p", 2)
    weir(*job.plain, *HALF, "-e")
    assert [record["id"] for record in kafka.records(job.output)] == list(range(20_000))


def test_odd_records_leave_the_partition_moving(weir, kafka, job):
    job.output = kafka.topic("small", config={"max.message.bytes": "2000"})
    good = b'{"score":0.9}'
    kafka.produce_raw(
        job.events,
        [
            {"key": "big", "value": b'{"score":0.9,"note":"%s"}' % (b"x" * 5000)},
            {"key": "tombstone", "value": None},
            {"key": "empty", "value": b""},
            {"key": "framed", "value": b"\0\0\0\0\7" + good},
            {"key": "guid", "value": b"\1" + bytes(range(16)) + good},
            {"key": "junk", "value": b"\xff" * 3000},
            {"key": "headers", "value": good, "headers": {"h": "x" * 5000}},
            *({"key": f"near{n}", "value": good[:-1] + b" " * n + b"}"} for n in range(1700, 2000)),
            {"key": "last", "value": good},
        ],
    )
    run = weir(*job.plain, *HALF, "-e", exit=1)
    lines = kafka.read(job.output, "-f", "%k %s\n").decode().splitlines()
    output = {key: json.loads(value) for key, value in (line.split(" ", 1) for line in lines)}
    near = [output.pop(f"near{n}")["decision"] for n in range(1700, 2000)]
    assert near == sorted(near, reverse=True) and set(near) == {"flag", "error"}
    assert {key: record["decision"] for key, record in output.items()} == {
        **dict.fromkeys(["big", "empty", "junk", "headers"], "error"),
        **dict.fromkeys(["framed", "guid", "last"], "flag"),
    }
    assert "empty" in output["empty"]["weir_error"]
    assert job.events in run.stderr


def test_a_frame_stays_on_a_record_that_is_untouched(weir, kafka, job):
    framed = b'\0\0\0\0\7{"score":0.9}'
    kafka.produce_raw(job.events, [{"value": framed}, {"value": b'\0\0\0\0\7{"score":0.1}'}])
    weir(*job.plain, *HALF, "-e", "--only", "flag", "--on-error", "stop")
    assert kafka.values(job.output) == [(b"", framed)]


def test_a_halt_commits_what_came_before_the_bad_record(weir, kafka, job):
    kafka.produce(job.events, [{"score": 0.9}, {"score": 0.1}, b"oops", {"score": 0.9}], "-p", 0)
    for _ in range(2):
        weir(*job.plain, *HALF, "-e", "--on-error", "stop", exit=1)
    assert [record["decision"] for record in kafka.records(job.output)] == ["flag", "pass"]


def test_a_live_event_is_answered_and_sigterm_drains(weir, kafka, job):
    live = weir.start(*job.member, f"kafka:{job.events}", *HALF)
    for i in range(3):
        kafka.produce(job.events, [{"id": i, "score": 0.9}])
        assert live.receive() == {"id": i, "score": 0.9, "decision": "flag"}
    live.send_signal(signal.SIGTERM)
    assert live.finish().stderr == ""
    assert kafka.committed(job.group, job.events) == 3


def test_no_offset_is_committed_for_a_decision_that_was_not_delivered(weir, kafka, job):
    kafka.produce(job.events, [{"score": 0.9}] * 100)
    source = (*job.member, f"kafka:{job.events}", *HALF, "-e")
    weir(*source, "--output", "/dev/full", exit=3)
    assert kafka.committed(job.group, job.events) == 0

    # A compacted topic refuses records that have no key.
    picky = kafka.topic("picky", config={"cleanup.policy": "compact"})
    for delivery in "exactly-once", "at-least-once":
        run = weir(*source, "--output", f"kafka:{picky}", "--delivery", delivery, exit=3)
        assert picky in run.stderr
        assert kafka.committed(job.group, job.events) == 0
    assert len(weir(*source).records) == 100


def test_a_file_goes_to_new_topics_by_decision(weir, kafka):
    flags, rest, stats = (kafka.name(stem) for stem in ("flags", "rest", "stats"))
    sinks = (
        "--flag-to",
        f"kafka:{flags}",
        "--output",
        f"kafka:{rest}",
        "--stats",
        f"kafka:{stats}",
    )
    weir("-b", kafka.address, *HALF, *sinks, stdin=[{"score": 0.9}, {"score": 0.1}])
    assert kafka.records(flags) == [{"score": 0.9, "decision": "flag"}]
    assert kafka.records(rest) == [{"score": 0.1, "decision": "pass"}]
    assert kafka.records(stats)[0]["total"]["events"] == 2


def test_without_a_group_it_reads_everything_each_time(weir, kafka, job):
    kafka.produce(job.events, [{"score": 0.9}] * 10)
    source = ("-b", kafka.address, f"kafka:{job.events}", *HALF, "-e")
    assert [len(weir(*source).records) for _ in range(2)] == [10, 10]
    assert "-G" in weir(*source, "--output", f"kafka:{job.output}", exit=2).stderr


def test_labels_from_a_topic_join_events_from_a_file(weir, kafka, job):
    history = History.of(40_000, days=100)
    kafka.produce(job.labels, history.labels)
    path = weir.write("events.jsonl", history.events)
    labels = ("-b", kafka.address, "--labels", f"kafka:{job.labels}", "-e", "--horizon", "2d")
    history.check_stats(weir(path, *labels, *COSTS, stats=True).stats)


def test_a_state_uses_each_label_of_a_topic_once(weir, kafka, job):
    history = History.of(10_000, days=20)
    kafka.produce(job.labels, history.labels)
    path = weir.write("events.jsonl", history.events)
    labels = ("-b", kafka.address, "--labels", f"kafka:{job.labels}", "-e", "--horizon", "2d")
    for _ in range(2):
        history.check_stats(weir(path, *labels, *COSTS, "--state", "state", stats=True).stats)


def test_labels_from_a_file_join_events_from_a_topic(weir, kafka, job):
    history = History.of(40_000, days=100)
    kafka.produce(job.events, history.events)
    labels = ("--labels", weir.write("labels.jsonl", history.labels), "--horizon", "2d")
    history.check_stats(weir(*job.plain, *labels, *COSTS, "-e", stats=True).stats)


def test_a_backlog_of_months_joins_as_its_files_do(weir, kafka, job):
    history = History.of(150_000, days=150)
    kafka.produce(job.events, history.events)
    kafka.produce(job.labels, history.labels)
    options = (*COSTS, "--horizon", "2d", "--unlabelled", "unknown")
    run = weir(*job.joined, *options, "-e", stats=True)
    stats = run.stats
    history.check_stats(stats)
    assert "label feed" not in run.stderr
    files = weir.write("e.jsonl", history.events), "--labels", weir.write("l.jsonl", history.labels)
    expected = weir(*files, *options, stats=True).stats
    assert (stats["time"], stats["pending"]) == (expected["time"], expected["pending"])
    assert stats["windows"]["30d"]["known"] == expected["windows"]["30d"]["known"]


def test_labels_without_times_wait_for_a_backlog_of_events(weir, kafka, job):
    history = History.of(20_000, days=100)
    kafka.produce(job.labels, (b"{" + label.split(b",", 1)[1] for label in history.labels))
    kafka.produce(job.events, history.events)
    history.check_stats(weir(*job.joined, *COSTS, "--horizon", "2d", "-e", stats=True).stats)


def test_a_wild_time_neither_blocks_its_partition_nor_expires_events(weir, kafka, job):
    history = History.of(20_000, days=100)
    wild = {"id": "wild", "ts": 4_000_000_000, "score": 0}
    kafka.produce(job.events, [*history.events[:500], wild, b"oops", *history.events[500:]])
    kafka.produce(job.labels, history.labels)
    stats = weir(*job.joined, *COSTS, "--horizon", "2d", "-e", stats=True, exit=1).stats
    assert (stats["labels"]["matched"], stats["errors"]) == (len(history.labels), 1)


def test_retuning_in_a_backlog_saves_about_what_it_would_have_live(weir, kafka, job):
    history = History.of(100_000, days=60, delay=DAY / 24, skew=20)
    kafka.produce(job.events, history.events)
    kafka.produce(job.labels, history.labels)
    options = (*COSTS, "--horizon", "1d")
    files = weir.write("e.jsonl", history.events), "--labels", weir.write("l.jsonl", history.labels)

    def cost(*args):
        return weir(*args, *options, stats=True).stats["total"]["known"]["cost"]

    never, live = cost(*files), cost(*files, "--retune", "6h")
    assert never - cost(*job.joined, "-e", "--retune", "6h") > 0.9 * (never - live) > 0


def test_aborted_input_is_not_decided(weir, kafka, job):
    producer = Producer({**kafka.config, "transactional.id": job.group, "retry.backoff.ms": 10})
    producer.init_transactions()
    for score, end in (0.1, producer.abort_transaction), (0.9, producer.commit_transaction):
        producer.begin_transaction()
        producer.produce(job.events, b'{"score":%.1f}' % score, partition=0)
        producer.flush()
        end()
    wait_until(lambda: kafka.extent(job.events) == (0, 4))
    weir(*job.plain, *HALF, "-e")
    assert kafka.records(job.output) == [{"score": 0.9, "decision": "flag"}]
    assert kafka.committed(job.group, job.events) == 4


def servers(weir, kafka, job):
    """A healthy member of a group, and a healthy weir that only writes to a topic."""
    writer = ("-b", kafka.address, "--output", f"kafka:{job.labels}")
    both = Server(weir, *job.plain, *HALF, "--horizon", "1d"), Server(weir, *writer, *HALF)
    for server in both:
        server.wait_for_health()
    return both


def health_of(servers):
    return [server.request("/healthz").status for server in servers]


def test_health_fails_while_the_broker_hangs(weir, kafka, job):
    both = servers(weir, kafka, job)
    os.kill(kafka.pid, signal.SIGSTOP)
    try:
        assert health_of(both) == [503, 503]
    finally:
        os.kill(kafka.pid, signal.SIGCONT)
    for server in both:
        server.wait_for_health()


def test_health_fails_once_a_topic_has_refused_a_decision_from_a_pipe(weir, kafka):
    picky = kafka.topic("picky", config={"cleanup.policy": "compact"})
    server = Server(weir, "-b", kafka.address, "--output", f"kafka:{picky}", *HALF)
    server.wait_for_health()
    server.live.send({"score": 0.9})
    server.wait_for_health(503)
    assert picky in server.live.finish(exit=3).stderr


def test_an_outage_is_named_fails_health_and_is_waited_out(weir, kafka, job):
    both = servers(weir, kafka, job)
    live = both[0].live
    kafka.produce(job.events, [{"id": 1, "score": 0.9}])
    live.wait_until(lambda: kafka.records(job.output))
    kafka.control("stop")
    try:
        assert health_of(both) == [503, 503]
        live.wait_until(lambda: kafka.address in live.log and "session timed out" in live.log)
    finally:
        kafka.control("start")
    kafka.produce(job.events, [{"id": 2, "score": 0.9}])
    live.wait_until(lambda: len(kafka.records(job.output)) == 2)
    for server in both:
        server.wait_for_health()
    live.terminate()
    live.finish()
    assert (
        weir(*job.plain, *HALF, "--horizon", "1d", "-e", stats=True).stats["total"]["events"] == 2
    )
