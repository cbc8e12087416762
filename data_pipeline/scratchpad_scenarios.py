"""The skills that the scratchpad corpus covers, and how many rows each gets."""

from typing import NamedTuple

_SUM_SHARES = {
    "zero_operand": 2,
    "cancellation": 1,
    "no_carry": 12,
    "single_carry": 17,
    "multiple_carries": 20,
    "no_borrow": 12,
    "single_borrow": 18,
    "double_borrow": 15,
    "borrow_across_zero": 3,
}
# Percentages of each operation's rows, in every split.
SHARES = {
    "+": _SUM_SHARES,
    "-": _SUM_SHARES,
    "*": {
        "zero_operand": 2,
        "unit_operand": 2,
        "low_column_sum": 26,
        "medium_column_sum": 40,
        "high_column_sum": 30,
    },
    "/": {
        "division_by_zero": 1,
        "zero_numerator": 1,
        "unit_divisor": 2,
        "exact_integer": 12,
        "exact_decimal": 10,
        "rounded_lt_one_down": 15,
        "rounded_lt_one_up": 15,
        "rounded_ge_one_down": 22,
        "rounded_ge_one_up": 22,
    },
}


class Question(NamedTuple):
    left: int
    operator: str
    right: int

    @property
    def prompt(self) -> str:
        return f"{self.left}{self.operator}{self.right}="

    @property
    def key(self) -> tuple[str, int, int]:
        """The same for all questions that differ only in signs or by a commutative swap."""
        a, b = abs(self.left), abs(self.right)
        if self.operator == "/":
            return "div", a, b
        if self.operator == "*":
            return "mul", max(a, b), min(a, b)
        opposed = self.left * self.right * (1 if self.operator == "+" else -1) < 0
        return "sub" if opposed else "add", max(a, b), min(a, b)


def quotas(operator: str, rows: int) -> dict[str, int]:
    """Shares as row counts; the largest share takes what rounding leaves."""
    counts = {name: rows * share // 100 for name, share in SHARES[operator].items()}
    counts[max(counts, key=counts.__getitem__)] += rows - sum(counts.values())
    return counts


def scenario(question: Question) -> str:
    operation, a, b = question.key
    if operation == "div":
        return _division(a, b)
    if b == 0:
        return "zero_operand"
    if operation == "add":
        carries = sum(a % place + b % place >= place for place in (10, 100, 1000))
        return ("no_carry", "single_carry", "multiple_carries")[min(carries, 2)]
    if operation == "sub":
        borrows = (a % 10 < b % 10) + (a % 100 < b % 100)
        if a == b:
            return "cancellation"
        if borrows == 2 and a % 100 < 10:
            return "borrow_across_zero"
        return ("no_borrow", "single_borrow", "double_borrow")[borrows]
    if b == 1:
        return "unit_operand"
    (a2, a1, a0), (b2, b1, b0) = ((n // 100, n // 10 % 10, n % 10) for n in (a, b))
    middle = a0 * b2 + a1 * b1 + a2 * b0
    peak = max(a0 * b0, a0 * b1 + a1 * b0, middle, a1 * b2 + a2 * b1, a2 * b2)
    return f"{'low' if peak < 40 else 'medium' if peak < 100 else 'high'}_column_sum"


def _division(a: int, b: int) -> str:
    if b == 0:
        return "division_by_zero"
    if a == 0:
        return "zero_numerator"
    if b == 1:
        return "unit_divisor"
    if a * 1000 % b == 0:
        return "exact_decimal" if a % b else "exact_integer"
    guard = a * 10_000 // b % 10
    return f"rounded_{'ge' if a >= b else 'lt'}_one_{'up' if guard >= 5 else 'down'}"
