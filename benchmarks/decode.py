"""The fast CPU engine beside transformers' `generate`, on one question and on a test set.

Run as `python benchmarks/decode.py [--model DIR] [--set NAME]`. Speed is of the 52M shape with
random weights unless a model is named. So that both sides do the same work, each reply is made as
long as the written solution of its problem. Accuracy is of the named model, or the shipped one.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from transformers import StoppingCriteriaList

from khutwa.data_pipeline.sources import load_source
from khutwa.engines.completion import Sampling
from khutwa.engines.local import LocalEngine
from khutwa.eval.scoring import accuracy, score
from khutwa.model.checkpoint import load_checkpoint, save_checkpoint
from khutwa.model.decoder import new_decoder
from khutwa.model.location import SHIPPED, find_checkpoint
from khutwa.model.solver import Solver
from khutwa.model.tokenizer import Tokenizer
from khutwa.reasoning.errors import short_errors
from khutwa.reasoning.trace import write_reply
from khutwa.train.recipe import load_recipe

QUESTION = "في الصندوق 24 علبة عصير. كم علبة في 13 صندوقًا؟"
TOKENS, ROWS, BATCH = 128, 128, 32
Job = list[tuple[list[int], int]]  # each prompt, and the length of its reply


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def with_ours(engine: LocalEngine, job: Job, end: int) -> None:
    def ending(row: int, tokens: list[int]) -> list[int]:
        return [end] if len(tokens) + 1 == job[row][1] else []

    sampling = Sampling(max(length for _, length in job), constraint=ending)
    replace(engine, stops={end}).complete([prompt for prompt, _ in job], sampling)


def with_generate(decoder: Any, job: Job) -> None:
    width, lengths = max(len(prompt) for prompt, _ in job), torch.tensor([n for _, n in job])
    ids = torch.tensor([[0] * (width - len(prompt)) + prompt for prompt, _ in job])
    ended = StoppingCriteriaList([lambda so_far, *_, **__: so_far.shape[1] - width >= lengths])
    most = {"min_new_tokens": int(lengths.max()), "max_new_tokens": int(lengths.max())}
    decoder.generate(ids, attention_mask=ids != 0, stopping_criteria=ended, max_length=None, **most)


def speeds(folder: Path, source: str) -> dict[str, tuple[float, float]]:
    decoder, tokenizer = load_checkpoint(folder)
    engine, unused = Solver.load(folder, "onnx").engine, tokenizer.id("<unk>")
    assert isinstance(engine, LocalEngine)
    problems = load_source(source).problems
    pairs = (
        (tokenizer.prompt(each.question), len(tokenizer.encode(write_reply(each, labels=False))))
        for each in problems[:: max(1, len(problems) // ROWS)][:ROWS]
    )
    jobs = sorted(
        ((p, n) for p, n in pairs if len(p) + n < engine.context), key=lambda job: len(job[0])
    )
    batches = [jobs[start : start + BATCH] for start in range(0, len(jobs), BATCH)]
    one = [(tokenizer.prompt(QUESTION), TOKENS)]
    sides = (lambda job: with_ours(engine, job, unused), lambda job: with_generate(decoder, job))
    single = [TOKENS / seconds(partial(side, one), 3) for side in sides]
    many = [len(jobs) / sum(seconds(partial(side, job)) for job in batches) for side in sides]
    return {"one question, tokens/s": (*single,), "a test set, problems/s": (*many,)}


def main(
    model: str | None = None,
    source: Annotated[str, typer.Option("--set", help="Problems with steps.")] = "builtin-unseen",
) -> None:
    """The fast CPU engine beside `generate`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = find_checkpoint(model) if model else Path(scratch, "base")
        if not model:
            tokenizer = Tokenizer.load(SHIPPED)
            save_checkpoint(new_decoder(load_recipe("base"), tokenizer, 0), tokenizer, folder)
        rows = speeds(folder, source)
        ask = [Path(sys.executable).with_name("khutwa"), "ask", QUESTION, "--model", folder]
        # Random weights never stop, so their cold start is timed on a reply of the usual length.
        script = (
            "import sys, dataclasses, khutwa.cli.main; from khutwa.model.solver import Solver; "
            f"dataclasses.replace(Solver.load(sys.argv[1]), max_reply_tokens={TOKENS})"
            ".solve(sys.argv[2])"
        )
        command = ask if model else [sys.executable, "-c", script, folder, QUESTION]
        cold = seconds(lambda: subprocess.run(command, check=True, capture_output=True), 2)
    problems = load_source(source, need_steps=False).problems
    ours, exact = (
        accuracy(score(Solver.load(model, e), problems)) for e in ("onnx", "transformers")
    )
    print(f"{'':<26}{'onnx':>9}{'generate':>10}{'ratio':>8}")
    for name, (fast, peer) in rows.items():
        print(f"{name:<26}{fast:>9.1f}{peer:>10.1f}{fast / peer:>8.1f}")
    print(
        f"Accuracy on {len(problems):,} rows of {source}: {ours:.1%} in onnx, {exact:.1%} in fp32"
    )
    (fast, peer), (many, peers) = rows.values()
    print(
        f"A warm reply of {TOKENS} tokens takes {TOKENS / fast:.2f} s, and a cold one {cold:.2f} s"
    )
    figures = {
        "ratio": fast / peer,
        "test_set_ratio": many / peers,
        "points_lost": 100 * (exact - ours),
    }
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    with short_errors():
        typer.run(main)
