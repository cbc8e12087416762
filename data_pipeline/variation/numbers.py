"""New numbers for a checked problem, with every step recomputed.

A number changes only when its role is certain: a variant with a wrong answer is worse than none.
"""

import re
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from random import Random
from typing import NamedTuple

from khutwa.data_pipeline.lexicon.inflection import count_form
from khutwa.data_pipeline.variation.counts import Count, find_count, in_digits
from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.arithmetic import Expression, Operation, evaluate, leaves
from khutwa.reasoning.number_words import implied_numbers, spelled_numbers
from khutwa.reasoning.numbers import NUMBERS, Number, decimal_places, literal, parse_number, written
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.steps import Step, recompute, split_steps

TRIES = 24
# Times, dates, ranks and exponents look like quantities but are not.
_BEFORE_A_NAME = re.compile(r"(?:الساعة|الصف|عام|سنة|رقم|اليوم|الطابق|[0-9] ?:|\^|[0-9] ) ?$")
_AFTER_A_NAME = re.compile(r" ?: ?[0-9]| +[0-9]+/| (?:صباح|مساء|ظهر|عصر)")
_REMAINDER = re.compile("(?:قسم|الناتج).*الباقي|باقي (?:ال)?قسمة")  # it must stay below its divisor
# Nearest, prime, even, consecutive, a multiple, a digit, a time of day, the sides of a figure:
# facts of these very numbers.
_NUMBER_PROPERTY = re.compile(
    r"أقرب|تقريب|أولي|زوجي|فردي|متتالي|مضاعف|قاسم|قواسم|عوامل|منزلة|آحاد"
    "|كم الساعة|أي ساعة|متى|أضلاعه|ضلعين|ضلعاه"
)


_FIGURE = re.compile("وتر|محيط|مساح|حجم|قطر|زاوي|مثلث")  # its measures depend on each other


@dataclass(frozen=True)
class Given:
    """A number of the question that may change, and the open range that it must stay in."""

    number: Number
    above: Fraction
    below: Fraction | None
    count: Count | None  # the noun after it, if the lexicon has that

    def admits(self, value: Fraction) -> bool:
        """Also keeps the form of a noun that cannot be inflected anew."""
        old = self.number.value
        if value <= self.above or (self.below is not None and value >= self.below):
            return False
        if old.denominator != 1 or value.denominator != 1:
            return old.denominator != 1 and value.denominator != 1
        if self.count and self.count.free:
            return value.numerator > 2 - self.count.dual
        return value.numerator > 2 and count_form(value.numerator) == count_form(old.numerator)


@dataclass(frozen=True)
class Template:
    """A problem taken apart once, to be varied many times. Numbers are keyed by spelling."""

    problem: Problem
    question: list[str]  # text and numbers in turn
    counts: dict[int, Count]  # by their number's place in `question`
    thinking: list[str | Step]
    givens: dict[str, Given]
    smaller: list[tuple[str, str]]  # numerators and denominators, which keep their order
    spare: list[Fraction]  # unneeded numbers, which may be wholes that no result can pass
    shapes: dict[Operation, tuple[int, int | None]]  # the sign and decimals of each operation

    def written(self, question: list[str], words: bool, skip: int = 0) -> list[str]:
        """A variant's question, with each count but the one at `skip` in agreement."""
        pieces = list(question)
        for i, count in self.counts.items():
            if i != skip and (words or pieces[i] != self.question[i]):
                pieces[i - 1 : i + 2] = count.rewrite(
                    pieces[i - 1], pieces[i], pieces[i + 1], words
                )
        return pieces


def _shape(value: Fraction) -> tuple[int, int | None]:
    return (value.numerator > 0) - (value.numerator < 0), decimal_places(value)


def _operations(expression: Expression) -> list[Operation]:
    if isinstance(expression, Number):
        return []
    return [expression, *(each for part in expression.operands for each in _operations(part))]


def make_template(problem: Problem) -> Template:
    """Decides which numbers of a checked problem may change."""
    thinking = split_steps(normalize(problem.thinking))
    steps = [part for part in thinking if isinstance(part, Step)]
    uses = Counter(leaf.text for step in steps for leaf in leaves(step.operation))
    question = in_digits(normalize(problem.question))

    pieces: list[str] = []
    names, smaller, position = set(), [], 0
    for match in NUMBERS.finditer(question):
        text = literal(match[0]).text
        parts = [text] if text in uses else text.split("/")
        pieces += [question[position : match.start()], parts[0]]
        if len(parts) == 2:  # the steps use its halves apart
            pieces += ["/", parts[1]]
            if int(parts[0]) < int(parts[1]):
                smaller.append((parts[0], parts[1]))
        position = match.end()
        if _BEFORE_A_NAME.search(question, 0, match.start()) or _AFTER_A_NAME.match(
            question, position
        ):
            names.update(parts)
    pieces.append(question[position:])

    counts = {}
    for index in range(1, len(pieces), 2):
        before, after = "".join(pieces[:index]), "".join(pieces[index + 1 :])
        if pieces[index] not in names and (count := find_count(before, pieces[index], after)):
            counts[index] = count
    stated = Counter(pieces[1::2])
    implied = implied_numbers(question)
    fixed = names | _fixed_numbers(thinking, stated, uses, implied)
    hidden_remainder = _REMAINDER.search(question) and not any(step.remainder for step in steps)
    if (
        hidden_remainder
        or _has_dependent_number(question, stated, uses, steps)
        or _NUMBER_PROPERTY.search(question)
    ):
        fixed = set(stated)
    # Numbers that no step uses, and units such as 7 days or 100%, may still be limits.
    spare = [literal(text).value for text in stated if text not in uses]
    limits = spare + [value for value in implied if value >= 7]
    givens = {}
    for text in stated:
        if text in uses and text not in fixed:
            value = literal(text).value
            above = max((limit for limit in limits if limit < value), default=Fraction(0))
            below = min((limit for limit in limits if limit > value), default=None)
            givens[text] = Given(literal(text), above, below, counts.get(pieces.index(text)))
    shapes = {op: _shape(evaluate(op)) for step in steps for op in _operations(step.operation)}
    return Template(problem, pieces, counts, thinking, givens, smaller, spare, shapes)


def _has_dependent_number(
    question: str, stated: Counter[str], uses: Counter[str], steps: list[Step]
) -> bool:
    """Whether an unneeded number may follow from the others, so that new ones would belie it."""
    spare = {literal(text).value for text in stated if text not in uses}
    if not spare:
        return False
    values = [literal(text).value for text in stated]
    derived = {end.value for step in steps for end in step.ends}
    derived |= {c for a, b in combinations(values, 2) for c in (a + b, abs(a - b), a * b)}
    return bool(_FIGURE.search(question) or spare & derived)


def _fixed_numbers(
    thinking: list[str | Step], stated: Counter[str], uses: Counter[str], implied: set[Fraction]
) -> set[str]:
    """The question's numbers whose role in the steps is in doubt."""
    steps = [part for part in thinking if isinstance(part, Step)]
    prose = " ".join(part for part in thinking if isinstance(part, str))
    in_prose = {*NUMBERS.findall(prose), *map(str, spelled_numbers(prose))}
    constants = {written(value).text for value in implied} | {"0", "1", "2"}
    results = Counter(end.text for step in steps for end in step.ends)
    hidden_step = any(text not in {*stated, *results, *constants} for text in uses)
    hidden_choice = any(s.result.text not in uses and not s.remainder for s in steps[:-1])
    if hidden_step or hidden_choice:
        return set(stated)

    additions = sum(op.symbol == "+" for step in steps for op in _operations(step.operation))
    if not steps[-1].remainder:  # no step can have used the last result
        results[steps[-1].result.text] -= 1
    fixed = {text for text, count in (stated + results).items() if count > 1}
    fixed |= {text for text in constants if text in stated or uses[text] > 1}
    fixed |= {text for text in uses if uses[text] > 1 and literal(text).value <= 12} - set(+results)
    fixed |= in_prose
    # The 5 of "5 pupils weigh ..." counts the terms of a sum.
    fixed |= {str(count) for count in range(3, additions + 2)} - set(+results)
    for step in reversed(steps):  # a fixed result fixes all that it came from
        ends = {end.text for end in step.ends}
        if ends & (in_prose if step is steps[-1] else fixed):
            fixed |= {leaf.text for leaf in leaves(step.operation)}
    return fixed


def _near(number: Number, rng: Random) -> Number:
    """Another number of the same size and style."""
    if number.is_fraction:
        top, bottom = map(int, number.text.split("/"))
        bottom = rng.randint(2, max(10, bottom))
        top = (
            rng.randint(1, bottom - 1) if number.value < 1 else rng.randint(bottom + 1, 4 * bottom)
        )
        return written(Fraction(top, bottom), as_fraction=True)
    places = decimal_places(number.value) or 0
    digits = number.value.numerator * 10**places // number.value.denominator
    unit = 1
    if digits > 99 or (digits > 10 and rng.random() < 0.5):  # a round number stays round
        while digits % 10 == 0:
            digits, unit = digits // 10, unit * 10
    low, high = (2, rng.choice((10, 10, 10, 16))) if digits <= 10 else (digits // 2, digits * 2)
    return written(Fraction(rng.randint(low, high) * unit, 10**places))


class _Unfit(Exception):
    """These numbers make the problem senseless."""


@dataclass
class _Attempt:
    """One draw. Givens are drawn as the steps reach them, so a dividend can suit its divisor."""

    template: Template
    rng: Random
    keep: float  # the chance that a given stays as it is
    new: dict[str, Number]

    def number(self, old: Number, divisor: Fraction | None = None) -> Number:
        if old.text in self.new or not (given := self.template.givens.get(old.text)):
            return self.new.get(old.text, old)
        self.new[old.text] = old
        for _ in range(4 if self.rng.random() >= self.keep else 0):
            number = _near(old, self.rng)
            if divisor:
                number = written(divisor * max(2, round(number.value / divisor)))
            if given.admits(number.value):
                self.new[old.text] = number
                break
        return self.new[old.text]

    def expression(self, old: Expression) -> Expression:
        return self.number(old) if isinstance(old, Number) else self.operation(old)

    def operation(self, old: Operation) -> Operation:
        sign, places = self.template.shapes[old]
        first = old.operands[0]
        if old.symbol == "÷" and places == 0 and isinstance(first, Number):
            divisor = self.expression(old.operands[1])
            new = Operation("÷", (self.number(first, evaluate(divisor)), divisor))
        else:
            new = Operation(old.symbol, tuple(map(self.expression, old.operands)))
        new_sign, new_places = _shape(evaluate(new))
        if new_sign != sign or (places is not None and (new_places is None or new_places > places)):
            raise _Unfit
        return new

    def step(self, old: Step) -> Step:
        new = recompute(self.operation(old.operation), like=old)
        exact = (new.approximate or new.remainder) and new.result.value == evaluate(new.operation)
        if exact or (old.result.value > 0 >= new.result.value):
            raise _Unfit
        if any(old.result.value <= limit < new.result.value for limit in self.template.spare):
            raise _Unfit
        for was, now in zip(old.ends, new.ends, strict=True):
            self.new.setdefault(was.text, now)
        return new


class Variant(NamedTuple):
    """New numbers, before their nouns are made to agree."""

    question: list[str]  # as in the template
    thinking: list[str | Step]
    answer: str


def renumber(template: Template, rng: Random) -> Variant:
    """A variant, with the problem's own numbers if no others fit."""
    for attempt in range(TRIES if template.givens else 0):
        try:
            return _variant(_Attempt(template, rng, keep=0.6 * attempt / TRIES, new={}))
        except (_Unfit, ZeroDivisionError, ValueError):
            continue
    return Variant(template.question, template.thinking, template.problem.answer)


def _variant(attempt: _Attempt) -> Variant:
    template = attempt.template
    parts = [attempt.step(part) if isinstance(part, Step) else part for part in template.thinking]
    new = {text: attempt.new[text].text for text in template.givens}
    if any(int(new.get(top, top)) >= int(new.get(end, end)) for top, end in template.smaller):
        raise _Unfit
    question = [new.get(text, text) if i % 2 else text for i, text in enumerate(template.question)]
    old, last = template.thinking[-2], parts[-2]
    assert isinstance(old, Step) and isinstance(last, Step)
    answer = last.result
    if old.remainder and old.remainder.value == parse_number(template.problem.answer):
        if old.remainder.value == old.result.value:
            raise _Unfit  # the answer could be either
        answer = last.remainder or answer
    return Variant(question, parts, answer.text)
