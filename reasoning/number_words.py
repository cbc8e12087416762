"""Whole numbers in Arabic words, and the numbers that a text implies."""

import re
from fractions import Fraction
from typing import Literal, get_args

from khutwa.reasoning.arabic import WORDS, loosen

Case = Literal["nom", "gen", "acc"]
CASES: tuple[Case, ...] = get_args(Case)

_SPELLINGS = {int(value): words.split() for value, words in WORDS["words"].items()}
_VALUES = {loosen(word): n for n, words in _SPELLINGS.items() for word in words}
_WORD = re.compile(rf"(و)?(?:[فبل]?(?:ال)?)({'|'.join(_VALUES)})ا?")
_CUES = {
    Fraction(value): re.compile("|".join(cues.split())) for value, cues in WORDS["cues"].items()
}


def spell(number: int) -> str:
    """0 to 999,999 as counted aloud: 123 gives `مئة وثلاثة وعشرون` (hundred, three, twenty)."""
    if number in _SPELLINGS:
        return str(_SPELLINGS[number][0])
    if number < 20:
        teens: dict[str, str] = WORDS["teens"]
        return teens.get(str(number), teens["other"].format(spell(number - 10)))
    if number < 100:
        return f"{spell(number % 10)} و{spell(number - number % 10)}"
    rest = number % (100 if number < 1000 else 1000)
    if rest:
        return f"{spell(number - rest)} و{spell(rest)}"
    thousands = number // 1000
    if thousands > 100 and thousands % 100 in (1, 2):
        return f"{spell(number - thousands % 100 * 1000)} و{spell(thousands % 100 * 1000)}"
    count = _SPELLINGS[200][4] if thousands == 200 else spell(thousands)
    return f"{count} {_SPELLINGS[1000][3 <= thousands % 100 <= 10]}"


def spell_count(number: int, feminine: bool, case: Case | None) -> str | None:
    """A number from 3 as it stands before its noun: 13 gives `ثلاث عشرة` for a feminine noun.

    None above 100 unless round, and where the spelling depends on a case that is not given.
    """
    forms: dict[str, str] = WORDS["counts"]["feminine" if feminine else "masculine"]

    def inflect(key: str | int) -> str | None:
        cases = (forms.get(str(key)) or WORDS["counts"]["both"].get(str(key), "")).split("|")
        if len(cases) == 1:
            return cases[0] or None
        return cases[min(CASES.index(case), len(cases) - 1)] if case else None

    units = number % 10
    if number > 99 or number <= 12 or not units:
        return inflect(number)
    if number < 20:
        return f"{inflect(units)} {inflect('teen')}"
    tens, first = inflect(number - units), inflect(f"{units}+") or inflect(units)
    return tens and f"{first} و{tens}"


def _total(parts: list[int]) -> int:
    total = group = 0
    for part in parts:
        if part in (1000, 1_000_000):
            total, group = total + (group or 1) * part, 0
        elif part > 1000:
            total += part
        else:
            group = group * part if part == 100 and 0 < group < 10 else group + part
    return total + group


def spelled_numbers(text: str) -> list[int]:
    """The numbers that a text spells: `خمسة وعشرون قلمًا` (twenty-five pens) gives [25]."""
    runs: list[list[int]] = []
    last = None
    for word in re.findall(r"\w+|\S", loosen(text)):
        match = _WORD.fullmatch(word)
        if not match:
            last = None
            continue
        value = _VALUES[match[2]]
        if last is None or not _continues(last, value, joined=bool(match[1])):
            runs.append([])
        runs[-1].append(value)
        last = value
    return [_total(run) for run in runs]


def read_spelled(text: str) -> Fraction | None:
    """The value of a text that is one number in words and nothing else."""
    only_numbers = all(map(_WORD.fullmatch, loosen(text).split()))
    found = spelled_numbers(text) if only_numbers else []
    return Fraction(found[0]) if len(found) == 1 else None


def _continues(last: int, value: int, joined: bool) -> bool:
    if joined:  # "and" joins units to tens, or a smaller part to hundreds and above
        return (last < 10 and 20 <= value < 100) or (last >= 100 and value < last)
    return (last < 10 and value in (10, 100)) or (value in (1000, 1_000_000) and last < 1000)


def implied_numbers(text: str) -> set[Fraction]:
    """Numbers meant but not in digits: `ثلاثة أسابيع` (three weeks) implies 3 and 7."""
    cued = {value for value, cue in _CUES.items() if cue.search(text)}
    return cued | set(map(Fraction, spelled_numbers(text)))
