"""Rows of text from a user's file or a hub dataset."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from khutwa.reasoning.errors import KhutwaError

Record = tuple[int, dict[str, str]]  # the row's number as an editor shows it, and its cells
IsHeader = Callable[[list[str]], bool]
HEADER_SEARCH_ROWS = 20
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet")


def _cell(value: object) -> str:
    if isinstance(value, float):  # 15 digits drop binary noise, and "f" the exponent
        return format(Decimal(f"{value:.15g}"), "f")
    return "" if value is None else str(value).strip()


def _objects(rows: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    for number, row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"row {number} is not an object with named fields")
        yield number, {str(name): _cell(value) for name, value in row.items()}


def _json_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not JSON ({error.msg})") from error


def _grid(grids: Iterable[Iterable[Sequence[object]]], is_header: IsHeader) -> Iterator[Record]:
    """Reads the first grid that has a header, skipping any title above it."""
    seen: list[str] = []
    for grid in grids:
        rows = enumerate(([_cell(value) for value in row] for row in grid), 1)
        for number, header in rows:
            if is_header(header):
                return _below(header, rows)
            seen = seen or list(filter(None, header))
            if number == HEADER_SEARCH_ROWS:
                break
    return iter([(1, dict.fromkeys(seen, "?"))] if seen else [])  # the caller names the column


def _below(header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Iterator[Record]:
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise ValueError(f"two columns are named {twice!r}; rename one")
    for number, cells in rows:
        if any(cells[len(header) :]):
            raise ValueError(f"row {number} has more cells than the header; quote its text")
        if cells != header:
            yield number, dict(zip(header, cells + [""] * len(header), strict=False))


def _read(path: Path, is_header: IsHeader) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        import pyarrow.parquet

        return _objects(enumerate(pyarrow.parquet.read_table(path).to_pylist(), 1))
    if suffix == ".xlsx":
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            book = CalamineWorkbook.from_path(path)
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            ]
        except CalamineError as error:
            raise ValueError(f"it is not a workbook ({error})") from error
        return _grid(sheets, is_header)
    text = path.read_text("utf-8-sig")
    if suffix in (".csv", ".tsv"):
        readers = (
            csv.reader(io.StringIO(text), delimiter=d, skipinitialspace=True) for d in ",;\t|"
        )
        return _grid(readers, is_header)
    if suffix == ".json" and text.lstrip().startswith("["):
        return _objects(enumerate(json.loads(text), 1))
    return _objects(_json_lines(text))


def read_file(path: Path, is_header: IsHeader) -> list[Record]:
    """Every row that is not empty."""
    if not path.is_file():
        raise KhutwaError(f"There is no file at {path}. Check the path.")
    if path.suffix.lower() not in SUFFIXES:
        raise KhutwaError(f"{path} is of an unknown kind. Save it as {', '.join(SUFFIXES)}.")
    try:
        return [record for record in _read(path, is_header) if any(record[1].values())]
    except UnicodeDecodeError as error:
        raise KhutwaError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (ValueError, csv.Error) as error:
        raise KhutwaError(f"Cannot read {path}: {error}.") from error


def read_hub(name: str, split: str, revision: str | None) -> tuple[str, list[Record]]:
    """A hub dataset's rows, and the commit that they came from."""
    import datasets
    from huggingface_hub import HfApi

    try:
        commit = str(HfApi().dataset_info(name, revision=revision, timeout=30).sha)
        rows = datasets.load_dataset(name, split=split, revision=commit)
    except Exception as error:  # the two libraries share no base class for their errors
        cause = str(error).strip().partition("\n")[0]
        raise KhutwaError(
            f"{name} is not a file here, and the hub did not give it as a dataset ({cause}). "
            "Check the name, the split and your connection, or pass a downloaded file."
        ) from error
    return commit, list(_objects(enumerate(rows, 1)))
