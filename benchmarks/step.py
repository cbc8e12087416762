"""Training steps of a recipe, beside a plain transformers loop on the same examples.

Run as `python benchmarks/step.py RECIPE [--key value ...]`. The peer is the stock class with
padded batches and fused AdamW, in the same precision. Neither side's time includes making data.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from copy import deepcopy

import torch
from accelerate import Accelerator

from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.model.decoder import new_decoder
from khutwa.reasoning.errors import short_errors
from khutwa.train.command import read_flags
from khutwa.train.data import build_tokenizer, load_data
from khutwa.train.packing import Batch, Batches, stack
from khutwa.train.recipe import load_recipe
from khutwa.train.samples import Encoder, Sample
from khutwa.train.trainer import Trainer

WARM_STEPS, TIMED_STEPS = 3, 20


def padded(batch: Batch) -> list[Batch]:
    """The same samples one to a row, sorted by length into four passes to spare padding."""
    samples = [
        Sample(*(part[row][numbers == number].tolist() for part in batch[:3]))
        for row, numbers in enumerate(batch.samples)
        for number in range(1, int(numbers.max()) + 1)
    ]
    samples.sort(key=lambda sample: len(sample.ids))
    size = -(-len(samples) // 4)
    groups = [samples[start : start + size] for start in range(0, len(samples), size)]
    return [stack([[sample] for sample in group], len(group[-1].ids)) for group in groups]


def seconds(step: Callable[..., torch.Tensor], batches: Sequence[object]) -> float:
    for batch in batches[:WARM_STEPS]:
        step(batch).cpu()
    start = time.perf_counter()
    torch.stack([step(batch) for batch in batches[WARM_STEPS:]]).cpu()
    return time.perf_counter() - start


def main(name: str = "tiny", *flags: str) -> None:
    recipe, accelerator = load_recipe(name, read_flags(list(flags))), Accelerator()
    data = load_data(recipe, print)
    tokenizer = build_tokenizer(recipe, data)
    noise = WordNoise.fit(data.problems, recipe.noise)
    source = Batches(data.mix, Encoder(tokenizer, recipe, recipe.context, noise))
    batches = [source[step][0] for step in range(WARM_STEPS)]
    start = time.perf_counter()
    batches += [source[WARM_STEPS + step][0] for step in range(TIMED_STEPS)]
    times = {"one data worker": time.perf_counter() - start}
    tokens = sum(int((batch.samples > 0).sum()) for batch in batches[WARM_STEPS:])

    trainer = Trainer(new_decoder(recipe, tokenizer, recipe.seed), recipe, accelerator)
    stock, device, dtype = deepcopy(trainer.decoder), accelerator.device, trainer.mode.dtype
    adamw = torch.optim.AdamW(stock.parameters(), fused=True)

    def stock_step(passes: list[Batch]) -> torch.Tensor:
        for part in passes:
            with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
                logits = stock(part.ids.to(device), use_cache=False).logits.flatten(0, 1)
                loss = torch.nn.functional.cross_entropy(logits, part.targets.flatten().to(device))
            loss.backward()
        adamw.step()
        adamw.zero_grad()
        return loss.detach()

    times["khutwa"] = seconds(lambda batch: trainer.step(batch, 0), batches)
    times["transformers"] = seconds(stock_step, list(map(padded, batches)))
    padding = 1 - tokens / TIMED_STEPS / batches[0].ids.numel()
    print(f"{name} on {device} ({trainer.mode}), {padding:.1%} padding; real tokens/s")
    for label, spent in times.items():
        print(f"{label:<18}{tokens / spent:>12,.0f}")
    print(json.dumps({"ratio": round(times["transformers"] / times["khutwa"], 2)}))


if __name__ == "__main__":
    with short_errors():
        main(*sys.argv[1:])
