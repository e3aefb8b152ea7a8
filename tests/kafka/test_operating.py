"""weir check, the example config, and secrets, on a real broker."""

import re
from pathlib import Path

import yaml

from kafka.test_access import secured
from serving import Server

EXAMPLE = Path(__file__).resolve().parents[2] / "configs/card-screening.yaml"
HALF = ("--threshold", 0.5)


def test_the_example_passes_a_check_that_leaves_no_trace_and_then_runs(weir, kafka):
    config = yaml.safe_load(EXAMPLE.read_text())
    events, labels, output = (
        kafka.create(name.removeprefix("kafka:"))
        for name in (*config["sources"], config["labels"], config["output"])
    )
    payment, chargeback = re.findall(r'^#.*?(\{".*\})$', EXAMPLE.read_text(), re.MULTILINE)
    kafka.produce(events, [payment.encode()])
    kafka.produce(labels, [chargeback.encode()])
    args = ("--config", EXAMPLE, "-b", kafka.address, "--state", "state", "--listen", 0)
    before = kafka.topics()

    log = weir("check", *args).stderr
    assert "1 event tried" in log and "1 label tried" in log and "warning" not in log
    assert kafka.topics() - before <= {"__consumer_offsets"}
    assert kafka.committed(config["group"], events) == 0
    assert kafka.records(output) == [] and not list(weir.folder.iterdir())

    assert weir(*args, "-e", stats=True).stats["labels"]["matched"] == 1
    assert [record["decision"] for record in kafka.records(output)] == ["pass"]
    weir("check", *args)
    assert "--segment" in weir("check", *args, "--segment", "currency", exit=2).stderr


def test_check_tries_the_newest_records_of_each_topic(weir, kafka, job):
    assert weir("check", *job.joined, *HALF).stderr.count("not checked") == 2
    kafka.produce(job.events, [{"old": 1}] * 50 + [{"id": 1, "proba": 0.5}] * 300, "-p", 2)
    kafka.produce(job.labels, [{"payment": 1, "label": 1}])
    log = weir("check", *job.joined, *HALF, exit=2).stderr
    assert "id, proba" in log and "--score-field" in log and "--labels-id-field" in log
    weir("check", *job.joined, *HALF, "--score-field", "proba", "--labels-id-field", "payment")


def test_check_names_a_missing_topic_and_refused_credentials(weir, kafka, job):
    missing = kafka.name("missing")
    log = weir("check", *job.member, f"kafka:{missing}", *HALF, exit=3).stderr
    assert missing in log and log.count("does not exist") == 1
    assert missing not in kafka.topics()
    wrong = secured(kafka, password="hunter2")
    log = weir("check", *wrong, f"kafka:{job.events}", *HALF, exit=3).stderr
    assert "credentials were refused" in log and "hunter2" not in log


def test_a_password_shows_nowhere(weir, kafka, job):
    _, address, *flags = secured(kafka)
    file = weir.write("kafka.conf", ["ssl.key.password=alice-secret-key", "debug=all"])
    flags += ["-F", file]
    kafka.produce(job.events, [{"id": 1, "score": 0.9}])
    args = (*job.joined, "-b", address, *flags, *HALF, "--state", "state")
    server = Server(weir, *args, "--stats", "stats.jsonl")
    server.stats_at(1)
    shown = [server.request(page).text for page in ("/", "/metrics", "/stats", "/dashboard.json")]
    assert "weir_total_events 1\n" in shown[1]
    server.live.terminate()
    shown += [server.live.finish().stderr, weir("check", *args).stderr]

    state = list((weir.folder / "state").iterdir())
    stored = [path.read_bytes() for path in (*state, weir.folder / "stats.jsonl")]
    stored += [kafka.read(job.board), kafka.read(job.ledger)]
    assert state and not [text for text in shown if "alice-secret" in text]
    assert not [data for data in stored if b"alice-secret" in data]
