"""The folder that a run keeps its recipe, checkpoints and model in."""

import json
import pickle
import shutil
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged
from khutwa.train.data import TrainingData, built_in_fingerprint
from khutwa.train.recipe import FREE_KEYS, Recipe

FORMAT = 3
KEPT_CHECKPOINTS = 2
_LIBRARIES = ("torch", "transformers", "accelerate", "sentencepiece")


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """It had the basic problems and no composer or declines, and other fingerprints."""
    added = {"composer_weight": 0.0, "declines_weight": 0.0, "composed_steps": 1, "reword": False}
    noise = {"slips": record["recipe"]["noise"] / 3, "splits": 0.0, "basic": True}
    recipe = record["recipe"] | added | noise
    return record | {"format": 2, "recipe": recipe, "built_in": None, "fingerprints": None}


def _from_format_2(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"format": 3, "recipe": record["recipe"] | {"drill_weight": 0.0}}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def tokenizer(self) -> Path:
        return self.path / "tokenizer"

    @property
    def data(self) -> Path:
        return self.path / "data"

    def record(self) -> dict[str, Any] | None:
        """The contents of run.json; None where no run has started."""
        file = self.path / "run.json"
        if not file.is_file():
            taken = self.path.exists() and (
                not self.path.is_dir() or any(p.name[0] != "." for p in self.path.iterdir())
            )
            if taken:
                raise KhutwaError(f"{self.path} holds something that is not a run. Change --out.")
            return None
        try:
            record: dict[str, Any] = json.loads(file.read_text("utf-8"))
            newer = record["format"] > FORMAT
            for old, migrate in enumerate((_from_format_1, _from_format_2), 1):
                record = migrate(record) if record["format"] == old else record
        except (ValueError, KeyError, TypeError) as error:
            raise KhutwaError(f"{file} is damaged. Restore it, or change --out.") from error
        if newer:
            raise KhutwaError(f"{self.path} was written by a newer Khutwa. Upgrade to open it.")
        return record

    def _write(self, record: dict[str, Any]) -> None:
        with staged(self.path / "run.json") as draft:
            draft.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")

    def continued(
        self, recipe: Recipe, chosen: Collection[str], say: Callable[[str], None]
    ) -> Recipe:
        """The recipe to go on with: a run outlives the release whose defaults it began with."""
        record = self.record()
        if not record or record["built_in"] == built_in_fingerprint():
            return recipe
        say(
            f"The run in {self.path} began under another release. It keeps its recorded recipe; "
            "any further steps draw on this release's built-in data."
        )
        kept = {k: v for k, v in record["recipe"].items() if k not in (*chosen, *FREE_KEYS)}
        return replace(recipe, **kept)

    def is_finished(self, recipe: Recipe) -> bool:
        """Refuses a folder whose run has another recipe."""
        if not (record := self.record()):
            return False
        now = {key: value for key, value in asdict(recipe).items() if key not in FREE_KEYS}
        self.require_same("recipe", {key: record["recipe"].get(key) for key in now}, now)
        return bool(record["finished"])

    def require_same(self, what: str, old: dict[str, Any], new: dict[str, Any]) -> None:
        changes = [f"{k} was {old.get(k)!r}, now {v!r}" for k, v in new.items() if old.get(k) != v]
        if changes:
            raise KhutwaError(
                f"The run in {self.path} began with a different {what}: {'; '.join(changes[:8])}. "
                "Undo the change to resume it, or choose another --out."
            )

    @contextmanager
    def claimed(self, recipe: Recipe, data: TrainingData) -> Iterator[None]:
        """Holds the folder against other runs, starting its record or checking it."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout as error:
            raise KhutwaError(f"Another run is using {self.path}. Change --out.") from error
        try:
            for leftover in (*self.path.glob(".*.partial"), *self.path.glob("*/.*.partial")):
                shutil.rmtree(leftover)
            if (record := self.record()) and record["fingerprints"] is None:
                self._write(record | {"fingerprints": data.fingerprints})
            elif record:
                self.require_same("data fingerprint", record["fingerprints"], data.fingerprints)
            else:
                self._write(
                    {
                        "format": FORMAT,
                        "finished": False,
                        "recipe": asdict(recipe),
                        "sources": data.summaries,
                        "fingerprints": data.fingerprints,
                        "built_in": built_in_fingerprint(),
                        "libraries": {name: version(name) for name in _LIBRARIES},
                    }
                )
            try:
                yield
            except KhutwaError:
                if not record and not self._checkpoints():
                    self._clear()  # so that the same command works once the cause is mended
                raise
        finally:
            lock.release()

    def _clear(self) -> None:
        for name in ("tokenizer", "data", "wandb"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        with suppress(OSError):
            (self.path / "checkpoints").rmdir()
        (self.path / "run.json").unlink()

    def reschedule(self, recipe: Recipe) -> None:
        """Only for a schedule whose learning rates so far are those that the run has had."""
        self._write({**(self.record() or {}), "recipe": asdict(recipe)})

    def mark_finished(self) -> None:
        self._write({**(self.record() or {}), "finished": True})

    def _checkpoints(self) -> list[Path]:
        return sorted((self.path / "checkpoints").glob("step-*.pt"), reverse=True)

    def save(self, state: dict[str, Any]) -> None:
        newest = self.path / "checkpoints" / f"step-{state['step']:08}.pt"
        try:
            with staged(newest) as draft, draft.open("wb") as file:
                torch.save(state, file)
        except (OSError, RuntimeError) as error:  # torch wraps the first in the second
            last = next((f"{path} is intact" for path in self._checkpoints()), "None is saved yet")
            raise KhutwaError(
                f"Cannot write the checkpoint of step {state['step']:,} "
                f"({error.__context__ or error}). {last}. Free some space and run again."
            ) from error
        for old in [path for path in self._checkpoints() if path <= newest][KEPT_CHECKPOINTS:]:
            old.unlink()

    def latest(self, say: Callable[[str], None]) -> dict[str, Any] | None:
        """The newest checkpoint that is whole. Loading one runs no code from it."""
        for path in self._checkpoints():
            try:
                with zipfile.ZipFile(path) as archive:  # torch does not check the checksums
                    if archive.testzip():
                        raise zipfile.BadZipFile
                return dict(torch.load(path, map_location="cpu", weights_only=True))
            except (
                RuntimeError,
                OSError,
                EOFError,
                ValueError,
                zipfile.BadZipFile,
                pickle.UnpicklingError,
            ):
                say(f"{path} is damaged; going back further.")
        return None
