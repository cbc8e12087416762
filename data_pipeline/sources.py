"""Whatever a user names as data: a file, a named set or a hub dataset."""

import re
from pathlib import Path

from khutwa.data_pipeline import builtin, named_sets, tables
from khutwa.data_pipeline.readers import USUAL, Layout, ProblemSet, read_problems, to_problems
from khutwa.reasoning.errors import KhutwaError


def load_source(source: str, layout: Layout = USUAL, need_steps: bool = True) -> ProblemSet:
    """Reads a source for training or, without `need_steps`, for scoring."""
    path = Path(source)
    if path.is_file() or path.suffix.lower() in tables.SUFFIXES:
        return read_problems(path, layout, need_steps)
    if source in builtin.SETS:
        return builtin.named_set(source)
    if source in named_sets.SETS:
        return read_problems(named_sets.locate(source), layout, need_steps)
    if path.is_dir():
        raise KhutwaError(f"{source} is a folder. Name the problem file in it.")
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not path.parent.exists():
        split = layout.split or ("train" if need_steps else "test")
        commit, records = tables.read_hub(source, split, layout.revision)
        return to_problems(f"{source}@{commit}:{split}", records, layout, need_steps)
    names = ", ".join(sorted([*builtin.SETS, *named_sets.SETS]))
    raise KhutwaError(f"There is no file or set named {source}. The sets are {names}.")
