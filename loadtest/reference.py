"""The reference load: `breakout` programs with differing thresholds, on feeds with their own phases."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

HERTZ = 10
RARE = 2.8  # a least threshold at which about one cycle in 10,000 has an output


def as_file(definitions: list[dict[str, Any]]) -> tuple[str, bytes]:
    return "load.yaml", "\n---\n".join(map(json.dumps, definitions)).encode()


@dataclass(frozen=True)
class Load:
    programs: int = 1000
    feeds: int = 100
    seed: int = 0
    hertz: int = HERTZ
    least_threshold: float = 0.5  # the greatest is 1 more

    def subject(self, feed: int) -> str:
        return f"prices.s{feed}"

    def definitions(self) -> list[dict[str, Any]]:
        return [self.breakout(number) for number in range(self.programs)]

    def schedule(self) -> Iterator[tuple[float, int, float]]:
        """Without end: seconds from the start, a feed, and its next price on a random walk."""
        chance = random.Random(self.seed)
        phases = sorted((chance.random() / self.hertz, feed) for feed in range(self.feeds))
        prices = [100.0] * self.feeds
        beat = 0
        while True:
            for phase, feed in phases:
                prices[feed] = round(prices[feed] + chance.gauss(0, 0.1), 4)
                yield beat / self.hertz + phase, feed, prices[feed]
            beat += 1

    def threshold(self, number: int) -> float:
        return self.least_threshold + number / self.programs

    def breakout(self, number: int) -> dict[str, Any]:
        rule = f"fast.mean > slow.mean and (price - fast.mean) / fast.stdev > {self.threshold(number)}"
        nodes = {
            "price": {"type": "feed", "subject": self.subject(number % self.feeds)},
            "fast": {"type": "rolling", "x": "$price", "n": 20},
            "slow": {"type": "rolling", "x": "$price", "n": 50},
            "buy": {"type": "expr", "expr": rule},
            "signal": {"type": "output", "x": "$price", "when": "$buy"},
        }
        return {"name": f"breakout-{number}", "nodes": nodes}
