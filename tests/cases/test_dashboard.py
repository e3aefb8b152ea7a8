"""The dashboard, in a real browser."""

import os
import re
import signal
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest
from selenium.webdriver import ActionChains

from serving import Server

COSTS = ("--cost-fp", 5, "--cost-tp", 5, "--cost-fn", "amount", "--output", os.devnull)
LEARNING = (*COSTS, "--horizon", "6h", "--retune", "1h", "--window", "1d,30d")
START = 1767225600


def number(text):
    return float(text.replace(",", "").removesuffix("%"))


def figure(browser, card):
    return browser.text(f"#{card} .figure span")


def rows(browser, card):
    width = len(browser.texts(f"#{card} th"))
    cells = browser.texts(f"#{card} td")
    return [cells[at : at + width] for at in range(0, len(cells), width)]


def send(server, browser, records, events):
    """Returns the stats once the page has caught up with `events` in all."""
    server.live.send(records)
    browser.wait_until(lambda: browser.text("#events .note") == f"{events:,} in all")
    return server.stats_at(events)


def assert_shows(browser, block):
    assert number(figure(browser, "events")) == block["events"]
    assert browser.text("#flagged .note") == f"{block['flagged']:,} events"
    estimated = block["estimated"]
    assert number(figure(browser, "cost")) == round(estimated["cost"])
    assert f"{block['known']['cost']:,.0f} is known" in browser.text("#cost")
    assert f"Saves {100 * estimated['savings']:.3g}% " in browser.text("#cost")
    for key in ("recall", "precision"):
        assert figure(browser, key) == f"{100 * estimated[key]:.3g}%"


def test_it_follows_a_stream_through_an_outage(weir, browser):
    lines = weir("sample", "--count", 60_000, "--rate", 1200, "--delay", "10m", "--outage", "8h")
    stream = lines.stdout.splitlines()
    ends = [0] + [at + 1 for at, line in enumerate(stream) if b"score" in line]
    server = Server(weir, *LEARNING, "--shadow", "cut:--threshold 0.5", "--budget", "300/1h")

    def play(first, last):
        return send(server, browser, stream[ends[first] : ends[last]], last)

    browser.get(server.url)
    browser.wait_until(lambda: figure(browser, "trust") == "No events")

    stats = play(0, 36_000)
    assert_shows(browser, stats["windows"]["1d"])
    assert (figure(browser, "trust"), figure(browser, "learning")) == (
        "Backed by labels",
        "Learning",
    )
    assert number(figure(browser, "budget")) == stats["budget"]["spent"]
    assert rows(browser, "policies")[0][0] == f"{stats['policy']['version']} (in force)"
    shadow = stats["shadows"]["cut"]["windows"]["1d"]["estimated"]["cost"]
    assert rows(browser, "shadows")[1][2].startswith(f"{shadow:,.0f} ± ")

    stats = play(36_000, 48_000)
    assert_shows(browser, stats["windows"]["1d"])
    assert (figure(browser, "trust"), figure(browser, "learning")) == (
        "Labels are missing",
        "Holding",
    )
    assert "label feed has stopped" in browser.text("#learning")
    assert "holding" in browser.driver.title

    # A page that opens now has the history too.
    stats = play(48_000, 60_000)
    browser.get("about:blank")
    browser.get(f"{server.url}#30d")
    browser.wait_until(lambda: figure(browser, "learning") == "Learning")
    assert_shows(browser, stats["windows"]["30d"])
    newest, outage = rows(browser, "turns")[:2]
    assert (newest[1], outage[1]) == ("learning", "holding") and "label feed" in outage[2]
    assert browser.texts(".empty") == []

    plot = browser.driver.find_element("css selector", "#lead .plot")
    ActionChains(browser.driver).move_to_element(plot).perform()
    assert re.search(r"shadow cut: [\d,]+.*estimated: [\d,]+", browser.text("#lead .tip"))
    browser.driver.find_element("link text", "1d").click()
    browser.wait_until(lambda: "last 1d" in browser.text("#cost"))
    assert_shows(browser, stats["windows"]["1d"])


def test_users_text_stays_text(weir, browser):
    names = ['say "hi"', "two\nlines", "<b>bold</b>", "<img src=x>", "&amp;", "__proto__"]
    events = [
        {"score": n % 10 / 10, "amount": 50, "shop": name, "label": n % 3 == 0}
        for name in names
        for n in range(200)
    ]
    server = Server(weir, *COSTS, "--segment", "shop", "--model-field", "shop")
    browser.get(server.url)
    send(server, browser, events, len(events))
    assert sorted(row[0] for row in rows(browser, "segments")) == sorted(names)
    assert "<b>bold</b>: fitted" in browser.texts(".legend .key")
    assert browser.texts("img, #segments b, .legend b") == []


@pytest.mark.parametrize(
    "options, cost",
    [
        (("--cost-fp", 5, "--cost-fn", 200), "250"),
        (("--cost-fp", 5, "--cost-fn", 200, "--horizon", "500ev", "--window", "100ev"), "250"),
        (("--threshold", 0.5), "–"),
        (("--threshold", 0.5, "--score-kind", "raw", "--cost-fp", 5, "--cost-fn", 200), "–"),
    ],
)
def test_without_labels_an_estimate_is_unverified(weir, browser, options, cost):
    server = Server(weir, *options)
    browser.get(server.url)
    send(server, browser, [{"id": n, "score": 0.5} for n in range(100)], 100)
    assert (figure(browser, "cost"), figure(browser, "trust")) == (cost, "Unverified")
    assert figure(browser, "learning") == "Static"
    assert not re.search("NaN|undefined|null|Infinity", browser.text("body"))


def test_a_static_policy_shows_that_labels_have_stopped(weir, browser):
    events = [{"id": n, "ts": START + 60 * n, "score": 0.1, "amount": 9} for n in range(200)]
    server = Server(weir, *COSTS, "--horizon", "1h", "--unlabelled", "negative")
    browser.get(server.url)
    send(server, browser, [{**events[0], "label": 1}, *events[1:]], 200)
    assert figure(browser, "trust") == "No recent labels"


def test_it_says_when_weir_is_gone(weir, browser):
    server = Server(weir, *COSTS)
    browser.get(server.url)
    send(server, browser, {"score": 0.5, "amount": 9}, 1)
    server.live.finish()
    browser.wait_until(lambda: "does not answer" in browser.text("#alerts"))
    browser.get("about:blank")
    assert {error["source"] for error in browser.errors()} == {"network"}


def test_the_live_demo_prints_its_address(weir):
    script = Path(__file__).parents[2] / "docs/demo-live.sh"
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([script, weir.path], start_new_session=True, **pipes) as demo:
        try:
            url = re.search(r"listening on (\S+)", demo.stderr.readline())[1]
            with urlopen(url) as page:
                assert b"<title>weir</title>" in page.read()
        finally:
            os.killpg(demo.pid, signal.SIGKILL)
