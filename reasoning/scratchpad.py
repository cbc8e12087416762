"""Column arithmetic and long division as tokens, at any width and with decimals."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from khutwa.reasoning.numbers import decimal_places, rounding_places

TAGS = (
    *("<add>", "<sub>", "<mul>", "<div>"),
    *("<pos>", "<neg>", "<state>", "<step>", "<col>", "<qmul>", "<rem>", "<ans>", "<nan>"),
)
# What the values of each kind of record mean.
FIELDS = {
    "add": ("left_digit", "right_digit", "carry_in", "output_digit", "carry_out"),
    "sub": ("minuend_digit", "subtrahend_digit", "borrow_in", "output_digit", "borrow_out"),
    "term": ("left_digit", "right_digit", "product", "running_total"),
    "column": ("output_digit", "carry_out"),
    "bring_down": ("remainder_in", "incoming_digit", "partial_dividend"),
    "quotient": ("quotient_digit", "quotient_product"),
    "remainder": ("remainder_out",),
}
Record = tuple[str, tuple[int, ...], str]  # kind, values, tokens


class Scratchpad(NamedTuple):
    operation: str  # on magnitudes: add, sub, mul or div
    negative: bool
    state: str
    records: list[Record]
    answer: str

    def __str__(self) -> str:
        sign = "<neg>" if self.negative else "<pos>"
        records = "".join([record[2] for record in self.records])
        return f"<{self.operation}>{sign}<state>{self.state}{records}<ans>{self.answer}"


def scratchpad(left: Fraction, symbol: str, right: Fraction, width: int = 0) -> Scratchpad:
    """Works out `left symbol right` for two decimals that end.

    With `width`, operands are padded to it and a quotient always has three decimals. Without,
    each takes the digits that it needs and a division stops once nothing remains. The symbol
    `⌊` divides to a whole quotient.
    """
    if symbol in "+-":
        return _sum(left, right if symbol == "+" else -right, width)
    negative = left.numerator * right.numerator < 0
    if symbol == "×":
        return _product(left, right, negative, width)
    return _quotient(left, right, negative, width, whole=symbol == "⌊")


def _places(value: Fraction) -> int:
    places = decimal_places(value)
    if places is None:
        raise ValueError(f"{value} has no decimal form")
    return places


def _digits(value: Fraction, places: int) -> int:
    """The magnitude with its point moved `places` to the right."""
    return int(abs(value.numerator) * 10**places // value.denominator)


def _with_point(units_first: str, places: int) -> str:
    if not places:
        return units_first
    units_first = units_first.ljust(places + 1, "0")
    return f"{units_first[:places]}.{units_first[places:]}"


def _sum(left: Fraction, right: Fraction, width: int) -> Scratchpad:
    places = max(_places(left), _places(right))
    a, b = _digits(left, places), _digits(right, places)
    negative = (a if left.numerator > 0 else -a) + (b if right.numerator > 0 else -b) < 0
    kind, sign = ("sub", -1) if left.numerator * right.numerator < 0 else ("add", 1)
    if kind == "sub" and a < b:
        a, b = b, a
    width = max(width, len(str(max(a, b))))
    top, bottom = str(a).zfill(width)[::-1], str(b).zfill(width)[::-1]
    records: list[Record] = []
    carry, answer = 0, ""
    for x, y in zip(map(int, top), map(int, bottom), strict=True):
        over, digit = divmod(x + sign * (y + carry), 10)
        out = abs(over)
        records.append((kind, (x, y, carry, digit, out), f"<step>{x}{y}{carry}{digit}{out}"))
        carry, answer = out, f"{answer}{digit}"
    return Scratchpad(
        kind, negative, top + bottom, records, _with_point(f"{answer}{carry}", places)
    )


def _product(left: Fraction, right: Fraction, negative: bool, width: int) -> Scratchpad:
    top, bottom = (str(_digits(x, _places(x))).zfill(width)[::-1] for x in (left, right))
    xs, ys = list(map(int, top)), list(map(int, bottom))
    size = max(3, len(str(90 * min(len(xs), len(ys)))))  # digits of the largest running total
    records: list[Record] = []
    total, answer = 0, ""
    for column in range(len(xs) + len(ys) - 1):
        for i in range(max(0, column - len(ys) + 1), min(column + 1, len(xs))):
            x, y = xs[i], ys[column - i]
            total += x * y
            text = f"<step>{x}{y}{x * y:02}{total:0{size}}"
            records.append(("term", (x, y, x * y, total), text))
        total, digit = divmod(total, 10)
        records.append(("column", (digit, total), f"<col>{digit}{total:0{size - 1}}"))
        answer += str(digit)
    answer = _with_point(f"{answer}{total}", _places(left) + _places(right))
    return Scratchpad("mul", negative, top + bottom, records, answer)


def _quotient(
    left: Fraction, right: Fraction, negative: bool, width: int, whole: bool
) -> Scratchpad:
    shift = _places(right)  # both points move until the divisor is whole
    divisor = _digits(right, shift)
    own = max(_places(left) - shift, 0)  # decimals that the numerator still has
    numerator = str(_digits(left, shift + own)).zfill(max(width, own + 1))
    size = max(width, len(str(divisor)))
    state = f"{numerator}{divisor:0{size}}"
    if not divisor:
        return Scratchpad("div", False, state, [], "<nan>")
    units = len(numerator) - own
    places = 3 if width else max(own, rounding_places(left / right))
    incoming = numerator[:units] if whole else numerator.ljust(units + places + 1, "0")
    records: list[Record] = []
    quotient = ""
    for digit, rest, position in _long_division(incoming, divisor, size):
        records += position
        quotient += str(digit)
        if not width and not rest and len(quotient) >= len(numerator):
            break
    if len(quotient) > units + places:  # the last digit only guards the rounding
        quotient = str((int(quotient) + 5) // 10).zfill(units + places)
    point = len(quotient) - min(places, len(records) // 3 - units)
    answer = f"{quotient[:point]}.{quotient[point:]}".rstrip(".")
    return Scratchpad("div", negative, state, records, answer)


def _long_division(
    incoming: str, divisor: int, size: int
) -> Iterator[tuple[int, int, list[Record]]]:
    rest = 0
    for down in map(int, incoming):
        partial = rest * 10 + down
        digit, out = divmod(partial, divisor)
        product = digit * divisor
        position: list[Record] = [
            (
                "bring_down",
                (rest, down, partial),
                f"<step>{rest:0{size}}{down}{partial:0{size + 1}}",
            ),
            ("quotient", (digit, product), f"<qmul>{digit}{product:0{size + 1}}"),
            ("remainder", (out,), f"<rem>{out:0{size}}"),
        ]
        yield digit, out, position
        rest = out
