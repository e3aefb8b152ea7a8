"""The join, the clock and the stats, on inputs small enough to check by eye."""

import fcntl
import json
import os
import termios
import time

import pytest

CUT = ("--threshold", 0.5)
JOIN = (*CUT, "--horizon", "1h")
T = 1767225600  # 2026-01-01T00:00:00Z


def outcomes(stats, window=None):
    known = (stats["windows"][window] if window else stats["total"])["known"]
    return {cell: known[cell] for cell in ("tp", "fp", "fn", "tn") if known[cell]}


def labels(stats):
    return {result: count for result, count in stats["labels"].items() if count}


def inline(*pairs):
    return [{"id": n, "score": score, "label": label} for n, (score, label) in enumerate(pairs)]


def event(id, second, score=0.9, **more):
    return {"id": id, "ts": T + second, "score": score, **more}


def label(id, second, value=1):
    return {"id": id, "ts": T + second, "label": value}


def test_one_class_only(weir):
    costs = ("--cost-fp", 1, "--cost-fn", 3, "--retune", "1ev")
    stats = weir(*CUT, *costs, stdin=inline((0.1, 0), (0.2, 0)), stats=True).stats
    assert outcomes(stats) == {"tn": 2}
    assert stats["total"]["known"]["recall"] is stats["total"]["known"]["precision"] is None
    assert stats["policy"]["version"] == 0


@pytest.mark.parametrize("options", [CUT, JOIN], ids=["without the join", "with it"])
def test_positive_class_is_not_guessed(weir, options):
    lines = inline((0.9, "Fraud"), (0.1, "legit"), (0.8, "pending"))
    run = weir(*options, stdin=lines, stats=True, exit=None)
    assert run.decisions == ["flag", "pass", "flag"]
    assert outcomes(run.stats) == {"tp": 1, "tn": 1}
    assert run.stats["labels"]["unknown"] == 1
    assert "pending" in run.stderr


def test_label_words(weir):
    positive = [1, 1.0, "1", "1.0", True, "TRUE", "Yes", "fraud"]
    negative = [0, 0.0, -1, "-1", False, "No", "LEGIT"]
    lines = inline(*[(0.9, word) for word in positive + negative + [None, ""]])
    stats = weir(*JOIN, stdin=lines, stats=True).stats
    assert outcomes(stats) == {"tp": len(positive), "fp": len(negative)}
    assert (stats["labels"]["unknown"], stats["pending"]) == (0, 2)


def test_own_label_words_replace_the_usual_ones(weir):
    lines = inline((0.9, "spam"), (0.9, "Phish"), (0.9, "ham"), (0.9, 1))
    words = ("--positive", "spam,phish", "--negative", "ham")
    stats = weir(*JOIN, *words, stdin=lines, stats=True, exit=None).stats
    assert (outcomes(stats), stats["labels"]["unknown"]) == ({"tp": 2, "fp": 1}, 1)


def test_labels_pair_by_id_and_have_no_output(weir):
    lines = [{"id": "a", "score": 0.9}, {"id": "b", "score": 0.1}]
    lines += [{"id": "b", "label": 0}, {"id": "a", "label": 1}, {"id": "a", "label": 1}]
    run = weir(*JOIN, stdin=lines, stats=True)
    assert run.decisions == ["flag", "pass"]
    assert outcomes(run.stats) == {"tp": 1, "tn": 1}
    assert labels(run.stats) == {"matched": 2, "duplicate": 1}


def test_label_record_without_the_join_is_an_event_with_no_score(weir):
    assert weir(*CUT, stdin=[event(1, 0), label(1, 1)], exit=1).decisions == ["flag", "error"]


@pytest.mark.parametrize(
    "written, labelled, same",
    [
        ("41", '"41"', True),
        ("41", "41.0", True),
        ('"41"', "41.0", True),
        ('"\\u00e9"', '"é"', True),
        ('"007"', "7", False),
        ('"007"', '"7"', False),
        ('"a"', '"A"', False),
        ("9007199254740992", "9007199254740993", False),
        ("123456789012345678901234567890", '"123456789012345678901234567890"', True),
    ],
)
def test_ids_are_opaque(weir, written, labelled, same):
    lines = [f'{{"id":{written},"score":0.9}}', f'{{"id":{labelled},"label":1}}']
    assert weir(*JOIN, stdin=lines, stats=True).stats["labels"]["matched"] == same


def test_large_ids_are_not_rounded(weir):
    lines = [event(2**53, 0, 0.1), event(2**53 + 1, 0, 0.9), label(2**53 + 1, 1)]
    run = weir(*JOIN, stdin=lines, stats=True)
    assert [record["id"] for record in run.records] == [2**53, 2**53 + 1]
    assert (run.stats["total"]["events"], outcomes(run.stats)) == (2, {"tp": 1})


def test_label_before_its_event(weir):
    stats = weir(*JOIN, stdin=[label(1, 0), event(1, 5)], stats=True).stats
    assert (outcomes(stats), labels(stats), stats["pending"]) == ({"tp": 1}, {"matched": 1}, 0)


def test_reversed_label_undoes_its_share(weir):
    lines = [event(1, 0, 0.1, amount=70.1), label(1, 1, 1), label(1, 2, 0)]
    stats = weir(*JOIN, "--cost-fp", 5, "--cost-fn", "amount", stdin=lines, stats=True).stats
    assert (outcomes(stats), labels(stats)) == ({"tn": 1}, {"matched": 1, "changed": 1})
    assert stats["total"]["known"]["cost"] == 0


def test_latest_label_wins_though_it_is_read_first(weir):
    stats = weir(*JOIN, stdin=[event(1, 0), label(1, 9, 0), label(1, 5, 1)], stats=True).stats
    assert outcomes(stats) == {"fp": 1}


def test_event_seen_again_is_answered_again_and_counts_once(weir):
    run = weir(*JOIN, stdin=[event(1, 0), event(1, 1), label(1, 2)], stats=True)
    assert run.decisions == ["flag", "flag"]
    assert (run.stats["total"]["events"], outcomes(run.stats)) == (1, {"tp": 1})


def test_label_past_the_horizon_is_an_orphan(weir):
    lines = [event(n, 1000 * n) for n in range(6)] + [label(0, 5000), label(5, 5000)]
    stats = weir(*JOIN, stdin=lines, stats=True).stats
    assert labels(stats) == {"matched": 1, "orphan": 1}
    assert stats["pending"] == 3


@pytest.mark.parametrize(
    "mode, settled",
    [("unknown", {}), ("negative", {"fp": 1, "tn": 1}), ("passed-negative", {"tn": 1})],
)
def test_silence_at_the_horizon(weir, mode, settled):
    lines = [event(1, 0, 0.9), event(2, 0, 0.1), event(3, 2000, 0.1), event(4, 4000, 0.1)]
    stats = weir(*JOIN, "--unlabelled", mode, stdin=lines, stats=True).stats
    assert (outcomes(stats), stats["pending"]) == (settled, 2)


def test_equal_and_late_times(weir):
    lines = [{"id": n, "ts": ts, "score": 0.9} for n, ts in enumerate((100, 100, 99))]
    stats = weir(*JOIN, "--window", "60s", stdin=lines, stats=True).stats
    assert stats["windows"]["60s"]["events"] == 3
    assert stats["time"] == "1970-01-01T00:01:40Z"


@pytest.mark.parametrize(
    "time",
    ["2026-01-01T00:00:00Z", "2026-01-01 00:00:00", "2026-01-01T05:30:00.000+05:30"]
    + [T, str(T), float(T), T * 10**3, T * 10**6, T * 10**9],
)
def test_forms_of_time(weir, time):
    run = weir(*JOIN, stdin={"id": 1, "ts": time, "score": 0.9}, stats=True, env={"TZ": "EST5"})
    assert run.stats["time"] == "2026-01-01T00:00:00Z"


def test_one_wild_time_expires_nothing(weir):
    lines = [event(1, 0), event(2, 10**8), event(3, 2), label(1, 3)]
    stats = weir(*JOIN, "--unlabelled", "negative", stdin=lines, stats=True).stats
    assert (outcomes(stats), stats["time"]) == ({"tp": 1}, "2026-01-01T00:00:03Z")


def test_confirmed_jump_moves_the_clock(weir):
    lines = [event("old", 0)] + [event(n, 86400 + n) for n in range(100)]
    stats = weir(*JOIN, "--unlabelled", "negative", stdin=lines, stats=True).stats
    assert (outcomes(stats), stats["pending"]) == ({"fp": 1}, 100)


def test_window_keeps_no_residue_of_what_has_left(weir):
    amounts = [1e15 + 0.25, 0.1, 1e9 / 3, 0.7]
    lines = [event(n, n, 0.1, amount=amount, label=1) for n, amount in enumerate(amounts)]
    lines += [event("new", 1000, 0.1, amount=0.25, label=1)]
    options = ("--cost-fp", 5, "--cost-fn", "amount", "--window", "60s,1ev")
    windows = weir(*JOIN, *options, stdin=lines, stats=True).stats["windows"]
    assert windows["60s"]["known"]["cost"] == windows["1ev"]["known"]["cost"] == 0.25


def test_default_windows(weir):
    stats = weir(*CUT, "--horizon", "90d", stdin=event(1, 0), stats=True).stats
    assert list(stats["windows"]) == ["1h", "1d", "30d", "180d"]


def test_fields_of_other_names(weir):
    lines = [{"tx": {"key": "a"}, "at": T, "p": 0.9}, {"tx": {"key": "a"}, "at": T + 1, "y": 1}]
    names = ("--id-field", "tx.key", "--time-field", "at", "--score-field", "p")
    stats = weir(*JOIN, *names, "--label-field", "y", stdin=lines, stats=True).stats
    assert (outcomes(stats), stats["time"]) == ({"tp": 1}, "2026-01-01T00:00:01Z")


def test_chargeback_feed_with_its_own_shape(weir):
    feed = weir.write("chargebacks.jsonl", [{"payment": 2, "filed": T + 9, "score": 0.3}])
    shape = ("--labels-id-field", "payment", "--labels-time-field", "filed")
    lines = [event(1, 0), event(2, 1, 0.1)]
    run = weir(*CUT, "--labels", feed, *shape, "--labels-value", "fraud", stdin=lines, stats=True)
    assert run.decisions == ["flag", "pass"]
    assert (outcomes(run.stats), run.stats["time"]) == ({"fn": 1}, "2026-01-01T00:00:09Z")


def test_bad_line_among_the_labels_costs_that_line_alone(weir):
    feed = weir.write("labels.jsonl", [label(1, 5), "oops", label(2, 6)])
    run = weir(*CUT, "--labels", feed, stdin=[event(1, 0), event(2, 1)], stats=True, exit=1)
    assert (run.decisions, outcomes(run.stats)) == (["flag", "flag"], {"tp": 2})
    assert "labels.jsonl" in run.stderr


def test_quiet_label_pipe_holds_back_no_decision(weir):
    os.mkfifo(weir.folder / "feed")
    feed = os.open(weir.folder / "feed", os.O_RDWR)
    live = weir.start(*CUT, "--labels", "feed", "--stats", "stats.jsonl")
    live.send(event(1, 0))
    assert live.receive()["decision"] == "flag"
    os.write(feed, b'{"id":1,"label":1}\n')
    os.close(feed)
    live.finish()
    assert outcomes(json.loads((weir.folder / "stats.jsonl").read_text())) == {"tp": 1}


def test_stats_every_so_many_events_and_at_exit(weir):
    lines = [event(n, n) for n in range(25)]
    run = weir(*JOIN, "--stats-every", "10ev", stdin=lines, stats=True)
    assert [stats["total"]["events"] for stats in run.all_stats] == [10, 20, 25]


def test_stats_every_so_often_by_event_time(weir):
    lines = [event(n, n) for n in range(210)]
    run = weir(*JOIN, "--stats-every", "1m", stdin=lines, stats=True)
    counts = [stats["total"]["events"] for stats in run.all_stats]
    assert counts == pytest.approx([60, 120, 180, 210], abs=1)


def test_keys_of_the_stats(weir):
    stats = weir(*JOIN, stdin=event(1, 0), stats=True).stats

    def has(part, keys):
        assert set(part) >= set(keys.split())

    has(stats, "time errors pending labels policy total windows segments shadows")
    has(stats["labels"], "matched duplicate changed orphan unknown")
    has(stats["policy"], "version state reason threshold")
    assert (stats["policy"]["state"], stats["policy"]["threshold"]) == ("static", 0.5)
    for block in (stats["total"], *stats["windows"].values()):
        has(block, "events flagged passed settled known estimated")
        has(block["known"], "tp fp fn tn cost recall precision")
        has(block["estimated"], "basis blind cost cost_sd recall recall_sd")
        has(block["estimated"], "precision precision_sd savings")


def in_parts(weir, options, *parts):
    """The stats of a run that reads each part alone, and of one that reads them at once."""
    live = weir.start(*options, "--stats", "parts.jsonl")
    for part in parts:
        live.send(part)
        live.wait_until(lambda: fcntl.ioctl(live.stdin, termios.FIONREAD, bytes(4)) == bytes(4))
    live.finish()
    whole = weir(*options, stdin=[line for part in parts for line in part], stats=True)
    lines = (weir.folder / "parts.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines], whole.all_stats


@pytest.mark.parametrize("lead", [[], [label(1, 0)]], ids=["alone", "after a label"])
@pytest.mark.parametrize("count", [1, 3])
def test_first_events_without_times_leave_history_its_clock(weir, count, lead):
    first = [[{"id": -n, "score": 0.9}] for n in range(count)]
    history = [event(n, 1000 * n) for n in range(1, 20)]
    options = (*JOIN, "--unlabelled", "negative", "--stats-every", "1h")
    slow, fast = in_parts(weir, options, lead, *first, [label(0, 5)], history)
    assert slow == fast
    assert (slow[-1]["time"], slow[-1]["pending"]) == ("2026-01-01T05:16:40Z", 4)
    assert outcomes(slow[-1])["tp"] == 1 + len(lead)


def test_labels_with_times_before_events_without(weir):
    events = [[{"id": n, "score": 0.9}] for n in range(3)]
    for stats in in_parts(weir, JOIN, [label(0, 0)], [label(2, 9)], *events, [label(1, 9000)]):
        assert (labels(stats[-1]), outcomes(stats[-1])) == ({"matched": 3}, {"tp": 3})
        assert stats[-1]["time"] >= time.strftime("%FT%T", time.gmtime(time.time() - 600))


def test_labels_before_the_first_event_keep_their_times(weir):
    lead = [label(1, 9, 0), label(1, 5), label(2, 100), label(3, 200)]
    slow, fast = in_parts(weir, (*JOIN, "--stats-every", "1m"), lead, [event(1, 200)])
    assert slow == fast and outcomes(slow[-1]) == {"fp": 1}


def test_a_budget_counts_the_flags_from_before_the_wall_clock(weir):
    live = weir.start(*CUT, "--budget", "1/3650d", "--stats", "-", "--stats-every", "1s")
    live.send({"score": 0.9})
    assert live.receive()["decision"] == "flag"
    assert live.receive()["windows"]["1h"]["flagged"] == 1
    live.send({"score": 1})
    assert [each["decision"] for each in live.finish().records if "score" in each] == ["pass"]


def test_a_few_events_without_times_are_shown_at_the_present(weir):
    lines = [{"id": 1, "score": 0.9}, {"id": 1, "label": 1}]
    start = time.time()
    assert weir(*JOIN, stdin=lines, stats=True).stats["last_label"] >= start


@pytest.mark.parametrize("option", ["--segment", "--model-field", "--time-field"])
def test_a_misspelt_field_is_named(weir, option):
    lines = [event(n, n, shop=5) for n in range(2)]
    assert weir(*JOIN, option, "shop", stdin=lines).stderr == ""
    (warning,) = weir(*JOIN, option, "shoq", stdin=lines).stderr.splitlines()
    assert "id, ts, score, shop" in warning and option in warning


def test_events_without_times_do_not_spend_a_budget_on_first_comers(weir):
    scores = [{"score": 0.5 + n * 7919 % 5000 / 10_000} for n in range(900)]
    live = weir.start(*CUT, "--budget", "100/3650d")
    live.send(scores)
    assert [live.receive()["decision"] for _ in scores].count("flag") < 50


@pytest.mark.parametrize("miss", [200, 3, 9, 17, 1e9])
def test_a_score_equal_to_the_reported_threshold_flags(weir, miss):
    costs = ("--cost-fp", 5, "--cost-fn", miss)
    threshold = weir(*costs, stats=True).stats["policy"]["threshold"]
    assert threshold == pytest.approx(5 / (5 + miss), rel=1e-13)
    assert weir(*costs, stdin=[{"score": threshold}]).decisions == ["flag"]
