"""Trains a decoder with TRL's `SFTTrainer` for a set time. benchmarks/train.py runs it.

Its argument is a JSON object of `Job`'s fields. Its last line is a JSON object of what it did.
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import torch
from transformers import AutoTokenizer, PrinterCallback, TrainerCallback
from trl import SFTConfig, SFTTrainer

from khutwa.model.checkpoint import load_checkpoint, save_checkpoint
from khutwa.train.optimizer import Optimizers
from khutwa.train.recipe import Recipe

WARM_STEPS = 10  # left out of tokens/s
WARMUP, COOLDOWN = 0.03, 0.7  # shares of the time


@dataclass(frozen=True)
class Job:
    folder: str  # holds `start`, a checkpoint, and `examples`, a tokenised dataset
    out: str
    recipe: dict[str, Any]
    seconds: float
    batching: str  # group_by_length, packing or padding_free
    bf16: bool
    compile: bool
    liger: bool
    lr: float | None  # None takes Khutwa's optimiser


class Both(torch.optim.Optimizer):
    """Khutwa's two optimisers as the one that `Trainer` expects."""

    def __init__(self, pair: Optimizers) -> None:
        super().__init__([g for optimizer in pair.both for g in optimizer.param_groups], {})
        self.pair = pair

    def step(self, closure: Any = None) -> Any:
        rates = (group["lr"] for group in self.param_groups)  # Accelerate makes these groups copies
        for optimizer in self.pair.both:
            for group in optimizer.param_groups:
                group["lr"] = next(rates)
            optimizer.step()


class Clock(TrainerCallback):
    """Runs the schedule by the clock, so that it ends exactly when the time does."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.began, self.steps, self.tokens = seconds, 0.0, 0, 0
        self.warm = (0.0, 0)

    @property
    def progress(self) -> float:
        return (time.monotonic() - self.began) / self.seconds if self.steps else 0

    def factor(self, _: int) -> float:
        return max(0, min(self.progress / WARMUP, 1, (1 - self.progress) / COOLDOWN))

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.steps += 1
        self.tokens = state.num_input_tokens_seen
        if self.steps == 1:
            self.began = time.monotonic()
            print("step 1/", flush=True)
        if self.steps == WARM_STEPS:
            self.warm = (time.monotonic(), self.tokens)
        control.should_training_stop = self.progress >= 1 and self.steps > WARM_STEPS


def main(job: Job) -> None:
    recipe = Recipe(**job.recipe)
    decoder, tokenizer = load_checkpoint(Path(job.folder, "start"))
    examples = datasets.load_from_disk(Path(job.folder, "examples"))
    packing, mean = job.batching == "packing", sum(examples[:2000]["length"]) / 2000
    row = max(max(examples["length"]), 2 * recipe.row_tokens)
    config = SFTConfig(
        output_dir=job.out,
        per_device_train_batch_size=round(recipe.batch_tokens / (row if packing else mean)),
        train_sampling_strategy=job.batching if job.batching == "group_by_length" else "random",
        packing=packing,
        padding_free=job.batching == "padding_free",
        max_length=row if packing else None,
        dataset_kwargs={"skip_prepare_dataset": not packing},
        num_train_epochs=1000,
        bf16=job.bf16,
        use_cpu=not torch.cuda.is_available(),
        torch_compile=job.compile,
        use_liger_kernel=job.liger,
        gradient_checkpointing=False,
        include_num_input_tokens_seen="non_padding",
        dataloader_num_workers=4 * torch.cuda.is_available(),
        logging_strategy="no",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        seed=recipe.seed,
    )
    decoder.to(config.device)
    optimizer = (
        torch.optim.AdamW(decoder.parameters(), job.lr, (0.9, 0.99), fused=True)
        if job.lr
        else Both(Optimizers(decoder, recipe, torch.bfloat16 if job.bf16 else torch.float32))
    )
    clock = Clock(job.seconds)
    trainer = SFTTrainer(
        decoder,
        config,
        train_dataset=examples,
        processing_class=AutoTokenizer.from_pretrained(Path(job.folder, "start")),
        optimizers=(optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, clock.factor)),
        callbacks=[clock],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    speed = (clock.tokens - clock.warm[1]) / (time.monotonic() - clock.warm[0])
    save_checkpoint(decoder, tokenizer, Path(job.out, "model"))
    memory = torch.cuda.max_memory_allocated() if torch.cuda.is_available() else 0
    print(json.dumps({"tokens": int(clock.tokens), "speed": float(speed), "gpu_memory": memory}))


if __name__ == "__main__":
    main(Job(**json.loads(sys.argv[1])))
