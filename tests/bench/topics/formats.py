"""The filter on CSV and MessagePack."""

import json
from pathlib import Path

import msgpack

from bench import inputs, peers
from bench.harness import Bench, Entrant, Word, benchmark


def as_table(source: Path) -> Path:
    def make(path: Path) -> None:
        with open(source) as lines, open(path, "w") as table:
            for number, line in enumerate(lines):
                record = json.loads(line)
                if number == 0:
                    print(*record, sep=",", file=table)
                print(*record.values(), sep=",", file=table)

    return inputs.cached(f"{source.stem}.csv", make)


def as_msgpack(source: Path) -> Path:
    def make(path: Path) -> None:
        with open(source) as lines, open(path, "wb") as packed:
            packed.writelines(msgpack.packb(json.loads(line)) for line in lines)

    return inputs.cached(f"{source.stem}.msgpack", make)


def first_cells(output: Path) -> int:
    return hash(tuple(line.partition(b",")[0] for line in output.read_bytes().splitlines()))


@benchmark
def csv(bench: Bench) -> None:
    """the flagged rows of a table"""
    count = bench.scaled(5_000_000)
    path = as_table(inputs.payments(bench, count))
    weir: list[Word] = [bench.weir, *inputs.COSTS, "--only", "flag", path]
    entrants = [
        Entrant("weir", weir, first_cells),
        Entrant("weir, one core", [*weir, "--threads", 1], first_cells, one_core=True),
    ]
    if duckdb := peers.duckdb(
        f"""COPY (
            FROM read_csv('{path}', header = true, auto_detect = false,
                          columns = {{{inputs.COLUMNS}}})
            WHERE amount > 5 AND score >= 5 / (5 + (amount - 5))
        ) TO '/dev/stdout' (FORMAT csv, USE_TMP_FILE false)"""
    ):
        entrants.append(Entrant("DuckDB", duckdb, first_cells))
    bench.race(count, *entrants)


@benchmark
def messagepack(bench: Bench) -> None:
    """the same records as JSON Lines and as MessagePack: small, in varying order, and nested"""
    small, large = bench.scaled(5_000_000), bench.scaled(1_000_000)
    nested = ("--cost-fp", "5", "--cost-fn", "order.amount", "--score-field", "model.score")
    for count, path, options in (
        (small, inputs.payments(bench, small), inputs.COSTS),
        (small, inputs.shuffled(bench, small), inputs.COSTS),
        (large, inputs.nested(bench, large), nested),
    ):
        weir: list[Word] = [bench.weir, *options, "--only", "flag"]
        bench.race(
            count, Entrant("JSON", [*weir, path]), Entrant("MessagePack", [*weir, as_msgpack(path)])
        )
