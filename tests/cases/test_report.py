"""The page of --report, in a browser."""

import pytest
from test_tune import BY_AMOUNT, COSTS, history, pairs

HTML = "</script><img src=x onerror=document.title=1><!--"


def open_report(weir, browser, command, rows, *options, **more):
    run = weir(command, "--json", "--report", "page.html", *options, stdin=rows, **more)
    browser.get((weir.folder / "page.html").as_uri())
    return run.records[0]


def drawn(browser):
    return browser.texts("figure:has(svg) h2")


def test_the_charts_of_tune(weir, browser):
    found = open_report(weir, browser, "tune", history(3000, weight=5), *BY_AMOUNT)
    assert drawn(browser) == [
        "Cost against threshold",
        "Precision against recall",
        "Reliability",
        "Where a flag pays: score and amount",
    ]
    assert browser.text(".badge") == found["recommended"]
    assert all(note in browser.text("main") for note in found["notes"])
    assert browser.driver.execute_script("return performance.getEntriesByType('resource')") == []

    cuts = browser.driver.execute_script("return JSON.parse(data.textContent).plots.cuts")
    least = min(cuts, key=lambda cut: cut["cost"])
    assert (least["score"], least["cost"]) == (
        found["best_threshold"],
        found["best_threshold_cost"],
    )


def test_the_marks_agree_with_the_filter(weir, browser):
    open_report(weir, browser, "tune", pairs((0.25, 1), (0.2499, 0)) * 5, *COSTS)
    assert sorted(browser.texts(".mark text")) == ["0.5", "from costs", "tuned"]
    assert browser.texts(".tile .figure")[:3] == ["cost", "0 ± 0", "0.25"]


def test_the_charts_of_replay(weir, browser):
    options = (*BY_AMOUNT, "--retune", "1d", "--horizon", "3d", "--shadow", "<b>x:--threshold 0.5")
    found = open_report(weir, browser, "replay", history(3000, weight=30), *options)
    assert drawn(browser) == ["Cost over time", "Total cost", "Policy over time", "Flags over time"]
    assert browser.texts(".tile .figure")[0] == f"{found['cost']:,.0f}"
    assert "shadow <b>x" in browser.texts(".legend .key")


def test_html_in_fields_labels_and_names_stays_text(weir, browser):
    rows = [
        {HTML: row["score"], f"<i>{HTML}": row["score"], "label": HTML if row["label"] else 0}
        for row in history(500)
    ]
    path = weir.write("<b>history.jsonl", rows)
    fields = ("--score-field", f"`{HTML}`", "--compare", f"`<i>{HTML}`")
    open_report(weir, browser, "tune", [], *COSTS, *fields, "--positive", HTML, path.name)
    assert browser.driver.title == "weir tune: <b>history.jsonl"
    assert {HTML, f"`{HTML}`", f"`<i>{HTML}`"} <= set(browser.texts("td"))
    assert browser.texts("img, b, td i") == [] and len(browser.texts("script")) == 2


@pytest.mark.parametrize(
    "command, rows, options",
    [
        ("tune", pairs((0, 0)), COSTS),
        ("tune", pairs((1, 1)) * 9, ("--cost-fp", "score", "--cost-fn", 0)),
        ("tune", history(400), ()),
        ("tune", history(400), (*BY_AMOUNT, "--score-kind", "raw")),
        ("tune", history(400), (*BY_AMOUNT, "--score-kind", "logit", "--model-field", "fold")),
        ("tune", history(400), (*COSTS, "--class-weight", "fold + 1")),
        ("replay", history(1), ("--threshold", 0.5)),
        ("replay", pairs((0.2, 0), (0.7, 1)), (*COSTS, "--horizon", "9ev")),
    ],
)
def test_odd_history_still_draws(weir, browser, command, rows, options):
    open_report(weir, browser, command, rows, *options)
    assert drawn(browser)
    assert not any(word in browser.text("main") for word in ("NaN", "undefined", "null"))
    assert "NaN" not in browser.driver.page_source.partition("</main>")[0]


def test_it_fits_a_phone(weir, browser):
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    open_report(weir, browser, "tune", history(1000), *BY_AMOUNT)
    width = browser.driver.execute_script("return document.documentElement.scrollWidth")
    browser.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width == 360
