"""Parquet as numbered parts of consecutive rows: the unit that is shared out and saved."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from khutwa.reasoning.errors import KhutwaError

Cells = dict[str, Any]
MOST_ROWS, LEAST_ROWS, WANTED_PARTS = 1000, 16, 64
BATCH = 32  # rows that are turned into Python objects at once
GROUP_BYTES = 4 << 20


class File(NamedTuple):
    url: str
    name: str  # as a dataset records it
    rows: int


class Located(NamedTuple):
    row_id: int
    file: str
    row_in_file: int
    cells: Cells


@dataclass(frozen=True)
class Rows:
    files: list[File]
    columns: list[str]

    def __len__(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def part_rows(self) -> int:
        return min(MOST_ROWS, max(LEAST_ROWS, len(self) // WANTED_PARTS))

    @property
    def parts(self) -> int:
        return -(-len(self) // self.part_rows)

    def read(self, parts: Collection[int]) -> Iterator[Located]:
        """The rows of these parts, in one pass that skips the files and row groups without any."""
        size, first = self.part_rows, 0

        def wanted(start: int, rows: int) -> bool:
            return any(part in parts for part in range(start // size, -(-(start + rows) // size)))

        for file in self.files:
            try:
                for start, batch in self._batches(file, first, wanted):
                    for row_id, cells in enumerate(batch.to_pylist(), start):
                        if row_id // size in parts:
                            yield Located(row_id, file.name, row_id - first, cells)
            except (UnicodeError, pa.ArrowException) as error:
                raise KhutwaError(f"Cannot read {file.name}: {error}") from error
            first += file.rows

    def _batches(
        self, file: File, start: int, wanted: Callable[[int, int], bool]
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Each wanted batch, with the id of its first row."""
        if not wanted(start, file.rows):
            return
        with fsspec.open(file.url, expand=False) as handle:
            table = pq.ParquetFile(handle, buffer_size=1 << 20, pre_buffer=False)
            columns = [name for name in self.columns if name in table.schema_arrow.names]
            for group in range(table.num_row_groups):
                if not wanted(start, rows := table.metadata.row_group(group).num_rows):
                    start += rows
                    continue
                for batch in table.iter_batches(BATCH, [group], columns, use_threads=False):
                    if wanted(start, len(batch)):
                        yield start, batch
                    start += len(batch)


def new_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(path, schema, compression="zstd", write_statistics=False)


def write_rows(writer: pq.ParquetWriter, rows: Iterable[Cells]) -> None:
    """In row groups of a few megabytes, so that neither writing nor reading holds much."""
    batches: list[pa.RecordBatch] = []
    rest, held = iter(rows), 0
    while True:
        if some := [*islice(rest, BATCH)]:
            batches.append(pa.RecordBatch.from_pylist(some, writer.schema))
            held += batches[-1].nbytes
        if batches and (held > GROUP_BYTES or not some):
            writer.write_table(pa.Table.from_batches(batches))
            batches, held = [], 0
        if not some:
            return
