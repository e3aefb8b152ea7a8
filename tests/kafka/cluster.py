"""A real broker as the tests see it: from outside, through kcat and Kafka's own protocol."""

import base64
import contextlib
import json
import os
import socket
import struct
import subprocess
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

SCRIPT = Path(__file__).with_name("broker")
PATIENCE = 90  # seconds; it only ends a test that hangs
T = TypeVar("T")


def wait_until(condition: Callable[[], T], timeout: float = PATIENCE) -> T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.1)
    return value


def line_of(record: Any) -> bytes:
    return record if isinstance(record, bytes) else json.dumps(record).encode()


def string(text: str) -> bytes:
    return struct.pack(">h", len(text)) + text.encode()


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.address = self.control("start").splitlines()[-1]
        self.listeners = dict(line.split() for line in (folder / "listeners").open())
        self.config: dict[str, Any] = {"bootstrap.servers": self.address, "log_level": 0}

    def control(self, command: str) -> str:
        environment = {**os.environ, "WEIR_BROKER_DIR": str(self.folder)}
        return subprocess.check_output([SCRIPT, command], env=environment, text=True)

    @property
    def pid(self) -> int:
        return int((self.folder / "pid").read_text())

    @staticmethod
    def name(stem: str) -> str:
        return f"{stem}-{uuid.uuid4().hex[:8]}"

    def create(self, name: str, partitions: int = 4, config: dict[str, str] | None = None) -> str:
        admin = AdminClient(self.config)
        admin.create_topics([NewTopic(name, partitions, 1, config=config or {})])[name].result()
        wait_until(lambda: name in self.topics())
        return name

    def topic(self, stem: str, partitions: int = 4, config: dict[str, str] | None = None) -> str:
        return self.create(self.name(stem), partitions, config)

    def topics(self) -> set[str]:
        return {topic["topic"] for topic in json.loads(self.kcat("-L", "-J"))["topics"]}

    def kcat(self, *args: object, stdin: bytes = b"") -> bytes:
        command = ["kcat", "-q", "-b", self.address, *map(str, args)]
        return subprocess.check_output(command, input=stdin, timeout=600)

    def produce(self, topic: str, records: Iterable[Any], *args: object) -> None:
        """Spreads records without keys evenly, unless `args` say otherwise."""
        lines = b"".join(line_of(record) + b"\n" for record in records)
        spread = ("-X", "sticky.partitioning.linger.ms=0", "-X", "enable.idempotence=true")
        self.kcat("-P", "-t", topic, *spread, *args, stdin=lines)

    def produce_raw(self, topic: str, messages: Iterable[dict[str, Any]]) -> None:
        """For what kcat cannot send. Each message has the arguments of Producer.produce."""
        producer = Producer({**self.config, "message.max.bytes": 20_000_000})
        for message in messages:
            producer.produce(topic, **{"partition": 0, **message})
        assert producer.flush(PATIENCE) == 0

    def read(self, topic: str, *args: object) -> bytes:
        """All that is committed, as kcat prints it."""
        quick = ("-X", "fetch.wait.max.ms=10", "-X", "queued.min.messages=10000000")
        committed = ("-X", "isolation.level=read_committed")
        return self.kcat("-C", "-e", "-t", topic, *quick, *committed, *args)

    def records(self, topic: str) -> list[Any]:
        return [json.loads(line) for line in self.read(topic).splitlines()]

    def values(self, topic: str, partition: int = 0) -> list[tuple[bytes, bytes]]:
        """The keys and values of a partition, whatever bytes they hold."""
        rest = self.read(topic, "-p", partition, "-f", "%K %S %k%s")
        found = []
        while rest:
            key_size, size, rest = rest.split(b" ", 2)
            middle = max(int(key_size), 0)
            end = middle + max(int(size), 0)
            found.append((rest[:middle], rest[middle:end]))
            rest = rest[end:]
        return found

    def extent(self, topic: str, isolation: str = "read_committed") -> tuple[int, int]:
        """Where partition 0 starts, and where it ends for a reader of this kind."""
        query = ("-Q", "-X", "log_level=3", "-X", f"isolation.level={isolation}", "-t")
        start, end = (self.kcat(*query, f"{topic}:0:{at}").split()[-1] for at in (-2, -1))
        return int(start), int(end)

    def committed(self, group: str, topic: str, partitions: int = 4) -> int:
        """The sum of the group's offsets."""
        config = {**self.config, "group.id": group, "isolation.level": "read_uncommitted"}
        wanted = [TopicPartition(topic, number) for number in range(partitions)]
        with contextlib.closing(Consumer(config)) as consumer:

            def ask() -> Any:
                # A broker that has just started is no coordinator yet.
                with contextlib.suppress(KafkaException):
                    return consumer.committed(wanted, PATIENCE)

            return sum(max(int(item.offset), 0) for item in wait_until(ask))

    def request(self, api: int, version: int, body: bytes) -> bytes:
        """For the two requests that neither kcat nor Debian's Python client can make."""
        host, port = self.address.split(":")
        message = struct.pack(">hhi", api, version, 1) + string("test") + body
        with socket.create_connection((host, int(port))) as link, link.makefile("rb") as answers:
            link.sendall(struct.pack(">i", len(message)) + message)
            return answers.read(struct.unpack(">i", answers.read(4))[0])

    def delete_records(self, topic: str, before: int) -> None:
        body = struct.pack(">i", 1) + string(topic) + struct.pack(">iiqi", 1, 0, before, 10000)
        assert self.request(21, 1, body)[-2:] == b"\0\0"

    def allow(self, user: str, resource: str, prefix: str, *operations: str) -> None:
        resources = {"topic": 2, "group": 3, "transactional-id": 5}
        codes = {"read": 3, "write": 4, "create": 5, "delete": 6, "describe-configs": 10}
        prefixed, allowed = 4, 3
        for operation in operations:
            body = struct.pack(">ib", 1, resources[resource]) + string(prefix) + bytes([prefixed])
            body += string(f"User:{user}") + string("*") + bytes([codes[operation], allowed])
            assert self.request(30, 1, body)[12:14] == b"\0\0"

    def restore(self, topic: str, records: list[dict[str, Any]]) -> None:
        self.produce_raw(
            topic,
            (
                {**record, "key": record["key"] or None, "value": base64.b64decode(record["value"])}
                for record in records
            ),
        )
