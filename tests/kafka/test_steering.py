"""weir policy, on a group."""

import json

from kafka.history import COSTS, History


def test_a_group_s_policy_is_read_and_steered(weir, kafka, job):
    def policy(*words):
        return json.loads(weir("policy", *words, *job.member, "--json").stdout)

    assert "no policy" in weir("policy", "list", *job.member, exit=2).stderr
    history = History.of(20_000, days=4, delay=60, skew=20)
    kafka.produce(job.events, history.events)
    kafka.produce(job.labels, history.labels)
    run = (*job.joined, *COSTS, "--horizon", "5d", "--retune", "6h", "--explain")
    newest = weir(*run, "-e", stats=True).stats["policy"]["version"]
    listed = policy("list")
    assert listed["policy"]["version"] == listed["versions"][-1]["version"] == newest > 1
    thresholds = [version["threshold"] for version in listed["versions"]]
    assert thresholds[0] == 0.25 and all(0 < threshold < 1 for threshold in thresholds)
    assert policy("show", 1)["rules"][0]["curve"]
    assert "no policy" in weir("policy", "pin", 999, *job.member, exit=2).stderr

    assert not policy("pin", 1)["obeyed"]
    live = weir.start(*run)
    live.wait_until(lambda: policy("list")["policy"]["state"] == "frozen")
    assert policy("show")["version"] == 1
    policy("resume")
    live.wait_until(lambda: policy("list")["policy"]["state"] != "frozen")
    policy("pin", 0)
    live.wait_until(lambda: policy("list")["policy"]["version"] == 0)
    live.terminate()
    live.finish()


def test_a_new_threshold_replaces_what_a_group_has_learned(weir, kafka, job):
    history = History.of(20_000, days=4, delay=60, skew=20)
    kafka.produce(job.events, history.events)
    kafka.produce(job.labels, history.labels)
    run = (*job.joined, *COSTS, "--horizon", "5d", "-e")
    learned = weir(*run, "--retune", "6h", stats=True).stats["policy"]["version"]
    for name in "first", "second":
        kafka.produce(job.events, [{"id": name, "score": 0.01}])
        stats = weir(*run, "--threshold", 0.001, stats=True).stats
        assert (stats["policy"]["version"], stats["policy"]["threshold"]) == (learned + 1, 0.001)
    decided = {record["id"]: record["decision"] for record in kafka.records(job.output)}
    assert decided["first"] == decided["second"] == "flag"
    listed = json.loads(weir("policy", "list", *job.member, "--json").stdout)
    assert listed["versions"][-1]["version"] == learned + 1
