"""Shares with their intervals, the paired test, and precision against coverage."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby


def wilson_interval(right: int, n: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    z = 1.959964
    centre = right + z**2 / 2
    spread = z * math.sqrt(right * (n - right) / n + z**2 / 4)
    return max(0, (centre - spread) / (n + z**2)), min(1, (centre + spread) / (n + z**2))


@dataclass(frozen=True)
class Share:
    n: int
    accuracy: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.accuracy:.1%} of {self.n:,} right (95% interval {low:.1%} to {high:.1%})"


def share(outcomes: Iterable[bool | None]) -> Share | None:
    """None if there are no outcomes."""
    known = [outcome for outcome in outcomes if outcome is not None]
    right, n = sum(known), len(known)
    return Share(n, right / n, wilson_interval(right, n)) if n else None


def paired_p(gained: int, lost: int) -> float:
    """McNemar's exact test: the chance of a split this uneven if neither run is better."""
    n = gained + lost
    tail, term = 0, 1
    for k in range(min(gained, lost) + 1):
        tail, term = tail + term, term * (n - k) // (k + 1)
    return min(1.0, 2 * tail / (1 << n))


def precision_curve(
    answers: Iterable[tuple[float, bool]], n: int
) -> list[tuple[float, float, float]]:
    """For each confidence as the threshold: it, the share of `n` answered, and the share right."""
    curve, answered, right = [], 0, 0
    for confidence, tied in groupby(sorted(answers, reverse=True), key=lambda pair: pair[0]):
        outcomes = [correct for _, correct in tied]
        answered, right = answered + len(outcomes), right + sum(outcomes)
        curve.append((confidence, answered / n, right / answered))
    return curve
