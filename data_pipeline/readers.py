"""Rows of a table as problems, each with its fault if it has one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from typing import NamedTuple

from khutwa.data_pipeline import prose
from khutwa.data_pipeline.equations import read_equation, work_out
from khutwa.data_pipeline.tables import Record
from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.numbers import parse_number, same_answer
from khutwa.reasoning.problem import Fault, Problem, find_fault

PEEKED_ROWS = 1000
# The names read without a flag, in order of preference.
_NAMES = {
    "question": ("question", "السؤال", "المسألة"),
    "answer": ("final answer", "numeric answer", "answer", "الإجابة", "الجواب"),
    "thinking": ("thinking", "الحل"),
    "equation": ("equation", "المعادلة"),
}


@dataclass(frozen=True)
class Layout:
    """Where a source keeps its problems, when that is not the usual place."""

    question: str | None = None
    answer: str | None = None
    thinking: str | None = None
    equation: str | None = None
    split: str | None = None  # of a hub dataset
    revision: str | None = None
    config: str | None = None


USUAL = Layout()


class Row(NamedTuple):
    number: int
    problem: Problem
    fault: Fault | None
    cells: Mapping[str, str] = {}  # as read, with the columns that a problem does not use
    group: str | None = None  # a part of the set that is also scored apart


@dataclass(frozen=True)
class ProblemSet:
    source: str
    rows: list[Row]

    @property
    def problems(self) -> list[Problem]:
        return [row.problem for row in self.rows if not row.fault]

    @property
    def faults(self) -> dict[str, int]:
        return dict(Counter(str(row.fault) for row in self.rows if row.fault).most_common())

    def summary(self) -> str:
        return summary(self.source, len(self.rows), self.faults)

    def usable(self) -> "ProblemSet":
        """Itself, unless no row is sound."""
        if not self.problems:
            raise KhutwaError(f"{self.summary()}. `khutwa data check` lists the rows to mend.")
        return self


def summary(source: str, rows: int, faults: Mapping[str, int]) -> str:
    text = f"{source}: {rows - sum(faults.values()):,} of {rows:,} rows are sound"
    reasons = ", ".join(f"{fault} {count:,}" for fault, count in faults.items())
    return f"{text} ({reasons})" if reasons else text


def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", re.sub("[أإ]", "ا", normalize(name))).strip().casefold()


def _find_column(field: str, names: list[str], layout: Layout) -> str | None:
    given = getattr(layout, field)
    present = {_loose(name): name for name in names}
    wanted = map(_loose, [given] if given else _NAMES[field])
    return next((present[name] for name in wanted if name in present), None)


def _columns(source: str, names: list[str], layout: Layout) -> dict[str, list[str]]:
    """For each field, the column's name in every spelling that the rows use."""
    found = {field: _find_column(field, names, layout) for field in _NAMES}
    needed = [field for field in _NAMES if getattr(layout, field)]
    for field in ["question", *needed, *([] if found["equation"] else ["answer"])]:
        if not found[field]:
            raise KhutwaError(
                f"{source} has no column {getattr(layout, field) or field!r}; it has "
                f"{', '.join(names)[:200]}. Name the right one with --{field}-column."
            )
    return {
        field: [name for name in names if column and _loose(name) == _loose(column)]
        for field, column in found.items()
    }


def _problem(cells: dict[str, str], need_steps: bool) -> tuple[Problem, Fault | None]:
    question, thinking, answer = cells["question"], cells["thinking"], cells["answer"]
    if prose.MARK in answer:
        working, answer = prose.split_solution(answer)
        thinking = thinking or working
    thinking = prose.tidy(thinking)
    if cells["equation"] and not (answer and thinking):
        needed = need_steps or not answer  # a test row with an answer may have a faulty equation
        try:
            expression, stated = read_equation(cells["equation"], question)
            steps, exact = work_out(expression)
        except (ValueError, ZeroDivisionError):
            problem = Problem(question, thinking, answer)
            return problem, Fault.UNREADABLE_EQUATION if needed else find_fault(problem, False)
        thinking, answer = thinking or steps, answer or exact
        if needed and stated and not same_answer(parse_number(stated), Fraction(exact)):
            return Problem(question, thinking, answer), Fault.WRONG_STEP
    problem = Problem(question, thinking, answer)
    return problem, find_fault(problem, need_steps)


def peek(source: str, records: Iterable[Record]) -> tuple[list[str], Iterator[Record]]:
    """The column names of the first rows, and all the records."""
    rest = iter(records)
    if not (first := list(islice(rest, PEEKED_ROWS))):
        raise KhutwaError(f"{source} is empty. It needs rows with a question and an answer.")
    return list(dict.fromkeys(name for _, cells in first for name in cells)), chain(first, rest)


def to_fields(
    source: str, records: Iterable[Record], layout: Layout
) -> Iterator[tuple[Record, dict[str, str]]]:
    """Each record with its question, answer, thinking and equation, as they are written."""
    names, records = peek(source, records)
    columns, known = _columns(source, names, layout), set(names)
    for number, cells in records:
        if not known.issuperset(cells):
            names = list(dict.fromkeys([*names, *cells]))
            columns, known = _columns(source, names, layout), set(names)
        fields = {f: next(filter(None, map(cells.get, columns[f])), "") for f in columns}
        yield (number, cells), fields


def to_rows(
    source: str, records: Iterable[Record], layout: Layout, need_steps: bool
) -> Iterator[Row]:
    for (number, cells), fields in to_fields(source, records, layout):
        yield Row(number, *_problem(fields, need_steps), cells)


def has_questions(names: list[str], layout: Layout) -> bool:
    return bool(_find_column("question", names, layout))
