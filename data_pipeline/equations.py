"""An equation such as ArMATH's `x=(600-120)/10`, worked out as steps."""

import re
from fractions import Fraction

from khutwa.reasoning.arabic import WORDS, normalize
from khutwa.reasoning.arithmetic import Expression, Operation, evaluate, leaves, parse_expression
from khutwa.reasoning.numbers import Number, decimal_places, rounded, written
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
    return _in_reading_order(expression, question), stated.strip()


def _in_reading_order(expression: Expression, question: str) -> Expression:
    """Orders the operands of + and × as the question does, so that one wording has one trace."""
    if isinstance(expression, Number):
        return expression
    operands = [_in_reading_order(operand, question) for operand in expression.operands]

    def place(operand: Expression) -> int:
        if isinstance(operand, Operation):
            return -1
        found = re.search(rf"(?<![0-9.]){re.escape(operand.text)}(?![0-9])", question)
        return found.start() if found else len(question)

    if expression.symbol in "+×":
        operands.sort(key=place)
    return Operation(expression.symbol, tuple(operands))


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
