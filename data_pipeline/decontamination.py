"""Training rows that overlap a test set once numbers and names are masked."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from khutwa.data_pipeline.lexicon.entries import NAMES, NOUNS
from khutwa.data_pipeline.mixing import wording
from khutwa.data_pipeline.named_sets import ARMATH_TRAINING
from khutwa.data_pipeline.readers import ProblemSet
from khutwa.data_pipeline.sources import load_source
from khutwa.reasoning.arabic import loosen
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged
from khutwa.reasoning.number_words import spelled_numbers

RUN = 13  # words in a row that two different problems do not share by chance
_WORD = re.compile(r"[^\W\d_]+")
_NAME = re.compile(f"[وف]?[بل]?(?:{loosen('|'.join(NAMES[False] + NAMES[True]))})")
_SINGULARS = {
    loosen(form): loosen(noun.singular)
    for written, noun in NOUNS.items()
    for form in (written, noun.two("nom"), noun.two("gen"))
}


@lru_cache(maxsize=1 << 17)
def _mask(word: str) -> str:
    if len(word.lstrip("و")) < 2 or spelled_numbers(word):  # a lone letter was joined to a number
        return ""
    if _NAME.fullmatch(word):
        return "@"
    return _SINGULARS.get(word) or _SINGULARS.get(word[word[0] in "وبل" :], word)


def masked(question: str) -> tuple[str, ...]:
    """Its words, with no numbers, `@` for each name, counted nouns singular and spelling loose."""
    return tuple(filter(None, map(_mask, _WORD.findall(loosen(question).casefold()))))


def _runs(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    return (words[start : start + RUN] for start in range(len(words) - RUN + 1))


def _whole(question: str, words: tuple[str, ...]) -> tuple[str, ...]:
    """With so few words, as in `احسب 3 + 4` (work out), only the same numbers make it the same."""
    return words if len(words) > 3 else (*words, *re.findall(r"[0-9]+|[-+×÷*/]", loosen(question)))


class Overlap(NamedTuple):
    test_set: str
    test_row: int
    reason: str

    def __str__(self) -> str:
        return f"{self.reason} as row {self.test_row} of {self.test_set}"


def find_overlaps(training: ProblemSet, tests: Sequence[ProblemSet]) -> dict[int, Overlap]:
    """By the number of each training row that has one."""
    wholes: dict[tuple[str, ...], Overlap] = {}
    runs: dict[tuple[str, ...], Overlap] = {}
    for test in tests:
        for number, problem, *_ in test.rows:
            words = masked(problem.question)
            if whole := _whole(problem.question, words):
                wholes.setdefault(whole, Overlap(test.source, number, "the same wording"))
            for run in _runs(words):
                runs.setdefault(run, Overlap(test.source, number, f"the same {RUN} words in a row"))
    found = {}
    for number, problem, *_ in training.rows:
        words = masked(problem.question)
        shared = filter(None, map(runs.get, _runs(words)))
        if overlap := wholes.get(_whole(problem.question, words)) or next(shared, None):
            found[number] = overlap
    return found


def write_apart(training: ProblemSet, overlaps: dict[int, Overlap], out: Path) -> None:
    """Every row, with all its columns, goes to `kept.jsonl` or to `removed.jsonl`."""
    with staged(out) as draft:
        draft.mkdir()
        with (
            (draft / "kept.jsonl").open("w", encoding="utf-8") as kept,
            (draft / "removed.jsonl").open("w", encoding="utf-8") as removed,
        ):
            for row in training.rows:
                cells: dict[str, object] = dict(row.cells or asdict(row.problem))
                if overlap := overlaps.get(row.number):
                    cells = {"row": row.number, **overlap._asdict(), "cells": cells}
                print(json.dumps(cells, ensure_ascii=False), file=removed if overlap else kept)


def trained_wordings(source: str) -> set[str] | None:
    """For an ArMATH test fold, the wordings of the training folds, which it partly repeats."""
    if source not in ("armath", "armath-0", "armath-1"):
        return None
    try:
        folds = [load_source(name, need_steps=False) for name in ARMATH_TRAINING]
    except KhutwaError as error:
        print(f"Unseen wordings are not scored apart. {error}", file=sys.stderr)
        return None
    return {wording(row.problem.question) for fold in folds for row in fold.rows}
