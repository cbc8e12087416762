"""One worker's share of a job: read its parts, translate them, and save each as it ends."""

import gc
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from khutwa.data_pipeline.translation.memory import Memory
from khutwa.data_pipeline.translation.model import Model, Reply
from khutwa.data_pipeline.translation.parts import Cells, Located, Rows, new_writer, write_rows
from khutwa.data_pipeline.translation.stream import Stream
from khutwa.data_pipeline.translation.translators import translator_for
from khutwa.reasoning.files import staged

TALLY = b"khutwa.tally"  # in a part's metadata: its counts for the dataset card
YOUNG_OBJECTS = 50_000


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Requests in flight outlive Python's usual threshold, and would be scanned again and again."""
    before = gc.get_threshold()
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


class Builder(Protocol):
    """What a dataset does with a row, before and after its texts are translated."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def retries(self) -> bool:
        """Whether a text that `judge` faults is sent once more."""

    def prepare(self, row: Located) -> tuple[Any, list[str]]:
        """What `finish` needs, and the texts to translate."""

    def judge(self, text: str, reply: Reply) -> Any: ...

    def finish(self, state: Any, verdicts: list[Any]) -> tuple[Cells, Mapping[str, float]]:
        """The row to write, and what it adds to the dataset's counts."""


@dataclass(frozen=True)
class Work:
    builder: Builder
    rows: Rows
    model: Model
    folder: Path

    def part_file(self, part: int) -> Path:
        return self.folder / "parts" / f"train-{part:06}.parquet"

    def missing(self) -> list[int]:
        saved = set((self.folder / "parts").glob("*.parquet"))
        return [part for part in range(self.rows.parts) if self.part_file(part) not in saved]

    def do(self, parts: list[int], machine: str = "local") -> None:
        """One stream runs through all the parts, so the engine does not drain between them."""
        builder, size = self.builder, self.rows.part_rows
        if not (left := {part for part in parts if not self.part_file(part).exists()}):
            return

        def prepared() -> Iterator[tuple[tuple[int, Any], list[str]]]:
            for row in self.rows.read(left):
                state, texts = builder.prepare(row)
                yield (row.row_id // size, state), texts

        with (
            _rare_collections(),
            closing(Memory(self.folder / f"replies-{machine}.sqlite")) as memory,
            closing(translator_for(self.model)) as translator,
        ):
            stream = Stream(translator, memory, builder.judge, builder.retries)
            for part, rows in groupby(stream.translate(prepared()), lambda row: row[0][0]):
                self._save(part, (builder.finish(state, verdicts) for (_, state), verdicts in rows))

    def _save(self, part: int, finished: Iterator[tuple[Cells, Mapping[str, float]]]) -> None:
        tally: Counter[str] = Counter()

        def counted() -> Iterator[Cells]:
            for cells, counts in finished:
                tally.update(counts)
                yield cells

        with (
            staged(self.part_file(part)) as draft,
            new_writer(draft, self.builder.schema) as writer,
        ):
            write_rows(writer, counted())
            writer.add_key_value_metadata({TALLY: json.dumps(tally)})
