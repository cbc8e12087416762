"""Bare calculations such as `624--83=`: the signs, widths and divisions that stories lack."""

from dataclasses import dataclass
from fractions import Fraction
from random import Random

from khutwa.data_pipeline.equations import work_out
from khutwa.data_pipeline.scratchpad_corpus import is_held_out
from khutwa.reasoning.arithmetic import Operation, write
from khutwa.reasoning.numbers import written
from khutwa.reasoning.problem import Problem

_TYPED = {"+": "+", "-": "-", "×": "*", "÷": "/"}
NEGATIVE, DECIMAL, EXACT = 0.5, 0.15, 0.35  # shares that may have signs, have points, divide evenly


@dataclass(frozen=True, slots=True)
class Drill(Problem):
    """It has nothing to read, so its scratchpad is always trained on."""


@dataclass(frozen=True)
class Drills:
    digits: int  # of the widest operand; half of the drills have at most three

    def draw(self, rng: Random) -> Problem:
        while True:
            operation = self._operation(rng)
            left, right = (write(operand) for operand in operation.operands)
            if not is_held_out(operation) and (operation.symbol, right) != ("÷", "0"):
                break
        typed = f"{left}{_TYPED[operation.symbol]}{right}"
        question = rng.choice((typed, typed, write(operation))) + rng.choice(("=", "=", " =", ""))
        if "/" in question and "=" not in question:  # 3/4 alone is a number
            question += "="
        return Drill(question, *work_out(operation))

    def _operation(self, rng: Random) -> Operation:
        symbol = rng.choices("+-×÷", (2, 2, 2.5, 3))[0]
        most = min(3, self.digits) if rng.random() < 0.5 else rng.randint(1, self.digits)
        widths = [most if rng.random() < 0.7 else rng.randint(1, most) for _ in "ab"]
        if symbol == "÷":
            widths[1] = min(widths[1], rng.randint(2, 4))
        left, right = (Fraction(rng.randrange(10 ** (w - 1) - (w == 1), 10**w)) for w in widths)
        if symbol == "÷" and right and rng.random() < EXACT:
            left = right * max(left // right, 2)
        if rng.random() < DECIMAL:
            left, right = (value / 10 ** rng.randint(0, 2) for value in (left, right))
        if rng.random() < NEGATIVE:
            left, right = (value * rng.choice((1, -1)) for value in (left, right))
        return Operation(symbol, (written(left), written(right)))
