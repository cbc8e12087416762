"""English problems from a tagged dataset, OpenAI's GSM8K or a user's file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from khutwa.data_pipeline import prose
from khutwa.data_pipeline.readers import Layout, has_questions, peek, to_fields
from khutwa.data_pipeline.sources import open_source
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.problem import Problem

OPENAI = ("gsm8k", "openai/gsm8k")
_FIELDS = ("question", "thinking", "answer")
_TAGGED = [re.compile(f"<{field}>((?s:.*?))</{field}>") for field in _FIELDS]


def resolve(source: str, layout: Layout) -> tuple[str, Layout]:
    """GSM8K comes from its pinned files, unless a hub's config or revision is asked for."""
    if source not in OPENAI or Path(source).is_file():
        return source, layout
    if layout.config or layout.revision:
        return OPENAI[1], replace(layout, config=layout.config or "main")
    if (split := layout.split or "train") not in ("train", "test"):
        raise KhutwaError(f"GSM8K's splits are train and test, not {split!r}.")
    return f"gsm8k-{split}", layout


def tagged(problem: Problem) -> str:
    return " ".join(f"<{field}>{getattr(problem, field)}</{field}>" for field in _FIELDS)


def _untagged(text: str) -> Problem:
    """A row that lacks a part is kept whole as its question, so that its rejection shows it."""
    found = [tag.search(text) for tag in _TAGGED]
    parts = [match[1].strip() for match in found if match]
    return Problem(*parts) if len(parts) == len(_FIELDS) else Problem(text, "", "")


def read_problems(source: str, layout: Layout) -> Iterator[Problem]:
    """Every row, in order and unchecked."""

    def is_header(names: list[str]) -> bool:
        return has_questions(names, layout) or "text" in map(str.casefold, names)

    name, records = open_source(source, layout, "train", is_header)
    names, records = peek(name, records)
    if not layout.question and not has_questions(names, layout):
        first = next(records)
        column = next((n for n, cell in first[1].items() if "<question>" in cell), None)
        column = column or next((n for n in names if n.casefold() == "text"), None)
        records = chain([first], records)
        if column:
            return (_untagged(cells.get(column, "")) for _, cells in records)
    return (_from_fields(fields) for _, fields in to_fields(name, records, layout))


def _from_fields(fields: dict[str, str]) -> Problem:
    question, thinking, answer = (fields[field] for field in _FIELDS)
    if prose.MARK in answer:
        working, answer = prose.split_solution(answer)
        thinking = thinking or working
    return Problem(question, thinking, answer)
