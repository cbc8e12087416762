"""A translation's folder: starting or resuming the job, running it, and publishing the dataset."""

import json
import shutil
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import jinja2
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from khutwa.data_pipeline.translation.memory import has_replies
from khutwa.data_pipeline.translation.model import Model, Style
from khutwa.data_pipeline.translation.parts import Rows
from khutwa.data_pipeline.translation.placement import Placement
from khutwa.data_pipeline.translation.work import TALLY, Builder, Work
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import require_unused, staged

FORMAT = 1
PIPELINE_VERSION = (
    "1"  # of the splitting and the checks; a job is finished by the one that began it
)
Say = Callable[[str], None]


class Dataset(Protocol):
    """A source, and the dataset that is made from it."""

    @property
    def usual_model(self) -> tuple[str, Style]: ...

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides the rows, with `kind` naming the card. It names no folder."""

    def plan(self, scratch: Path, model: Model) -> tuple[Builder, Rows, dict[str, Any]]:
        """Reads the source, keeping any copy in `scratch`. The last is facts for the card."""

    def publish(self, parts: list[Path], out: Path) -> None:
        """Puts the rows in place. It may be killed and called again."""

    def summary(self, tally: Counter[str]) -> str: ...


def _read_record(out: Path) -> dict[str, Any] | None:
    if not (file := out / "job.json").is_file():
        if not out.is_dir() or any(path.name[0] != "." for path in out.iterdir()):
            require_unused(out)
        return None
    try:
        record = dict(json.loads(file.read_text("utf-8")))
        if record["format"] > FORMAT:
            raise KhutwaError(f"{out} was written by a newer Khutwa. Upgrade to open it.")
    except (ValueError, KeyError, TypeError) as error:
        raise KhutwaError(f"{file} is damaged. Restore it, or change --out.") from error
    return record


def _write(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, "utf-8")


def _save_record(out: Path, record: dict[str, Any]) -> None:
    _write(out / "job.json", json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def _require_same(out: Path, old: dict[str, Any], new: dict[str, Any]) -> None:
    if changes := [f"{k} was {old.get(k)!r}, now {v!r}" for k, v in new.items() if old.get(k) != v]:
        raise KhutwaError(
            f"The translation in {out} began differently: {'; '.join(changes)}. "
            "Undo the change to resume it, or choose another --out."
        )


@contextmanager
def _claimed(out: Path) -> Iterator[Path]:
    """Holds the folder against other jobs, and gives the folder of work in progress."""
    (scratch := out / ".work").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(scratch / "lock", timeout=0):
            for leftover in (*out.glob(".*.partial"), *scratch.rglob(".*.partial")):
                shutil.rmtree(leftover, ignore_errors=True)
            yield scratch
    except Timeout as error:
        raise KhutwaError(f"Another job is using {out}. Wait for it, or change --out.") from error
    shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _progress(work: Work) -> Iterator[None]:
    """Counts the rows of saved parts, which any executor's workers leave in one folder."""
    total, done = len(work.rows), threading.Event()
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), speed_estimate_period=3600) as bar:
        task = bar.add_task("Rows", total=total)

        def update() -> None:
            saved = work.rows.parts - len(work.missing())
            bar.update(task, completed=min(total, saved * work.rows.part_rows))

        def watch() -> None:
            while not done.wait(1 + work.rows.parts / 500):
                update()

        update()
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            update()


def _run(work: Work, placement: Placement) -> None:
    try:
        with _progress(work):
            if placement.is_this_process:
                work.do(work.missing())
            elif parts := work.missing():
                from khutwa.data_pipeline.translation import executors

                executors.run(work, parts, placement)
        if left := work.missing():
            raise KhutwaError(f"The workers left {len(left):,} parts; see {work.folder / 'logs'}.")
    except (KhutwaError, OSError, sqlite3.Error) as error:
        raise KhutwaError(
            f"{error}\nWhat is translated is saved: the same command resumes."
        ) from error


def _card(record: dict[str, Any]) -> str:
    template = Path(__file__).with_name(f"{record['kind']}_card.md").read_text("utf-8")
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["code"] = lambda text: f"`{' '.join(str(text).replace('`', ' ').split())}`"
    environment.filters["n"] = "{:,.0f}".format
    environment.filters["of"] = lambda part, whole: f"{part / whole:.2%}" if whole else "n/a"
    return environment.from_string(template).render(record, tally=Counter(record["tally"]))


def _fill(
    dataset: Dataset,
    record: dict[str, Any],
    scratch: Path,
    model: Model,
    placement: Placement,
    say: Say,
) -> dict[str, Any]:
    """Translates the parts that are missing. Gives the record, with the counts of them all."""
    builder, rows, facts = dataset.plan(scratch / "source", model)
    _save_record(scratch.parent, record := record | facts)
    say(f"Translating {len(rows):,} rows with {model.label} and the {model.style} prompt.")
    _run(work := Work(builder, rows, model, scratch.resolve()), placement)
    tally: Counter[str] = Counter()
    for part in range(rows.parts):
        tally.update(json.loads(pq.read_metadata(work.part_file(part)).metadata[TALLY]))
    _save_record(scratch.parent, record := record | {"tally": dict(sorted(tally.items()))})
    return record


def translate(dataset: Dataset, out: Path, model: Model, placement: Placement, say: Say) -> None:
    """Starts or resumes the job in `out`. Its README is written last, and marks it finished."""
    placement.check(bool(model.server))
    if (record := _read_record(out)) and (out / "README.md").is_file():
        _require_same(
            out, record, dataset.settings | ({"model": model.label} if model.name else {})
        )
        say(f"This translation is finished. {dataset.summary(Counter(record['tally']))}")
        shutil.rmtree(out / ".work", ignore_errors=True)
        return
    settings, model = dataset.settings, model.settled(*dataset.usual_model)
    settings |= {"model": model.label, "prompt": model.prompt_version, "pipeline": PIPELINE_VERSION}
    with _claimed(out) as scratch:
        record = _read_record(out)
        if record and ("tally" in record or has_replies(scratch)):
            _require_same(out, record, settings)
        else:  # nothing is at stake yet, so a mistaken flag can be mended
            (out / "job.json").unlink(missing_ok=True)
            for folder in ("source", "parts"):
                shutil.rmtree(scratch / folder, ignore_errors=True)
            record = {"format": FORMAT, **settings}
        if "tally" not in record:
            record = _fill(dataset, record, scratch, model, placement, say)
        dataset.publish(sorted(scratch.glob("parts/*.parquet")), out)
        _write(out / "README.md", _card(record))
    say(f"{dataset.summary(Counter(record['tally']))} The dataset is in {out}.")
