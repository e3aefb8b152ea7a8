"""Steady load for many minutes: memory, disk and open files stay level, and nothing is lost.

    python3 -m kafka.soak WEIR [MINUTES]

Two weirs get the same live events, and labels from the same topic. One is a Kafka group, and the
other reads a pipe and keeps its state in SQLite. Both retune, and are scraped each second.
"""

import argparse
import heapq
import json
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import IO, Any
from urllib.request import urlopen

from kafka.cluster import Cluster, wait_until
from kafka.history import COSTS

RATE = 2000  # events a second
STEPS = 10  # a second
HORIZON_SHARE = 0.1  # of the run; the longest window is twice the horizon
GROWTH = 1.1  # allowed, from the peak of the middle third of the run to that of the last
# A broker frees a whole segment at a time, and the number of commits varies with the load.
SLACK = {"ledger topic, MiB": 128, "policy topic, MiB": 50, "ledger topic, offsets": 2000}


class World:
    """Events at the time of the wall, whose odds drift so that there is something to retune."""

    def __init__(self, delay: float) -> None:
        self.draw, self.delay = random.Random(1), delay
        self.positives = bytearray()  # by id
        self.due: list[tuple[float, int]] = []
        self.labelled: list[int] = []

    def events(self, now: float, count: int) -> bytes:
        lines = []
        skew = 1 + now / self.delay / 5 % 1
        for i in range(len(self.positives), len(self.positives) + count):
            score = self.draw.random() ** 3
            self.positives.append(self.draw.random() < score * skew)
            lines.append(b'{"id":%d,"ts":%.3f,"score":%.4f,"shop":%d}\n' % (i, now, score, i % 7))
            if i % 5:
                heapq.heappush(self.due, (now + self.draw.random() * self.delay, i))
        return b"".join(lines)

    def labels(self, now: float) -> bytes:
        lines = []
        while self.due and self.due[0][0] <= now:
            i = heapq.heappop(self.due)[1]
            self.labelled.append(i)
            lines.append(b'{"id":%d,"ts":%.3f,"label":%d}\n' % (i, now, self.positives[i]))
        return b"".join(lines)

    def check(self, decisions: list[bytes], stats: dict[str, Any]) -> None:
        flags = {int(line[6 : line.index(b",")]): line.endswith(b'"flag"}') for line in decisions}
        assert len(decisions) == len(flags) == len(self.positives), "lost or doubled decisions"
        known = Counter("ft"[flags[i] == self.positives[i]] + "np"[flags[i]] for i in self.labelled)
        total = stats["total"]
        assert (total["events"], total["flagged"]) == (len(flags), sum(flags.values())), total
        assert {cell: total["known"][cell] for cell in known} == known, (total, known)
        assert stats["policy"]["version"] > 0, stats["policy"]


def size_of(*folders: Path) -> int:
    """Without a file that goes while it is being counted."""
    listed = subprocess.run(["du", "-cB1", *folders], capture_output=True, check=False)
    return int(listed.stdout.split()[-2])


class Instance:
    def __init__(self, name: str, command: list[str], folder: Path) -> None:
        self.name, self.state = name, folder / f"{name}.state"
        self.log, self.output = folder / f"{name}.log", folder / f"{name}.jsonl"
        command = [*command, "--state", str(self.state), "--listen", "0"]
        with self.log.open("wb") as log, self.output.open("wb") as output:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=log
            )

    def get(self, page: str) -> bytes:
        assert self.process.poll() is None, self.log.read_text()
        address = wait_until(lambda: re.findall(r"listening on (\S+)", self.log.read_text()))[0]
        with urlopen(address + page, timeout=60) as answer:
            return bytes(answer.read())

    def stats(self) -> Any:
        return json.loads(self.get("stats"))

    def measure(self) -> dict[str, float]:
        proc = Path(f"/proc/{self.process.pid}")
        status = dict(line.split(":", 1) for line in (proc / "status").read_text().splitlines())
        return {
            f"{self.name}: memory, MiB": int(status["VmRSS"].split()[0]) / 1024,
            f"{self.name}: state folder, MiB": size_of(self.state) / 2**20,
            f"{self.name}: open files": len(list((proc / "fd").iterdir())),
            f"{self.name}: threads": int(status["Threads"]),
        }


def send(pipe: IO[bytes] | None, lines: bytes) -> None:
    assert pipe
    pipe.write(lines)
    pipe.flush()


def report(samples: dict[str, list[float]]) -> list[str]:
    """Prints the peaks, and returns the names of what grew."""
    print(f"{'peak in each third of the run':34} {'first':>8} {'middle':>8} {'last':>8}")
    grew = []
    for name, values in samples.items():
        count = len(values)
        first, middle, last = (max(values[n * count // 3 : (n + 1) * count // 3]) for n in range(3))
        print(f"{name:34} {first:8.1f} {middle:8.1f} {last:8.1f}")
        if last > middle * GROWTH + SLACK.get(name, 0):
            grew.append(name)
    return grew


def measure_topics(kafka: Cluster, group: str) -> dict[str, float]:
    start, end = kafka.extent(f"weir.{group}.ledger")
    sizes = {
        f"{topic} topic, MiB": size_of(*kafka.folder.glob(f"data/*.{topic}-*")) / 2**20
        for topic in ("ledger", "policy")
    }
    return {**sizes, "ledger topic, offsets": end - start}


def run(kafka: Cluster, weir: str, folder: Path, seconds: int) -> None:
    horizon = int(seconds * HORIZON_SHARE)
    world = World(delay=horizon / 3)
    group = kafka.name("soak")
    scored, labels, output = kafka.topic("scored"), kafka.topic("labels", 2), kafka.topic("out")
    common = [weir, "-b", kafka.address, "--labels", f"kafka:{labels}", *COSTS, "--segment", "shop"]
    common += ["--horizon", f"{horizon}s", "--window", f"{horizon // 3}s,{2 * horizon}s"]
    common += ["--retune", "10s", "--retune-window", f"{2 * horizon}s", "--unlabelled", "random"]
    topics = ["-G", group, f"kafka:{scored}", "--output", f"kafka:{output}"]
    member, piped = Instance("group", common + topics, folder), Instance("pipe", common, folder)
    kcat = ["kcat", "-P", "-b", kafka.address, "-X", "enable.idempotence=true", "-t"]
    writers = [subprocess.Popen([*kcat, name], stdin=subprocess.PIPE) for name in (scored, labels)]
    samples: dict[str, list[float]] = defaultdict(list)
    try:
        wait_until(lambda: "now the learner" in member.log.read_text())
        began = time.monotonic()
        for step in range(seconds * STEPS):
            time.sleep(max(0, began + step / STEPS - time.monotonic()))
            events = world.events(time.time(), RATE // STEPS)
            send(writers[0].stdin, events)
            send(piped.process.stdin, events)
            send(writers[1].stdin, world.labels(time.time()))
            if step % STEPS == 0:
                assert all(b"weir_decisions_total" in one.get("metrics") for one in (member, piped))
            if step % (5 * STEPS) == 0:
                sample = {**member.measure(), **piped.measure(), **measure_topics(kafka, group)}
                for name, value in sample.items():
                    samples[name].append(value)
                with (folder / "samples.jsonl").open("a") as file:
                    print(json.dumps(sample), file=file)
        for writer in writers:
            writer.communicate()
        grew = report(samples)
        for one in member, piped:
            wait_until(lambda: one.stats()["labels"]["matched"] == len(world.labelled))
            wait_until(lambda: one.stats()["total"]["events"] == len(world.positives))
            stats = one.stats()
            one.process.send_signal(signal.SIGTERM)
            assert one.process.wait(60) == 0, one.log.read_text()
            decisions = kafka.read(output) if one is member else one.output.read_bytes()
            world.check(decisions.splitlines(), stats)
            print(f"{one.name}: {stats['policy']['version']} policies")
    finally:
        for process in member.process, piped.process, *writers:
            process.kill()
    print(
        f"Each of {len(world.positives):,} events and {len(world.labelled):,} labels counts once."
    )
    assert not grew, f"not level: {grew}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("weir")
    parser.add_argument("minutes", nargs="?", type=float, default=30)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="weir-soak-"))
    print(f"The logs and samples are in {folder}", flush=True)
    kafka = Cluster(folder / "broker")
    try:
        run(kafka, options.weir, folder, int(options.minutes * 60))
    finally:
        kafka.control("clean")


if __name__ == "__main__":
    main()
