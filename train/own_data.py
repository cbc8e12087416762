"""`--data`, prepared once into the run folder and then read from disk a row at a time."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import astuple, dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, BinaryIO

from khutwa.data_pipeline.mixing import is_held_out
from khutwa.data_pipeline.own_rows import OwnRow, read_own_rows
from khutwa.data_pipeline.readers import summary
from khutwa.data_pipeline.variation.varied import Varied
from khutwa.model.solver import Solver
from khutwa.reasoning.conversation import Conversation, Turn
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged
from khutwa.reasoning.problem import Fault, Problem
from khutwa.train.data import HOLD_OUT_ONE_IN, own_layout
from khutwa.train.recipe import Recipe
from khutwa.train.samples import Encoder
from khutwa.train.solutions import find_solutions

CHUNK = 1000  # rows in memory at once
MOST_HELD_OUT = 512
OFFSET_BYTES = 8
LISTED_ROWS = 5


def _with_solutions(rows: list[OwnRow], solver: Callable[[], Solver]) -> list[OwnRow]:
    """Rows with an answer but no steps get sampled steps, or a fault that says none fitted."""
    bare = {
        index: row.examples[0]
        for index, row in enumerate(rows)
        if row.fault == Fault.NO_STEPS and isinstance(row.examples[0], Problem)
    }
    for index, solved in zip(
        bare, find_solutions(solver(), [*bare.values()]) if bare else (), strict=True
    ):
        fault = None if solved else "no sampled solution reaches the answer"
        rows[index] = OwnRow(rows[index].number, [solved] if solved else [], fault)
    return rows


@dataclass
class _Writer:
    encoder: Encoder
    rows: BinaryIO
    offsets: BinaryIO
    held: list[Problem] = field(default_factory=list)
    longest: int = 0

    def add(self, row: OwnRow, may_hold: bool) -> str | None:
        """Stores a sound row, or says why not."""
        lengths = [self.encoder.least_tokens(example) for example in row.examples]
        if None in lengths:
            return f"over the context of {self.encoder.context:,} tokens"
        self.longest = max(self.longest, *filter(None, lengths))
        for example in row.examples:
            holds = may_hold and len(self.held) < MOST_HELD_OUT
            if holds and isinstance(example, Problem) and is_held_out(example, HOLD_OUT_ONE_IN):
                self.held.append(example)
                continue
            self.offsets.write(self.rows.tell().to_bytes(OFFSET_BYTES))
            cells = astuple(example) if isinstance(example, Problem) else example
            self.rows.write(json.dumps(cells, ensure_ascii=False).encode() + b"\n")
        return None


def prepare(recipe: Recipe, encoder: Encoder, folder: Path, say: Callable[[str], None]) -> None:
    """Checks every row, and writes the usable ones and a list of the others under `folder`."""
    solver = cache(lambda: Solver.load(recipe.init or None))
    summaries: list[str] = []
    listed: list[str] = []
    with staged(folder) as draft, ExitStack() as stack:
        draft.mkdir()
        kept, offsets = (stack.enter_context((draft / n).open("wb")) for n in ("rows", "offsets"))
        writer = _Writer(encoder, kept, offsets)
        rejected = stack.enter_context((draft / "left_out.jsonl").open("w", encoding="utf-8"))
        for source in recipe.data:
            name, rows = read_own_rows(source, own_layout(recipe))
            count, faults = 0, Counter[str]()
            while chunk := list(islice(rows, CHUNK)):
                count += len(chunk)
                for row in _with_solutions(chunk, solver):
                    if fault := row.fault or writer.add(row, count >= 2 * HOLD_OUT_ONE_IN):
                        faults[fault] += 1
                        entry = {"source": name, "row": row.number, "reason": fault}
                        print(json.dumps(entry, ensure_ascii=False), file=rejected)
                        listed += [f"row {row.number}: {fault}"] * (len(listed) < LISTED_ROWS)
                if count % (100 * CHUNK) == 0:
                    say(f"{name}: {count:,} rows read")
            summaries.append(summary(name, count, dict(faults.most_common())))
            if faults.total() == count:
                raise KhutwaError(f"{summaries[-1]}. Mend them, as in {'; '.join(listed)}.")
        if listed:
            summaries.append(f"Left out: {'; '.join(listed)}. See {folder / 'left_out.jsonl'}.")
        held = [astuple(problem) for problem in writer.held]
        facts = {"summaries": summaries, "longest": writer.longest, "validation": held}
        (draft / "facts.json").write_text(json.dumps(facts))


@dataclass(frozen=True)
class OwnData:
    """What `prepare` wrote, as a source. It keeps no file open, so workers can share it."""

    folder: Path
    reword: bool

    @cached_property
    def facts(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "facts.json").read_text()))

    @property
    def validation(self) -> list[Problem]:
        return [Problem(*cells) for cells in self.facts["validation"]]

    def draw(self, rng: Random) -> Problem | Conversation:
        with (self.folder / "offsets").open("rb") as offsets:
            if not (count := offsets.seek(0, 2) // OFFSET_BYTES):  # one wording, held out
                return Varied([rng.choice(self.validation)], self.reword).draw(rng)
            offsets.seek(OFFSET_BYTES * rng.randrange(count))
            offset = int.from_bytes(offsets.read(OFFSET_BYTES))
        with (self.folder / "rows").open("rb") as rows:
            rows.seek(offset)
            cells = json.loads(rows.readline())
        if len(cells) == 1:
            return Conversation(tuple(Turn(*turn) for turn in cells[0]))
        return Varied([Problem(*cells)], self.reword).draw(rng)
