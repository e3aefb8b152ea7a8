"""The examples in configs/. That for Kafka is in tests/kafka/test_operating.py."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = ROOT / "configs"
ALERTS = CONFIGS / "prometheus/alerts.yml"


@pytest.mark.parametrize(
    "name, here", [("pipe.yaml", []), ("review-queue.yaml", ["--state", "state", "--listen", 0])]
)
def test_an_example_takes_the_records_that_it_shows(weir, name, here):
    records = re.findall(r'^#.*?(\{".*\})$', (CONFIGS / name).read_text(), re.MULTILINE)
    args = ("--config", CONFIGS / name, *here)
    log = weir("check", *args, stdin=records).stderr
    assert "1 event tried" in log and "warning" not in log
    assert len(weir(*args, stdin=records).records) == 1


def test_the_alerts_pass_their_own_tests(weir):
    weir.run(["promtool", "check", "config", ALERTS.with_name("prometheus.yml")])
    weir.run(["promtool", "test", "rules", ALERTS.with_name("alerts_test.yml")])


def test_each_alert_is_tested_and_explained_and_uses_real_metrics(weir):
    for alert in re.findall(r"- alert: (\w+)", ALERTS.read_text()):
        assert f"alertname: {alert}" in ALERTS.with_name("alerts_test.yml").read_text()
        assert f"### {alert}" in (ROOT / "docs/operating.md").read_text()
    manual = weir("reference", "metrics").text
    for metric in re.findall(r"(?<!:)\bweir_\w+", ALERTS.read_text()):
        assert f"`{metric}`" in manual
