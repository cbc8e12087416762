"""Time to accuracy beside TRL's `SFTTrainer`, on the same model, examples and machine.

Run as `python benchmarks/train.py [--recipe NAME] [--sweep] [--key value ...]`. TRL trains for a
set time; Khutwa then takes ever longer schedules until one is as accurate. Each run is its own
process, timed from launch to exit. TRL's examples are made beforehand, off its clock.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random
from typing import Annotated, Any

import datasets
import torch
import typer
from launching import SFT, launch

from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.eval.scoring import accuracy, score
from khutwa.model.checkpoint import save_checkpoint
from khutwa.model.decoder import new_decoder
from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError, short_errors
from khutwa.train.command import RECIPE_FLAGS, read_flags
from khutwa.train.data import build_tokenizer, load_data
from khutwa.train.hardware import choose_mode
from khutwa.train.recipe import Recipe, load_recipe
from khutwa.train.samples import IGNORED, Encoder

HERE = Path(__file__).parent
TUNED = HERE / "trl_tuned.json"
GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if GPU else "cpu")
VALIDATION_ROWS = 1200
SCHEDULES = (0.1, 0.14, 0.2, 0.28, 0.4, 0.56, 0.8, 1.1)  # of the tokens that TRL trained on
LEARNING_RATES = (1e-3, 2e-3, 4e-3, 8e-3)


@dataclass(frozen=True)
class Result:
    accuracy: float
    seconds: float
    start_up: float  # seconds to the end of the first step
    tokens: int  # without padding
    speed: float
    memory: float  # bytes: on the GPU if there is one, else of the process


def matrix_ceiling(dtype: torch.dtype) -> float:
    """FLOP/s of a large matrix product."""
    size = 8192 if GPU else 1024
    matrix, times = torch.randn(size, size, dtype=dtype, device=DEVICE), []
    for _ in range(30):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)


class Race:
    def __init__(self, recipe: Recipe, folder: Path, tokens: int) -> None:
        """Saves what TRL starts from: Khutwa's own first weights, and `tokens` of examples."""
        self.recipe, self.folder = recipe, folder
        self.data = load_data(replace(recipe, eval_rows=VALIDATION_ROWS), print)
        self.tokenizer = build_tokenizer(recipe, self.data)
        decoder = new_decoder(recipe, self.tokenizer, recipe.seed)
        self.parameters = decoder.num_parameters()
        save_checkpoint(decoder, self.tokenizer, folder / "start")
        datasets.disable_progress_bars()
        examples = datasets.Dataset.from_list(list(self._examples(tokens)))
        examples.save_to_disk(folder / "examples")

    def _examples(self, tokens: int) -> Iterator[dict[str, Any]]:
        """Those that Khutwa trains on, but whole: TRL cannot skip over a scratchpad."""
        recipe, rng = self.recipe, Random(0)
        noise = WordNoise.fit(self.data.problems, recipe.noise)
        short, whole = (
            Encoder(self.tokenizer, each, recipe.context, noise)
            for each in (recipe, replace(recipe, worked=1, row_tokens=recipe.context))
        )
        for problem in self.data.mix.examples(recipe.seed):
            if short.encode(problem, rng) and (sample := whole.encode(problem, rng)):
                ids, labels = [*sample.ids, sample.targets[-1]], [IGNORED, *sample.targets]
                yield {"input_ids": ids, "labels": labels, "length": len(ids)}
                if (tokens := tokens - len(ids)) < 0:
                    return

    def _accuracy(self, out: str) -> float:
        solver = replace(Solver.load(out), max_reply_tokens=self.recipe.context // 2)
        return accuracy(score(solver, self.data.validation(VALIDATION_ROWS)))

    def trl(self, settings: dict[str, Any], seconds: float, scored: bool = True) -> Result:
        out = tempfile.mkdtemp(dir=self.folder)
        job = {"folder": str(self.folder), "out": out, "recipe": asdict(self.recipe)}
        spent, first, peak, line = launch(
            HERE / "trl_peer.py", json.dumps(job | settings | {"seconds": seconds})
        )
        did, right = json.loads(line), self._accuracy(out) if scored else 0
        return Result(right, spent, first, did["tokens"], did["speed"], did["gpu_memory"] or peak)

    def khutwa(self, tokens: float) -> Result:
        out, steps = tempfile.mkdtemp(dir=self.folder), int(tokens / self.recipe.batch_tokens) + 20
        once = {"steps": steps, "eval_every": steps, "save_every": steps, "eval_rows": 1}
        values = asdict(self.recipe) | once | {"wandb": "disabled"}
        file = self.folder / "recipe.toml"
        file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items()))
        spent, first, peak, _ = launch(SFT, "--recipe", file, "--out", out)
        lines = map(json.loads, Path(out, "metrics.jsonl").read_text().splitlines())
        logs = [metrics for metrics in lines if "loss" in metrics and metrics["step"] > 10]
        batch = sum(m["tokens_per_second"] * m["step_seconds"] for m in logs) / len(logs)
        speed = batch * len(logs) / sum(m["step_seconds"] for m in logs)
        memory = logs[-1].get("gpu_memory", peak)
        return Result(self._accuracy(out), spent, first, round(batch * steps), speed, memory)


def sweep(race: Race, seconds: float) -> dict[str, Any]:
    """TRL's fastest settings, changed one at a time, and then its best learning rate."""
    best = {"batching": "group_by_length", "bf16": True, "compile": False, "liger": False}
    changes: list[dict[str, Any]] = [{}, {"batching": "packing"}, {"batching": "padding_free"}]
    changes += [{"liger": True} if GPU else {"bf16": False}, {"compile": True}]
    tried: dict[str, float] = {}
    for change in changes:
        try:
            speed = race.trl(best | change | {"lr": 1e-3}, seconds / 60, scored=False).speed
        except KhutwaError:
            speed = 0
        print(f"{best | change}: {speed:,.0f} tokens/s", flush=True)
        tried[" ".join(map(str, (best | change).values()))] = round(speed)
        if round(speed) == max(tried.values()):
            best |= change
    rates = {lr: race.trl(best | {"lr": lr}, seconds / 6).accuracy for lr in LEARNING_RATES}
    settings = best | {"lr": max(rates, key=lambda lr: rates[lr])}
    return {"settings": settings, "tokens_per_second": tried, "accuracy_by_lr": rates}


def report(race: Race, rows: dict[str, Result], peak: float) -> None:
    print(f"{'':<26}accuracy  seconds  start-up       tokens   tokens/s    MFU  peak GB")
    for name, run in rows.items():
        print(
            f"{name:<26}{run.accuracy:>8.1%}{run.seconds:>9.0f}{run.start_up:>10.1f}"
            f"{run.tokens:>13,}{run.speed:>11,.0f}{6 * race.parameters * run.speed / peak:>7.1%}"
            f"{run.memory / 1e9:>9.2f}"
        )
    print(f"MFU is 6 × parameters × tokens/s, of a measured {peak / 1e9:,.0f} GFLOP/s.")


def main(
    context: typer.Context,
    recipe: str = "base" if GPU else "tiny",
    minutes: Annotated[float, typer.Option(help="That TRL trains for.")] = 2 if GPU else 10,
    tune: Annotated[bool, typer.Option("--sweep", help="Tune TRL and store the result.")] = False,
) -> None:
    """Time to accuracy beside TRL. Any recipe key is a flag too."""
    settings, seconds = load_recipe(recipe, read_flags(context.args)), 60 * minutes
    stored, key = json.loads(TUNED.read_text()), f"{Path(recipe).stem} on {DEVICE}"
    if not tune and key not in stored:
        raise KhutwaError(f"TRL is not tuned for {key}. Run once with --sweep.")
    with tempfile.TemporaryDirectory() as folder:
        most = seconds * (600_000 if GPU else 14_000)  # more tokens than TRL gets through
        race = Race(settings, Path(folder), int(most / (6 if tune else 1)))
        if tune:
            stored[key] = sweep(race, seconds)
            TUNED.write_text(json.dumps(stored, indent=2) + "\n")
            print(json.dumps(stored[key]))
            return
        peak, tuned = matrix_ceiling(choose_mode(DEVICE, settings).dtype), stored[key]["settings"]
        rows = {"TRL": (peer := race.trl(tuned, seconds))}
        for share in SCHEDULES:
            ours = rows[f"Khutwa, {share:.0%} of its tokens"] = race.khutwa(share * peer.tokens)
            if ours.accuracy >= peer.accuracy:
                break
        muon = race.trl(tuned | {"lr": None}, max(ours.seconds - peer.start_up, 1))
        report(race, rows | {"TRL, Khutwa's optimiser": muon}, peak)
    ratio = round(peer.seconds / ours.seconds, 2) if ours.accuracy >= peer.accuracy else None
    print(json.dumps({"ratio": ratio, "tokens_per_second": round(ours.speed / peer.speed, 2)}))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings=RECIPE_FLAGS)(main)
    with short_errors():
        app()
