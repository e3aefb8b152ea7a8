"""Kafka to Kafka, against a Kafka Streams app on the same broker."""

import contextlib
import functools
import hashlib
import os
import shutil
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import inputs
from bench.harness import FOLDER, STATS, Bench, Entrant, Failure, Timing, Word
from bench.harness import benchmark, call, last_stats, measure, row
from bench.peers import PROGRAMS
from bench.topics.latency import cpu_seconds
from kafka.cluster import Cluster

RATE = 10_000


@contextlib.contextmanager
def broker() -> Iterator[Cluster]:
    kafka = Cluster(FOLDER / "broker")
    try:
        yield kafka
    finally:
        kafka.control("clean")
        shutil.rmtree(FOLDER / "streams/state", ignore_errors=True)


@functools.cache
def build_streams() -> Path:
    home, source = FOLDER / "streams", PROGRAMS / "streams"
    fetch = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
    call("mvn", "-B", "-q", "-f", source / "pom.xml", f"-DoutputDirectory={home}", fetch)
    call("javac", "-cp", f"{home}/*", "-d", home, source / "Peer.java")
    return home


def streams(kafka: Cluster, topics: Sequence[str], records: int, *options: str) -> list[Word]:
    home = build_streams()
    java: list[Word] = ["java", "-Xmx1g", "-XX:+UseParallelGC", "-cp", f"{home}:{home}/*", "Peer"]
    return [*java, kafka.address, *topics, records, *options, f"state.dir={home}/state"]


def weir(bench: Bench, kafka: Cluster, topics: Sequence[str], *options: Word) -> list[Word]:
    events, labels, output = (f"kafka:{topic}" for topic in topics)
    group = ("-b", kafka.address, "-G", kafka.name("bench"))
    return [
        bench.weir,
        *group,
        events,
        "--labels",
        labels,
        "--output",
        output,
        *inputs.COSTS,
        *options,
    ]


def load(kafka: Cluster, path: Path) -> str:
    """Keyed by id, as Streams needs, with every event stamped before any label."""
    topic = kafka.topic(path.stem)
    lines = (b"%s|%s" % (line[6 : line.index(b",")], line) for line in path.read_bytes().split())
    kafka.produce(topic, lines, "-K|", "-X", "partitioner=murmur2")
    return topic


def digest(kafka: Cluster, topic: str) -> str:
    return hashlib.sha256(b"".join(sorted(kafka.read(topic).splitlines()))).hexdigest()


@benchmark
def join(bench: Bench) -> None:
    """decide and join a label for each event, exactly-once; Streams is warm, and times itself"""
    count = bench.scaled(2_000_000)
    printed = FOLDER / "output"
    with broker() as kafka:
        events, labels = (load(kafka, path) for path in inputs.labelled_payments(bench, count))
        records = count + len(kafka.read(labels, "-f", "."))
        answers = set()

        def run(name: str) -> tuple[Timing, float]:
            topics = events, labels, kafka.topic("decisions")
            before = cpu_seconds(kafka.pid)
            if name == "weir":
                command = weir(bench, kafka, topics, "-e", "--horizon", "1d", "--stats", STATS)
            elif name.startswith("Streams"):
                command = streams(kafka, topics, records, name.split()[-1])
            else:
                kcat = f"kcat -q -b {kafka.address} -K'|'"
                read = f"{kcat} -C -e -X fetch.wait.max.ms=10 -X queued.min.messages=10000000 -t"
                copy = f"{read} {labels} >/dev/null; {read} {events} | {kcat} -P -t {topics[2]}"
                command = ["sh", "-ec", copy]
            timing = measure(Entrant(name, command), printed)
            brokers = cpu_seconds(kafka.pid) - before
            if name == "weir":
                answers.add((digest(kafka, topics[2]), last_stats()["labels"]["matched"]))
            elif name.startswith("Streams"):
                wall, cpu, matched = printed.read_text().split()
                answers.add((digest(kafka, topics[2]), int(matched)))
                return Timing(float(wall), float(cpu), timing.peak_bytes), brokers / 2
            return timing, brokers

        names = "weir", "Streams, rocksdb", "Streams, memory", "kcat, a plain copy"
        rounds = [[run(name) for name in names] for _ in range(bench.runs)]
        if len(answers) > 1:
            raise Failure(f"the outputs differ: {answers}")
    best = [min(results) for results in zip(*rounds)]
    row(f"{count:,} events", "wall s", "CPU s", "broker s", "peak MiB", "k/s", "wall x")
    for name, (own, brokers) in zip(names, best):
        seconds = (f"{figure:.2f}" for figure in (own.wall, own.cpu, brokers))
        rate, ratio = f"{count / own.wall / 1000:.0f}", f"{own.wall / best[0][0].wall:.2f}"
        row(name, *seconds, f"{own.peak_bytes / 2**20:.0f}", rate, ratio)


@contextlib.contextmanager
def running(command: Sequence[Word]) -> Iterator[int]:
    with subprocess.Popen([str(word) for word in command], stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def ages(kafka: Cluster, topics: Sequence[str], rate: int, count: int) -> list[float]:
    """The milliseconds from producing each event to a committed read of its decision."""
    probe = FOLDER / "kafka_latency"
    call("gcc", "-O2", PROGRAMS / "kafka_latency.c", "-lrdkafka", "-o", probe)
    printed = call(probe, kafka.address, topics[0], topics[2], rate, count)
    return [int(age) / 1000 for age in printed.split()]


@benchmark
def latency(bench: Bench) -> None:
    """from produce to a committed read, at 10,000 events a second; the last third counts"""
    count = max(3 * RATE, bench.scaled(45 * RATE))
    loose = "processing.guarantee=at_least_once"
    entrants = {
        "exactly-once: weir": (),
        "Streams": ("rocksdb",),
        "Streams, memory, 10 ms commits": ("memory", "commit.interval.ms=10"),
        "at-least-once: weir": ("--delivery", "at-least-once"),
        "Streams ": ("rocksdb", loose),
        "Streams, memory, no linger": ("memory", loose, "linger.ms=0"),
    }
    row(f"{count:,} events", "p50 ms", "p99 ms", "p99 x", "CPU %")
    with broker() as kafka:
        for name, options in entrants.items():
            topics = [kafka.topic(stem) for stem in ("events", "labels", "decisions")]
            own = "weir" in name
            command = (
                weir(bench, kafka, topics, *options) if own else streams(kafka, topics, 0, *options)
            )
            with running(command) as pid:
                times = ages(kafka, topics, RATE, count)[-count // 3 :]
                cpu = 100 * cpu_seconds(pid) * RATE / count
            p99 = statistics.quantiles(times, n=100)[98]
            if own:
                first = p99
            figures = statistics.median(times), p99, p99 / first, cpu
            row(name if own else f"  {name}", *(f"{figure:.1f}" for figure in figures))


@benchmark
def failover(bench: Bench) -> None:
    """the longest that a committed read waits, by default, when one of two instances is killed"""
    rate, seconds = 1000, 8
    row(f"{rate:,} events a second", "seconds")
    with broker() as kafka:
        for run in range(bench.runs):
            topics = [kafka.topic(stem) for stem in ("events", "labels", "decisions")]
            command = weir(bench, kafka, topics)
            with running(command) as learner:
                time.sleep(2)
                with running(command):
                    threading.Timer(seconds / 2, os.kill, (learner, signal.SIGKILL)).start()
                    longest = max(ages(kafka, topics, rate, rate * seconds))
            row(f"run {run + 1}", f"{longest / 1000:.1f}")


@benchmark
def idle(bench: Bench) -> None:
    """the share of a core that an instance uses, as the learner, while its topics are silent"""
    seconds = max(5, bench.scaled(30))
    with broker() as kafka:
        topics = [kafka.topic(stem) for stem in ("events", "labels", "decisions")]
        kafka.produce(topics[0], [{"id": 1, "ts": 1767225600, "score": 0.5, "amount": 20}])
        with running(weir(bench, kafka, topics, "--retune", "1h")) as pid:
            time.sleep(5)
            before = cpu_seconds(pid)
            time.sleep(seconds)
            used = cpu_seconds(pid) - before
        if len(kafka.records(topics[2])) != 1:
            raise Failure("the event was not decided")
    row(f"{seconds} s", "CPU %")
    row("weir", f"{100 * used / seconds:.2f}")
