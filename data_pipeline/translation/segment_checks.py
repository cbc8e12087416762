"""Whether a maths problem is worth translating, and whether its translation is sound."""

import re

from khutwa.data_pipeline.translation.calculations import has_wrong_step, reaches
from khutwa.data_pipeline.translation.numerals import compare_numbers
from khutwa.data_pipeline.translation.pronouns import pronoun_disagrees
from khutwa.data_pipeline.translation.text_checks import (
    Reason,
    has_residue,
    has_wrong_length,
    measure,
    prose_fault,
)
from khutwa.data_pipeline.translation.vocabulary import ARABIC, ENGLISH
from khutwa.reasoning.arabic import loosen, normalize
from khutwa.reasoning.numbers import parse_number
from khutwa.reasoning.problem import Problem

MAX_CHARACTERS = 2000  # with its translation, a segment must fit Seed-X's 2,048 tokens
_ASKS_IN_ENGLISH = re.compile(rf"(?i)\?|\b(?:{'|'.join(ENGLISH['asks'].split())})\b")
_ASKS_IN_ARABIC = re.compile(rf"\b(?:{'|'.join(loosen(ARABIC['asks']).split())})\b(?! مجموعه\b)")
_SUMS = re.compile(r"[0-9(][-+*/×÷=%()0-9., ]*[0-9)]|[-+*/×÷=]")
_SENTENCE_END = re.compile(r"[.!]\s")


def source_fault(problem: Problem) -> Reason | None:
    answer = parse_number(problem.answer)
    if not problem.question or not problem.thinking or answer is None:
        return Reason.UNREADABLE_ROW
    if max(len(problem.question), len(problem.thinking)) > MAX_CHARACTERS:
        return Reason.TOO_LONG
    if has_wrong_step(thinking := normalize(problem.thinking)):
        return Reason.SOURCE_WRONG_STEP
    if not reaches(thinking, answer):
        return Reason.SOURCE_WRONG_ANSWER
    if pronoun_disagrees(f"{problem.question}\n{thinking}"):
        return Reason.SOURCE_PRONOUN
    return None


def _asks(arabic: str) -> bool:
    """By its mark or, since some leave that out, by a word of its last sentence."""
    if "؟" in arabic or "?" in arabic:
        return True
    return any(_ASKS_IN_ARABIC.search(part) for part in _SENTENCE_END.split(loosen(arabic))[-2:])


def translation_fault(english: str, arabic: str, is_question: bool) -> Reason | None:
    found, source = measure(arabic), measure(english)
    if fault := prose_fault(arabic, found, source):
        return fault
    if has_residue(english, arabic):
        return Reason.LATIN_RESIDUE
    if is_question and _ASKS_IN_ENGLISH.search(english) and not _asks(arabic):
        return Reason.ANSWERED
    dropped, invented = compare_numbers(english, arabic)
    if dropped or invented:
        return Reason.NUMBER_DROPPED if dropped else Reason.INVENTED_NUMBER
    if has_wrong_length(found, source):
        return Reason.WRONG_LENGTH
    # The source's calculations have been checked, so only one that was rewritten can be wrong.
    arabic = normalize(arabic)
    if (
        not is_question
        and _SUMS.findall(arabic) != _SUMS.findall(english)
        and has_wrong_step(arabic)
    ):
        return Reason.WRONG_STEP
    return None
