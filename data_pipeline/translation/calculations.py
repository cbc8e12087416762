"""The arithmetic of a prose solution, in English or Arabic, and its final answer.

Prose also holds algebra, percentages and changes of unit. Only a calculation that stands by itself
is judged, so a wrong one is nearly always a real fault.
"""

import math
import re
from collections.abc import Iterator
from fractions import Fraction

from khutwa.reasoning.arithmetic import PERCENT, evaluate, leaves
from khutwa.reasoning.numbers import (
    MAX_DIGITS,
    NUMBER,
    NUMBERS,
    decimal_places,
    literal,
    parse_number,
)
from khutwa.reasoning.steps import Step, split_steps

NOTE = re.compile(r"<<([^<>\n]*)>>")  # GSM8K's own record of a calculation
_TIMES = re.compile(r"(?<=[0-9)])(?: [xX] |[xX])(?=[0-9(.])")
_UNITS = re.compile(r"(?<=[0-9]) (?!of )[^\W\d]{2,}(?: [^\W\d]{2,})?(?=(?: [-+*/×÷] [0-9(]| =))")
# What makes a calculation part of something larger: "half of 6 + 2", "x = 6 - 2 = y + 1", "2:30".
_BEFORE = re.compile(
    r"(?i)(?:(?:[0-9%]|half|thirds?|quarters?|fifths?|percent|نصف|ثلث|ربع) (?:of|من)"
    r"|\b(?:times|plus|minus|[^\W\d])|[0-9] and|[-+*/×÷] ?[^\W\d]+) *$|[0-9][:,.]$"
)
_HUNDREDTHS = re.compile("%|percent|cent|بالم[ئا]|في الم[ئا]|سنت")
_RESULT = re.compile(rf"= *\$?(-?)\$?({NUMBER})")
_REMAINDER = re.compile(rf"\b(?:remainder(?: of)?|R) ?({NUMBER})")
_AFTER = re.compile(
    r" ?(?:[-+*/×÷^(]|[xX]\b|[0-9]|:[0-9]|(?:million|thousand|billion|R)\b)|[^\W\d]"
)
_STATED = re.compile(r"(?i)answer(?: is|:)[ :$]*(-?[0-9][0-9,./]*)(?![^\n]*=)")
_CONTEXT = 40  # characters before a calculation that can change its meaning


def _steps(solution: str) -> Iterator[tuple[Step, str]]:
    """Each calculation that stands by itself, with the text after it."""
    text = _UNITS.sub("", _TIMES.sub(" × ", solution.replace("$", "").replace("–", "-")))
    parts = split_steps(text + "\n")
    for before, step, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        assert isinstance(before, str) and isinstance(step, Step) and isinstance(after, str)
        leans = str(step)[0] in "-(" and before.rstrip()[-1:].isalnum()
        goes_on = not after.strip(" ")  # "= 5" of "= 5 - 2 = 3"
        if not (leans or goes_on or _BEFORE.search(before[-_CONTEXT:]) or _AFTER.match(after)):
            yield step, after


def _shows(value: Fraction, shown: Fraction) -> bool:
    """Whether it is the value, rounded either way to the decimals that it has."""
    places = decimal_places(shown)
    return value == shown or (places is not None and abs(value - shown) * 10**places < 1)


def _holds(step: Step, after: str) -> bool:
    try:
        value = evaluate(step.operation)
    except (ValueError, ZeroDivisionError):
        return False
    in_hundredths = _HUNDREDTHS.match(after.lstrip(" .")) or any(
        leaf is PERCENT for leaf in leaves(step.operation)
    )
    return _shows(value, step.result.value) or (
        bool(in_hundredths) and _shows(100 * value, step.result.value)
    )


def has_wrong_step(solution: str) -> bool:
    if notes := NOTE.findall(solution):
        solution = "\n".join([*notes, NOTE.sub("", solution)])
    return not all(_holds(step, after) for step, after in _steps(solution))


def _values(text: str) -> list[Fraction]:
    return [literal(number).value for number in NUMBERS.findall(text) if len(number) < MAX_DIGITS]


def reaches(solution: str, answer: Fraction) -> bool:
    """Whether the last result gives the answer, and nothing states another."""
    solution = NOTE.sub("", solution)
    stated = _STATED.findall(solution)
    if stated and parse_number(stated[-1].rstrip(".,")) not in (answer, None):
        return False
    found = [match for match in _RESULT.finditer(solution) if len(match[2]) < MAX_DIGITS]
    if not found:
        return abs(answer) in _values(solution)
    *earlier, last = (literal(match[1] + match[2]).value for match in found)
    ending = solution[found[-1].end() :]
    scale = 100 if _HUNDREDTHS.search(solution) else 1
    if answer in (last, scale * last, math.floor(last), math.ceil(last)):
        return True
    # Its closing words may pick an earlier result or the remainder, or call -15 a loss of 15.
    others = [*earlier, -last, *_values(" ".join(_REMAINDER.findall(ending)))]
    return answer in others and abs(answer) in _values(ending)
