"""The spelling slips that people make when they type in haste."""

import re
from collections.abc import Callable
from random import Random

from khutwa.data_pipeline.lexicon.entries import NOUNS


def _singular(match: re.Match[str]) -> str:
    return noun.singular if (noun := NOUNS.get(match[0])) else match[0]


_SLIPS: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile("(?<=[0-9] )[ء-ي]+"), _singular),  # 5 قلم
    (re.compile("[أإآ]"), "ا"),
    (re.compile("ة"), "ه"),
    (re.compile("ى"), "ي"),
    (re.compile(r"(?<=[ء-ي]{2})ي\b"), "ى"),
    (re.compile("(?<=[ء-ي])[.،؛؟](?! ?[0-9])"), ""),
    (re.compile("(?<=[ء-ي]) (?=[0-9])"), ""),
    (re.compile("(?<=[ء-ي])(?=[.،؛؟])"), " "),
]


def with_slips(question: str, rng: Random, chance: float) -> str:
    """Each kind of slip has this chance, and is then made throughout, as a habit is."""
    for pattern, replacement in _SLIPS:
        if rng.random() < chance:
            question = pattern.sub(replacement, question)
    return question
