"""Fresh arithmetic questions, in symbols and in Arabic words."""

import tomllib
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from random import Random

from khutwa.data_pipeline.equations import work_out
from khutwa.reasoning.arithmetic import Expression, Operation, evaluate, write
from khutwa.reasoning.number_words import spell
from khutwa.reasoning.numbers import Number, written
from khutwa.reasoning.problem import Problem

_TEXT = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_SYMBOLS = "+-×÷"


@dataclass(frozen=True)
class ArithmeticQuestions:
    """Operands have up to `digits` digits. Decimals, signs and long chains begin at three."""

    digits: int

    def draw(self, rng: Random) -> Problem:
        while True:
            operation = self._operation(rng)
            try:
                thinking, answer = work_out(operation)
            except ZeroDivisionError:
                continue
            return Problem(_question(operation, rng), thinking, answer)

    def _number(self, rng: Random, most: int, decimal: bool = False) -> Fraction:
        width = max(rng.randint(1, most), rng.randint(1, most))
        value = Fraction(rng.randrange(10 ** (width - 1) - (width == 1), 10**width))
        if decimal:
            return Fraction(value, 10 ** rng.randint(0, min(width, 3)))
        return value - value % 10 ** rng.randrange(width) if rng.random() < 0.2 else value

    def _operation(self, rng: Random) -> Operation:
        if rng.random() < 0.15:
            return self._chain(rng)
        wide = self.digits > 2
        symbol = rng.choices(_SYMBOLS, (2, 2, 3, 3))[0]
        decimal = wide and rng.random() < 0.2
        left = self._number(rng, self.digits, decimal)
        right = self._number(rng, rng.randint(1 + (symbol != "÷"), max(2, self.digits)), decimal)
        if symbol == "÷" and right and rng.random() < (0.8 if wide else 0.97):
            left = right * max(left // right, rng.randint(2, 9))
        elif symbol in "+×" and rng.random() < 0.5:
            left, right = right, left
        elif symbol == "-" and rng.random() < 0.93:
            left, right = max(left, right), min(left, right)
        if wide and rng.random() < 0.04:
            left, right = left * rng.choice((1, -1)), right * rng.choice((1, -1))
        return Operation(symbol, (written(left), written(right)))

    def _chain(self, rng: Random) -> Operation:
        """Two or three operations on small numbers, with whole results above zero."""
        expression: Expression = written(self._number(rng, min(self.digits, 3)) + 1)
        for _ in range(3 if self.digits > 2 and rng.random() < 0.2 else 2):
            value, other = evaluate(expression), self._number(rng, rng.randint(1, 2)) + 1
            symbol = rng.choice(_SYMBOLS)
            if symbol == "÷" and isinstance(expression, Number):
                expression = written(value := other * rng.randint(2, 12))
            elif symbol == "÷":
                other = Fraction(rng.choice([n for n in range(1, 13) if value % n == 0][-2:]))
            operands = (expression, written(other))
            swap = other > value if symbol == "-" else symbol != "÷" and rng.random() < 0.25
            expression = Operation(symbol, operands[::-1] if swap else operands)
        assert isinstance(expression, Operation)
        return expression


def _question(operation: Operation, rng: Random) -> str:
    numbers = [part for part in operation.operands if isinstance(part, Number)]
    text, style = write(operation), rng.random()
    if style < 0.45 and "(" not in text and not text.startswith("-"):
        spelled = rng.random() < 0.25
        words = [
            rng.choice(_TEXT["words"][word])
            if word in _SYMBOLS
            else (spell(int(word)) if spelled and word.isdigit() and len(word) < 7 else word)
            for word in text.split()
        ]
        if style < 0.2 and len(numbers) == 2:
            sentence = rng.choice(_TEXT["sentences"][operation.symbol])
            return str(sentence.format(a=words[0], b=words[2]))
        text = " ".join(words)
    else:
        space = rng.choice(("", " "))
        for symbol in _SYMBOLS:
            text = text.replace(
                f" {symbol} ", f"{space}{rng.choice(_TEXT['symbols'][symbol])}{space}"
            )
        if len(numbers) == 2 and rng.random() < 0.5:
            text = text.replace("(", "").replace(")", "")
    return str(rng.choice(_TEXT["frames"]).format(e=text))
