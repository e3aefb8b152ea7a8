"""Writes a few well-formed inputs for each fuzz target, under the folder that is named."""

import json
import sys
from pathlib import Path

import msgpack

CASES = Path(__file__).parent.parent / "cases"
RECORDS = [
    {"id": 1, "ts": 100, "score": 0.75, "amount": 19.9, "country": "DE", "m": {"p": [1, 2.5]}},
    {"id": "2", "ts": "2026-01-31T14:05:09Z", "score": "0.1", "amount": 3, "note": "é\n"},
    {"id": 1, "ts": 200, "label": "fraud"},
]
LINES = [json.dumps(record).encode() for record in RECORDS]
SEEDS = {
    "json": [*LINES, b"\n".join(LINES * 3)],
    "msgpack": [b"".join(map(msgpack.packb, RECORDS))],
    "csv": [
        b'id,ts,score,amount,label\n1,100,0.75,"1,019.90",1\n2,200,0.1,3,\n',
        b'Title\r\n\r\nScore; Amount ;country\r\n0,75;1.019,90;"a\r\n""b"""\r\n',
    ],
    "time": [b"2026-01-31T14:05:09.25+01:00", b"1769868309.5", b"31.01.2026", b"90s", b"-1.5e-3"],
    "expr": [b"if(country == 'DE' and not a.b[1] > 2, amount * rate[c], max(fee ?? 0, -1) / 3)"],
    "policy": [
        (CASES / "policies/version-1.json").read_bytes(),
        b"cost-fp: 5\ncost-fn: amount * r[c ?? 'x']\nretune: 1h\nbudget: 2/1h\nwindow: [1h, 9ev]\n"
        b"shadow: {a: --threshold 0.5}\ntables:\n  r: {x: 1.5}\n",
    ],
    "ledger": [b"\x01", b"\x02\x00\x40\x07"],
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
