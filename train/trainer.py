"""One optimiser step over a global batch, on any number of processes."""

from contextlib import nullcontext

import torch
from accelerate import Accelerator
from transformers import Qwen3ForCausalLM

from khutwa.train.forward import PackedLoss
from khutwa.train.hardware import choose_mode, micro_rows
from khutwa.train.optimizer import Optimizers
from khutwa.train.packing import Batch
from khutwa.train.recipe import Recipe
from khutwa.train.samples import IGNORED


class Trainer:
    def __init__(self, decoder: Qwen3ForCausalLM, recipe: Recipe, accelerator: Accelerator) -> None:
        self.decoder, self.accelerator = decoder, accelerator
        self.mode = choose_mode(accelerator.device, recipe)
        self.micro_rows = micro_rows(accelerator.device, self.mode, recipe, decoder.config)
        self.loss = accelerator.prepare(PackedLoss(decoder, self.mode))
        self.optimizers = Optimizers(decoder, recipe, self.mode.dtype)

    def step(self, batch: Batch, step: int) -> torch.Tensor:
        """Returns the mean loss of a target, and how many tokens were not padding."""
        accelerator = self.accelerator
        batch = Batch(*(part.to(accelerator.device, non_blocking=True) for part in batch))
        counts = torch.stack([(batch.targets != IGNORED).sum(), (batch.samples > 0).sum()])
        targets, tokens = accelerator.reduce(counts, "sum").float()
        passes = [Batch(*p) for p in zip(*(x.split(self.micro_rows) for x in batch), strict=True)]
        total = torch.zeros((), device=accelerator.device)
        for part in passes:
            with nullcontext() if part is passes[-1] else accelerator.no_sync(self.loss):
                loss = self.loss(part) / targets
                accelerator.backward(loss * accelerator.num_processes)  # DDP takes the mean
            total += loss.detach()
        torch.nn.utils.clip_grad_norm_(self.decoder.parameters(), 1.0)
        self.optimizers.step(step)
        return torch.stack([accelerator.reduce(total, "sum"), tokens])

    def close(self) -> None:
        """Leaves the process group, which must outlive DDP.

        DDP would destroy it while holding the GIL, and wait for a Gloo thread that needs the GIL.
        """
        del self.loss
        self.accelerator.free_memory()
        self.accelerator.end_training()
