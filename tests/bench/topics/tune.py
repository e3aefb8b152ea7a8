"""weir tune and weir replay on labelled history."""

from pathlib import Path

from bench import inputs, peers
from bench.harness import Bench, Entrant, benchmark, call, row

CARDS = Path("../shared/data/cards.csv.xz")
CARD_ROWS = 1_350_990


def history(bench: Bench, count: int) -> Path:
    """`weir sample` as CSV, at 400 payments an hour."""
    script = """
        echo ts,score,amount,label > "$0"
        "$@" | awk -F '[:,}]' -v OFS=, '{ print $4, $6, $8, $14 }' >> "$0"
    """
    sample = (bench.weir, "sample", "--count", count, "--rate", 400, "--label-style", "inline")
    return inputs.cached(f"history-{count}.csv", lambda to: call("sh", "-c", script, to, *sample))


def cards(bench: Bench) -> tuple[Path, int]:
    """The public card payments, if they are beside the checkout; or else as many of the sample."""
    if bench.scale != 1 or not CARDS.exists():
        print("  on generated payments")
        return history(bench, bench.scaled(CARD_ROWS)), bench.scaled(CARD_ROWS)
    script = 'xz -dc "$0" > "$1"'
    return inputs.cached("cards.csv", lambda to: call("sh", "-c", script, CARDS, to)), CARD_ROWS


def tune(bench: Bench, name: str, path: Path) -> Entrant:
    return Entrant(name, [bench.weir, "tune", *inputs.COSTS, path])


@benchmark
def against_scikit_learn(bench: Bench) -> None:
    """four methods and the exact cut, against a search of 200 cuts; five folds, reading included"""
    path, count = cards(bench)
    entrants = [tune(bench, "weir tune", path)]
    if python := peers.scikit_learn():
        search = [python, peers.PROGRAMS / "tuned_threshold.py", path]
        entrants.append(Entrant("TunedThresholdClassifierCV", search))
    bench.race(count, *entrants)


@benchmark
def scaling(bench: Bench) -> None:
    """weir tune on ten times the rows"""
    counts = [bench.scaled(CARD_ROWS) * times for times in (1, 10)]
    timings = bench.best(*(tune(bench, f"{n} rows", history(bench, n)) for n in counts))
    row("", "wall s", "CPU s", "peak MiB", "wall x", "CPU x")
    for count, own in zip(counts, timings):
        times = (f"{own.wall:.3f}", f"{own.cpu:.3f}", f"{own.peak_bytes / 2**20:.1f}")
        ratios = (f"{own.wall / timings[0].wall:.2f}", f"{own.cpu / timings[0].cpu:.2f}")
        row(f"{count:,} rows", *times, *ratios)


@benchmark
def replay(bench: Bench) -> None:
    """weir replay with chargebacks, refitting each day and each hour"""
    path, count = cards(bench)
    world = ("--feedback", "chargebacks", "--unlabelled", "passed-negative", "--label-delay", "10d")
    command = (bench.weir, "replay", *inputs.COSTS, *world, path, "--retune")
    bench.race(count, *(Entrant(f"--retune {span}", [*command, span]) for span in ("1d", "1h")))
