"""Whether a translation keeps its numbers, in digits, in words or as duals.

A side *states* a number in digits or words, and the other must then have it. It *hints* at one
with a word such as "twice" or `يومين` (two days), which may stand for a number but need not.
"""

import re
from collections import Counter
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from khutwa.data_pipeline.lexicon.entries import NOUNS
from khutwa.data_pipeline.translation.vocabulary import ARABIC, ENGLISH
from khutwa.reasoning.arabic import loosen, normalize
from khutwa.reasoning.number_words import spelled_numbers

Value = Decimal | int
Hint = tuple[str, int]  # its kind and value

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {loosen(word): int(n) for n, words in ARABIC["scales"].items() for word in words.split()}
_DIGITS = re.compile(
    r"(?=[0-9.])"  # which lets the search skip ahead
    r"([0-9]{1,3}(?:[,،][0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+)"
    rf"(?::00\b)?(?: ({'|'.join(_SCALES)})\b)?"
)
_DECIMAL_COMMA = re.compile(r"(?=[0-9])(?<![0-9][,،])(\b[0-9]+)[,،]([0-9]{1,2})\b(?![,،][0-9])")
_NEGATIVE = re.compile(r"(?:=|\bis) *-\$?([0-9]+)")
_ONE_IN_SUM = re.compile(
    r"(?:[0-9] ?[+*×÷=]|answer is) ?1\b(?![.,/][0-9])|(?<![0-9.,])1 ?[-+*/×÷] ?[$0-9]"
)
_CARDINALS: dict[str, int] = ENGLISH["cardinals"]
_ALREADY_SAID = re.compile(  # "the two of them" counts what the text has named
    rf"\b(?:the|other|their|these|those|all) ({'|'.join([*_CARDINALS][2:11])})\b(?![- ]hundred)"
)
_ENGLISH_WORD = re.compile(r"[a-z]+|[^\sa-z-]")
_ARABIC_WORD = re.compile("[ء-ي]+")
_PREFIX = re.compile("[وف]?(?:لل|[بلك]?(?:ال)?)")
_DUAL = re.compile("(.+?)(?:ين|ان|[يا]ه(?:ا|م|ما)?)")
_PERCENT = re.compile(loosen("|".join(ARABIC["percent"])))
_RANKS = {word: value for value, word in enumerate(loosen(ARABIC["ranks"]).split(), 1)}
_LONG_RANK = re.compile(rf"ال({'|'.join(_RANKS)})ه? (عشره?\b|وال\w+[وي]ن\b)")  # 12th, 32nd
_SUFFIXES = ("", "ا", "ه", "ها", "هم", "هن", "هما")


def _hints(tables: dict[str, Any]) -> dict[str, list[Hint]]:
    hints: dict[str, list[Hint]] = {}
    for kind, table in tables.items():
        for value, words in table.items():
            for word in loosen(words).split():
                hints.setdefault(word, []).append((kind, int(value)))
    return hints


_ENGLISH_HINTS, _ARABIC_HINTS = _hints(ENGLISH["hints"]), _hints(ARABIC["hints"])
_DUAL_HINT, _HALF = ("dual", 2), ("part", 2)
_ARABIC_HINTS |= {
    word: [*hints, _DUAL_HINT] for word, hints in _hints({"part": ARABIC["two_parts"]}).items()
}
_STEMS = {*loosen(ARABIC["dual_stems"]).split(), *(loosen(n.singular) for n in NOUNS.values())}
_NOT_DUALS = {*loosen(ARABIC["not_duals"]).split()} | {  # اللاعبين is mostly "the players"
    loosen(f"{article}{noun.singular}ين")
    for noun in NOUNS.values()
    for article in ("ال", "لل")
    if noun.plural.endswith(("ون", "ين"))
}


class Numbers(NamedTuple):
    stated: Counter[Value]
    hinted: Counter[Hint]


class Difference(NamedTuple):
    dropped: list[Value]
    invented: list[Value]


def _split_digits(text: str) -> tuple[list[Value], str]:
    """`$1,200.50 at 3:00, 2 million` gives 1200.5, 3 and 2000000, and `$# at #, #`."""
    parts = _DIGITS.split(text)
    return [*map(_value, parts[1::3], parts[2::3])], "#".join(parts[::3])


@lru_cache(maxsize=1 << 12)
def _value(digits: str, scale: str | None) -> Value:
    exact = Decimal(digits.replace(",", "").replace("،", ""))
    return exact * _SCALES[scale] if scale else exact


def _spelled_in_english(words: list[str]) -> list[int]:
    numbers: list[int] = []
    last = None
    for word in words:
        value = _CARDINALS.get(word)
        if value is None:
            last = last if word == "and" and last and last >= 100 else None
            continue
        if last and value >= 100 and value > last:
            group = numbers[-1] % value
            numbers[-1] += group * (value - 1)
        elif last and (value < last >= 100 or value < 10 < 20 <= last):
            numbers[-1] += value
        else:
            numbers.append(value)
        last = value
    return numbers


def _english(text: str) -> Numbers:
    text = text.lower()
    digits, rest = _split_digits(text)
    words, stated = _ENGLISH_WORD.findall(rest), Counter(digits)
    hints = [hint for word in words if word in _ENGLISH_HINTS for hint in _ENGLISH_HINTS[word]]
    if not _CARDINALS.keys().isdisjoint(words):
        stated.update(_spelled_in_english(words))
        for word in _ALREADY_SAID.findall(text):
            stated[_CARDINALS[word]] -= 1
            hints.append(("said", _CARDINALS[word]))
    # Arabic says "1 hour" with the bare noun, so only a 1 in a calculation must stay.
    needed = len(_ONE_IN_SUM.findall(text)) if stated[1] else 0
    hints += [("one", 1)] * (stated[1] - needed + sum(kind == "part" for kind, _ in hints))
    stated[1] = needed
    return Numbers(+stated, Counter(hints))


def _is_dual(word: str) -> bool:
    if word.endswith(("تين", "تان", "تي")):
        return len(word) > 3 + word.endswith("ن")
    stem = _DUAL.fullmatch(word)
    return bool(stem and (stem[1] in _STEMS or f"{stem[1].removesuffix('ت')}ه" in _STEMS))


@lru_cache(maxsize=1 << 16)
def _arabic_word(word: str) -> tuple[bool, list[Hint]]:
    """Whether it is a number word, and what it hints at, under any prefix or pronoun."""
    prefix = _PREFIX.match(word)
    bare = [word[start:] for start in range((prefix.end() if prefix else 0) + 1)]
    forms = (form.removesuffix(suffix) for form in bare for suffix in _SUFFIXES)
    if hints := next(filter(None, map(_ARABIC_HINTS.get, forms)), None):
        return False, hints
    if spelled_numbers(word):
        return True, []
    return False, [_DUAL_HINT] * (_NOT_DUALS.isdisjoint(bare) and any(map(_is_dual, bare)))


def _arabic(text: str) -> Numbers:
    digits, rest = _split_digits(_DECIMAL_COMMA.sub(r"\1.\2", loosen(text)))
    rest, hints = _PERCENT.sub("%", rest), []
    for rank in _LONG_RANK.finditer(rest):
        hints += [("part", _RANKS[rank[1]] + tens) for tens in spelled_numbers(rank[2])]
        rest = rest.replace(rank[0], "#", 1)
    words = [*map(_arabic_word, _ARABIC_WORD.findall(rest))]
    spelled = spelled_numbers(rest) if any(is_number for is_number, _ in words) else []
    hints += [hint for _, hinted in words for hint in hinted]
    # These words are also "someone" and "Monday", and a lone "third" is 1/3.
    hints += [("word", n) for n in spelled if n < 3] + [
        ("word", 1) for k, _ in hints if k == "part"
    ]
    return Numbers(Counter([*digits, *(n for n in spelled if n > 2)]), Counter(hints))


def _values(hints: Counter[Hint]) -> Counter[Value]:
    return Counter(value for _, value in hints.elements())


def _split_halves(one: Numbers, other: Numbers) -> None:
    """2.5 may be said as 2 and a half."""
    spare = other.hinted[_HALF] - one.hinted[_HALF]
    if spare > 0:
        halves = [value for value in (one.stated - other.stated).elements() if 2 * (value % 1) == 1]
        one.stated.subtract(halves[:spare])
        one.stated.update(int(value) for value in halves[:spare] if value > 2)


def compare_numbers(english: str, arabic: str) -> Difference:
    """Order does not matter, and each occurrence counts."""
    source, found = _english(english := normalize(english)), _arabic(arabic)
    negatives = _NEGATIVE.findall(english) if "-" in english else []
    for digits in negatives:
        signed = rf"(?:-|سالب|ناقص) ?\$?{digits}\b|\b{digits}-"
        if len(re.findall(signed, normalize(arabic))) < negatives.count(digits):
            return Difference([-Decimal(digits)], [])
    if source.stated.items() == found.stated.items():  # Counter's own == is in Python
        return Difference([], [])
    _split_halves(source, found)
    _split_halves(found, source)
    missing, extra = source.stated - found.stated, found.stated - source.stated
    # A hint that translates a hint, as ضعف does "twice", stands for no further number.
    dropped = missing - _values(found.hinted - source.hinted)
    invented = extra - (_values(source.hinted) - (_values(found.hinted) - missing))
    return Difference([*dropped.elements()], [*invented.elements()])


def lost_numerals(english: str, arabic: str) -> set[Value]:
    """The values that the English has in digits and the Arabic has nowhere, in any form."""
    if lost := {*_split_digits(english)[0]} - {
        *_split_digits(arabic)[0],
        1,
    }:  # words are slower, and seldom needed
        found = _arabic(arabic)
        lost -= {*found.stated, *(value for _, value in found.hinted)}
    return lost
