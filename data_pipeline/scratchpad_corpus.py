"""The corpus of 108,000 three-digit scratchpads."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from khutwa.data_pipeline.scratchpad_audit import Entry, audit, count_tokens, verify_row
from khutwa.data_pipeline.scratchpad_scenarios import Question, quotas, scenario
from khutwa.reasoning.arithmetic import Operation
from khutwa.reasoning.files import require_unused, staged
from khutwa.reasoning.numbers import Number
from khutwa.reasoning.scratchpad import FIELDS, scratchpad

SEED = 20260722
# In the order of sampling, so that the held-out splits reserve their keys first.
ROWS = {
    "test": {"*": 1185, "/": 1185, "+": 815, "-": 815},
    "val": {"*": 1185, "/": 1185, "+": 815, "-": 815},
    "train": {"*": 29_630, "/": 29_630, "+": 20_370, "-": 20_370},
}
_SYMBOLS = {"*": "×", "/": "÷", "+": "+", "-": "-"}
_CHUNK = 2000


def _operand(rng: Random) -> int:
    """One digit a tenth of the time and two a fifth, or the small cases would be too rare."""
    kind, size = rng.random(), rng.random()
    low, high = (0, 10) if kind < 0.1 else (10, 100) if kind < 0.3 else (100, 1000)
    value = low + int(size * (high - low))
    return -value if rng.random() < 0.3 else value


def sample_questions() -> Iterator[tuple[str, list[Question]]]:
    """Each split in turn."""
    rng = Random(SEED)
    reserved: set[tuple[str, int, int]] = set()
    for split, counts in ROWS.items():
        chosen: dict[Question, None] = {}
        for operator, count in counts.items():
            wanted, goal = quotas(operator, count), len(chosen) + count
            while len(chosen) < goal:
                question = Question(_operand(rng), operator, _operand(rng))
                name = scenario(question)
                if wanted[name] and question not in chosen and question.key not in reserved:
                    wanted[name] -= 1
                    chosen[question] = None
        reserved.update(question.key for question in chosen)
        yield split, rng.sample(list(chosen), len(chosen))


@cache
def _held_out() -> set[tuple[object, ...]]:
    questions = (question for _, split in islice(sample_questions(), 2) for question in split)
    return {(_SYMBOLS[operator], left, right) for left, operator, right in questions}


def is_held_out(operation: Operation) -> bool:
    """Whether it is a prompt of the test or validation split, which no source may ask."""
    values = (part.value if isinstance(part, Number) else None for part in operation.operands)
    return (operation.symbol, *values) in _held_out()


def build_row(question: Question, split: str) -> dict[str, Any]:
    left, operator, right = question
    pad = scratchpad(Fraction(left), _SYMBOLS[operator], Fraction(right), width=3)
    if pad.operation != "div":
        natural = str(int(pad.answer[::-1]))
    else:
        natural = pad.answer[:2].lstrip("0") + pad.answer[2:] if right else "NaN"
    text = f"{question.prompt}{pad}"
    return {
        "prompt": question.prompt,
        "text": text,
        "operation": operator,
        "effective_operation": pad.operation,
        "result_sign": "negative" if pad.negative else "positive",
        "state": pad.state,
        "steps": [
            dict(zip(FIELDS[kind], values, strict=True), kind=kind, serialized=serialized)
            for kind, values, serialized in pad.records
        ],
        "internal_answer": pad.answer,
        "natural_answer": "-" * pad.negative + natural,
        "scenario": scenario(question),
        "split": split,
        "encoded_tokens": count_tokens(text),
    }


def _verified_lines(questions: list[Question], split: str) -> tuple[bytes, list[Entry]]:
    lines, entries = [], []
    for question in questions:
        verify_row(row := build_row(question, split))
        lines.append(json.dumps(row, separators=(",", ":")) + "\n")
        entries.append(Entry(row["prompt"], row["text"].partition("=")[2], row["encoded_tokens"]))
    return "".join(lines).encode(), entries


def write_corpus(out: Path) -> dict[str, Any]:
    """Writes the three splits, and returns their audit."""
    require_unused(out)
    entries: dict[str, list[Entry]] = {split: [] for split in ROWS}
    with staged(out) as draft, ProcessPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        draft.mkdir()
        for split, questions in sample_questions():
            chunks = [questions[i : i + _CHUNK] for i in range(0, len(questions), _CHUNK)]
            with (draft / f"{split}.jsonl").open("wb") as file:
                for lines, audited in pool.map(_verified_lines, chunks, [split] * len(chunks)):
                    file.write(lines)
                    entries[split] += audited
        report = audit(entries)
        if any(report["overlaps"].values()) or report["unique_prompts"] != sum(
            report["rows"].values()
        ):
            raise ValueError(f"the splits leak into each other: {report}")
    return report
