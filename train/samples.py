"""One example as the tokens, positions and targets that are trained on."""

import re
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

from khutwa.data_pipeline.drills import Drill
from khutwa.data_pipeline.variation.slips import with_slips
from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.model.tokenizer import Tokenizer
from khutwa.reasoning.conversation import ASSISTANT, TEXT, Conversation
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.scratchpad import TAGS
from khutwa.reasoning.trace import write_reply
from khutwa.train.recipe import Recipe

IGNORED = -100


class Sample(NamedTuple):
    ids: list[int]
    positions: list[int]
    targets: list[int]  # the token after each of `ids`, or IGNORED


def _as_text(ids: list[int]) -> str:
    return "".join(map(chr, ids))


@dataclass(frozen=True)
class Encoder:
    """Puts the loss on the reply, EOS included, and skips over a share of the scratchpads.

    Scratchpads are most of a reply's tokens but the lesser part of what there is to learn. A
    skipped one keeps its positions, so the distances are those of a whole reply, and its result
    is given without loss, so the model never learns to guess one.
    """

    tokenizer: Tokenizer
    recipe: Recipe
    context: int
    noise: WordNoise

    @cached_property
    def _scratchpad(self) -> re.Pattern[str]:
        """Matches a scratchpad and the space before it, in ids written as characters."""
        space, tags, digits = (
            re.escape("".join(chr(self.tokenizer.id(piece)) for piece in pieces))
            for pieces in ("▁", TAGS, "0123456789.")
        )
        return re.compile(f"{space}[{tags}][{tags}{digits}]*")

    def encode(self, example: Problem | Conversation, rng: Random) -> Sample | None:
        """None if it is too long for the context or, without scratchpads, for a row."""
        tokenizer, recipe = self.tokenizer, self.recipe
        if isinstance(example, Conversation):
            sample = self._conversation(example)
            return sample if len(sample.ids) <= min(recipe.row_tokens, self.context - 1) else None
        worked = 1 if isinstance(example, Drill) else recipe.worked
        problem = self.noise(example, rng)
        prompt = tokenizer.prompt(with_slips(problem.question, rng, recipe.slips))
        return self._problem(tokenizer.split_some(prompt, recipe.splits, rng), problem, worked, rng)

    def least_tokens(self, example: Problem | Conversation) -> int | None:
        """The room that it needs in a row, with no noise; None if it is over the context."""
        if isinstance(example, Conversation):
            length = len(self._conversation(example).ids)
            return length if length < self.context else None
        ids = self.tokenizer.prompt(example.question) + self._reply(example)
        return len(self._scratchpad.sub("", _as_text(ids))) if len(ids) <= self.context else None

    def _reply(self, problem: Problem) -> list[int]:
        return [
            *self.tokenizer.encode(write_reply(problem, self.recipe.labels)),
            self.tokenizer.eos,
        ]

    def _conversation(self, conversation: Conversation) -> Sample:
        """As the chat template writes it, with the loss on the assistant's turns."""
        tokenizer = self.tokenizer
        ids: list[int] = []
        targets: list[int] = []
        for role, content in conversation.turns:
            if role == ASSISTANT:
                given, learnt = [tokenizer.assistant], [*tokenizer.encode(content), tokenizer.eos]
            elif role == TEXT:
                given, learnt = [tokenizer.eos], tokenizer.encode(content)
            else:
                given, learnt = tokenizer.prompt(content)[:-1], []
            ids += given + learnt
            targets += [IGNORED] * len(given) + learnt
        return Sample(ids[:-1], list(range(len(ids) - 1)), targets[1:])

    def _problem(
        self, prompt: list[int], problem: Problem, worked: float, rng: Random
    ) -> Sample | None:
        tokenizer, recipe = self.tokenizer, self.recipe
        if len(ids := prompt + self._reply(problem)) > self.context:
            return None
        targets = [IGNORED] * (len(prompt) - 1) + ids[len(prompt) :]
        ids.pop()
        positions = list(range(len(ids)))
        pads = [match.span() for match in self._scratchpad.finditer(_as_text(ids))]
        rng.shuffle(pads)
        skipped, length = [], len(ids)
        for start, end in pads:
            if length > recipe.row_tokens or rng.random() >= worked:
                skipped.append((start, end))
                length -= end - start
        if length > recipe.row_tokens:
            return None
        for start, end in sorted(skipped, reverse=True):
            last = ids.index(tokenizer.id("\n"), end) - 1
            targets[end:last] = [IGNORED] * (last - end)
            del ids[start:end], positions[start:end], targets[start:end]
        return Sample(ids, positions, targets)
