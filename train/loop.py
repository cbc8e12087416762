"""A training run, from a recipe to a checkpoint: set-up, the loop, pausing and resuming."""

import math
import os
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from khutwa.eval.scoring import accuracy, score
from khutwa.model.checkpoint import save_checkpoint
from khutwa.model.engine_choice import in_torch
from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.reply import read_reply
from khutwa.reasoning.trace import write_reply
from khutwa.train.data import TrainingData
from khutwa.train.hardware import data_workers, set_threads
from khutwa.train.packing import Batches
from khutwa.train.recipe import Recipe
from khutwa.train.run_folder import RunFolder
from khutwa.train.samples import Encoder
from khutwa.train.start import set_up
from khutwa.train.tracking import Metrics, Tracker, tracking, write_history
from khutwa.train.trainer import Trainer

LOG_EVERY = 10


def train(
    recipe: Recipe,
    out: Path,
    max_steps: int | None = None,
    max_minutes: float | None = None,
    chosen: Collection[str] = (),
) -> None:
    """Starts or resumes the run in `out`, until it ends or a limit pauses it.

    `chosen` names the keys that the user set; the rest are this release's defaults.
    """
    deadline = time.monotonic() + 60 * (math.inf if max_minutes is None else max_minutes)
    accelerator = Accelerator(mixed_precision="no", dynamo_backend="no")  # see hardware.py
    if accelerator.num_processes != int(os.environ.get("WORLD_SIZE", 1)):
        raise KhutwaError("The processes did not join. On CPUs, set ACCELERATE_USE_CPU=true.")
    set_threads(accelerator.device, recipe, accelerator.num_processes)
    say = partial(accelerator.print, flush=True)
    folder = RunFolder(out)
    recipe = folder.continued(recipe, chosen, say)
    if folder.is_finished(recipe):
        say(f"This run is finished. Its model is in {folder.model}.")
        return
    with ExitStack() as stack:
        start = set_up(recipe, folder, accelerator, stack, say)
        trainer = Trainer(start.decoder, start.encoder.recipe, accelerator)
        run = Run(recipe, folder, start.data, start.encoder, trainer, say, [])
        run.resume(start.state)
        del start  # it holds a second copy of the weights
        if accelerator.is_main_process:
            run.tracker = stack.enter_context(tracking(out, recipe, run.history, run.step))
        with _stop_requests() as signals:
            run.advance(max_steps, lambda: bool(signals) or time.monotonic() > deadline)
            run.close()
    trainer.close()
    if signals and run.step < recipe.steps:
        raise SystemExit(128 + signals[0])


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Collects Ctrl-C and SIGTERM, so that the step under way ends and is saved."""
    received: list[int] = []
    before = {
        kind: signal.signal(kind, lambda number, _: received.append(number))
        for kind in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)


def _leave_signals_to_parent(_: int) -> None:
    """A data worker must outlive a signal to the whole process group, so that the run can save."""
    if sys.platform != "win32":
        os.setpgrp()
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


@dataclass
class Run:
    recipe: Recipe
    folder: RunFolder
    data: TrainingData
    encoder: Encoder
    trainer: Trainer
    say: Callable[[str], None]
    history: list[Metrics]
    tracker: Tracker | None = None  # the main process alone has one, and alone writes
    step: int = 0
    too_long: int = 0

    def resume(self, state: dict[str, Any] | None) -> None:
        trainer = self.trainer
        size = sum(parameter.numel() for parameter in trainer.decoder.parameters())
        device, count = trainer.accelerator.device, trainer.accelerator.num_processes
        processes = f", {count} processes" * (count > 1)
        self.say(f"{size:,} parameters on {device} ({trainer.mode}{processes})")
        if state:
            trainer.decoder.load_state_dict(state["weights"])
            trainer.optimizers.load_state_dict(state["optimizers"])
            self.step, self.history = state["step"], state["history"]
            self.say(f"Resuming at step {self.step:,}.")

    def advance(self, max_steps: int | None, should_pause: Callable[[], bool]) -> None:
        recipe, accelerator = self.recipe, self.trainer.accelerator
        end = recipe.steps if max_steps is None else min(max_steps, recipe.steps)
        loader = torch.utils.data.DataLoader(
            Batches(
                self.data.mix, self.encoder, accelerator.process_index, accelerator.num_processes
            ),
            batch_size=None,
            sampler=range(self.step, end),
            num_workers=data_workers(accelerator.device, recipe, accelerator.num_processes),
            pin_memory=accelerator.device.type == "cuda",
            worker_init_fn=_leave_signals_to_parent,
        )
        recent, since = [], time.monotonic()
        for batch, too_long in loader:
            recent.append(self.trainer.step(batch, self.step))
            self.step += 1
            self.too_long += too_long
            pause = should_pause()
            if accelerator.num_processes > 1:  # all must stop at the same step
                votes = torch.tensor(int(pause), device=accelerator.device)
                pause = bool(accelerator.reduce(votes, "sum"))
            validate = self.step % recipe.eval_every == 0 or self.step == recipe.steps
            save = self.step % recipe.save_every == 0 or self.step == end or pause
            if validate or save or self.step == 1 or self.step % LOG_EVERY == 0:
                self._log(torch.stack(recent).cpu(), since)
                if validate:
                    self._validate()
                if save:
                    self._save()
                recent, since = [], time.monotonic()
            if pause:
                break

    def _log(self, recent: torch.Tensor, since: float) -> None:
        loss, tokens = recent.mean(0).tolist()
        if not math.isfinite(loss):
            raise self._diverged(f"The loss is {loss}")
        seconds = (time.monotonic() - since) / len(recent)
        if self.tracker:
            speed = {"step_seconds": seconds, "tokens_per_second": tokens / seconds}
            if self.trainer.accelerator.device.type == "cuda":
                speed["gpu_memory"] = torch.cuda.max_memory_allocated()
            self.tracker.log({"step": self.step, "loss": loss, **speed})

    def _diverged(self, sign: str) -> KhutwaError:
        return KhutwaError(
            f"{sign} at step {self.step:,}; no checkpoint was spoilt. "
            "Start a run with a lower muon_lr and adam_lr."
        )

    def _validate(self) -> None:
        if not self.tracker or not (problems := self.data.validation(self.recipe.eval_rows)):
            return
        replies = (write_reply(problem, self.recipe.labels) for problem in problems)
        longest = max(len(self.encoder.tokenizer.encode(reply)) for reply in replies)
        solver = Solver(*in_torch(self.trainer.decoder, self.encoder.tokenizer), longest + 32)
        right = accuracy(samples := score(solver, problems))
        self.tracker.log({"step": self.step, "accuracy": right})
        sample = samples[self.step // self.recipe.eval_every % len(samples)]
        reply = read_reply(sample.reply)
        self.say(
            f"step {self.step:,}: {right:.1%} of {len(samples)} validation problems right. "
            f"This one's answer is {sample.gold}:\n"
            f"{sample.question}\n{reply.thinking[:400]}\n{reply.conclusion[:80]}"
        )

    def _save(self) -> None:
        decoder = self.trainer.decoder
        if not all(weight.isfinite().all() for weight in decoder.parameters()):
            raise self._diverged("A weight is not finite")  # the next loss would show it too late
        if self.tracker:
            state = {
                "step": self.step,
                "config": decoder.config.to_json_string(),
                "tokenizer": self.encoder.tokenizer.fingerprint,
                "weights": decoder.state_dict(),
                "optimizers": self.trainer.optimizers.state_dict(),
                "history": self.history,
            }
            self.folder.save(state)
            write_history(self.history, self.folder.path)

    def close(self) -> None:
        if not self.tracker:
            return
        save_checkpoint(self.trainer.decoder, self.encoder.tokenizer, self.folder.model)
        if self.too_long:
            self.say(f"{self.too_long:,} drawn examples were longer than a row and were left out.")
        if self.step == self.recipe.steps:
            self.folder.mark_finished()
            self.say(f"Finished. The model is in {self.folder.model}.")
        else:
            self.say(
                f"Paused at step {self.step:,} of {self.recipe.steps:,}, with the model so far in "
                f"{self.folder.model}. Run again to resume."
            )
