"""Several instances in one group: failover, the learner, the budget and the internal topics."""

import json
import re
import signal
import time
from collections import Counter
from pathlib import Path
from urllib.request import urlopen

import pytest

from kafka import chaos
from kafka.cluster import wait_until
from kafka.history import COSTS, DAY, START, History
from serving import Server

SAMPLE = Path(__file__).with_name("format-1.json")
JOIN = (*COSTS, "--horizon", "5d")


def feed(kafka, job, history, part=0, parts=1):
    for topic, lines in (job.events, history.events), (job.labels, history.labels):
        kafka.produce(topic, lines[part * len(lines) // parts : (part + 1) * len(lines) // parts])


def start_learner(weir, *args):
    live = weir.start(*args)
    live.wait_until(lambda: "now the learner" in live.log)
    return live


def test_a_group_in_chaos_decides_each_event_once(weir, kafka, tmp_path):
    chaos.run(kafka, weir.path, tmp_path, events=150_000, kills=4, seed=1)


def test_a_dead_instance_s_partitions_resume_within_15_s_by_default(weir, kafka, job):
    """The victim dies inside a transaction, behind which readers of the output wait."""
    args = ("-b", kafka.address, "-G", job.group, f"kafka:{job.events}", *COSTS)
    args += ("--output", f"kafka:{job.output}")
    history = History.of(200_000, days=1)
    kafka.produce(job.events, history.events[:1000])
    victim = weir.start(*args)
    victim.wait_until(lambda: kafka.committed(job.group, job.events) == 1000)
    victim.send_signal(signal.SIGSTOP)
    kafka.produce(job.events, history.events[1000:])

    def has_open_transaction():
        victim.send_signal(signal.SIGCONT)
        time.sleep(0.02)
        victim.send_signal(signal.SIGSTOP)
        return kafka.extent(job.output, "read_uncommitted") != kafka.extent(job.output)

    wait_until(has_open_transaction)
    heir = weir.start(*args)
    victim.kill()
    died, stuck = time.monotonic(), kafka.extent(job.output, "read_uncommitted")[1]
    heir.wait_until(lambda: kafka.extent(job.output)[1] > stuck + 1)
    assert time.monotonic() - died < 15
    heir.wait_until(lambda: kafka.committed(job.group, job.events) == len(history.events))
    heir.terminate()
    heir.finish()
    history.check_decisions(kafka.read(job.output).splitlines())


def test_instances_that_share_a_backlog_each_end_with_the_whole_totals(weir, kafka, job):
    history = History.of(150_000, days=150)
    feed(kafka, job, history)
    runs = [weir.start(*job.joined, *JOIN, "-e", "--stats", "-") for _ in range(5)]
    for live in runs:
        history.check_stats(live.finish().records[-1])
    history.check_decisions(kafka.read(job.output).splitlines())


def test_totals_outlive_the_trimmed_ledger_with_no_state_folder(weir, kafka, job):
    history = History.of(60_000, days=6)
    for part in range(3):
        feed(kafka, job, history, part, 3)
        stats = weir(*job.joined, *JOIN, "-e", stats=True).stats
    history.check_stats(stats)
    assert kafka.extent(job.ledger)[0] > 0


def test_the_learner_s_job_moves_when_it_dies(weir, kafka, job):
    history = History.of(30_000, days=3)
    learner = start_learner(weir, *job.joined, *JOIN, "--state", "first")
    server = Server(weir, *job.joined, *JOIN, "--stats", "-")
    other = server.live
    feed(kafka, job, history, 0, 2)
    other.wait_until(lambda: kafka.committed(job.group, job.events) == 15_000)
    assert "learner" not in other.log
    assert "in use" in weir(*job.joined, *JOIN, "--state", "first", exit=3).stderr
    learner.kill()
    feed(kafka, job, history, 1, 2)
    other.wait_until(lambda: "now the learner" in other.log)
    server.stats_at(30_000)
    server.stats_when(lambda stats: stats["labels"]["matched"] == len(history.labels))
    other.terminate()
    history.check_stats(other.finish().records[-1])


def test_missing_history_holds_the_policy_and_a_state_folder_saves_the_totals(weir, kafka, job):
    history = History.of(20_000, days=4, delay=60, skew=20)
    args = (*job.joined, *JOIN, "--retune", "6h", "-e")
    feed(kafka, job, history, 0, 2)
    before = weir(*args, "--state", "kept", stats=True).stats
    assert before["policy"]["version"] > 0
    kafka.delete_records(job.ledger, kafka.extent(job.ledger)[1])

    feed(kafka, job, history, 1, 2)
    run = weir(*args, "--state", "kept", stats=True)
    assert run.stats["total"]["events"] == 20_000
    kafka.delete_records(job.ledger, kafka.extent(job.ledger)[1])
    run = weir(*args, stats=True)
    assert run.stats["total"]["events"] == 0
    assert run.stats["policy"]["state"] == "holding" and "deleted" in run.stats["policy"]["reason"]
    assert run.stats["policy"]["version"] >= before["policy"]["version"]
    assert job.ledger in run.stderr


def flags_by_hour(kafka, job):
    flagged = (record for record in kafka.records(job.output) if record["decision"] == "flag")
    return Counter((record["ts"] - START) // 3600 for record in flagged)


def test_a_count_budget_holds_across_instances_kills_and_restarts(weir, kafka, job):
    history = History.of(120_000, days=2)
    args = (*job.plain, *COSTS, "--budget", "50/1h")
    kafka.produce(job.events, history.events[:1000])
    weir(*args, "-e")
    victim, other = weir.start(*args), weir.start(*args)
    for start in range(1000, 61_000, 20_000):
        kafka.produce(job.events, history.events[start : start + 20_000])
    other.wait_until(lambda: kafka.committed(job.group, job.events) > 30_000)
    kafka.produce(job.events, history.events[61_000:])
    victim.kill()
    late = {"id": "late", "ts": START, "score": 1}
    kafka.produce(job.events, [late] * 100)
    weir(*args, "-e")
    flags = flags_by_hour(kafka, job)
    assert max(flags.values()) <= 50 and sum(flags.values()) > 0.9 * 50 * 48
    assert not {job.ledger, job.board} & kafka.topics()


def test_one_instance_has_the_whole_budget_though_one_partition_has_the_events(weir, kafka, job):
    kafka.produce(job.events, History.of(10_000, days=1).events, "-p", 1)
    weir(*job.plain, *COSTS, "--budget", "3/1h", "-e")
    flags = flags_by_hour(kafka, job)
    assert max(flags.values()) == 3 and sum(flags.values()) > 0.8 * 3 * 24


def test_a_reload_reaches_the_budget_and_the_learner(weir, kafka, job):
    history = History.of(4800, days=1)
    config = weir.write("weir.yaml", "budget: 2/1h\n")
    live = start_learner(weir, *job.joined, *JOIN, "--config", config, "--stats", "-")
    kafka.produce(job.events, history.events[:2400])
    live.wait_until(lambda: kafka.committed(job.group, job.events) == 2400)
    config.write_text("budget: 9/1h\nshadow: ['all:--threshold 0']\n")
    live.send_signal(signal.SIGHUP)
    live.wait_until(lambda: "reloaded" in live.log)
    kafka.produce(job.events, history.events[2400:])
    live.wait_until(lambda: kafka.committed(job.group, job.events) == 4800)
    live.terminate()
    stats = live.finish().records[-1]
    flags = flags_by_hour(kafka, job)
    assert [max(flags[hour] for hour in half) for half in (range(12), range(12, 24))] == [2, 9]
    assert (stats["total"]["events"], stats["budget"]["group_count"]) == (4800, 9)
    assert stats["shadows"]["all"]["events"] == 2400


def test_only_the_learner_has_the_group_s_metrics_and_all_show_lag(weir, kafka, job):
    def metrics(live):
        address = re.search(r"http://127\.0\.0\.1:\d+/", live.log)
        return urlopen(address[0] + "metrics").read().decode() if address else ""

    args = (*job.joined, *JOIN, "--listen", 0)
    learner, other = start_learner(weir, *args), weir.start(*args)
    kafka.produce(job.events, History.of(1000, days=1).events)
    learner.wait_until(lambda: "\nweir_pending_events 1000\n" in metrics(learner))
    for live in learner, other:
        live.wait_until(lambda: "\nweir_source_lag 0\n" in metrics(live))
    assert "weir_pending_events" not in metrics(other)


def test_a_group_s_name_may_hold_what_a_topic_s_may_not(weir, kafka, job):
    job.group += " / ü"
    kafka.produce(job.events, [{"id": 1, "score": 0.9}])
    assert weir(*job.joined, *JOIN, "-e", stats=True).stats["total"]["events"] == 1


def install_sample(kafka, job):
    """The topics of a group that decided 200 events under JOIN, and got labels for 160."""
    sample = json.loads(SAMPLE.read_text())
    kafka.restore(kafka.create(job.ledger, 1, {"retention.ms": "-1"}), sample["ledger"])
    kafka.restore(kafka.create(job.board, 2, {"cleanup.policy": "compact"}), sample["policy"])


def test_the_topics_of_format_1_still_open(weir, kafka, job):
    install_sample(kafka, job)
    for _ in range(2):  # the second run has only the checkpoint
        History.of(200, days=1).check_stats(weir(*job.joined, *JOIN, "-e", stats=True).stats)
    assert kafka.extent(job.ledger)[0] > 0


@pytest.mark.parametrize(
    "value, cause", [(b"\x94\x02\xc0\xc0\xc0", "newer"), (b"\xdd\xff\xff\xff\xff", "damaged")]
)
@pytest.mark.parametrize("topic", ["board", "ledger"])
def test_a_newer_or_damaged_topic_is_refused_and_left_untouched(
    weir, kafka, job, topic, value, cause
):
    install_sample(kafka, job)
    kafka.produce_raw(getattr(job, topic), [{"key": "stats", "value": value}])
    kafka.produce(job.events, [{"id": "new", "ts": START + DAY, "score": 0.9}])
    before = kafka.extent(job.ledger), kafka.extent(job.board)
    log = weir(*job.joined, *JOIN, "-e", exit=3).stderr
    assert getattr(job, topic) in log and cause in log
    assert (kafka.extent(job.ledger), kafka.extent(job.board)) == before


def test_a_ledger_of_another_meaning_is_refused_and_left_untouched(weir, kafka, job):
    install_sample(kafka, job)
    before = kafka.extent(job.ledger), kafka.extent(job.board)
    for option, value in ("--id-field", "key"), ("--score-kind", "logit"):
        assert option in weir(*job.joined, *JOIN, option, value, "-e", exit=2).stderr
    assert (kafka.extent(job.ledger), kafka.extent(job.board)) == before


def test_topics_that_would_lose_the_ledger_are_refused(weir, kafka, job):
    kafka.create(job.ledger, 1, {"cleanup.policy": "compact"})
    assert "cleanup.policy=delete" in weir(*job.joined, *JOIN, "-e", exit=3).stderr
    kafka.produce_raw(job.ledger, [{"key": "other", "value": "data"}])
    assert "do not belong together" in weir(*job.joined, *JOIN, "-e", exit=3).stderr
    assert job.board not in kafka.topics()


def test_a_state_folder_that_is_damaged_or_another_group_s_is_refused(weir, kafka, job, tmp_path):
    kafka.produce(job.events, [{"id": 1, "score": 0.9}])
    weir(*job.joined, *JOIN, "-e", "--state", "state")
    copy = tmp_path / "state/group.checkpoint"
    whole = copy.read_bytes()
    for damaged in whole[:-9], whole[:20] + b"?" + whole[21:]:
        copy.write_bytes(damaged)
        assert "damaged" in weir(*job.joined, *JOIN, "-e", "--state", "state", exit=3).stderr
        assert copy.read_bytes() == damaged
    copy.write_bytes(whole)
    job.group += "-other"
    assert "empty folder" in weir(*job.joined, *JOIN, "-e", "--state", "state", exit=2).stderr
