"""Where a job's workers run."""

import importlib.util
import re
from dataclasses import dataclass
from enum import StrEnum

from khutwa.reasoning.errors import KhutwaError


class Executor(StrEnum):
    LOCAL = "local"
    RAY = "ray"
    SLURM = "slurm"


@dataclass(frozen=True)
class Placement:
    executor: Executor = Executor.LOCAL
    workers: int = 1
    sbatch: tuple[str, ...] = ()  # each is key=value

    @property
    def is_this_process(self) -> bool:
        return self.executor == Executor.LOCAL and self.workers == 1

    @property
    def sbatch_options(self) -> dict[str, str]:
        if odd := next((o for o in self.sbatch if not re.fullmatch(r"[a-z][a-z-]*=.+", o)), None):
            raise KhutwaError(f"--sbatch takes key=value, such as partition=gpu, not {odd!r}.")
        return dict(option.split("=", 1) for option in self.sbatch)

    def check(self, has_server: bool) -> None:
        """Refuses what cannot work, before any row is read."""
        if self.executor == Executor.SLURM and not {"partition", "time"} <= {*self.sbatch_options}:
            raise KhutwaError("Slurm needs --sbatch partition=NAME and --sbatch time=HH:MM:SS.")
        if self.sbatch and self.executor != Executor.SLURM:
            raise KhutwaError("--sbatch needs --executor slurm.")
        if self.is_this_process:
            return
        if self.executor == Executor.LOCAL and not has_server:
            raise KhutwaError(
                "Local workers would share one GPU. Add --executor ray, which gives each its own."
            )
        needed = ["datatrove", *["ray"] * (self.executor == Executor.RAY)]
        if not all(map(importlib.util.find_spec, needed)):
            raise KhutwaError(
                f'Workers need {" and ".join(needed)}. Run pip install ".[translate]".'
            )
