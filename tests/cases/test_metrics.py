"""/metrics, as a real Prometheus reads it, and the queries that configs/ makes of it."""

import json
import re
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import yaml

from serving import Server

ROOT = Path(__file__).resolve().parents[2]
COSTS = ("--cost-fp", 5, "--cost-fn", "amount")
SEGMENTS = ['a"} 1\nweir_forged 1', "back\\slash\\n", "<script>alert(1)</script>", "é\r\t,="]


def samples(server):
    lines = (line.rpartition(" ") for line in server.request("/metrics").text.split("\n")[:-1])
    return {name: float(value) for name, _, value in lines if name[0] != "#"}


@contextmanager
def prometheus(server, folder):
    """Gives a function from a query to its result. The config is the example, sped up."""
    example = ROOT / "configs/prometheus/prometheus.yml"
    config = yaml.safe_load(example.read_text())
    config["rule_files"] = [str(example.with_name(name)) for name in config["rule_files"]]
    config["global"] = {"evaluation_interval": "200ms"}
    config["scrape_configs"][0].update(
        job_name="weir",
        scrape_interval="1s",
        static_configs=[{"targets": ["%s:%d" % server.address]}],
    )
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
    log = folder / "prometheus.log"
    with open(log, "wb") as file:
        process = subprocess.Popen(
            [*command, "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=file
        )

    def query(expression):
        with closing(HTTPConnection(address)) as link:
            link.request("GET", "/api/v1/query?" + urlencode({"query": expression}))
            answer = json.load(link.getresponse())
        assert answer["status"] == "success", (expression, answer)
        return [item for item in answer["data"]["result"] if item["value"][1] != "NaN"]

    try:
        server.live.wait_until(
            lambda: "Server is ready" in log.read_text() or process.poll() is not None
        )
        assert process.poll() is None, log.read_text()
        address = re.search(r"Listening on.* address=(\S+)", log.read_text())[1]
        yield query
    finally:
        process.kill()
        process.wait()


def grafana_queries():
    dashboard = json.loads((ROOT / "configs/grafana/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"]:
        if found := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            queries.append(f"count by ({found[2]}) ({found[1]})")
    values = {"job": "weir", "window": "1d", "__rate_interval": "1m"}
    return [re.sub(r"\$(\w+)", lambda name: values[name[1]], query) for query in queries]


def test_prometheus_takes_the_page_and_answers_each_query_of_the_dashboard(weir):
    more = ("--retune", "1h", "--segment", "country", "--shadow", "old:--threshold 0.5")
    server = Server(weir, *COSTS, *more, stdout=subprocess.DEVNULL)
    server.live.send(weir("sample", "-n", 8000).stdout)
    server.live.send(
        [{"id": name, "score": 0.5, "amount": 1, "country": name} for name in SEGMENTS]
    )
    server.stats_at(8000 + len(SEGMENTS))
    weir.run(["promtool", "check", "metrics"], stdin=server.request("/metrics").text)

    with prometheus(server, weir.folder) as query:

        def has_seen_traffic():
            server.live.send({"score": 0.5, "amount": 1, "label": 0})
            return query("rate(weir_score_count[1m]) > 0")

        server.live.wait_until(has_seen_traffic)
        assert len(grafana_queries()) > 25
        assert [text for text in grafana_queries() if not query(text)] == []
        server.live.wait_until(lambda: query('job_window:weir_cost_per_event:ratio{window="30d"}'))
        names = {item["metric"]["segment"] for item in query("weir_segment_events")}
        assert names >= set(SEGMENTS) and not query("weir_forged")


def test_the_metrics_agree_with_the_output_and_the_stats(weir):
    server = Server(weir, *COSTS, "--horizon", "1d")
    events = [
        {"id": 1, "ts": 100, "score": 0.9, "amount": 50},
        {"id": 2, "ts": 101, "score": 0.01, "amount": 30},
        {"id": 3, "ts": 102, "score": 0.05, "amount": 10},
        {"id": 4, "ts": 103, "score": 7, "amount": 10},
    ]
    server.live.send([*events, {"id": 2, "ts": 104, "label": 1}, {"id": 9, "ts": 105, "label": 1}])
    assert [server.live.receive()["decision"] for _ in events] == ["flag", "pass", "pass", "error"]
    server.live.wait_until(lambda: samples(server).get('weir_labels_total{result="orphan"}'))
    found = samples(server)
    wanted = {
        'weir_decisions_total{decision="flag"}': 1,
        'weir_decisions_total{decision="pass"}': 2,
        'weir_decisions_total{decision="error"}': 1,
        'weir_errors_total{cause="score"}': 1,
        "weir_expected_cost_total": 0.1 * 5 + 0.01 * 30 + 0.05 * 10,
        'weir_score_bucket{le="0.01"}': 1,
        "weir_score_count": 3,
        "weir_last_event_timestamp_seconds": 102,
        'weir_labels_total{result="matched"}': 1,
        "weir_last_label_timestamp_seconds": 105,
        "weir_reported_loss_total": 30,
        "weir_pending_events": 2,
        'weir_window_cost{window="1h",kind="known"}': 30,
        'weir_window_recall{window="1h",kind="known"}': 0,
        'weir_window_settled{window="1h"}': 1 / 3,
        "weir_policy_holding": 0,
    }
    assert {name: round(found[name], 9) for name in wanted} == {
        name: round(value, 9) for name, value in wanted.items()
    }
    assert 'weir_window_precision{window="1h",kind="known"}' not in found


def test_the_count_of_orphans_never_falls(weir):
    server = Server(weir, *COSTS, "--horizon", "1d")
    events = [{"id": n, "ts": 100 + n, "score": 0.9, "amount": 50} for n in (1, 2)]
    server.live.send([events[0], {"id": 2, "ts": 101, "label": 1}, events[1]])
    server.live.wait_until(lambda: samples(server).get('weir_labels_total{result="matched"}'))
    assert samples(server)['weir_labels_total{result="orphan"}'] == 1


def test_each_declared_metric_has_a_sample(weir):
    more = ("--segment", "country", "--shadow", "old:--threshold 0.5", "--horizon", "1d")
    server = Server(weir, "--threshold", 0.1, *COSTS, *more, stdout=subprocess.DEVNULL)
    server.live.send(weir("sample", "-n", 8000).stdout)
    server.stats_at(8000)
    declared = re.findall(r"^\| `(\w+)`", weir("reference", "metrics").text, re.MULTILINE)
    assert re.findall(r"# TYPE (\w+)", server.request("/metrics").text) == declared


def test_a_value_stays_on_its_line_of_the_log(weir):
    records = [{"id": 1, "score": 0.5, "label": name} for name in SEGMENTS]
    args = ("--threshold", 0.5, "--horizon", "1d")
    lines = weir(*args, stdin=records).stderr.splitlines()
    assert len(lines) == len(SEGMENTS) and all(line.startswith("weir: ") for line in lines)
    lines = weir(*args, "--log-format", "json", stdin=records).stderr.splitlines()
    assert all(name in json.loads(line)["message"] for name, line in zip(SEGMENTS, lines))


def test_the_manual_is_current(weir):
    made = weir("reference", "metrics").text
    assert (
        made == (ROOT / "docs/metrics.md").read_text()
    ), "weir reference metrics > docs/metrics.md"
