"""What it costs to be watched."""

import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from typing import Iterator

from bench import inputs
from bench.harness import Bench, Entrant, Failure, Word, benchmark, call, ids, row
from bench.topics.latency import cpu_seconds

LOOP = (*inputs.COSTS, "--horizon", "1d", "--retune", "1h", "--segment", "country")
PATHS = {
    "no scrapes": "",
    "/metrics, 10 a second": "/metrics",
    "dashboard, 10 a second": "/dashboard.json",
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Scraper:
    """Asks for `path`, unless it is empty, ten times a second. Its CPU time is not weir's."""

    def __init__(self) -> None:
        self.port = free_port()
        self.path = ""
        self.answers = 0

    def aim(self, path: str) -> None:
        self.path = path

    def scrape(self, path: str) -> None:
        with suppress(OSError, HTTPException):  # between two runs
            connection = HTTPConnection("127.0.0.1", self.port)
            connection.request("GET", path)
            reply = connection.getresponse()
            reply.read()
            self.answers += reply.status == 200

    def run(self, done: threading.Event) -> None:
        while not done.wait(0.1):
            if self.path:
                threading.Thread(target=self.scrape, args=(self.path,)).start()


@contextmanager
def scraping() -> Iterator[Scraper]:
    scraper, done = Scraper(), threading.Event()
    threading.Thread(target=scraper.run, args=(done,)).start()
    try:
        yield scraper
    finally:
        done.set()
    if not scraper.answers:
        raise Failure("no scrape was answered; try a larger --scale")


@benchmark
def throughput(bench: Bench) -> None:
    """the whole loop under --listen, while it is scraped"""
    count = bench.scaled(5_000_000)
    events, labels = inputs.labelled_payments(bench, count)
    weir: list[Word] = [bench.weir, *LOOP, "--only", "flag", events, "--labels", labels]
    with scraping() as scraper:
        served: list[Word] = [*weir, "--listen", scraper.port]
        bench.race(
            count,
            *(
                Entrant(name, served, ids, prepare=partial(scraper.aim, path))
                for name, path in PATHS.items()
            ),
            Entrant("without --listen", weir, ids, prepare=partial(scraper.aim, "")),
        )


@benchmark
def alone(bench: Bench) -> None:
    """the share of a core that scrapes take, once twenty days are in and the input is silent"""
    seconds = max(2, bench.scaled(10))
    count = 480_000
    stream = call(bench.weir, "sample", "--count", count, "--rate", count / 480).encode()
    row(f"{seconds} s", "CPU %")
    with scraping() as scraper:
        words = (bench.weir, *LOOP, "--quiet", "--output", os.devnull, "--listen", scraper.port)
        with subprocess.Popen([str(word) for word in words], stdin=subprocess.PIPE) as weir:
            assert weir.stdin
            weir.stdin.write(stream)
            time.sleep(1)
            for name, path in PATHS.items():
                scraper.aim(path)
                before = cpu_seconds(weir.pid)
                time.sleep(seconds)
                row(name, f"{100 * (cpu_seconds(weir.pid) - before) / seconds:.1f}")
