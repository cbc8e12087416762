"""The one record that every source becomes, and its check."""

from dataclasses import dataclass
from enum import StrEnum

from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.numbers import MAX_DIGITS, NUMBERS, parse_number, same_answer
from khutwa.reasoning.steps import Step, has_unread_sign, is_right, split_steps


@dataclass(frozen=True, slots=True)
class Problem:
    question: str
    thinking: str  # plain Arabic with calculations in it; a test set may have none
    answer: str


@dataclass(frozen=True, slots=True)
class Decline(Problem):
    """A message that has no number for an answer: `answer` is the whole reply."""


class Fault(StrEnum):
    NO_QUESTION = "no question"
    LONG_NUMBER = f"number over {MAX_DIGITS} digits"
    UNREADABLE_ANSWER = "unreadable answer"
    UNREADABLE_EQUATION = "unreadable equation"
    NO_STEPS = "no steps"
    UNREADABLE_STEP = "unreadable step"
    WRONG_STEP = "wrong step"
    WRONG_ANSWER = "wrong answer"


def find_fault(problem: Problem, need_steps: bool = True) -> Fault | None:
    """Why a problem is unfit to train on or, without `need_steps`, to score on."""
    if not normalize(problem.question).strip():
        return Fault.NO_QUESTION
    if parse_number(problem.answer) is None:
        return Fault.UNREADABLE_ANSWER
    if not need_steps:
        return None
    if any(len(text) > MAX_DIGITS for text in NUMBERS.findall(normalize(problem.question))):
        return Fault.LONG_NUMBER
    return solution_fault(problem.thinking, problem.answer)


def solution_fault(thinking: str, answer: str) -> Fault | None:
    """None if every calculation is right and the last one gives the answer."""
    parts = split_steps(normalize(thinking))
    steps = [part for part in parts if isinstance(part, Step)]
    if has_unread_sign(parts):
        return Fault.UNREADABLE_STEP
    if not steps:
        return Fault.NO_STEPS
    if not all(map(is_right, steps)):
        return Fault.WRONG_STEP
    value, last = parse_number(answer), steps[-1]
    if last.approximate and value is not None and same_answer(last.result.value, value):
        return None  # as when 201.9998 is rounded to a whole 202
    if not any(same_answer(value, end.value) for end in last.ends):
        return Fault.WRONG_ANSWER
    return None
