"""Questions in, replies out: the one solver behind the commands, the scorer and the chat."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from transformers import PreTrainedModel

from khutwa.engines.transformers_engine import best_device, decode
from khutwa.model.calculator import Calculator
from khutwa.model.checkpoint import find_checkpoint, load_checkpoint
from khutwa.model.tokenizer import Tokenizer
from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.trace import Reply, read_reply

MAX_CHARACTERS = 2000
VOTING_TEMPERATURE = 0.7


class EmptyQuestion(KhutwaError):
    pass


class LongQuestion(KhutwaError):
    pass


@dataclass(frozen=True)
class Solver:
    decoder: PreTrainedModel
    tokenizer: Tokenizer
    max_reply_tokens: int = 1024

    @classmethod
    def load(cls, model: str | Path | None = None) -> "Solver":
        """From a checkpoint or a run folder; the shipped weights by default."""
        decoder, tokenizer = load_checkpoint(find_checkpoint(model))
        return cls(decoder.to(best_device()), tokenizer)

    def prompt(self, question: str) -> list[int]:
        """Refuses a question that is empty, or would leave under half the context to reply in."""
        limit = self.decoder.config.max_position_embeddings // 2
        if len(question) > MAX_CHARACTERS or len(ids := self.tokenizer.prompt(question)) > limit:
            raise LongQuestion(
                f"The question is too long: this model reads {limit} tokens, and at most "
                f"{MAX_CHARACTERS:,} characters. Shorten it."
            )
        if not normalize(question).strip():
            raise EmptyQuestion("The question is empty. Type a problem in Arabic.")
        return ids

    def solve(self, question: str, calculator: bool = False, votes: int = 1) -> Reply:
        return next(self.solve_all([question], calculator, votes))[1]

    def stream(self, question: str, calculator: bool = False) -> Iterator[Reply]:
        """The reply so far, after each token."""
        for (tokens,) in self._decode([self.prompt(question)], calculator):
            yield read_reply(self.tokenizer.decode(tokens), question)

    def solve_all(
        self, questions: Sequence[str], calculator: bool = False, votes: int = 1
    ) -> Iterator[tuple[int, Reply]]:
        """Yields each question's index and reply, shortest question first."""
        temperature = VOTING_TEMPERATURE * (votes > 1)
        for index, replies in self.sample_all(questions, calculator, votes, temperature):
            yield index, vote(replies)

    def sample_all(
        self, questions: Sequence[str], calculator: bool, votes: int, temperature: float
    ) -> Iterator[tuple[int, list[Reply]]]:
        """Yields each question's index and `votes` replies to it."""
        prompts = [self.prompt(question) for question in questions]
        order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
        size = max(1, (64 if self.decoder.device.type == "cpu" else 128) // votes)
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            repeated = [prompts[index] for index in batch for _ in range(votes)]
            *_, done = self._decode(repeated, calculator, temperature)
            for slot, index in enumerate(batch):
                texts = map(self.tokenizer.decode, done[slot * votes : (slot + 1) * votes])
                yield index, [read_reply(text, questions[index]) for text in texts]

    def _decode(
        self, prompts: list[list[int]], calculator: bool, temperature: float = 0.0
    ) -> Iterator[list[list[int]]]:
        constraint = Calculator(self.tokenizer) if calculator else None
        return decode(self.decoder, prompts, self.max_reply_tokens, constraint, temperature)


def vote(replies: list[Reply]) -> Reply:
    """A reply with the commonest answer, among those whose steps check if any do."""
    voters = [r for r in replies if r.checked] or [r for r in replies if r.answer] or replies
    counts = Counter(reply.value for reply in voters)
    return max(voters, key=lambda reply: counts[reply.value])
