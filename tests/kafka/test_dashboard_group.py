"""The pages of a group's instances."""

from kafka.history import COSTS, History
from kafka.test_group import feed
from serving import Server


def test_any_instance_shows_the_group_s_figures(weir, kafka, job, browser):
    args = (*job.joined, *COSTS, "--horizon", "5d", "--retune", "6h")
    learner = Server(weir, *args)
    learner.live.wait_until(lambda: "now the learner" in learner.live.log)
    follower = Server(weir, *args)
    feed(kafka, job, History.of(10_000, days=3))

    for server in (learner, follower):
        server.stats_at(10_000)
        server.wait_for_health()
        browser.get(server.url)
        browser.wait_until(lambda: browser.text("#events .note") == "10,000 in all")
        browser.wait_until(lambda: browser.texts("#lead .line"))
        assert browser.text("#lag .figure").replace(",", "").isdigit()
        assert ("the whole group" in browser.text("#clock")) == (server is follower)
        assert ("weir_window_cost{" in server.request("/metrics").text) == (server is learner)
