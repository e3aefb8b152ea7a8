"""The join, and what is learned from it."""

import csv
import random
from pathlib import Path
from typing import Callable

from bench import inputs, peers
from bench.harness import FOLDER, STATS, Bench, Entrant, Failure, Word, benchmark, last_stats, row

ID_KINDS: dict[str, Callable[[int], str]] = {
    "sequential": str,
    "random": lambda n: f'"{random.getrandbits(128):032x}"',
    "long-prefix": lambda n: f'"urn:example:payments:eu-west:card-not-present:{n:012d}"',
}


def race_loop(bench: Bench, count: int, events: Path, labels: Path, *options: str) -> None:
    counts = FOLDER / "counts.csv"

    # Retuning changes the decisions, so the two must agree on the events, labels and positives.
    def weir_totals(_: Path) -> list[int]:
        stats = last_stats()
        known = stats["total"]["known"]
        return [stats["total"]["events"], stats["labels"]["matched"], known["tp"] + known["fn"]]

    def duckdb_totals(_: Path) -> list[int]:
        rows = list(csv.DictReader(counts.read_text().splitlines()))
        return [sum(int(r[key]) for r in rows) for key in ("events", "labelled", "positives")]

    loop = ("--labels", labels, "--horizon", "1d", "--retune", "1h", "--stats", STATS)
    weir: list[Word] = [bench.weir, *inputs.COSTS, "--only", "flag", events, *loop, *options]
    entrants = [Entrant("weir", weir, weir_totals)]
    if duckdb := peers.duckdb(
        f"""CREATE TEMP TABLE decided AS
            SELECT *, amount > 5 AND score >= 5 / amount AS flag
            FROM read_ndjson('{events}', columns = {{{inputs.COLUMNS}}});
        COPY (SELECT * EXCLUDE flag FROM decided WHERE flag)
            TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false);
        COPY (
            SELECT floor(ts / 3600) AS hour, flag,
                floor(16 * ln((score + 1e-9) / (1 + 1e-9 - score))) AS bin,
                count(*) AS events, count(label) AS labelled,
                coalesce(sum(label), 0) AS positives, sum(amount * label) AS lost
            FROM decided LEFT JOIN
                read_ndjson('{labels}', columns = {{id: 'BIGINT', label: 'TINYINT'}}) USING (id)
            GROUP BY ALL
        ) TO '{counts}'"""
    ):
        entrants.append(Entrant("DuckDB", duckdb, duckdb_totals))
    bench.race(count, *entrants)


@benchmark
def whole_loop(bench: Bench) -> None:
    """decide, join a label for each event, keep windows and retune; DuckDB joins and counts"""
    count = bench.scaled(5_000_000)
    race_loop(bench, count, *inputs.labelled_payments(bench, count))


@benchmark
def chargebacks(bench: Bench) -> None:
    """the whole loop where only frauds get a label"""
    count = bench.scaled(5_000_000)
    events, labels = inputs.labelled_payments(bench, count)
    with open(labels) as lines:
        frauds = (line.rstrip() for line in lines if '"label":1' in line)
        reported = inputs.from_lines(f"frauds-{count}.jsonl", frauds)
    race_loop(bench, count, events, reported, "--unlabelled", "negative")


def unlabelled(kind: str, count: int) -> Path:
    """Twenty days of events, so that all are pending at the default horizon."""
    random.seed(1)
    lines = (
        f'{{"id":{ID_KINDS[kind](n)},"ts":{1767225600 + n * 20 * 86400 // count},'
        f'"score":{random.random() ** 8:.5f},"amount":{random.randrange(1, 500)}}}'
        for n in range(count)
    )
    return inputs.from_lines(f"{kind}-ids-{count}.jsonl", lines)


@benchmark
def pending(bench: Bench) -> None:
    """what the join adds to peak memory, and the whole time, for each pending event"""
    row("", "pending", "bytes", "wall ns", "CPU ns")
    for kind in ID_KINDS:
        for count in (bench.scaled(1_000_000), bench.scaled(10_000_000)):
            weir: list[Word] = [
                bench.weir,
                *inputs.COSTS,
                "--only",
                "flag",
                unlabelled(kind, count),
            ]
            plain, joined = bench.best(
                Entrant("plain", weir),
                Entrant("join", [*weir, "--horizon", "30d", "--stats", STATS]),
            )
            if last_stats()["pending"] != count:
                raise Failure(f"{last_stats()['pending']} are pending, not {count}")
            added = joined.peak_bytes - plain.peak_bytes
            figures = (added, joined.wall * 1e9, joined.cpu * 1e9)
            row(f"{kind} ids", f"{count:,}", *(f"{figure / count:.1f}" for figure in figures))


@benchmark
def many_segments(bench: Bench) -> None:
    """a segment field with a new value in each event"""
    count = bench.scaled(1_000_000)
    path = inputs.with_merchants(bench, count, count)
    weir: list[Word] = [
        bench.weir,
        *inputs.COSTS,
        "--only",
        "flag",
        "--retune",
        "1h",
        "--stats",
        STATS,
        path,
    ]
    bench.race(
        count, Entrant("pooled", weir), Entrant("--segment", [*weir, "--segment", "merchant"])
    )
    print(f"  {len(last_stats()['segments']):,} segments kept")
