"""A model's reply read back, and whether it can be trusted."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from khutwa.reasoning.answers import final_answer
from khutwa.reasoning.grounding import is_grounded
from khutwa.reasoning.numbers import NUMBERS, parse_number
from khutwa.reasoning.problem import solution_fault
from khutwa.reasoning.trace import CLOSE, OPEN, SCRATCHPAD

SURE = 0.75  # the least confidence of a sure answer; docs/measurements.md has the curve


@dataclass(frozen=True)
class Reply:
    """A reply as read, whole or still being written."""

    text: str
    thinking: str  # without scratchpads
    conclusion: str  # what follows the thinking
    question: str | None = None
    confidence: float | None = None  # its probability, or how far the votes agree, if known

    @cached_property
    def predicted(self) -> str | None:
        """The number that it gives, sure or not."""
        return final_answer(self.conclusion)

    @property
    def value(self) -> Fraction | None:
        return None if self.predicted is None else parse_number(self.predicted)

    @property
    def declined(self) -> bool:
        """It replies in words, with no working and no figure."""
        bare = bool(self.conclusion) and not self.thinking
        return bare and not NUMBERS.search(self.conclusion) and self.predicted is None

    @cached_property
    def checked(self) -> bool:
        """Right calculations on the question's numbers give the answer. It may yet be wrong."""
        if self.predicted is None or solution_fault(self.thinking, self.predicted):
            return False
        return self.question is None or is_grounded(self.question, self.thinking)

    @property
    def sure(self) -> bool:
        return self.checked and (self.confidence is None or self.confidence >= SURE)

    @property
    def answer(self) -> str | None:
        """The number that it gives, if there is no reason to doubt it."""
        return self.predicted if self.sure else None


def read_reply(text: str, question: str | None = None, confidence: float | None = None) -> Reply:
    thinking, closed, conclusion = text.partition(CLOSE)
    if not closed and OPEN not in text:
        thinking, conclusion = "", text
    thinking = SCRATCHPAD.sub("", thinking.replace(OPEN, "")).replace("= ≈", "≈")
    return Reply(text, thinking.strip(), conclusion.strip(), question, confidence)
