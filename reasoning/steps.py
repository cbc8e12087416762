"""The one parser of calculations in Arabic text, and the checker of each."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from khutwa.reasoning.arabic import WORDS
from khutwa.reasoning.arithmetic import (
    OPERATORS,
    Expression,
    Operation,
    evaluate,
    parse_expression,
    write,
)
from khutwa.reasoning.numbers import NUMBER, Number, decimal_places, literal, rounded, written

# A run of what expressions are made of. A point or comma counts only inside a number.
_RUN = (
    rf"(?:(?:{WORDS['larger']}|{WORDS['smaller']})\([^،=\n]{{1,80}}،"
    r"|[0-9 +\-×÷*/^²√%()\[\]⌈⌉⌊⌋]|[.,](?=[0-9]))++"
)
_CALCULATION = re.compile(
    rf"(?P<left>{_RUN})(?:(?P<sign>[=≈]) *(?P<result>-?{NUMBER})"
    rf"(?: {WORDS['remainder']} (?P<remainder>{NUMBER}))?)?"
)
_RUNS = re.compile(_RUN)


class Step(NamedTuple):
    """One calculation, as written: its result may be wrong."""

    operation: Operation
    result: Number
    approximate: bool = False
    remainder: Number | None = None

    @property
    def ends(self) -> tuple[Number, ...]:
        """The numbers that it gives: its result, and its remainder if it has one."""
        return (self.result, self.remainder) if self.remainder else (self.result,)

    @property
    def outcome(self) -> str:
        """All that follows the sign."""
        rest = f" {WORDS['remainder']} {self.remainder.text}" if self.remainder else ""
        return self.result.text + rest

    def __str__(self) -> str:
        return f"{write(self.operation)} {'≈' if self.approximate else '='} {self.outcome}"


def split_steps(thinking: str) -> list[str | Step]:
    """Normalised text as its calculations and the prose around them.

    `الثمن: 4 × 6 = 24` (the price) gives the label, a `Step` and an empty text.
    """
    parts: list[str | Step] = []
    start = position = 0
    while match := _CALCULATION.search(thinking, position):
        if step := _read_step(match):
            spaces = len(match["left"]) - len(match["left"].lstrip())
            parts += [thinking[start : match.start() + spaces], step]
            start = position = match.end()
        else:  # what follows the sign may begin a calculation: "the sum = 3 + 4 = 7"
            position = match.end("left")
    return [*parts, thinking[start:]]


def find_steps(thinking: str) -> list[Step]:
    return [part for part in split_steps(thinking) if isinstance(part, Step)]


def _read_operation(text: str) -> Operation | None:
    try:
        expression = parse_expression(text)
    except ValueError:
        return None
    if isinstance(expression, Operation):
        return expression
    if expression.is_fraction:  # "10/2 = 5" divides
        return Operation("÷", tuple(map(literal, expression.text.split("/"))))
    return None


def _read_step(match: re.Match[str]) -> Step | None:
    if not match["sign"] or not (operation := _read_operation(match["left"])):
        return None
    try:
        remainder = literal(match["remainder"]) if match["remainder"] else None
        return Step(operation, literal(match["result"]), match["sign"] == "≈", remainder)
    except ValueError:
        return None


def final_operation(text: str) -> Operation | None:
    """The expression that a text ends with, if it ends with one."""
    runs = list(_RUNS.finditer(text))
    return _read_operation(runs[-1][0]) if runs and runs[-1].end() == len(text) else None


def has_unread_sign(parts: list[str | Step]) -> bool:
    """Whether some `=` belongs to no calculation, as in algebra; "the sum = 3 + 4 = 7" is fine."""
    prose = [part for part in parts if isinstance(part, str)]
    text = "".join(part.rstrip().removesuffix("=") for part in prose[:-1]) + prose[-1]
    return "=" in text or "≈" in text


def recompute(operation: Operation, like: Step | None = None) -> Step:
    """The right step for an operation, in the form of `like` (rounded, with a remainder)."""
    if like and like.remainder:
        if operation.symbol != "÷":
            raise ValueError("only a division has a remainder")
        dividend, divisor = map(evaluate, operation.operands)
        quotient, rest = divmod(dividend, divisor)
        return Step(operation, written(Fraction(quotient)), remainder=written(rest))
    value = OPERATORS[operation.symbol](*map(evaluate, operation.operands))
    if like and like.approximate:
        return Step(operation, rounded(value, decimal_places(like.result.value)), True)
    if operation.symbol == "√" and value**2 != evaluate(operation.operands[0]):
        return Step(operation, rounded(value), True)
    as_fraction = like.result.is_fraction if like else _has_fraction(operation)
    return Step(operation, written(value, as_fraction))


def _has_fraction(operation: Operation) -> bool:
    return any(isinstance(part, Number) and part.is_fraction for part in operation.operands)


def is_right(step: Step) -> bool:
    """Exactly right or, after `≈`, rightly rounded to the decimals that it shows."""
    try:
        right = recompute(step.operation, step)
    except (ValueError, ZeroDivisionError):
        return False
    return [end.value for end in right.ends] == [end.value for end in step.ends]


def single_steps(operation: Operation) -> Iterator[Step]:
    """Works an expression out one operation at a time, innermost first."""
    operands: list[Expression] = []
    for operand in operation.operands:
        if isinstance(operand, Operation):
            *_, last = inner = list(single_steps(operand))
            yield from inner
            operand = last.result
        operands.append(operand)
    yield recompute(Operation(operation.symbol, tuple(operands)))
