"""A seeded history of payments and their labels, and what weir should make of it."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

START = 1_767_225_600
DAY = 86_400
COSTS = ("--cost-fp", "1", "--cost-fn", "3")
THRESHOLD = 0.25


@dataclass
class History:
    events: list[bytes]
    labels: list[bytes]  # in the order in which they became known
    flags: bytearray  # by id
    known: Counter[str]

    @staticmethod
    def of(count: int, days: float, delay: float = DAY, skew: float = 1) -> "History":
        """Four events in five get a label, up to `delay` later. `skew` multiplies the odds."""
        draw = random.Random(count)
        history = History([], [], bytearray(), Counter())
        due = []
        for i in range(count):
            time = START + int(i * days * DAY / count)
            chance = draw.random() ** 3
            score = round(chance * skew / (chance * skew + 1 - chance), 4)
            positive = draw.random() < chance
            flag = score >= THRESHOLD
            history.events.append(b'{"id":%d,"ts":%d,"score":%.4f}' % (i, time, score))
            history.flags.append(flag)
            if skew != 1 or i % 5:
                due.append((time + int(draw.random() * delay), i, positive))
                history.known["ft"[flag == positive] + "np"[flag]] += 1
        history.labels = [b'{"ts":%d,"id":%d,"label":%d}' % label for label in sorted(due)]
        return history

    def check_decisions(self, lines: list[bytes]) -> None:
        """Each event is answered once, and rightly."""
        seen = bytearray(len(self.events))
        for line in lines:
            i = int(line[6 : line.index(b",")])
            decision = b"flag" if self.flags[i] else b"pass"
            assert line == b'%s,"decision":"%s"}' % (self.events[i][:-1], decision)
            assert not seen[i], f"event {i} was decided twice"
            seen[i] = 1
        assert len(lines) == len(self.events), f"{len(lines)} decisions, not {len(self.events)}"

    def check_stats(self, stats: dict[str, Any]) -> None:
        total = stats["total"]
        assert (total["events"], total["flagged"]) == (len(self.events), sum(self.flags)), total
        assert {cell: total["known"][cell] for cell in self.known} == self.known, total
        matched = {"matched": len(self.labels), "duplicate": 0, "changed": 0, "orphan": 0}
        assert stats["labels"] == {**matched, "unknown": 0}, stats["labels"]
