"""The `weir` fixture, which runs the real binary in the test's own folder.

    run = weir("--threshold", 0.5, stdin=[{"score": 0.9}])    # must exit 0, unless told `exit=`
    run.decisions, run.records, run.stdout, run.stderr
    weir(..., stats=True).stats                               # the last line of --stats
    weir.write("labels.jsonl", [{"id": 1, "label": 1}])       # returns the path
    live = weir.start(...); live.send({...}); live.receive(); live.finish()

$WEIR is the binary. `weir_release` runs $WEIR_RELEASE instead, which has no sanitizers, for tests
that cap or measure memory. A sanitizer's report fails the test, however the process ends.
"""

import json
import os
import re
import select
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from browser import browser, chromium  # noqa: F401

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 60  # seconds; it only ends a test that hangs

# By default a sanitizer exits 1, which for weir means "some records could not be used".
SANITIZER_EXIT = 99
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ[name] = f"exitcode={SANITIZER_EXIT}:{os.environ.get(name, '')}"


def encode(content):
    """Bytes and text as they are; a dict as a JSON line; a sequence of these as lines."""
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return content.encode()
    if isinstance(content, dict):
        return json.dumps(content, separators=(",", ":")).encode() + b"\n"
    return b"".join(encode(item).removesuffix(b"\n") + b"\n" for item in content)


def assert_no_report(code, stderr):
    assert code != SANITIZER_EXIT and not SANITIZER_REPORT.search(stderr), stderr


@dataclass
class Run:
    code: int
    stdout: bytes
    stderr: str
    all_stats: list = field(default_factory=list)

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def decisions(self):
        return [record["decision"] for record in self.records]

    @property
    def stats(self):
        return self.all_stats[-1]

    def check(self, exit):
        """`exit` is the code expected, or None for any."""
        assert_no_report(self.code, self.stderr)
        assert exit is None or self.code == exit, f"exit {self.code}, not {exit}\n{self.stderr}"
        return self


class Live(subprocess.Popen):
    """A weir that is still running. Its stderr goes to a file, so it never blocks on that."""

    def __init__(self, command, log_path, **options):
        self.log_path = log_path
        self.unread = b""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with open(log_path, "wb") as log:
            super().__init__(command, stderr=log, **{**pipes, **options})

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def send(self, content):
        self.stdin.write(encode(content))
        self.stdin.flush()

    def receive_line(self, timeout=PATIENCE):
        while b"\n" not in self.unread:
            assert select.select([self.stdout], [], [], timeout)[0], f"no answer\n{self.log}"
            more = os.read(self.stdout.fileno(), 1 << 16)
            assert more, f"the output ended\n{self.log}"
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return line

    def receive(self, timeout=PATIENCE):
        return json.loads(self.receive_line(timeout))

    def wait_until(self, condition, timeout=PATIENCE):
        """Polls until `condition()` is true, and returns its value. weir must stay alive."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert self.poll() is None, f"exit {self.returncode}\n{self.log}"
            assert time.monotonic() < deadline, f"still waiting after {timeout} s\n{self.log}"
            time.sleep(0.02)
        return value

    def finish(self, exit=0, timeout=PATIENCE):
        """Closes stdin and waits. The result has the output that was not yet received."""
        rest = self.communicate(timeout=timeout)[0] or b""
        return Run(self.returncode, self.unread + rest, self.log).check(exit)


class Weir:
    def __init__(self, path, folder):
        self.path = str(Path(path).resolve())
        self.folder = folder
        self.started = []

    def command(self, *args):
        return [self.path, *map(str, args)]

    def environment(self, more=None):
        return {**os.environ, **(more or {})}

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(encode(content))
        return path

    def run(self, command, stdin=b"", exit=0, env=None, timeout=PATIENCE, **options):
        done = subprocess.run(
            command,
            input=encode(stdin),
            env=self.environment(env),
            timeout=timeout,
            **{"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )
        stderr = done.stderr.decode(errors="replace")
        return Run(done.returncode, done.stdout or b"", stderr).check(exit)

    def __call__(self, *args, stats=False, **options):
        """Takes the options of `run`; those that it does not know go to subprocess.run."""
        if not stats:
            return self.run(self.command(*args), **options)
        path = self.folder / "weir-stats.jsonl"
        path.unlink(missing_ok=True)
        run = self.run(self.command(*args, "--stats", path), **options)
        run.all_stats = [json.loads(line) for line in path.read_text().splitlines()]
        return run

    def shell(self, script, env=None, **options):
        """Runs a bash script in which `weir` is the binary. A failure in a pipeline counts."""
        search = f"{Path(self.path).parent}:{os.environ['PATH']}"
        command = ["bash", "-o", "pipefail", "-c", script]
        return self.run(command, env={"PATH": search, **(env or {})}, **options)

    def start(self, *args, env=None, **options):
        """Returns a Live, which is killed when the test ends. Options go to subprocess.Popen."""
        log = self.folder / f"weir-{len(self.started)}.log"
        options = {"cwd": self.folder, "env": self.environment(env), **options}
        self.started.append(Live(self.command(*args), log, **options))
        return self.started[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for live in self.started:
            live.kill()
            live.wait()
        for live in self.started:
            assert_no_report(live.returncode, live.log)


@pytest.fixture
def weir(tmp_path):
    with Weir(os.environ.get("WEIR", ROOT / "build/sanitized/weir"), tmp_path) as runner:
        yield runner


@pytest.fixture
def weir_release(tmp_path):
    with Weir(os.environ.get("WEIR_RELEASE", ROOT / "build/release/weir"), tmp_path) as runner:
        yield runner


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout, for the checks in tests/extra."""
    folder = ROOT.parent / "shared"
    assert folder.is_dir(), f"this check needs {folder}"
    return folder
