"""A group of three that is killed, joined, left and paused while its broker restarts.

    python3 -m kafka.chaos WEIR [--events N] [--kills N] [--seed N]

At the end a read_committed reader must see each event's decision once, and the group's totals must
equal an independent count. test_group.py runs a short form.
"""

import argparse
import json
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from kafka.cluster import Cluster, wait_until
from kafka.history import COSTS, History

SESSION = 2  # seconds


class Feeder(threading.Thread):
    """Writes the history to its topics at an even pace, so that there is always work in flight."""

    def __init__(self, kafka: Cluster, topics: dict[str, list[bytes]], seconds: float) -> None:
        super().__init__(daemon=True)
        self.kafka, self.topics, self.steps = kafka, topics, int(seconds * 20)
        self.turn = threading.Lock()

    def run(self) -> None:
        options = ["-X", "enable.idempotence=true", "-X", "reconnect.backoff.max.ms=200"]
        command = ["kcat", "-P", "-E", "-b", self.kafka.address, *options, "-t"]
        writers = [
            subprocess.Popen([*command, topic], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
            for topic in self.topics
        ]
        for step in range(self.steps):
            with self.turn:
                for writer, lines in zip(writers, self.topics.values()):
                    start, end = (n * len(lines) // self.steps for n in (step, step + 1))
                    assert writer.stdin
                    writer.stdin.write(b"".join(line + b"\n" for line in lines[start:end]))
                    writer.stdin.flush()
            time.sleep(0.05)
        for writer in writers:
            writer.communicate()


class Group:
    def __init__(self, command: list[str], folder: Path) -> None:
        self.command, self.folder = command, folder
        self.logs: dict[subprocess.Popen[bytes], Path] = {}
        self.live: list[subprocess.Popen[bytes]] = []
        self.done: Counter[str] = Counter()

    def start(self, *more: str) -> None:
        """One instance in three has a state folder, which is new."""
        n = len(self.logs)
        state = ["--state", str(self.folder / f"state-{n}")] if n % 3 == 0 else []
        path = self.folder / f"chaos-{n}.log"
        with path.open("wb") as log:
            self.live.append(subprocess.Popen([*self.command, *state, *more], stderr=log))
        self.logs[self.live[-1]] = path

    def is_learner(self, instance: subprocess.Popen[bytes]) -> bool:
        log = self.logs[instance].read_text()
        return log.count("now the learner") > log.count("no longer the learner")

    def has_started(self, instance: subprocess.Popen[bytes]) -> bool:
        """weir catches SIGTERM once all is open. Until then, a silent broker ends it."""
        assert instance.poll() is None, self.logs[instance].read_text()
        status = Path(f"/proc/{instance.pid}/status").read_text()
        caught = int(status.split("SigCgt:")[1].split()[0], 16)
        return bool(caught & (1 << (signal.SIGTERM - 1)))

    def end(self, instance: subprocess.Popen[bytes], how: signal.Signals | None) -> None:
        self.live.remove(instance)
        if how:
            assert instance.poll() is None, self.logs[instance].read_text()
            instance.send_signal(how)
        expected = -signal.SIGKILL if how == signal.SIGKILL else 0
        assert instance.wait(600) == expected, self.logs[instance].read_text()


def disturb(kafka: Cluster, group: Group, feeder: Feeder, act: str, draw: random.Random) -> None:
    if act != "kill":
        wait_until(lambda: all(map(group.has_started, group.live)))
    learners = [instance for instance in group.live if group.is_learner(instance)]
    victim = draw.choice(learners if learners and draw.random() < 0.5 else group.live)
    group.done[f"{act}{' (the learner)' * (victim in learners and act != 'restart')}"] += 1
    if act == "kill":
        group.end(victim, signal.SIGKILL)
        group.start()
    elif act == "join and leave":
        group.start()
        time.sleep(1)
        group.end(victim, signal.SIGTERM)
    elif act == "pause":
        victim.send_signal(signal.SIGSTOP)
        time.sleep(SESSION + 2)
        victim.send_signal(signal.SIGCONT)
    else:
        with feeder.turn:
            kafka.control("restart")


def run(
    kafka: Cluster, weir: str, folder: Path, events: int, kills: int, seed: int
) -> Counter[str]:
    """Returns what was done to the group."""
    draw = random.Random(seed)
    history = History.of(events, days=120)
    name = kafka.name("chaos")
    scored, labels, output = kafka.topic("scored", 6), kafka.topic("labels", 2), kafka.topic("out")
    command = [weir, "-b", kafka.address, "-G", name, f"kafka:{scored}", *COSTS, "--horizon", "20d"]
    command += ["--labels", f"kafka:{labels}", "--output", f"kafka:{output}"]
    command += ["-X", f"session.timeout.ms={SESSION * 1000}", "-X", "heartbeat.interval.ms=200"]
    acts = ["kill"] * kills + ["join and leave", "pause"] * (1 + kills // 15)
    acts.append("restart")
    draw.shuffle(acts)

    group = Group(command, folder)
    feeder = Feeder(kafka, {scored: history.events, labels: history.labels}, len(acts) * 3.5)
    try:
        for _ in range(3):
            group.start()
        feeder.start()
        for act in acts:
            # A blow counts only if it hits a group that is at work again.
            before = kafka.committed(name, scored, 6)
            wait_until(lambda: kafka.committed(name, scored, 6) > before or before == events)
            time.sleep(draw.random())
            group.done["blows after the input ended"] += not feeder.is_alive()
            disturb(kafka, group, feeder, act, draw)
        feeder.join()
        wait_until(lambda: all(map(group.has_started, group.live)))
        group.start("-e", "--stats", str(folder / "stats.json"))
        group.end(group.live[-1], None)
        while group.live:
            group.end(group.live[0], signal.SIGTERM)
    finally:
        for instance in group.live:
            instance.kill()
    history.check_decisions(kafka.read(output).splitlines())
    history.check_stats(json.loads((folder / "stats.json").read_text()))
    uncommitted = kafka.read(output, "-f", ".", "-X", "isolation.level=read_uncommitted")
    group.done["decisions aborted"] = len(uncommitted) - events
    return group.done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("weir")
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="weir-chaos-"))
    print(f"The instances' logs are in {folder}", flush=True)
    kafka = Cluster(folder / "broker")
    try:
        done = run(kafka, options.weir, folder, options.events, options.kills, options.seed)
    finally:
        kafka.control("clean")
    for what, count in sorted(done.items()):
        print(f"{count:8} {what}")
    print(f"Each of {options.events:,} events was decided once, and the totals are right.")


if __name__ == "__main__":
    main()
