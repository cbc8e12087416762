"""The decoding loop of engines that run in this process."""

import math
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from khutwa.engines.completion import Completion, Prompt, Sampling
from khutwa.reasoning.errors import KhutwaError

Logits = NDArray[np.float32]  # rows × vocabulary
# Yields the next token's logits, and is sent the slots that go on and a token for each.
Steps = Generator[Logits, tuple[list[int], list[int]], None]


class Runner(Protocol):
    def __call__(self, prompts: Sequence[list[int]], max_tokens: int) -> Steps: ...


@dataclass(frozen=True)
class LocalEngine:
    """Unlike `generate`, it drops finished rows: replies differ tenfold in length."""

    name: str
    run: Runner
    decode: Callable[[list[int]], str]
    chat: Callable[[str], list[int]]
    stops: Collection[int]
    context: int
    batch: int

    def complete(self, prompts: Sequence[Prompt], sampling: Sampling) -> list[Completion]:
        *_, (replies, logs) = self._generate(prompts, sampling)
        return [
            Completion(self.decode(r), math.exp(log)) for r, log in zip(replies, logs, strict=True)
        ]

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Completion]:
        for (reply,), (log,) in self._generate([prompt], sampling):
            yield Completion(self.decode(reply), math.exp(log))

    def _generate(
        self, prompts: Sequence[Prompt], sampling: Sampling
    ) -> Iterator[tuple[list[list[int]], list[float]]]:
        """Every row's tokens so far, without EOS, and their log-probability, after each step."""
        ids = [self.chat(prompt) if isinstance(prompt, str) else prompt for prompt in prompts]
        limits = [min(sampling.max_tokens, self.context - len(prompt)) for prompt in ids]
        if min(limits) < 1:
            raise KhutwaError(f"A question fills this model's context of {self.context:,} tokens.")
        replies: list[list[int]] = [[] for _ in ids]
        logs, rows = [0.0] * len(ids), list(range(len(ids)))
        rng = np.random.default_rng(0)  # the same votes on every run
        logits = next(steps := self.run(ids, max(limits)))
        while True:
            for slot, row in enumerate(rows if sampling.constraint else ()):
                if sampling.constraint and (allowed := [*sampling.constraint(row, replies[row])]):
                    kept = logits[slot, allowed]
                    logits[slot] = -np.inf
                    logits[slot, allowed] = kept
            tokens, chances = _choose(logits, sampling.temperature, rng)
            alive = []
            for slot, (row, token) in enumerate(zip(rows, tokens, strict=True)):
                logs[row] += math.log(chances[slot])
                if token not in self.stops:
                    replies[row].append(token)
                    if len(replies[row]) < limits[row]:
                        alive.append(slot)
            yield replies, logs
            if not (rows := [rows[slot] for slot in alive]):
                return
            logits = steps.send((alive, [tokens[slot] for slot in alive]))


def _choose(
    logits: Logits, temperature: float, rng: np.random.Generator
) -> tuple[list[int], list[float]]:
    """A token for each row, and its probability before the temperature."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    if temperature:
        totals = (weights ** np.float32(1 / temperature)).cumsum(-1)
        tokens = (totals > rng.random((len(logits), 1)) * totals[:, -1:]).argmax(-1)
    else:
        tokens = logits.argmax(-1)
    return tokens.tolist(), (weights[np.arange(len(logits)), tokens] / weights.sum(-1)).tolist()
