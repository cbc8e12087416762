"""What a run shows: the progress bar, metrics.jsonl, the plot and wandb."""

import importlib.util
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from statistics import median
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged
from khutwa.train.recipe import Recipe

Metrics = dict[str, float]
PLAIN_LINE_SECONDS = 30


@dataclass
class Tracker:
    history: list[Metrics]
    steps: int
    bar: Progress
    task: TaskID
    wandb: Any
    _printed: float = 0.0

    def log(self, metrics: Metrics) -> None:
        self.history.append(metrics)
        if self.wandb:
            self.wandb.log(metrics, step=int(metrics["step"]))
        if "loss" not in metrics:
            return
        step = int(metrics["step"])
        status = f"loss {metrics['loss']:.3f}"
        if step > 1:  # the first step's time is mostly start-up
            pace = median(m["step_seconds"] for m in self.history[1:][-20:] if "loss" in m)
            left = timedelta(seconds=round((self.steps - step) * pace))
            status += f"  {metrics['tokens_per_second']:,.0f} tokens/s  {left} left"
        self.bar.update(self.task, completed=step, description=status)
        if self.bar.disable and time.monotonic() - self._printed > PLAIN_LINE_SECONDS:
            self._printed = time.monotonic()
            print(f"step {step:,}/{self.steps:,}  {status}", flush=True)


def _start_wandb(folder: Path, recipe: Recipe) -> Any:
    mode: Any = (
        os.environ.get("WANDB_MODE", "offline") if recipe.wandb == "offline" else recipe.wandb
    )
    if mode == "disabled" or (mode == "offline" and not importlib.util.find_spec("wandb")):
        return None
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    try:
        import wandb

        settings = wandb.Settings(silent=True, console="off", x_disable_stats=True)
        return wandb.init(
            project="khutwa",
            name=folder.resolve().name,
            dir=folder,
            mode=mode,
            config=asdict(recipe),
            settings=settings,
        )
    except Exception as error:
        raise KhutwaError(
            f"wandb did not start ({error}). Run `wandb login`, or pass --wandb disabled."
        ) from error


@contextmanager
def tracking(folder: Path, recipe: Recipe, history: list[Metrics], step: int) -> Iterator[Tracker]:
    console = Console()
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
    with ExitStack() as stack:
        if wandb := _start_wandb(folder, recipe):
            stack.callback(wandb.finish)
        bar = stack.enter_context(
            Progress(*columns, console=console, disable=not console.is_terminal)
        )
        task = bar.add_task("", total=recipe.steps, completed=step)
        yield Tracker(history, recipe.steps, bar, task, wandb)


def write_history(history: list[Metrics], folder: Path) -> None:
    """Writes metrics.jsonl, and the loss and accuracy plot."""
    from matplotlib.figure import Figure

    with staged(folder / "metrics.jsonl") as draft:
        draft.write_text("".join(json.dumps(metrics) + "\n" for metrics in history))
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    loss, accuracy = figure.subplots(1, 2, sharex=True)
    for axes, key, marker in ((loss, "loss", ""), (accuracy, "accuracy", "o")):
        points = [metrics for metrics in history if key in metrics]
        axes.plot([m["step"] for m in points], [m[key] for m in points], marker=marker)
        axes.set_xlabel("step")
        axes.grid(alpha=0.3)
    loss.set(title="Training loss per reply token", yscale="log")
    accuracy.set(title="Validation accuracy", ylim=(0, 1))
    with staged(folder / "progress.png") as draft:
        figure.savefig(draft, format="png", dpi=120)
