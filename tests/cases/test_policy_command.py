"""weir policy, on a state folder."""

import json
import re
from unittest.mock import ANY

import pytest

RUN = ("--cost-fp", 5, "--cost-fn", 200, "--retune", "6h", "--state", "state", "--explain")


def policy(weir, *words):
    return json.loads(weir("policy", *words, "--state", "state", "--json").stdout)


@pytest.fixture
def learned(weir):
    """Leaves a state with a few policies, and gives its last statistics' `policy`."""
    events = weir("sample", "-n", 30_000).stdout
    return weir(*RUN, "--only", "flag", stdin=events, stats=True).stats["policy"]


def test_list_and_show_give_what_the_run_learned(weir, learned):
    listed = policy(weir, "list")
    versions = listed["versions"]
    assert listed["policy"] == {
        **learned,
        "threshold": pytest.approx(learned["threshold"]),
        "evidence": ANY,
    }
    assert not listed["running"]
    assert [each["version"] for each in versions] == list(range(learned["version"] + 1))
    assert [each["version"] for each in versions if each["in_force"]] == [learned["version"]]
    assert (
        versions[-1]["threshold"] == listed["policy"]["threshold"]
        and versions[-1]["positives"] > 30
    )
    assert policy(weir, "show")["evidence"]["fits"] == learned["evidence"]["fits"]
    assert policy(weir, "show", 1)["rules"][0]["curve"]
    assert policy(weir, "show", 0)["rules"] == []

    table = weir("policy", "list", "--state", "state").text
    assert f"* {learned['version']}" in " ".join(table.split()) and "learning" in table
    assert "learned" in weir("policy", "show", 1, "--state", "state").text


def test_each_version_has_its_threshold(weir):
    run = weir(*RUN, stdin=weir("sample", "-n", 30_000).stdout)
    logged = [float(number) for number in re.findall(r"flags from score ([^:]+):", run.stderr)]
    listed = [each["threshold"] for each in policy(weir, "list")["versions"]]
    assert len(listed) > 2 and listed == pytest.approx([5 / 205, *logged], rel=1e-3)


def test_a_running_weir_obeys(weir, learned):
    live = weir.start(*RUN)

    def version_deciding(id):
        live.send({"id": id, "score": 0.1})
        return live.receive()["weir_policy"]

    assert version_deciding("a") == learned["version"]
    for words, version, state in [
        (("pin", 1), 1, "frozen"),
        (("pin", 0), 0, "frozen"),
        (("resume",), 0, "learning"),
        (("freeze",), 0, "frozen"),
    ]:
        policy(weir, *words)
        live.wait_until(lambda: policy(weir, "list")["waiting"] == 0)
        assert policy(weir, "list")["policy"]["state"] == state
        assert version_deciding(str(words)) == version
    live.kill()
    live.wait()
    assert weir(*RUN, stats=True).stats["policy"]["state"] == "frozen"


def test_a_command_waits_for_the_next_start(weir, learned):
    assert not policy(weir, "pin", 2)["obeyed"]
    assert "waits" in weir("policy", "list", "--state", "state").text
    assert weir(*RUN, stdin={"id": "a", "score": 0.1}).records[0]["weir_policy"] == 2


@pytest.mark.parametrize(
    "words, cause",
    [
        (("pin",), "needs a version"),
        (("pin", "1x"), "no version"),
        (("pin", 2**32), "no version"),
        (("pin", 999), "no policy"),
        (("show", 999), "no policy"),
        (("freeze", 1), "takes no version"),
        (("thaw",), "resume"),
    ],
)
def test_a_bad_request_changes_nothing(weir, words, cause):
    weir(*RUN)
    assert cause in weir("policy", *words, "--state", "state", exit=2).stderr
    assert policy(weir, "list")["waiting"] == 0


def test_it_needs_a_state_and_makes_none(weir):
    assert "--state" in weir("policy", "list", exit=2).stderr
    assert "no state" in weir("policy", "freeze", "--state", "state", exit=3).stderr
    assert not (weir.folder / "state").exists()


def test_it_takes_the_config_of_the_run(weir):
    config = weir.write("weir.yaml", "threshold: 0.5\nhorizon: 1d\nstate: state\n")
    weir("--config", config)
    assert "static" in weir("policy", "list", "--config", config).text
