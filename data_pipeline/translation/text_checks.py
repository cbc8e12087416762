"""Whether a reply is Arabic prose of a fitting length: its script, loops and Latin residue."""

import re
import string
from collections import Counter
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from khutwa.data_pipeline.translation.vocabulary import COMMON, ENGLISH

NGRAM = 4  # words
# In UTF-8, the first byte of a character tells its script.
_ARABIC = b"\xd8\xd9"
_OTHER = string.ascii_letters.encode() + bytes([0xD0, 0xD1, 0xD7, 0xE0, *range(0xE4, 0xEE)])
_LETTER = re.compile("[ء-ي]")
_STUTTER = re.compile(r"([^\W\d]{1,8}?)\1{7}")
_FOREIGN = re.compile(r"[^\W\d_\u0600-\u06ff\ufb50-\ufeff]+")
_SYMBOLS = frozenset(ENGLISH["symbols"].split())
_SHORT_WORDS = frozenset(ENGLISH["short_words"].split())
_PUNCTUATION = re.compile("[-+*/×÷=.,،؛؟?!:]")
LONGEST_WORD = 30


class Reason(StrEnum):
    """Why a row is rejected or a chunk has failed. docs/translation.md explains each."""

    UNREADABLE_ROW = "unreadable_row"
    TOO_LONG = "too_long"
    SOURCE_WRONG_STEP = "source_wrong_step"
    SOURCE_WRONG_ANSWER = "source_wrong_answer"
    SOURCE_PRONOUN = "source_pronoun"
    REFUSED = "refused"
    CUT_OFF = "cut_off"
    EMPTY = "empty"
    NOT_ARABIC = "not_arabic"
    LOOP = "repetition_loop"
    LATIN_RESIDUE = "latin_residue"
    ANSWERED = "answered"
    NUMBER_DROPPED = "number_dropped"
    INVENTED_NUMBER = "invented_number"
    WRONG_STEP = "wrong_step"
    WRONG_LENGTH = "wrong_length"
    MASKS = "masks"
    MARKUP = "markup"


class Measures(NamedTuple):
    arabic: int  # characters
    letters: int  # of any script
    repeats: int  # of the commonest run of NGRAM words
    echoes: int  # the most times that a phrase is said back to back


def measure(text: str) -> Measures:
    data, words = text.encode(), _PUNCTUATION.sub(" ", text).split()
    arabic = len(data) - len(data.translate(None, _ARABIC))
    letters = arabic + len(data) - len(data.translate(None, _OTHER))
    pairs = [*pairwise(words)]
    repeats, echoes = int(len(words) >= NGRAM), 1
    if len({*pairs}) < len(pairs):  # else nothing longer recurs either
        runs = Counter(zip(*(words[start:] for start in range(NGRAM)), strict=False))
        repeats, echoes = max(runs.values(), default=0), _echoes(pairs)
    if max(map(len, words), default=0) > LONGEST_WORD and _STUTTER.search(text):
        echoes = max(echoes, 8)
    return Measures(arabic, letters, repeats, echoes)


def _echoes(pairs: list[tuple[str, str]]) -> int:
    """In a loop of n words, each pair of words was last seen n words ago."""
    seen: dict[tuple[str, str], int] = {}
    most = period = run = 1
    for index, pair in enumerate(pairs):
        gap = index - seen.get(pair, index)
        seen[pair] = index
        if gap:
            run = run + 1 if gap == period else 1
            most = max(most, 1 + (run + 1) // gap)
        period = gap
    return most


def prose_fault(reply: str, found: Measures, source: Measures) -> Reason | None:
    """The faults that any translation can have, given its measures and its source's."""
    if not reply:
        return Reason.EMPTY
    is_arabic = 2 * found.arabic >= found.letters and _LETTER.search(reply)
    if not is_arabic and max(source.letters, found.letters) > 1:  # a bare sum needs no letters
        return Reason.NOT_ARABIC
    if found.echoes > max(2, source.echoes + 1) or found.repeats > 3 * source.repeats + 2:
        return Reason.LOOP
    return None


def has_wrong_length(found: Measures, source: Measures) -> bool:
    """Arabic has about as many letters as its English. A summary or a solution does not."""
    return not 0.4 * source.letters - 10 <= found.letters <= 2 * source.letters + 30


def has_residue(english: str, arabic: str) -> bool:
    """Whether a foreign word is left that is not a symbol, nor a name that the source has."""
    return any(
        word in _SHORT_WORDS or (not word.isascii() and word not in english)
        if len(word) < 3
        else word.lower() not in _SYMBOLS
        and (word.islower() or word in COMMON or word.lower() not in english.lower())
        for word in _FOREIGN.findall(arabic)
    )
