"""Whatever a user names as data: a file, a translation, a named set or a hub dataset."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from khutwa.data_pipeline import builtin, named_sets, tables
from khutwa.data_pipeline.readers import USUAL, Layout, ProblemSet, has_questions, to_rows
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import is_hub_name


class Opened(NamedTuple):
    name: str  # as a report gives it: the file, or the dataset with its commit and split
    records: Iterator[tables.Record]


def open_source(source: str, layout: Layout, split: str, is_header: tables.IsHeader) -> Opened:
    """`split` is that of a hub dataset, unless the layout names one."""
    path = Path(source)
    if path.is_file() or path.suffix.lower() in tables.SUFFIXES:
        return Opened(str(path), tables.read_file(path, is_header))
    if source in builtin.SETS:
        rows = builtin.named_set(source).rows
        return Opened(source, ((row.number, asdict(row.problem)) for row in rows))
    if source in named_sets.SETS:
        path = named_sets.locate(source)
        return Opened(str(path), tables.read_file(path, is_header))
    if (path / "job.json").is_file():
        if not (path / "README.md").is_file():
            raise KhutwaError(f"The translation in {source} is unfinished. Run its command again.")
        parts = (tables.read_file(file, is_header) for file in sorted(path.glob("data/*.parquet")))
        return Opened(str(path), enumerate((cells for part in parts for _, cells in part), 1))
    if path.is_dir():
        raise KhutwaError(f"{source} is a folder. Name the problem file in it.")
    if is_hub_name(source):
        split = layout.split or split
        commit, records = tables.read_hub(source, split, layout.revision, layout.config)
        return Opened(f"{source}@{commit}:{split}", records)
    names = ", ".join(sorted([*builtin.SETS, *named_sets.SETS]))
    raise KhutwaError(f"There is no file or set named {source}. The sets are {names}.")


def load_source(source: str | Path, layout: Layout = USUAL, need_steps: bool = True) -> ProblemSet:
    """Reads a source's problems for training or, without `need_steps`, for scoring."""
    source = str(source)
    if source in builtin.SETS and not Path(source).is_file():
        return builtin.named_set(source)
    split = "train" if need_steps else "test"
    name, records = open_source(source, layout, split, lambda names: has_questions(names, layout))
    return ProblemSet(name, list(to_rows(name, records, layout, need_steps)))
