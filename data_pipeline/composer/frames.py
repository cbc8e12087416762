"""Sentence frames, parsed. docs/composer.md gives their syntax."""

import re
from dataclasses import dataclass
from typing import NamedTuple

_TOKEN = re.compile(r"\{[^{}]*\}|\[\w+[:?]|[()|\]]|[^(){}\[\]|]+|.")
_SLOT = re.compile(r"\{(=|\w+)(?:\.(\w+))?(?::(\w+))?(?:\+(\w+))?([?~]?)\}")
_MARK = re.compile(r"\{(if|then|many|other|only \w+)\} *")


class Slot(NamedTuple):
    """`{name.field:form+adjective}`, or `{name?}` and `{name~}` for a person just named."""

    name: str
    field: str | None
    form: str | None
    adjective: str | None
    short: str


class Choice(NamedTuple):
    """`(a|b)` at random, `[A:a|b]` by gender, or `[A?a|b]` by whether A was just named."""

    role: str
    by: str
    options: tuple["Parts", ...]


Parts = tuple[str | Slot | Choice, ...]


@dataclass(frozen=True)
class Frame:
    parts: Parts
    marks: frozenset[str]
    only: tuple[str, ...]  # roles whose kind must have no other member in the story


def parse_frame(text: str) -> Frame:
    """Raises ValueError for a bracket or slot that is malformed."""
    marks = set()
    while match := _MARK.match(text):
        marks.add(match[1])
        text = text[match.end() :]
    tokens = ["", *reversed(_TOKEN.findall(text))]  # a stack that "" ends
    try:
        (parts,) = _options(tokens, "")
    except ValueError as error:
        raise ValueError(f"malformed frame: {text}") from error
    only = tuple(sorted(mark.split()[1] for mark in marks if " " in mark))
    return Frame(parts, frozenset(marks), only)


def _options(tokens: list[str], closing: str) -> tuple[Parts, ...]:
    options: list[list[str | Slot | Choice]] = [[]]
    while (token := tokens.pop()) != closing:
        if token == "|":
            options.append([])
        elif token == "(":
            options[-1].append(Choice("", "", _options(tokens, ")")))
        elif len(token) > 1 and token[0] == "[":
            first, second = _options(tokens, "]")
            options[-1].append(Choice(token[1:-1], token[-1], (first, second)))
        elif match := _SLOT.fullmatch(token):
            options[-1].append(Slot(*match.groups()))
        elif not token or token[0] in "{}[])":
            raise ValueError(token)
        else:
            options[-1].append(token)
    return tuple(map(tuple, options))
