"""The server of --listen."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from serving import Server

COSTS = ("--cost-fp", 1, "--cost-fn", 9)
EVENTS = [{"score": n / 10, "ts": 1767225600 + n, "label": n % 2} for n in range(10)]


@pytest.fixture
def server(weir):
    started = Server(weir, *COSTS, "--stats", "stats.jsonl")
    started.wait_for_health()
    return started


def test_stats_are_those_of_the_stats_option(weir, server):
    server.live.send(EVENTS)
    served = server.stats_at(10)
    assert server.request("/stats").headers["Content-Type"] == "application/json"
    assert len(server.live.finish().decisions) == 10
    assert served == json.loads((weir.folder / "stats.jsonl").read_text())


def test_metrics_count_decisions(server):
    server.live.send(EVENTS)
    server.stats_at(10)
    reply = server.request("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert 'weir_decisions_total{decision="flag"} 9\n' in reply.text


def test_viewers_that_come_together_all_get_figures(server):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(server.request, ["/stats"] * 8))
    assert [reply.status for reply in replies] == [200] * 8


@pytest.mark.parametrize("listen", ["0", ":0", "127.0.0.1:0", "localhost:0"])
def test_it_is_on_loopback(weir, listen):
    server = Server(weir, *COSTS, listen=listen)
    server.wait_for_health()
    with open("/proc/net/tcp") as table:
        assert f" 0100007F:{server.address[1]:04X} 00000000:0000 " in table.read()


@pytest.mark.parametrize("listen", ["http", "65536", "-1", "80x", "::1:80", "[::1]", "host:", ""])
def test_a_malformed_address_is_refused(weir, listen):
    assert "--listen" in weir(*COSTS, f"--listen={listen}", exit=2).stderr


def test_a_port_in_use_fails_before_any_output_is_touched(weir, server):
    kept = weir.write("kept.jsonl", "old\n")
    run = weir(*COSTS, "--listen", server.address[1], "--output", kept, stdin=EVENTS, exit=3)
    assert "in use" in run.stderr and str(server.address[1]) in run.stderr
    assert kept.read_text() == "old\n"


def test_a_restart_gets_its_port_back(weir, server):
    server.live.finish()
    Server(weir, *COSTS, listen=server.address[1]).wait_for_health()


def test_it_is_read_only(server):
    for method in ("POST", "PUT", "DELETE"):
        reply = server.request("/stats", method)
        assert (reply.status, reply.headers["Allow"]) == (405, "GET, HEAD")
    head = server.request("/", "HEAD")
    assert (head.status, head.text) == (200, "")
    for path in ("/stats/", "/stats.jsonl", "/../stats.jsonl"):
        assert server.request(path).status == 404
    assert server.request("/healthz?from=probe").text == "ok\n"


def test_loopback_does_not_answer_to_a_strangers_name(server):
    def status(host):
        return server.request("/healthz", headers={"Host": host}).status

    for host in ("localhost", "LocalHost:8080", "127.0.0.1:1", "[::1]:9464"):
        assert status(host) == 200
    for host in (
        "site.example",
        "localhost.site.example:80",
        "127.0.0.1.site.example",
        "[",
        "x" * 2000,
    ):
        assert status(host) == 403


def test_the_page_may_load_nothing_from_elsewhere(server):
    policy = server.request("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy


def test_stuck_clients_delay_nothing(server):
    with ExitStack() as stack:
        for opening in [b"", b"GET /stats HT", b"GET /dashboard.json HTTP/1.0\r\n\r\n"] * 20:
            stack.enter_context(socket.create_connection(server.address)).sendall(opening)
        server.live.send({"score": 0.9})
        assert server.live.receive()["decision"] == "flag"
        server.stats_at(1)
        server.live.send_signal(signal.SIGTERM)
        server.live.finish()


def test_health_fails_while_the_output_is_blocked(weir):
    events = weir.write("events.jsonl", [{"score": 0.5}] * 20_000)
    server = Server(weir, *COSTS, events, "-")
    server.live.wait_until(lambda: "stalled" in server.request("/healthz").text)
    assert server.request("/healthz").status == 503
    assert server.request("/metrics").status == 200
    for _ in range(20_000):
        server.live.receive_line()
    server.wait_for_health()
