"""A number and the noun that it counts, found in plain text so that they can agree anew."""

import re
from dataclasses import dataclass

from khutwa.data_pipeline.lexicon.entries import ADJECTIVES, NAMES, NOUNS, read
from khutwa.data_pipeline.lexicon.inflection import Adjective, Noun
from khutwa.reasoning.number_words import CASES, Case, spell_count, spelled_numbers
from khutwa.reasoning.numbers import literal

_GRAMMAR = read("grammar")
_NAME = f"(?:{'|'.join(NAMES[False] + NAMES[True])})"
_CASES = {
    case: re.compile(rf"(?:^| ){_GRAMMAR['case'][case].replace('NAME', _NAME)}$") for case in CASES
}
FREE = re.compile(_GRAMMAR["after"]["free"])
_PLURAL = re.compile(_GRAMMAR["after"]["plural"])
_WORD = re.compile(" ?([ء-ي]+)")
_STANDS_ALONE = re.compile(r"(?:^|(?<!\bال)(?<!\bلل)(?<![0-9/]) |\b(?:و|و?[بل]))$")
_CLITIC = re.compile(r"\b(و|و?[بل]) $")
_SPELLED = {spell_count(n, feminine, None): n for n in range(3, 11) for feminine in (False, True)}
_SPELLED_COUNT = re.compile(rf"\b(و?[بل]?)({'|'.join(map(str, _SPELLED))}) ([ء-ي]+)")


@dataclass(frozen=True)
class Count:
    noun: Noun
    adjective: Adjective | None
    length: int  # of the text that they take up after the number
    case: Case | None
    free: bool  # no other word depends on their form
    dual: bool  # nor on their being more than two
    spellable: bool

    def rewrite(self, before: str, text: str, after: str, words: bool) -> tuple[str, str, str]:
        """`بـ`, `2` and `ريالات` become `بريالين` (for two riyals)."""
        number, words = literal(text), words and self.spellable
        if self.free:
            case = self.case if self.dual or number.value > 2 else None
            phrase, after = (
                self.noun.counted(number, case, words, self.adjective),
                after[self.length :],
            )
        else:
            spelled = (
                words and text.isdigit() and spell_count(int(text), self.noun.feminine, self.case)
            )
            phrase, after = spelled or text, " " + after.lstrip(" ")
        return (before if phrase[0].isdigit() else joined(before)), phrase, after


def joined(before: str) -> str:
    """Text that a word will follow: a و, ب or ل at its end is written onto that word."""
    return _CLITIC.sub(r"\1", before)


def find_count(before: str, text: str, after: str) -> Count | None:
    """None unless a noun of the lexicon follows the number."""
    word = _WORD.match(after)
    if not word or not (noun := NOUNS.get(word[1])) or "/" in text or before.endswith("/"):
        return None
    if noun.after(literal(text)) != word[1]:  # a slip, or another word: 9 جمل are not camels
        return None
    end, adjective = word.end(), None
    if (word := _WORD.match(after, end)) and not noun.human and word[1] in ADJECTIVES:
        end, adjective = word.end(), ADJECTIVES[word[1]]
    alone = bool(_STANDS_ALONE.search(before[-6:])) and not spelled_numbers(before[-12:])
    free = alone and bool(FREE.match(after, end))
    case = next((case for case in CASES if _CASES[case].search(before[-24:])), None)
    dual = free and bool(case) and not noun.human and not _PLURAL.search(after, end)
    return Count(noun, adjective, end, case, free, dual, alone)


def in_digits(question: str) -> str:
    """`ثلاثة أقلام` as `3 أقلام` (three pens), so that the number can change."""

    def replace(match: re.Match[str]) -> str:
        noun = NOUNS.get(match[3])
        if not noun or noun.plural != match[3] or not FREE.match(question, match.end()):
            return match[0]  # خمس طلاب الصف is a fifth of them
        if spelled_numbers(question[max(0, match.start() - 10) : match.start()]):
            return match[0]  # it ends a longer number
        return f"{match[1]}{_SPELLED[match[2]]} {match[3]}"

    return _SPELLED_COUNT.sub(replace, question)
