"""Expressions: parsing, exact evaluation and writing."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple, TypeVar

from khutwa.reasoning.arabic import WORDS
from khutwa.reasoning.numbers import NUMBER, Number, literal, written

MAX_TOKENS = 200
MAX_BITS = 1024


class Operation(NamedTuple):
    symbol: str
    operands: tuple["Expression", ...]


Expression = Number | Operation


def _root(value: Fraction) -> Fraction:
    """Exact for a square, else to 15 decimals."""
    scale = value.denominator * 10**15
    return Fraction(math.isqrt(value.numerator * scale * 10**15), scale)


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    bits = max(base.numerator.bit_length(), base.denominator.bit_length())
    if exponent.denominator != 1 or abs(exponent) * bits > MAX_BITS:
        raise ValueError("an exponent must be a small whole number")
    return base**exponent.numerator


OPERATORS: dict[str, Callable[..., Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "×": operator.mul,
    "÷": operator.truediv,
    "^": _power,
    "√": _root,
    "⌈": lambda left, right: Fraction(math.ceil(left / right)),
    "⌊": lambda left, right: Fraction(left // right),
    "max": max,
    "min": min,
}
INVERSES = {"+": "-", "-": "+", "×": "÷", "÷": "×"}
T = TypeVar("T")
_BINDING = {"+": 1, "-": 1, "×": 2, "÷": 2, "^": 3}
_SPELLINGS = {"*": "×", "/": "÷", "**": "^"}
_CLOSING = {"(": ")", "[": "]", "⌈": "⌉", "⌊": "⌋"}
_CHOICES = {WORDS["larger"]: "max", WORDS["smaller"]: "min"}
PERCENT = Number(Fraction(100), "100")  # told from a written 100 by identity
_TOKEN = re.compile(rf"{NUMBER}|\*\*|{'|'.join(_CHOICES)}|\S")


def parse_expression(text: str) -> Expression:
    """Parses normalised text, or raises ValueError. `3/4` is a number; `3 / 4` divides."""
    tokens = [_SPELLINGS.get(token, token) for token in reversed(_TOKEN.findall(text))]
    if len(tokens) > MAX_TOKENS:
        raise ValueError("the expression is too long")
    tokens.insert(0, "")  # a stack: the next token is last, and "" ends it
    expression = _binary(tokens, 1)
    _expect(tokens, "")
    return expression


def _expect(tokens: list[str], token: str) -> None:
    if (found := tokens.pop()) != token:
        raise ValueError(f"unexpected {found or 'end'!r}")


def _binary(tokens: list[str], least: int) -> Expression:
    left = _operand(tokens)
    while (binding := _BINDING.get(tokens[-1], 0)) >= least:
        symbol = tokens.pop()
        left = _combine(symbol, left, _binary(tokens, binding + (symbol != "^")))
    return left


def _combine(symbol: str, left: Expression, right: Expression) -> Expression:
    if symbol == "^" and isinstance(right, Number) and right.value == Fraction(1, 2):
        return Operation("√", (left,))
    if symbol == "×" and isinstance(right, Operation) and right.operands[-1] is PERCENT:
        return Operation("÷", (Operation("×", (left, right.operands[0])), PERCENT))
    return Operation(symbol, (left, right))


def _operand(tokens: list[str]) -> Expression:
    operand = _atom(tokens)
    if tokens[-1] == "%":
        tokens.pop()
        return Operation("÷", (operand, PERCENT))
    if tokens[-1] == "²":
        tokens.pop()
        return Operation("^", (operand, literal("2")))
    return operand


def _atom(tokens: list[str]) -> Expression:
    token = tokens.pop()
    if token[-1:].isdecimal():
        return literal(token)
    if token == "-":
        inner = _binary(tokens, _BINDING["^"])
        if isinstance(inner, Number):
            return written(-inner.value, inner.is_fraction)
        return Operation("-", (literal("0"), inner))
    if token == "√":
        return Operation("√", (_atom(tokens),))
    if token in _CHOICES:
        _expect(tokens, "(")
        first = _binary(tokens, 1)
        _expect(tokens, "،")
        second = _binary(tokens, 1)
        _expect(tokens, ")")
        return Operation(_CHOICES[token], (first, second))
    if token not in _CLOSING:
        raise ValueError(f"unexpected {token or 'end'!r}")
    inner = _binary(tokens, 1)
    _expect(tokens, _CLOSING[token])
    if token in "([":
        return inner
    if isinstance(inner, Operation) and inner.symbol == "÷":
        return Operation(token, inner.operands)
    return Operation(token, (inner, literal("1")))


def evaluate(expression: Expression) -> Fraction:
    """The exact value; ZeroDivisionError or ValueError where there is none."""
    if isinstance(expression, Number):
        return expression.value
    return OPERATORS[expression.symbol](*map(evaluate, expression.operands))


def leaves(expression: Expression) -> Iterator[Number]:
    if isinstance(expression, Number):
        yield expression
    else:
        for operand in expression.operands:
            yield from leaves(operand)


def undo(symbol: str, known: T, other: T, inner_is_second: bool) -> tuple[str, tuple[T, T]]:
    """The operation that finds one operand from the result, `known`, and the `other` operand."""
    if inner_is_second and symbol in "-÷":
        return symbol, (other, known)
    return INVERSES[symbol], (known, other)


def isolate(side: Expression, unknown: Number, result: Expression) -> Expression:
    """Solves `side = result` for a number that stands once in it, under + - × ÷ alone."""
    while isinstance(side, Operation):
        first, second = side.operands
        later = unknown not in leaves(first)
        result = Operation(*undo(side.symbol, result, first if later else second, later))
        side = second if later else first
    return result


def write(expression: Expression, least: int = 0) -> str:
    """The one spelling of an expression, bracketed if it binds more loosely than `least`."""
    if isinstance(expression, Number):
        bracket = (least > 1 and expression.text[0] == "-") or (
            least > 3 and "/" in expression.text
        )
        return f"({expression.text})" if bracket else expression.text
    symbol, operands = expression
    if symbol == "√":
        return f"√{write(operands[0], 4)}"
    if symbol in _CLOSING:
        return f"{symbol}{write(Operation('÷', operands))}{_CLOSING[symbol]}"
    if symbol not in _BINDING:
        name = WORDS["larger" if symbol == "max" else "smaller"]
        return f"{name}({write(operands[0])}، {write(operands[1])})"
    binding = _BINDING[symbol]
    if symbol == "^":
        text = f"{write(operands[0], 4)}^{write(operands[1], 4)}"
    else:
        text = f"{write(operands[0], binding)} {symbol} {write(operands[1], binding + 1)}"
    return f"({text})" if binding < least else text
