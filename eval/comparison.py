"""Two scoring runs on the same rows, compared with a paired test."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from khutwa.eval.results import describe
from khutwa.eval.statistics import paired_p
from khutwa.reasoning.errors import KhutwaError


@dataclass(frozen=True)
class Comparison:
    runs: tuple[str, str]
    n: int
    accuracies: tuple[float, float]
    gained: int  # rows that the second run alone has right
    lost: int
    difference: float
    interval: tuple[float, float]
    p: float

    def __str__(self) -> str:
        low, high = (100 * end for end in self.interval)
        verdict = "more than chance explains" if self.p < 0.05 else "which chance could explain"
        return "\n".join(
            [
                *(f"{run}: {a:.1%}" for run, a in zip(self.runs, self.accuracies, strict=True)),
                f"On {self.n:,} rows the second gains {self.gained:,} and loses {self.lost:,}: "
                f"{100 * self.difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f}), "
                f"{verdict} (p = {self.p:.2g}).",
            ]
        )


def _read(folder: Path) -> tuple[str, list[tuple[str, str]], list[Any]]:
    try:
        results = json.loads((folder / "results.json").read_text("utf-8"))
        with (folder / "samples.jsonl").open(encoding="utf-8") as lines:
            samples = list(map(json.loads, lines))
        name = f"{folder} ({results['model']}; {describe(results['calculator'], results['votes'])})"
        return name, [(s["question"], s["gold"]) for s in samples], [s["correct"] for s in samples]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise KhutwaError(f"{folder} is not a folder that `khutwa eval --out` wrote.") from error


def compare(first: Path, second: Path) -> Comparison:
    (one, rows, before), (other, other_rows, after) = _read(first), _read(second)
    if rows != other_rows:
        raise KhutwaError(f"{first} and {second} were scored on different rows. Use one set.")
    pairs = [pair for pair in zip(before, after, strict=True) if None not in pair]
    gained, lost, n = pairs.count((False, True)), pairs.count((True, False)), len(pairs)
    difference = (gained - lost) / n
    margin = 1.959964 * math.sqrt(gained + lost - (gained - lost) ** 2 / n) / n
    accuracies = sum(a for a, _ in pairs) / n, sum(b for _, b in pairs) / n
    interval = difference - margin, difference + margin
    p = paired_p(gained, lost)
    return Comparison((one, other), n, accuracies, gained, lost, difference, interval, p)
