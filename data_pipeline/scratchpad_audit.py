"""Checks of the scratchpad corpus, made without the code that wrote it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from itertools import combinations
from typing import Any, NamedTuple

from khutwa.data_pipeline.scratchpad_scenarios import Question, scenario

MAX_TOKENS = 162
_PROMPT = re.compile(r"(-?\d{1,3})([-+*/])(-?\d{1,3})=")
_TAG = re.compile(r"<\w+>")
_COLUMNS = r"(?:<step>\d{5}){3}<ans>\d{4}"
_GRAMMAR = {
    "add": re.compile(_COLUMNS),
    "sub": re.compile(_COLUMNS),
    "mul": re.compile(
        "".join(rf"(?:<step>\d{{7}}){{{n}}}<col>\d{{3}}" for n in (1, 2, 3, 2, 1)) + r"<ans>\d{6}"
    ),
    "div": re.compile(r"(?:<step>\d{8}<qmul>\d{5}<rem>\d{3}){7}<ans>\d{3}\.\d{3}|<ans><nan>"),
}


def count_tokens(text: str) -> int:
    """One for each tag and each other character, with `<bos>` and `<eos>`."""
    return len(_TAG.sub("t", text)) + 2


def parse_prompt(prompt: str) -> Question:
    if not (match := _PROMPT.fullmatch(prompt)):
        raise ValueError(f"{prompt!r} is not a prompt")
    return Question(int(match[1]), match[2], int(match[3]))


def _rebuild(operation: str, steps: list[dict[str, Any]]) -> tuple[str, Decimal | None]:
    """The internal answer and its magnitude, from the steps alone."""
    if not steps:
        return "<nan>", None
    if operation == "div":
        digits = "".join(str(step["quotient_digit"]) for step in steps[1::3])
        value = Decimal(int(digits[:6]) + (digits[6] >= "5")) / 1000
        return f"{value:07.3f}", value
    digits = "".join(str(step["output_digit"]) for step in steps if "output_digit" in step)
    digits += str(steps[-1]["borrow_out" if operation == "sub" else "carry_out"])
    return digits, Decimal(digits[::-1])


def _exact(question: Question) -> Decimal | None:
    left, operator, right = question
    if operator != "/":
        return Decimal({"+": left + right, "-": left - right, "*": left * right}[operator])
    return (Decimal(left) / right).quantize(Decimal("0.001"), ROUND_HALF_UP) if right else None


def verify_row(row: Mapping[str, Any]) -> None:
    """Raises ValueError, naming the first check that fails."""
    question, operation = parse_prompt(row["prompt"]), row["effective_operation"]
    exact = _exact(question)
    internal, magnitude = _rebuild(operation, row["steps"])
    negative = exact is not None and exact < 0
    body = "".join([step["serialized"] for step in row["steps"]]) + f"<ans>{internal}"
    head = f"{row['prompt']}<{operation}><{'neg' if negative else 'pos'}><state>{row['state']}"
    halves = [row["state"][:3], row["state"][3:]]
    operands = [int(half if operation == "div" else half[::-1]) for half in halves]
    if operation in ("add", "mul"):
        operands.sort(reverse=True)
    checks = {
        "arithmetic": magnitude == (None if exact is None else abs(exact)),
        "internal answer": row["internal_answer"] == internal,
        "natural answer": row["natural_answer"] == ("NaN" if exact is None else str(exact + 0)),
        "sign": row["result_sign"] == ("negative" if negative else "positive"),
        "state": len(row["state"]) == 6 and (operation, *operands) == question.key,
        "operation": row["operation"] == question.operator,
        "text": row["text"] == head + body and _GRAMMAR[operation].fullmatch(body),
        "token count": row["encoded_tokens"] == count_tokens(row["text"]) <= MAX_TOKENS,
        "scenario": row["scenario"] == scenario(question),
    }
    if failed := next((name for name, passed in checks.items() if not passed), None):
        raise ValueError(f"{row['prompt']} fails the check of its {failed}")


class Entry(NamedTuple):
    """What the audit needs of a verified row."""

    prompt: str
    trace: str
    tokens: int


def _unsigned(entry: Entry) -> str:
    """The operation and the state, which decide every record."""
    return entry.trace[:5] + entry.trace[17:23]


def _unordered(entry: Entry) -> object:
    work = _unsigned(entry)
    return work if work[1:4] in ("sub", "div") else (work[:5], frozenset((work[5:8], work[8:])))


def audit(splits: Mapping[str, Sequence[Entry]]) -> dict[str, Any]:
    """Counts rows, and what any two splits share."""
    views: dict[str, Callable[[Entry], object]] = {
        "prompt": lambda entry: entry.prompt,
        "trace": lambda entry: entry.trace,
        "sign_equivalent": _unsigned,
        "commutative": _unordered,
    }
    overlaps = {}
    for name, view in views.items():
        seen = [set(map(view, entries)) for entries in splits.values()]
        overlaps[name] = sum(len(one & other) for one, other in combinations(seen, 2))
    rows = [entry for entries in splits.values() for entry in entries]
    return {
        "rows": {split: len(entries) for split, entries in splits.items()},
        "operations": dict(Counter(parse_prompt(entry.prompt).operator for entry in rows)),
        "unique_prompts": len({entry.prompt for entry in rows}),
        "max_tokens": max(entry.tokens for entry in rows),
        "overlaps": overlaps,
    }
