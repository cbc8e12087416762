"""What the model writes: a problem as a reply, and the right endings of a line."""

import re
from collections.abc import Iterator
from fractions import Fraction

from khutwa.reasoning import scratchpad as pad
from khutwa.reasoning.arabic import WORDS, normalize
from khutwa.reasoning.arithmetic import Operation, evaluate, write
from khutwa.reasoning.numbers import (
    Number,
    decimal_places,
    literal,
    parse_number,
    rounded,
    written,
)
from khutwa.reasoning.problem import Decline, Problem
from khutwa.reasoning.steps import (
    Step,
    final_operation,
    recompute,
    single_steps,
    split_steps,
)

OPEN, CLOSE = "<think>", "</think>"
TAGS = (OPEN, CLOSE, *pad.TAGS)
SCRATCHPAD = re.compile(rf" ?(?:(?:{'|'.join(pad.TAGS)})[0-9.]*)+")


def _significand(value: Fraction) -> int:
    """The digits without the point or zeros at either end: 0.120 and 1200 give 12."""
    return int(written(abs(value)).text.replace(".", "").strip("0") or 0)


def _is_easy(left: Fraction, symbol: str, right: Fraction) -> bool:
    """What a pupil does in the head: the tables, small sums, and moving the point."""
    a, b = _significand(left), _significand(right)
    if not a or not b:
        return True
    if symbol in "+-":
        scale = 10 ** max(decimal_places(left) or 0, decimal_places(right) or 0)
        a, b = abs(int(left * scale)), abs(int(right * scale))
        while a % 10 == b % 10 == 0:
            a, b = a // 10, b // 10
        return max(a, b) <= 20
    if symbol == "×":
        return min(a, b) == 1 or max(a, b) <= 12
    if symbol == "⌊":
        return abs(right) <= 12 and abs(left) < 13 * abs(right)
    quotient = left / right
    return b == 1 or (
        b <= 12 and decimal_places(quotient) is not None and _significand(quotient) <= 12
    )


def _working(step: Step) -> str:
    """The scratchpad of a single operation, with a space before it; empty if it needs none."""
    symbol, operands = step.operation
    if step.remainder or symbol == "⌈":
        symbol = "⌊"
    elif symbol == "^" and evaluate(operands[1]) == 2:
        symbol, operands = "×", (operands[0], operands[0])
    decimals = [
        part.value for part in operands if isinstance(part, Number) and not part.is_fraction
    ]
    if symbol not in "+-×÷⌊" or len(decimals) != 2 or _is_easy(decimals[0], symbol, decimals[1]):
        return ""
    return f" {pad.scratchpad(decimals[0], symbol, decimals[1])}"


def _after_sign(step: Step) -> str:
    # The model learns that a result is rounded only at the end of the working, so ≈ comes there.
    return f"{_working(step)} {'≈ ' if step.approximate else ''}{step.outcome}"


def _without_fraction(step: Step) -> Iterator[Step]:
    """80 × 3/4 as 80 × 3, then ÷ 4, which scratchpads can work out."""
    symbol, operands = step.operation
    numbers = [part for part in operands if isinstance(part, Number)]
    if symbol == "×":
        numbers.sort(key=lambda number: number.is_fraction)
    if step.remainder or symbol not in "×÷" or [n.is_fraction for n in numbers] != [False, True]:
        yield step
        return
    times, over = map(literal, numbers[1].text.split("/")[:: 1 if symbol == "×" else -1])
    product = recompute(Operation("×", (numbers[0], times)))
    yield product
    yield step._replace(operation=Operation("÷", (product.result, over)))


def _singles(step: Step) -> list[Step]:
    first: list[Step] = []
    if any(isinstance(operand, Operation) for operand in step.operation.operands):
        *first, last = single_steps(step.operation)
        step = recompute(last.operation, like=step)
    return [single for each in (*first, step) for single in _without_fraction(each)]


def write_reply(problem: Problem, labels: bool = True) -> str:
    """The training target of a checked problem: one operation a line, then the answer.

    Without `labels`, each line is labelled with its verb alone, as in `نجمع: 3 + 4 = 7` (we add).
    """
    if isinstance(problem, Decline):
        return problem.answer
    lines: list[str] = []
    label = ""
    for part in split_steps(normalize(problem.thinking) + "\n"):
        if isinstance(part, str):
            *earlier, label = part.split("\n") if labels else [""]
            if lines and earlier:  # the rest of the last calculation's line, such as its unit
                lines[-1] += earlier.pop(0).rstrip()
            lines += filter(None, map(str.strip, earlier))
            continue
        singles = _singles(part)
        for single in singles:
            own = label.lstrip() if single is singles[-1] else ""
            lead = own or f"{WORDS['verbs'][single.operation.symbol]}: "
            lines.append(f"{lead}{write(single.operation)} ={_after_sign(single)}")
    _, result, _, rest = singles[-1]
    answer = rest if rest and rest.value == parse_number(problem.answer) else result
    return "\n".join([OPEN, *lines, CLOSE, f"{WORDS['answer']}: {answer.text}"])


def calculator_endings(line: str) -> list[str]:
    """Each right way to finish a line that ends in `=`: exact, rounded or with a remainder."""
    if not line.endswith("=") or not (operation := final_operation(line[:-1])):
        return []
    try:
        steps = [exact := recompute(operation)]
        value = exact.result.value
        if operation.symbol == "÷" and value.denominator != 1:
            if (near := rounded(value)).value != value:
                steps.append(Step(operation, near, approximate=True))
            if all(evaluate(operand).denominator == 1 for operand in operation.operands):
                steps.append(recompute(operation, exact._replace(remainder=exact.result)))
        return [_after_sign(step) for step in steps]
    except (ValueError, ZeroDivisionError):
        return []
