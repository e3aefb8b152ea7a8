"""The `kafka` fixture: a real broker, which each run starts and ends. It never skips.

With $WEIR_BROKER_DIR set, the tests use the broker of that folder and leave it running. Some
tests stop their broker, so that needs a run of one process.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from kafka.cluster import Cluster


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    kept = os.environ.get("WEIR_BROKER_DIR")
    assert not (kept and "PYTEST_XDIST_WORKER" in os.environ), "add --numprocesses 0"
    cluster = Cluster(Path(kept).resolve() if kept else tmp_path_factory.mktemp("broker"))
    yield cluster
    if not kept:
        cluster.control("clean")


@dataclass
class Job:
    """Fresh topics and a fresh group."""

    address: str
    group: str
    events: str
    labels: str
    output: str

    @property
    def ledger(self):
        return f"weir.{self.group}.ledger"

    @property
    def board(self):
        return f"weir.{self.group}.policy"

    @property
    def member(self):
        """Short timeouts, so that a test does not wait long for the dead."""
        quick = ("-X", "session.timeout.ms=2000", "-X", "heartbeat.interval.ms=200")
        return ("-b", self.address, "-G", self.group, *quick)

    @property
    def plain(self):
        return (*self.member, f"kafka:{self.events}", "--output", f"kafka:{self.output}")

    @property
    def joined(self):
        return (*self.plain, "--labels", f"kafka:{self.labels}")


@pytest.fixture
def job(kafka):
    topics = kafka.topic("events"), kafka.topic("labels", 3), kafka.topic("decisions")
    return Job(kafka.address, kafka.name("group"), *topics)
