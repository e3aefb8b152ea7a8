"""Seeded input files. Each is made once; delete build/bench/inputs to make them anew."""

import json
import random
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from bench.harness import FOLDER, Bench, call

INPUTS = FOLDER / "inputs"

# Any flag costs a review, and a missed fraud costs its amount.
COSTS = ("--cost-fp", "5", "--cost-tp", "5", "--cost-fn", "amount")

# The files' shapes, as DuckDB takes them.
COLUMNS = "id: BIGINT, ts: DOUBLE, score: DOUBLE, amount: DOUBLE, country: TEXT, channel: TEXT"
SHUFFLED_COLUMNS = f"{COLUMNS}, coupon: TEXT, retries: INTEGER"
NESTED_COLUMNS = """id: BIGINT, ts: DOUBLE, customer: JSON, device: JSON,
    "order": 'STRUCT(items JSON, note TEXT, amount DOUBLE)',
    model: 'STRUCT(name TEXT, features JSON, score DOUBLE)'"""


def cached(name: str, make: Callable[[Path], object]) -> Path:
    path = INPUTS / name
    if not path.exists():
        INPUTS.mkdir(exist_ok=True)
        part = INPUTS / "part"
        make(part)
        part.rename(path)
    return path


def from_lines(name: str, lines: Iterable[str]) -> Path:
    def make(path: Path) -> None:
        with open(path, "w", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in lines)

    return cached(name, make)


def labelled_payments(bench: Bench, count: int) -> tuple[Path, Path]:
    """Twenty days of `weir sample`, at about 90 bytes a payment, and the file of their labels."""
    labels = INPUTS / f"labels-{count}.jsonl"
    options = ("--count", count, "--rate", max(1, count / 480), "--labels-to", labels)
    script = '"$@" > "$0"'
    events = cached(
        f"payments-{count}.jsonl",
        lambda path: call("sh", "-c", script, path, bench.weir, "sample", *options),
    )
    return events, labels


def payments(bench: Bench, count: int) -> Path:
    return labelled_payments(bench, count)[0]


def reshaped(
    bench: Bench, name: str, count: int, shape: Callable[[Any, random.Random], object]
) -> Path:
    """The same payments, each passed through `shape`."""
    source = payments(bench, count)

    def lines() -> Iterator[str]:
        rng = random.Random(1)
        with open(source) as file:
            for line in file:
                record = shape(json.loads(line), rng)
                yield json.dumps(record, ensure_ascii=False, separators=(",", ":"))

    return from_lines(f"{name}-{count}.jsonl", lines())


def nested(bench: Bench, count: int) -> Path:
    """Over 400 bytes a record, with escapes, non-ASCII text and arrays of varying length."""
    names = ["Zoë Ångström", "José Núñez", "山田 太郎", "Анна Петрова", "Pat O'Neil"]
    notes = ['say "hello"\nat the door', "C:\\orders\\new", "livré à l'étage 🙂", "tab\tapart", ""]

    def shape(payment: Any, rng: random.Random) -> object:
        items = [
            {"sku": f"SKU-{rng.randrange(10**6)}", "units": rng.randint(1, 12), "gift": n == 2}
            for n in range(rng.randint(1, 4))
        ]
        return {
            "id": payment["id"],
            "ts": payment["ts"],
            "customer": {
                "name": rng.choice(names),
                "email": f"user{rng.randrange(10**7)}@example.com",
                "address": {"country": payment["country"], "zip": str(rng.randrange(10**5))},
            },
            "device": {"agent": "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101", "proxy": None},
            "order": {"items": items, "note": rng.choice(notes), "amount": payment["amount"]},
            "model": {
                "name": "gbm-7",
                "features": [round(rng.gauss(0, 1), 4) for _ in range(6)],
                "score": payment["score"],
            },
        }

    return reshaped(bench, "nested", count, shape)


def shuffled(bench: Bench, count: int) -> Path:
    """Keys in a new order in each record, and some absent."""

    def shape(payment: Any, rng: random.Random) -> object:
        payment.update(coupon="SPRING", retries=rng.randrange(3))
        keys = [key for key in payment if key in ("id", "score", "amount") or rng.random() < 0.7]
        rng.shuffle(keys)
        return {key: payment[key] for key in keys}

    return reshaped(bench, "shuffled", count, shape)


def with_merchants(bench: Bench, count: int, merchants: int) -> Path:
    def shape(payment: Any, _: random.Random) -> object:
        del payment["channel"]
        return {**payment, "merchant": f"m{payment['id'] * 7919 % merchants}"}

    return reshaped(bench, f"merchants-{merchants}", count, shape)
