"""Fresh arithmetic questions: one operation, several, or an equation."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from random import Random

from khutwa.data_pipeline import arithmetic_wording as wording
from khutwa.data_pipeline.equations import as_taught, work_out
from khutwa.data_pipeline.scratchpad_corpus import is_held_out
from khutwa.reasoning.arithmetic import Expression, Operation, evaluate, isolate, leaves
from khutwa.reasoning.numbers import Number, written
from khutwa.reasoning.problem import Problem

EQUATIONS, COMPOUND = 0.15, 0.45  # shares of the questions
_SYMBOLS = "+-×÷"


@dataclass(frozen=True)
class ArithmeticQuestions:
    """Operands have up to `digits` digits. Decimals, fractions and signs begin at three."""

    digits: int

    def draw(self, rng: Random) -> Problem:
        kind = rng.random()
        while True:
            with suppress(ValueError, ZeroDivisionError):
                if kind < EQUATIONS:
                    return self._equation(rng)
                compound = kind < EQUATIONS + COMPOUND
                operation = self._compound(rng) if compound else self._operation(rng)
                if is_held_out(operation):
                    continue
                question = wording.question(operation, rng)
                return Problem(question, *work_out(as_taught(operation, question)))

    def _number(self, rng: Random, most: int, decimal: bool = False) -> Fraction:
        width = max(rng.randint(1, most), rng.randint(1, most))
        value = Fraction(rng.randrange(10 ** (width - 1) - (width == 1), 10**width))
        if decimal:
            return Fraction(value, 10 ** rng.randint(0, min(width, 3)))
        return value - value % 10 ** rng.randrange(width) if rng.random() < 0.2 else value

    def _operation(self, rng: Random) -> Operation:
        wide = self.digits > 2
        symbol = rng.choices(_SYMBOLS, (2, 2, 3, 3))[0]
        decimal = wide and rng.random() < 0.2
        left = self._number(rng, self.digits, decimal)
        right = self._number(rng, rng.randint(1 + (symbol != "÷"), max(2, self.digits)), decimal)
        if symbol == "÷" and right and rng.random() < (0.8 if wide else 0.97):
            left = right * max(left // right, rng.randint(2, 9))
        elif symbol in "+×" and rng.random() < 0.5:
            left, right = right, left
        elif symbol == "-" and rng.random() < (0.85 if wide else 0.97):
            left, right = max(left, right), min(left, right)
        if wide and rng.random() < 0.14:
            left, right = left * rng.choice((1, -1)), right * rng.choice((1, -1))
        return Operation(symbol, (written(left), written(right)))

    def _tree(self, rng: Random, operations: int, kind: str) -> Expression:
        """Every value is above zero, and whole numbers divide exactly. Raises ValueError if not."""
        if not operations:
            return self._leaf(rng, kind)
        symbol, before = rng.choice(_SYMBOLS), max(rng.randrange(operations) for _ in range(2))
        left, right = self._tree(rng, before, kind), self._tree(rng, operations - 1 - before, kind)
        if symbol in "×÷" and kind != "fraction" and isinstance(right, Number):
            right = written(Fraction(rng.randint(2, rng.choice((9, 9, 30)))))
        first, second = evaluate(left), evaluate(right)
        if symbol == "÷" and kind != "fraction" and first % second:
            if isinstance(left, Number):
                left = written(second * max(first // second, rng.randint(2, 12)))
            elif divisors := [n for n in range(2, 13) if first % n == 0]:
                right = written(Fraction(rng.choice(divisors)))
            else:
                raise ValueError("nothing divides it")
        elif symbol == "-" and first <= second:
            left, right = right, left
        if (
            not 0
            < evaluate(operation := Operation(symbol, (left, right)))
            < 10 ** (self.digits + 1)
        ):
            raise ValueError("out of range")
        return operation

    def _leaf(self, rng: Random, kind: str) -> Number:
        if kind == "fraction" and rng.random() < 0.75:
            bottom = rng.randint(2, 10)
            return written(Fraction(rng.randint(1, bottom - 1), bottom), as_fraction=True)
        most = 1 + (kind != "fraction") * rng.randint(1, 2)
        return written(self._number(rng, min(self.digits, most), kind == "decimal") + 1)

    def _compound(self, rng: Random) -> Operation:
        kind = rng.choices(("whole", "decimal", "fraction"), (4, *[self.digits > 2] * 2))[0]
        if rng.random() < 0.12:
            terms: list[Expression] = [
                self._leaf(rng, kind) for _ in range(rng.randint(3, 3 if kind == "fraction" else 5))
            ]
            expression = reduce(lambda left, right: Operation("+", (left, right)), terms)
        else:
            sizes = (1, 1, 2) if kind == "fraction" else (2, 2, 2, 3) if self.digits > 2 else (2,)
            expression = self._tree(rng, rng.choice(sizes), kind)
        assert isinstance(expression, Operation)
        return expression

    def _equation(self, rng: Random) -> Problem:
        """One or two operations on an unknown, whose result is stated."""
        kind = rng.choices(("whole", "decimal", "fraction"), (4, *[self.digits > 2] * 2))[0]
        side = self._tree(rng, rng.randint(1, 2), kind)
        unknown = rng.choice(list(leaves(side)))
        result: Expression = written(evaluate(side), as_fraction=kind == "fraction")
        if list(leaves(side)).count(unknown) > 1:
            raise ValueError("the unknown would stand twice")
        question = wording.equation(side, unknown, result, rng)
        return Problem(question, *work_out(as_taught(isolate(side, unknown, result), question)))
