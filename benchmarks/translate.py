"""The cost of `khutwa translate` itself, against a stand-in server on this machine.

Run as `python benchmarks/translate.py [ROWS]`; it takes about four minutes. A token is four
characters. `ratio` is the CPU time of datatrove's InferenceRunner over ours, on the same chats.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from types import SimpleNamespace
from typing import Any
from urllib.request import urlopen

from launching import launch
from slot_server import respelled

from khutwa.data_pipeline.readers import Layout
from khutwa.data_pipeline.translation.chat_source import ChatSource
from khutwa.data_pipeline.translation.chats import Chats
from khutwa.data_pipeline.translation.gsm8k import Gsm8k
from khutwa.data_pipeline.translation.gsm8k_source import tagged
from khutwa.data_pipeline.translation.job import Dataset, translate
from khutwa.data_pipeline.translation.model import Model
from khutwa.data_pipeline.translation.placement import Placement
from khutwa.data_pipeline.translation.vocabulary import ENGLISH
from khutwa.reasoning.problem import Problem

HERE = Path(__file__).parent
KHUTWA = Path(sys.executable).with_name("khutwa")
NAMES = ENGLISH["male"].split() + ENGLISH["female"].split()
WORDS = [
    word
    for word in (ENGLISH["people"] + ENGLISH["common"] * 3).lower().split()
    if word not in ENGLISH["cardinals"] and word not in ("he", "his", "she", "her")
]
PATTERNS = 2814


def words(rng: Random, least: int, most: int) -> str:
    return " ".join(rng.choices(WORDS, k=rng.randint(least, most)))


def paragraph(rng: Random) -> str:
    a, b = rng.randint(2, 999), rng.randint(2, 99)
    if rng.random() < 0.06:
        code = "\n".join(f"    total += values[{i}] * {a}" for i in range(rng.randint(3, 20)))
        return rng.choice((f"```python\n{code}\n```", f"\\[\n\\frac{{{a}}}{{{b}}}\n\\]"))
    spans = (
        f"$x^{b} + {a}$",
        f"\\( {a}y \\)",
        f"`item_{b}`",
        f"{a} + {b} = {a + b}",
        a,
        "",
        "",
        "",
    )
    return " ".join(
        f"So {words(rng, 3, 9)} {rng.choice(spans)}, {words(rng, 2, 8)}."
        for _ in range(rng.randint(1, 6))
    )


def chat(rng: Random) -> dict[str, Any]:
    """About 5,200 tokens, as in the Nemotron corpus."""
    thinking, answer = (
        "\n\n".join(paragraph(rng) for _ in range(n)) for n in (rng.randint(10, 105), 6)
    )
    reply = f"<think>\n{thinking}\n</think>\n\n{answer} $\\boxed{{{rng.randint(0, 999)}}}$"
    turns = [("user", paragraph(rng)), ("assistant", reply)]
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


def problem(rng: Random) -> dict[str, Any]:
    own, name = Random(int(PATTERNS * rng.random() ** 2)), rng.choice(NAMES)
    a, b, c = (rng.randint(3, 400) for _ in "abc")
    one, two, three, four, five = (words(own, 5, 10) for _ in range(5))
    question = f"{name} has {a} {one} and {b} {two}. How many in {c} {three}?"
    answer = str((a + b) * c)
    thinking = f"{name} {four}: {a} + {b} = {a + b}. So {five}: {a + b} * {c} = {answer}."
    return {"text": tagged(Problem(question, thinking, answer))}


def made(path: Path, row: Callable[[Random], dict[str, Any]], rows: int) -> Path:
    rng = Random(rows)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row(rng)) + "\n" for _ in range(rows))
    return path


@contextmanager
def server(seconds: float) -> Iterator[str]:
    command = [sys.executable, str(HERE / "slot_server.py"), "256", str(seconds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(next(process.stdout or iter('')))}/v1"
        finally:
            process.kill()


def timed(label: str, source: Path, *command: object) -> tuple[float, int]:
    """Prints a row of the table; gives tokens a second of CPU time, and peak bytes."""
    before = sum(os.times()[2:4])
    seconds, _, peak, _ = launch(*command)
    speed = source.stat().st_size / 4 / (sum(os.times()[2:4]) - before)
    print(f"{label:<34}{seconds:>8.1f}{speed:>16,.0f}{peak / 1e6:>9.0f}", flush=True)
    return speed, peak


def in_process(dataset: Dataset, source: Path, out: Path) -> float:
    """Tokens a second of CPU time through a stand-in for vLLM, so with no HTTP and no start-up."""

    def generate(prompts: list[Any], settings: Any, use_tqdm: bool) -> Iterator[Any]:
        for prompt in prompts:
            text = respelled(prompt) if isinstance(prompt, str) else respelled(prompt[0]["content"])
            output = SimpleNamespace(text=text, cumulative_logprob=0, finish_reason="stop")
            yield SimpleNamespace(outputs=[output])

    model = SimpleNamespace(generate=generate, chat=generate)
    sys.modules["vllm"] = SimpleNamespace(SamplingParams=dict, LLM=lambda **_: model, __spec__=True)
    start = time.process_time()
    translate(dataset, out, Model(), Placement(), lambda _: None)
    speed = source.stat().st_size / 4 / (seconds := time.process_time() - start)
    print(f"{out.name + ', no HTTP':<34}{seconds:>8.1f}{speed:>16,.0f}", flush=True)
    return speed


def main(folder: Path, rows: int = 300) -> None:
    def ours(kind: str, source: Path, url: str) -> tuple[float, int]:
        out = tempfile.mkdtemp(dir=folder)
        words = "translate", kind, source, "--out", out, "--server", url
        return timed(f"{kind}, {source.stem} rows", source, KHUTWA, *words)

    small, large = (made(folder / f"{n}.jsonl", chat, n) for n in (rows, 10 * rows))
    print(f"{'':<34}{'seconds':>8}{'tokens/CPU s':>16}{'peak MB':>9}")
    with server(0.01) as url:
        few, small_peak = ours("chats", small, url)
        speed, large_peak = ours("chats", large, url)
        peer = HERE / "datatrove_peer.py", small, folder / "peer", url
        theirs, _ = timed(f"datatrove, {rows} rows, no checks", small, *peer)
        maths, more = (made(folder / f"{n}.jsonl", problem, n) for n in (50 * rows, 500 * rows))
        ours("gsm8k", maths, url)
        problems, _ = ours("gsm8k", more, url)
    with server(0.6) as url:
        ours("chats", made(folder / f"{3 * rows}.jsonl", chat, 3 * rows), url)
        with urlopen(url.replace("/v1", "/busy")) as response:
            busy = json.load(response)["busy"]
    print(f"The last kept 256 slots of 0.6 s a chunk {busy:.1%} busy.")
    own = {
        "chats_without_http": in_process(Chats(ChatSource(str(small))), small, folder / "chats"),
        "gsm8k_without_http": in_process(
            Gsm8k(str(maths), Layout(), 50 * rows, 13, 0), maths, folder / "gsm8k"
        ),
    }
    source, start = made(folder / "all.jsonl", problem, 2000 * rows), time.monotonic()
    facts = Gsm8k(str(source), Layout(), 500 * rows, 13, 0).write_sample(folder / "sample.parquet")
    print(f"Sampled in {(sampling := time.monotonic() - start):.1f} s: {facts}")
    figures = {
        "ratio": few / theirs,
        "chats_tokens_per_core_second": speed,
        "gsm8k_tokens_per_core_second": problems,
        **own,
        "busy": busy,
        "memory_growth": large_peak / small_peak,
        "sampling_seconds": sampling,
    }
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
