"""Filtering JSON Lines on a cost for each event, without the join."""

from pathlib import Path

from bench import inputs, peers
from bench.harness import Bench, Entrant, Word, benchmark, ids


def against_peers(bench: Bench, count: int, path: Path, columns: str) -> None:
    nested = columns == inputs.NESTED_COLUMNS
    score, amount = ("model.score", "order.amount") if nested else ("score", "amount")
    costs = ("--cost-fp", "5", "--cost-tp", "5", "--cost-fn", amount)
    weir: list[Word] = [bench.weir, *costs, "--score-field", score, "--only", "flag", path]
    simdjson: list[Word] = [peers.simdjson(), "nested" if nested else "flat", path]
    test = f".{amount} > 5 and .{score} >= 5 / (5 + (.{amount} - 5))"
    entrants = [
        Entrant("weir", weir, ids),
        Entrant("weir, one core", [*weir, "--threads", 1], ids, one_core=True),
        Entrant("simdjson", simdjson, ids),
        Entrant("jq", ["jq", "-c", f"select({test})", path], ids, once=True),
    ]
    # Typed columns are DuckDB's quickest way, though it then respells what it writes.
    used = [".".join(f'"{key}"' for key in field.split(".")) for field in (score, amount)]
    if duckdb := peers.duckdb(
        f"""COPY (
            FROM read_ndjson('{path}', columns = {{{columns}}})
            WHERE {used[1]} > 5 AND {used[0]} >= 5 / (5 + ({used[1]} - 5))
        ) TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false)"""
    ):
        entrants.insert(3, Entrant("DuckDB", duckdb, ids))
    bench.race(count, *entrants)


@benchmark
def small(bench: Bench) -> None:
    """records of about 90 bytes"""
    count = bench.scaled(5_000_000)
    against_peers(bench, count, inputs.payments(bench, count), inputs.COLUMNS)


@benchmark
def nested(bench: Bench) -> None:
    """nested records of over 400 bytes, with escapes and non-ASCII text"""
    count = bench.scaled(1_000_000)
    against_peers(bench, count, inputs.nested(bench, count), inputs.NESTED_COLUMNS)


@benchmark
def shuffled(bench: Bench) -> None:
    """keys in varying order, some absent"""
    count = bench.scaled(5_000_000)
    against_peers(bench, count, inputs.shuffled(bench, count), inputs.SHUFFLED_COLUMNS)


@benchmark
def distance_to_cat(bench: Bench) -> None:
    """moving the same bytes and deciding nothing, with every output thrown away"""
    count = bench.scaled(5_000_000)
    path = inputs.payments(bench, count)
    discard = ("sh", "-c", 'exec "$@" > /dev/null', "sh")
    bench.race(
        count,
        Entrant("cat", [*discard, "cat", path]),
        Entrant("weir --only flag", [*discard, bench.weir, *inputs.COSTS, "--only", "flag", path]),
        Entrant("weir", [*discard, bench.weir, *inputs.COSTS, path]),
    )


@benchmark
def memory(bench: Bench) -> None:
    """memory and time for each event, at one length of input and at ten times that"""
    for count in (bench.scaled(500_000), bench.scaled(5_000_000)):
        weir: list[Word] = [bench.weir, *inputs.COSTS, inputs.payments(bench, count)]
        bench.race(
            count, Entrant("weir --only flag", [*weir, "--only", "flag"]), Entrant("weir", weir)
        )


@benchmark
def long_lines(bench: Bench) -> None:
    """memory on lines of 100 MB, which are refused, and of 16 MB, which are decided"""
    for size, exit_code in ((100_000_000, 1), (16_000_000, 0)):
        line = f'{{"score":0.9,"amount":20,"note":"{"x" * size}"}}'
        path = inputs.from_lines(f"long-lines-{size}.jsonl", [line] * 3)
        command: list[Word] = [bench.weir, *inputs.COSTS, path]
        bench.race(3, Entrant(f"weir, {size // 10**6} MB", command, exit_code=exit_code))
