"""Rows of text from a user's file or a hub dataset."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from khutwa.reasoning.errors import KhutwaError

Record = tuple[int, dict[str, str]]  # the row's number as an editor shows it, and its cells
IsHeader = Callable[[list[str]], bool]
HEADER_SEARCH_ROWS = 20
BATCH_ROWS = 256
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".txt")


def _cell(value: object) -> str:
    if isinstance(value, float):  # 15 digits drop binary noise, and "f" the exponent
        return format(Decimal(f"{value:.15g}"), "f")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value).strip()


def _objects(rows: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    for number, row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"row {number} is not an object with named fields")
        yield number, {str(name): _cell(value) for name, value in row.items()}


def _json_lines(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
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

        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as table:
            batches = table.iter_batches(BATCH_ROWS, use_threads=False)
            yield from _objects(enumerate((row for b in batches for row in b.to_pylist()), 1))
    elif suffix == ".xlsx":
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
        yield from _grid(sheets, is_header)
    else:
        with path.open(encoding="utf-8-sig") as file:
            yield from _read_text(file, suffix, is_header)


def _read_text(file: TextIO, suffix: str, is_header: IsHeader) -> Iterator[Record]:
    def rewound() -> TextIO:
        file.seek(0)
        return file

    if suffix in (".csv", ".tsv"):
        readers = (csv.reader(rewound(), delimiter=d, skipinitialspace=True) for d in ",;\t|")
        return _grid(readers, is_header)
    if suffix == ".txt":
        return _objects(enumerate(({"text": line} for line in file), 1))
    if suffix == ".json" and file.read(4096).lstrip().startswith("["):
        return _objects(enumerate(json.load(rewound()), 1))
    return _objects(_json_lines(rewound()))


def read_file(path: Path, is_header: IsHeader, blank_objects: bool = False) -> Iterator[Record]:
    """Every row that is not empty. Only a workbook or a JSON array is held in memory whole."""
    keep = blank_objects and "json" in path.suffix.lower()
    if not path.is_file():
        raise KhutwaError(f"There is no file at {path}. Check the path.")
    if path.suffix.lower() not in SUFFIXES:
        raise KhutwaError(f"{path} is of an unknown kind. Save it as {', '.join(SUFFIXES)}.")
    try:
        yield from (record for record in _read(path, is_header) if keep or any(record[1].values()))
    except UnicodeDecodeError as error:
        raise KhutwaError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (ValueError, csv.Error) as error:
        raise KhutwaError(f"Cannot read {path}: {error}.") from error


@contextmanager
def from_hub(name: str) -> Iterator[None]:
    """Reports whatever goes wrong as the hub's not giving this dataset."""
    try:
        yield
    except Exception as error:  # its two libraries share no base class for their errors
        cause = str(error).strip().partition("\n")[0]
        raise KhutwaError(
            f"{name} is not a file here, and the hub did not give it as a dataset ({cause}). "
            "Check the name, the split and your connection, or pass a downloaded file."
        ) from error


def hub_commit(name: str, revision: str | None) -> str:
    from huggingface_hub import HfApi

    with from_hub(name):
        return str(HfApi().dataset_info(name, revision=revision, timeout=30).sha)


def read_hub(
    name: str, split: str, revision: str | None, config: str | None = None
) -> tuple[str, Iterator[Record]]:
    """A hub dataset's rows, and the commit that they came from."""
    import datasets

    commit = hub_commit(name, revision)
    with from_hub(name):
        rows = datasets.load_dataset(name, *filter(None, [config]), split=split, revision=commit)
    return commit, _objects(enumerate(rows, 1))
