"""What each feature costs."""

from bench import inputs
from bench.harness import STATS, Bench, Entrant, Word, benchmark, ids
from bench.topics.scrapes import free_port
from bench.topics.state import FLAGS, STATE, forget

LONG_EXPRESSION = [
    "cost-fp: if(country == 'US', 5, 6) + min(amount * 0.01, 3)",
    "cost-tp: 5",
    "cost-fn: max(amount * rate[country] - (refund ?? 0), 0) * share[country] + fee[country]",
    "tables:",
    "  rate: {US: 1, GB: 1.27, DE: 1.08, FR: 1.08, BR: 0.2}",
    "  share: {US: 1, GB: 0.9, DE: 0.8, FR: 0.85, BR: 1}",
    "  fee: {US: 15, GB: 20, DE: 18, FR: 18, BR: 9}",
]


@benchmark
def each_on(bench: Bench) -> None:
    """the plain run, which is --only flag on a file, and then with one feature on"""
    count = bench.scaled(2_000_000)
    path = inputs.with_merchants(bench, count, 1000)
    config = inputs.from_lines("long-expression.yaml", LONG_EXPRESSION)
    full: list[Word] = [bench.weir, *inputs.COSTS]
    plain = [*full, "--only", "flag"]
    counted = [*plain, path, "--stats", STATS]
    shadows = ("--shadow", "cut:--threshold 0.5", "--shadow", "weighted:--class-weight 10")
    bench.race(
        count,
        Entrant("plain", [*plain, path], ids),
        Entrant("full output", [*full, path]),
        Entrant("--explain", [*full, path, "--explain"]),
        Entrant("from a pipe, with cat's time", ["sh", "-c", 'cat "$0" | "$@"', path, *plain], ids),
        Entrant("long expression with tables", [bench.weir, "-c", config, "--only", "flag", path]),
        Entrant("--budget 1%", [*plain, path, "--budget", "1%"]),
        Entrant("--budget 50/1h", [*plain, path, "--budget", "50/1h"]),
        Entrant("--listen", [*plain, path, "--listen", free_port()], ids),
        Entrant("--state", [*plain, path, "-o", FLAGS, "--state", STATE], prepare=forget),
        Entrant("--stats", counted, ids),
        Entrant("--stats, 1,000 segments", [*counted, "--segment", "merchant"], ids),
        Entrant("--stats, two shadows", [*counted, *shadows], ids),
    )
