"""GSM8K-style problems in Arabic: sampled by pattern, checked, and kept or rejected."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from khutwa.data_pipeline import named_sets, tables
from khutwa.data_pipeline.readers import Layout
from khutwa.data_pipeline.translation.calculations import NOTE
from khutwa.data_pipeline.translation.gsm8k_source import read_problems, resolve, tagged
from khutwa.data_pipeline.translation.model import Model, Reply, Style
from khutwa.data_pipeline.translation.origin import content_hash
from khutwa.data_pipeline.translation.parts import (
    Cells,
    File,
    Located,
    Rows,
    new_writer,
    write_rows,
)
from khutwa.data_pipeline.translation.patterns import choose, pattern_numbers
from khutwa.data_pipeline.translation.segment_checks import source_fault, translation_fault
from khutwa.data_pipeline.translation.text_checks import Reason
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import is_hub_name, staged
from khutwa.reasoning.problem import Problem

_TEXTS = ("question", "thinking", "answer")
_INDEX = ("source_index", pa.int64())
SAMPLED = pa.schema([*((name, pa.string()) for name in _TEXTS), _INDEX])
KEPT = pa.schema(
    [*((n, pa.string()) for n in ("text", *_TEXTS, "question_en", "thinking_en")), _INDEX]
)
State = tuple[int, Problem, Reason | None]


class Builder:
    schema = pa.schema([*KEPT, ("reason", pa.string()), ("segment", pa.string())])
    retries = False  # greedy decoding of the same prompt would fail in the same way

    def prepare(self, row: Located) -> tuple[State, list[str]]:
        english = Problem(*(row.cells[name] for name in _TEXTS))
        fault = source_fault(english)
        english = replace(english, thinking=NOTE.sub("", english.thinking))
        return (row.cells["source_index"], english, fault), [] if fault else [
            english.question,
            english.thinking,
        ]

    def judge(self, text: str, reply: Reply) -> Reply:
        return reply

    def finish(self, state: State, verdicts: list[Reply]) -> tuple[Cells, Mapping[str, float]]:
        index, english, reason = state
        segment = reason and "source"
        for name, reply in zip(_TEXTS, verdicts, strict=False):
            if not reason:
                reason = reply.fault or translation_fault(
                    getattr(english, name), reply.text, name == "question"
                )
                segment = reason and name
        question, thinking = [reply.text for reply in verdicts] or ("", "")
        cells = {
            "text": tagged(Problem(question, thinking, english.answer)),
            "question": question,
            "thinking": thinking,
            "answer": english.answer,
            "question_en": english.question,
            "thinking_en": english.thinking,
            "source_index": index,
            "reason": reason,
            "segment": segment,
        }
        return cells, {
            "rows": 1,
            "translated": bool(verdicts),
            f"rejected {reason}" if reason else "kept": 1,
        }


@dataclass(frozen=True)
class Gsm8k:
    source: str
    layout: Layout
    sample: int
    floor: int
    seed: int
    usual_model = ("ByteDance-Seed/Seed-X-PPO-7B", Style.SEED_X)

    @cached_property
    def _pinned(self) -> tuple[str, Layout, str]:
        """What to read, and its version: a hash, or a hub's commit."""
        source, layout = resolve(self.source, self.layout)
        path = Path(source)
        if path.is_file() or source in named_sets.SETS:
            return (
                source,
                layout,
                content_hash([path if path.is_file() else named_sets.locate(source)]),
            )
        if is_hub_name(source) and path.suffix.lower() not in tables.SUFFIXES:
            commit = tables.hub_commit(source, layout.revision)
            return source, replace(layout, revision=commit), commit
        raise KhutwaError(f"There is no file at {source}. Name a file, a hub dataset or gsm8k.")

    @property
    def settings(self) -> dict[str, Any]:
        source, layout, version = self._pinned
        columns = {f"{name}_column": getattr(layout, name) for name in _TEXTS}
        return {
            "kind": "gsm8k",
            "source": Path(source).name if Path(source).is_file() else source,
            "revision": version,
            "config": layout.config,
            "split": layout.split,
            **columns,
            "sample": self.sample,
            "floor": self.floor,
            "seed": self.seed,
        }

    def plan(self, scratch: Path, model: Model) -> tuple[Builder, Rows, dict[str, Any]]:
        if not scratch.is_dir():
            with staged(scratch) as draft:
                draft.mkdir()
                facts = self.write_sample(draft / "sample.parquet")
                (draft / "facts.json").write_text(json.dumps(facts))
        facts = json.loads((scratch / "facts.json").read_text())
        file = File(str(scratch.resolve() / "sample.parquet"), "", facts["sampled_rows"])
        return Builder(), Rows([file], SAMPLED.names), facts

    def write_sample(self, path: Path) -> dict[str, int]:
        """Reads the source twice, so that only a number for each row is held."""
        source, layout, _ = self._pinned
        patterns = pattern_numbers(problem.question for problem in read_problems(source, layout))
        chosen = choose(patterns, self.sample, self.floor, self.seed)
        sampled = compress(enumerate(read_problems(source, layout)), chosen)
        rows = (
            {"question": p.question, "thinking": p.thinking, "answer": p.answer, "source_index": i}
            for i, p in sampled
        )
        with new_writer(path, SAMPLED) as writer:
            write_rows(writer, rows)
        return {
            "source_rows": len(patterns),
            "patterns": int(patterns.max()) + 1,
            "sampled_rows": int(chosen.sum()),
            "sampled_patterns": len(np.unique(patterns[chosen])),
        }

    def publish(self, parts: list[Path], out: Path) -> None:
        if not parts:  # they are published, and only the card was missing
            return
        for folder, schema in (("data", KEPT), ("rejected", Builder.schema)):
            with (
                staged(out / folder / "train-000000.parquet") as draft,
                new_writer(draft, schema) as writer,
            ):
                for part in parts:
                    table = pq.ParquetFile(part).read(use_threads=False)
                    wanted = pc.equal(pc.is_null(table["reason"]), schema is KEPT)
                    if len(table := table.filter(wanted)):
                        writer.write_table(table.select(schema.names))

    def summary(self, tally: Counter[str]) -> str:
        reasons = [
            f"{key.split()[1]} {n:,}"
            for key, n in tally.most_common()
            if key.startswith("rejected ")
        ]
        rejected = f" Rejected: {', '.join(reasons)}." if reasons else ""
        return f"Kept {tally['kept']:,} of {tally['rows']:,} rows.{rejected}"
