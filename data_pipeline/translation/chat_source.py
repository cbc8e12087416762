"""Conversations from a file, a folder or the hub, as Parquet that workers can read in parts."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, repeat
from pathlib import Path
from typing import Any

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from khutwa.data_pipeline import tables
from khutwa.data_pipeline.translation.origin import content_hash
from khutwa.data_pipeline.translation.parts import Cells, File, Rows, new_writer, write_rows
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import is_hub_name, staged

SMOLTALK = "HuggingFaceTB/smoltalk2"
NEMOTRON = {"config": "Mid", "split": "Llama_Nemotron_Post_Training_Dataset_reasoning_r1"}
NEMOTRON_REVISION = "fc6cc21"
_MESSAGES = pa.list_(pa.struct([("role", pa.string()), ("content", pa.string())]))
_SHAPE = "a list of messages, each with a role and text for its content"


@dataclass(frozen=True)
class ChatSource:
    name: str
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    column: str = "messages"

    def with_defaults(self) -> "ChatSource":
        """smoltalk2 alone means its Nemotron reasoning split, at the revision that we follow."""
        if self.name != SMOLTALK or self.config or self.split:
            return self
        return replace(self, **NEMOTRON, revision=self.revision or NEMOTRON_REVISION)

    @property
    def is_hub(self) -> bool:
        return is_hub_name(self.name) and Path(self.name).suffix.lower() not in tables.SUFFIXES

    @property
    def label(self) -> str:
        return self.name if self.is_hub else Path(self.name).resolve().name

    @cached_property
    def version(self) -> str:
        if self.is_hub:
            return tables.hub_commit(self.name, self.revision)
        return content_hash(Path(url) for url, _ in self.files)

    @cached_property
    def files(self) -> list[tuple[str, str]]:
        """The address of each, and its name within the dataset."""
        path = Path(self.name).resolve()
        if path.is_file():
            return [(str(path), path.name)]
        if not self.is_hub and not path.is_dir():
            raise KhutwaError(f"There is no file or folder at {self.name}. Check the path.")
        import datasets

        with tables.from_hub(self.name):
            revision = self.version if self.is_hub else None
            name = self.name if self.is_hub else str(path)
            splits = datasets.load_dataset_builder(
                name, self.config, revision=revision
            ).config.data_files
        if (split := self.split or "train") not in splits:
            raise KhutwaError(
                f"{self.name} has no split {split!r}. Give --split one of {', '.join(splits)}."
            )
        root = f"@{revision}/" if self.is_hub else f"{path.as_posix()}/"
        return [(url, url.rpartition(root)[2]) for url in splits[split]]

    def open(self, scratch: Path) -> tuple[Rows, pa.DataType]:
        """The rows, and the type of their messages. What is not Parquet is copied to `scratch`."""
        with ThreadPoolExecutor(16 if self.is_hub else 1) as pool:
            opened = [*pool.map(self._open, count(), self.files, repeat(scratch))]
        rows = Rows([file for file, _ in opened], [self.column, "source"])
        if not len(rows):
            raise KhutwaError(f"{self.name} is empty. It needs rows with a {self.column} column.")
        kind = _MESSAGES
        for file, found in opened:
            kind = _wider(kind, found, file.name)
        return rows, kind

    def _open(self, number: int, file: tuple[str, str], scratch: Path) -> tuple[File, pa.DataType]:
        url, name = file
        if not url.lower().endswith(".parquet"):
            if not (copy := scratch.resolve() / f"{number}.parquet").is_file():
                self._copy(self._local(url, name), copy)
            url = str(copy)
        try:
            with fsspec.open(url, expand=False) as handle:
                table = pq.ParquetFile(handle)
                schema, rows = table.schema_arrow, table.metadata.num_rows
        except pa.ArrowInvalid as error:
            raise KhutwaError(f"Cannot read {name}: {error}") from error
        if self.column not in schema.names:
            raise self._no_column(name, schema.names)
        return File(url, name, rows), schema.field(self.column).type

    def _local(self, url: str, name: str) -> Path:
        if not self.is_hub:
            return Path(url)
        from huggingface_hub import hf_hub_download

        with tables.from_hub(self.name):
            return Path(
                hf_hub_download(self.name, name, repo_type="dataset", revision=self.version)
            )

    def _no_column(self, name: str, names: list[str]) -> KhutwaError:
        return KhutwaError(
            f"{name} has no column {self.column!r}; it has {', '.join(names)[:200]}. "
            "Name the right one with --messages-column."
        )

    def _conversations(self, path: Path) -> Iterator[tuple[int, Cells]]:
        wanted = self.column.casefold()
        for number, cells in tables.read_file(
            path, lambda names: wanted in map(str.casefold, names), True
        ):
            loose = {name.strip().casefold(): cell for name, cell in cells.items()}
            if wanted not in loose and any(cells.values()):
                raise self._no_column(f"Row {number} of {path.name}", [*cells])
            try:
                messages = json.loads(loose.get(wanted) or "null")
            except ValueError:
                messages = ""
            if messages is not None and not (
                isinstance(messages, list) and all(map(_is_message, messages))
            ):
                raise KhutwaError(f"Row {number} of {path.name}: {self.column} is not {_SHAPE}.")
            yield number, {self.column: messages, "source": loose.get("source") or None}

    def _copy(self, path: Path, copy: Path) -> None:
        """A first pass checks every row, and finds any fields that messages have beside the two."""
        kind = _MESSAGES
        for number, cells in self._conversations(path):
            if any(len(message) > 2 for message in cells[self.column] or ()):
                where = f"Row {number} of {path.name}"
                with _storing(where):
                    kind = _wider(kind, pa.array([cells[self.column]]).type, where)
        schema = pa.schema([(self.column, kind), ("source", pa.string())])
        with _storing(path.name), staged(copy) as draft, new_writer(draft, schema) as writer:
            write_rows(writer, (cells for _, cells in self._conversations(path)))


def _is_message(message: Any) -> bool:
    return (
        isinstance(message, dict)
        and isinstance(message.get("role"), str)
        and isinstance(message.get("content", 0), str | None)
    )


@contextmanager
def _storing(where: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, UnicodeError) as error:
        raise KhutwaError(f"{where} cannot be stored as Parquet: {error}") from error


def _wider(kind: pa.DataType, found: pa.DataType, where: str) -> pa.DataType:
    """The type that holds the messages of both."""
    inner = getattr(found, "value_type", None)
    if not (inner and pa.types.is_struct(inner) and {"role", "content"} <= {f.name for f in inner}):
        raise KhutwaError(f"{where}: the conversations are not each {_SHAPE}.")
    with _storing(where):
        both = [pa.schema(kind.value_type), pa.schema(inner)]
        return pa.list_(pa.struct(pa.unify_schemas(both, promote_options="permissive")))
