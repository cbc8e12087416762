"""Reasoning conversations in Arabic: every row is kept, with its provenance and quality labels."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from khutwa.data_pipeline.translation.blocks import PLACEHOLDER, Chunk, split_message
from khutwa.data_pipeline.translation.chat_source import ChatSource
from khutwa.data_pipeline.translation.job import PIPELINE_VERSION
from khutwa.data_pipeline.translation.model import Model, Reply, Style
from khutwa.data_pipeline.translation.numerals import lost_numerals
from khutwa.data_pipeline.translation.parts import Cells, Located, Rows
from khutwa.data_pipeline.translation.text_checks import (
    Measures,
    Reason,
    has_wrong_length,
    measure,
    prose_fault,
)
from khutwa.reasoning.trace import CLOSE, OPEN

PROSE_FIELDS = ("reasoning_content", "content")
_BOXED = "\\boxed"
_MARKUP = (OPEN, CLOSE, "```", _BOXED)  # a reply that adds any would change the message's structure
_BRACKET = re.compile("[⟦⟧]")
_COLUMNS = {
    pa.string(): "source src_dataset src_config src_split src_file",
    pa.int64(): "src_row_index n_chunks n_fallback_chunks n_masks_lost n_masks_duplicated",
    pa.bool_(): "think_present think_closed qc_clean qc_numbers_match",
    pa.float64(): "qc_arabic_fraction",
    pa.int32(): "qc_numbers_missing qc_max_repeated_ngram qc_source_repeated_ngram "
    "qc_think_open_delta qc_think_close_delta",
}
Pieces = list[str | Chunk]
State = tuple[Located, list[dict[str, Pieces]]]  # for each message, the pieces of each field


class Verdict(NamedTuple):
    text: str  # the translation or, after a fault, the English
    fault: Reason | None
    lost: int  # placeholders
    duplicated: int
    measures: Measures  # of `text`
    source: Measures


def judge(text: str, reply: Reply) -> Verdict:
    source, found = measure(text), measure(reply.text)
    wanted, marks = text.count("⟦"), [*map(int, PLACEHOLDER.findall(reply.text))]
    kept = len({mark for mark in marks if mark < wanted})
    lost, duplicated = wanted - kept, len(marks) - kept
    fault = reply.fault or prose_fault(reply.text, found, source)
    if not fault and (lost or duplicated or len(_BRACKET.findall(reply.text)) != 2 * wanted):
        fault = Reason.MASKS
    if not fault and any(reply.text.count(mark) > text.count(mark) for mark in _MARKUP):
        fault = Reason.MARKUP
    if not fault and has_wrong_length(found, source):
        fault = Reason.WRONG_LENGTH
    return Verdict(
        text if fault else reply.text, fault, lost, duplicated, source if fault else found, source
    )


def split_conversation(messages: list[Cells] | None) -> list[dict[str, Pieces]]:
    """What a tool returned is data, and stays as it is."""
    return [
        {
            field: split_message(message[field])
            for field in PROSE_FIELDS
            if message and isinstance(message.get(field), str) and message["role"] != "tool"
        }
        for message in messages or ()
    ]


def chunks_of(split: list[dict[str, Pieces]]) -> list[Chunk]:
    return [
        piece
        for fields in split
        for pieces in fields.values()
        for piece in pieces
        if isinstance(piece, Chunk)
    ]


def _join(pieces: Pieces, texts: Iterator[str]) -> str:
    return "".join(
        piece if isinstance(piece, str) else piece.restore(next(texts)) for piece in pieces
    )


def _count(mark: str, messages: list[Cells] | None) -> int:
    return sum(((message or {}).get("content") or "").count(mark) for message in messages or ())


@dataclass(frozen=True)
class Builder:
    column: str
    messages_type: pa.DataType
    constants: dict[str, str | None]  # the columns that are the same in every row
    retries = True
    judge = staticmethod(judge)

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(
            [
                ("row_id", pa.int64()),
                *((name, self.messages_type) for name in ("messages", "ar_messages")),
                *((name, kind) for kind, names in _COLUMNS.items() for name in names.split()),
                *((name, pa.string()) for name in ("pipeline_version", "prompt_version", "model")),
            ]
        )

    def prepare(self, row: Located) -> tuple[State, list[str]]:
        split = split_conversation(row.cells[self.column])
        return (row, split), [chunk.text for chunk in chunks_of(split)]

    def finish(self, state: State, verdicts: list[Verdict]) -> tuple[Cells, Mapping[str, float]]:
        row, split = state
        english, texts = row.cells[self.column], (verdict.text for verdict in verdicts)
        arabic = english and [
            message and message | {field: _join(pieces, texts) for field, pieces in fields.items()}
            for message, fields in zip(english, split, strict=True)
        ]
        source = row.cells.get("source")
        labels = _labels(english, arabic, chunks_of(split), verdicts)
        cells = {
            "row_id": row.row_id,
            "messages": english,
            "ar_messages": arabic,
            "source": None if source is None else str(source),
            "src_file": row.file,
            "src_row_index": row.row_in_file,
            **self.constants,
            **labels,
        }
        boxes = _count(_BOXED, english)
        counts = {
            "rows": 1,
            "characters": sum(len((m or {}).get("content") or "") for m in english or ()),
            "boxed": boxes > 0,
            "boxed_aligned": boxes > 0 and boxes == _count(_BOXED, arabic),
        }
        faults = Counter(f"fallback {verdict.fault}" for verdict in verdicts if verdict.fault)
        return cells, {**labels, **counts, **faults}


def _labels(
    english: list[Cells] | None,
    arabic: list[Cells] | None,
    chunks: list[Chunk],
    verdicts: list[Verdict],
) -> dict[str, float]:
    opened, closed = _count(OPEN, arabic), _count(CLOSE, arabic)
    open_delta, close_delta = opened - _count(OPEN, english), closed - _count(CLOSE, english)
    fallbacks = sum(bool(verdict.fault) for verdict in verdicts)
    letters = sum(verdict.measures.letters for verdict in verdicts)
    before, after = (
        PLACEHOLDER.sub(" ", "\n".join(each.text for each in side)) for side in (chunks, verdicts)
    )
    missing = len(lost_numerals(before, after))
    return {
        "n_chunks": len(verdicts),
        "n_fallback_chunks": fallbacks,
        "n_masks_lost": sum(verdict.lost for verdict in verdicts),
        "n_masks_duplicated": sum(verdict.duplicated for verdict in verdicts),
        "think_present": opened > 0,
        "think_closed": 0 < opened <= closed,
        # A lost mask, a loop or a reply that is not Arabic has made its chunk fall back.
        "qc_clean": not (fallbacks or open_delta or close_delta),
        "qc_arabic_fraction": sum(verdict.measures.arabic for verdict in verdicts)
        / max(letters, 1),
        "qc_numbers_match": not missing,
        "qc_numbers_missing": missing,
        "qc_max_repeated_ngram": max((verdict.measures.repeats for verdict in verdicts), default=0),
        "qc_source_repeated_ngram": max(
            (verdict.source.repeats for verdict in verdicts), default=0
        ),
        "qc_think_open_delta": open_delta,
        "qc_think_close_delta": close_delta,
    }


@dataclass(frozen=True)
class Chats:
    source: ChatSource
    usual_model = ("RedHatAI/gemma-4-26B-A4B-it-FP8-dynamic", Style.CHAT)

    @property
    def settings(self) -> dict[str, Any]:
        source = self.source
        return {
            "kind": "chats",
            "source": source.label,
            "revision": source.version,
            "config": source.config,
            "split": source.split or (None if Path(source.name).is_file() else "train"),
            "messages_column": source.column,
        }

    def plan(self, scratch: Path, model: Model) -> tuple[Builder, Rows, dict[str, Any]]:
        rows, kind = self.source.open(scratch)
        settings = self.settings
        constants = {
            "src_dataset": settings["source"],
            "src_config": settings["config"],
            "src_split": settings["split"],
            "pipeline_version": PIPELINE_VERSION,
            "prompt_version": model.prompt_version,
            "model": model.label,
        }
        return Builder(self.source.column, kind, constants), rows, {"source_rows": len(rows)}

    def publish(self, parts: list[Path], out: Path) -> None:
        if parts:
            parts[0].parent.rename(out / "data")

    def summary(self, tally: Counter[str]) -> str:
        return (
            f"{tally['qc_clean']:,} of {tally['rows']:,} rows are clean; "
            f"{tally['n_fallback_chunks']:,} of {tally['n_chunks']:,} chunks kept their English."
        )
