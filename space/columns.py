"""A scratchpad laid out as in a schoolbook, with the model's own digits, right or wrong."""

import re
from typing import NamedTuple

from khutwa.reasoning.arithmetic import Operation, evaluate
from khutwa.reasoning.numbers import decimal_places

_WHOLE = re.compile(
    r"<(add|sub|mul|div)><(?:pos|neg)><state>([0-9]+)"
    r"((?:<(?:step|col|qmul|rem)>[0-9]+)+)<ans>([0-9]+(?:\.[0-9]+)?)"
)


class Row(NamedTuple):
    digits: str  # one a column, or a space; a point takes no column
    style: str = ""  # CSS classes
    lead: str = ""  # what stands to its left: a sign or the divisor
    shift: int = 0  # empty columns to its right


def lay_out(scratchpad: str, operation: Operation) -> list[Row]:
    """The rows from the top, or none if the scratchpad is unfinished or malformed.

    The state has neither points nor a mark between its operands: `operation` supplies them.
    """
    if not (match := _WHOLE.fullmatch(scratchpad)):
        return []
    kind, state, records, answer = match.groups()
    try:
        if kind in ("add", "sub"):
            return _sum(kind, state, records, answer)
        left, right = map(evaluate, operation.operands)
        places = decimal_places(left) or 0, decimal_places(right) or 0
        if kind == "div":
            return _division(state, records, max(places[0] - places[1], 0))
        if operation.symbol == "^":
            places = places[0], places[0]
        return _product(state, records, answer, len(str(abs(left) * 10 ** places[0])), places)
    except (ValueError, IndexError, ZeroDivisionError):
        return []


def _values(tag: str, records: str) -> list[str]:
    return re.findall(f"<{tag}>([0-9]+)", records)


def _number(digits: str, places: int = 0) -> str:
    """Without leading zeros, and with a point before the last `places` digits."""
    digits = digits.lstrip("0").zfill(places + 1)
    return f"{digits[:-places]}.{digits[-places:]}" if places else digits


def _result(units_first: str) -> Row:
    places = max(units_first.find("."), 0)
    return Row(_number(units_first.replace(".", "")[::-1], places), "result")


def _sum(kind: str, state: str, records: str, answer: str) -> list[Row]:
    steps, places = _values("step", records), max(answer.find("."), 0)
    if len(state) != 2 * len(steps):
        raise ValueError("a column is missing")
    top, bottom = (_number(x[::-1], places) for x in (state[: len(steps)], state[len(steps) :]))
    carries = (steps[-1][4] + "".join(step[2] for step in reversed(steps))).replace("0", " ")
    style, sign = ("carry", "+") if kind == "add" else ("carry borrow", "−")
    above = [Row(carries.lstrip(), style)] if carries.strip() else []
    return [*above, Row(top), Row(bottom, "ruled", sign), _result(answer)]


def _product(
    state: str, records: str, answer: str, width: int, places: tuple[int, int]
) -> list[Row]:
    """The model works by columns; its products of two digits are regrouped into school rows."""
    top, bottom = state[:width], state[width:]
    pairs = sorted((i + j, i, j) for i in range(len(top)) for j in range(len(bottom)))
    partials = [0] * len(bottom)
    for (_, i, j), step in zip(pairs, _values("step", records), strict=True):
        partials[j] += int(step[2:4]) * 10**i
    rows = [Row(_number(top[::-1], places[0])), Row(_number(bottom[::-1], places[1]), "ruled", "×")]
    if len(top) > 1 and len(bottom) > 1:
        rows += [Row(str(partial * 10**j)) for j, partial in enumerate(partials)]
        rows[-1] = rows[-1]._replace(style="ruled", lead="+")
    return [*rows, _result(answer)]


def _division(state: str, records: str, decimals: int) -> list[Row]:
    steps, products, rests = (_values(tag, records) for tag in ("step", "qmul", "rem"))
    size = len(rests[0])  # of the divisor
    places = max(len(steps) - (len(state) - size - decimals), 0)
    dividend = _number("".join(step[size] for step in steps), places)
    work: list[Row] = []
    for position, (step, product) in enumerate(zip(steps, products, strict=True)):
        shift = len(steps) - 1 - position
        if int(product):
            if work:  # the first partial dividend is already there, in the dividend
                work.append(Row(_number(step[size + 1 :]), shift=shift))
            work.append(Row(_number(product[1:]), "taken", "−", shift))
    return [
        Row(_number("".join(product[0] for product in products), places), "result"),
        Row(dividend, "dividend", _number(state[-size:])),
        *work,
        Row(_number(rests[-1])),
    ]
