"""An equation such as ArMATH's `x=(600-120)/10`, worked out as steps."""

import re
from fractions import Fraction
from functools import reduce

from khutwa.reasoning.arabic import WORDS, normalize
from khutwa.reasoning.arithmetic import (
    PERCENT,
    Expression,
    Operation,
    evaluate,
    leaves,
    parse_expression,
)
from khutwa.reasoning.numbers import Number, decimal_places, literal, rounded, written
from khutwa.reasoning.steps import Step, single_steps

_UNKNOWN = re.compile(r"^\s*[^\W\d]?\s*=|=\s*(?:[^\W\d]|[?؟])?\s*$")
_SLASH = re.compile(r"\( *([0-9]+) */ *([0-9]+) *\)|/")


def read_equation(equation: str, question: str) -> tuple[Expression, str]:
    """The expression, and the result if one is stated. Raises ValueError if unreadable.

    `/` divides, unless it is in a bracketed fraction that the question has too, or the
    equation divides with `÷`.
    """
    question = normalize(question)
    text, _, stated = _UNKNOWN.sub("", normalize(equation)).partition("=")
    text = re.sub(r"(?<=[0-9 )])[xX](?=[0-9 (])", "×", text)
    unspaced = question.replace(" ", "")

    def slash(match: re.Match[str]) -> str:
        fraction = f"{match[1]}/{match[2]}"
        return f"({fraction})" if fraction in unspaced else match[0].replace("/", " ÷ ")

    expression = parse_expression(text if "÷" in text else _SLASH.sub(slash, text))
    return as_taught(expression, question), stated.strip()


def _hundredths(expression: Expression) -> Expression | None:
    """`1 - 20%` as `100 - 20`; None unless it is made of percentages and a whole 1."""
    if isinstance(expression, Number):
        return None
    symbol, operands = expression
    if symbol == "÷" and operands[1] is PERCENT and isinstance(operands[0], Number):
        return operands[0]
    parts = [literal("100") if part == literal("1") else _hundredths(part) for part in operands]
    found = tuple(part for part in parts if part)
    whole = all(part == literal("1") for part in operands)
    return Operation(symbol, found) if symbol in "+-" and len(found) == 2 and not whole else None


def _terms(expression: Expression, symbol: str) -> list[Expression]:
    if isinstance(expression, Number) or expression.symbol != symbol:
        return [expression]
    return [term for operand in expression.operands for term in _terms(operand, symbol)]


def as_taught(expression: Expression, question: str) -> Expression:
    """The form that the built-in problems use, so that one wording has one trace.

    The terms of a sum or product come in the question's order, results first, and a percentage
    stays a number of hundredths until the last step.
    """
    if isinstance(expression, Number):
        return expression
    symbol, operands = expression
    if symbol in "×÷" and (share := _hundredths(operands[1])):
        times, over = (share, literal("100")) if symbol == "×" else (literal("100"), share)
        symbol, operands = "÷", (Operation("×", (operands[0], times)), over)
    elif symbol == "×" and (share := _hundredths(operands[0])):
        symbol, operands = "÷", (Operation("×", (operands[1], share)), literal("100"))
    if symbol not in "+×":
        return Operation(symbol, tuple(as_taught(operand, question) for operand in operands))

    def place(term: Expression) -> tuple[bool, int]:
        patterns = (rf"(?<![0-9.]){re.escape(leaf.text)}(?![0-9])" for leaf in leaves(term))
        found = (re.search(pattern, question) for pattern in patterns)
        return isinstance(term, Number), min(m.start() if m else len(question) for m in found)

    terms = sorted((as_taught(term, question) for term in _terms(expression, symbol)), key=place)
    return reduce(lambda left, right: Operation(symbol, (left, right)), terms)


def work_out(expression: Expression) -> tuple[str, str]:
    """The thinking and the exact answer. A quotient of decimals that never ends is rounded."""
    value: Fraction = evaluate(expression)
    fractions = any(leaf.is_fraction for leaf in leaves(expression))
    if isinstance(expression, Number):
        return "", expression.text
    steps = list(single_steps(expression))
    last = steps[-1]
    if not fractions and decimal_places(last.result.value) is None:
        steps[-1] = Step(last.operation, rounded(last.result.value), approximate=True)
    elif not fractions:
        steps[-1] = last._replace(result=written(last.result.value))
    if last.result.value != value:  # an irrational root
        value = rounded(value, 6).value
    thinking = "\n".join(f"{WORDS['verbs'][step.operation.symbol]}: {step}" for step in steps)
    return thinking, written(value, fractions).text
