"""A user's training data, a row at a time: problems, conversations or plain text."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

from khutwa.data_pipeline.readers import Layout, has_questions, peek, to_rows
from khutwa.data_pipeline.sources import open_source
from khutwa.reasoning.conversation import ASSISTANT, TEXT, Conversation, Turn
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.trace import CLOSE, OPEN

COLUMNS = ("ar_messages", "messages", "text")  # in order of preference
TEXT_PIECE = 400  # characters
_ROLES = ("system", "user", ASSISTANT)


class OwnRow(NamedTuple):
    number: int
    examples: list[Problem | Conversation]  # one, or the pieces of a text
    fault: str | None


def _column(names: list[str]) -> str | None:
    present = {name.strip().casefold(): name for name in names}
    return next((present[column] for column in COLUMNS if column in present), None)


def _turn(message: dict[str, Any]) -> Turn:
    role, content = message["role"].casefold(), message["content"]
    if role not in _ROLES or not isinstance(content, str):
        raise ValueError(role)
    if reasoning := message.get("reasoning_content"):
        content = f"{OPEN}\n{reasoning}\n{CLOSE}\n{content}"
    return Turn(role, content)


def _conversation(number: int, cell: str) -> OwnRow:
    try:
        turns = tuple(map(_turn, json.loads(cell)))
    except (ValueError, TypeError, KeyError, AttributeError):
        return OwnRow(number, [], "unreadable conversation")
    if not any(role == ASSISTANT and content.strip() for role, content in turns):
        return OwnRow(number, [], "no assistant turn")
    return OwnRow(number, [Conversation(turns)], None)


def _text(number: int, cell: str) -> OwnRow:
    pieces = textwrap.wrap(cell, TEXT_PIECE, replace_whitespace=False, break_on_hyphens=False)
    examples: list[Problem | Conversation] = [Conversation((Turn(TEXT, p),)) for p in pieces]
    return OwnRow(number, examples, None if pieces else "no text")


def read_own_rows(source: str, layout: Layout) -> tuple[str, Iterator[OwnRow]]:
    """The source's name in reports, and its rows."""

    def is_header(names: list[str]) -> bool:
        return has_questions(names, layout) or bool(_column(names))

    name, records = open_source(source, layout, "train", is_header)
    names, records = peek(name, records)
    if layout.question or has_questions(names, layout) or not (column := _column(names)):
        rows = to_rows(name, records, layout, need_steps=True)
        return name, (OwnRow(row.number, [row.problem], row.fault) for row in rows)
    read = _text if column.strip().casefold() == "text" else _conversation
    return name, (read(number, cells.get(column, "")) for number, cells in records)
