"""Questions in, replies out: the one solver behind the commands, the scorer and the chat."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from khutwa.engines.completion import Completion, Engine, EngineName, Prompt, Sampling
from khutwa.model.calculator import Calculator
from khutwa.model.engine_choice import load_engine
from khutwa.model.tokenizer import Tokenizer
from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.reply import Reply, read_reply

MAX_CHARACTERS = 2000
VOTING_TEMPERATURE = 1.0


class EmptyQuestion(KhutwaError):
    pass


class LongQuestion(KhutwaError):
    pass


@dataclass(frozen=True)
class Solver:
    engine: Engine
    tokenizer: Tokenizer | None = None  # another maker's model reads its own chat template
    context: int | None = None
    max_reply_tokens: int = 1024

    @classmethod
    def load(
        cls, model: str | Path | None = None, engine: str = "auto", server: str | None = None
    ) -> "Solver":
        """From a checkpoint, a run folder, the hub or a server; the shipped weights by default."""
        return cls(*load_engine(model, EngineName(engine), server))

    def prompt(self, question: str) -> Prompt:
        """Refuses a question that is empty, or would leave under half the context to reply in."""
        if len(question) > MAX_CHARACTERS:
            raise LongQuestion(f"The question has over {MAX_CHARACTERS:,} characters. Shorten it.")
        if not normalize(question).strip():
            raise EmptyQuestion("The question is empty. Type a problem in Arabic.")
        if not self.tokenizer or not self.context:
            return question
        if len(ids := self.tokenizer.prompt(question)) > (limit := self.context // 2):
            raise LongQuestion(f"The question is over this model's {limit} tokens. Shorten it.")
        return ids

    def accepts(self, question: str) -> bool:
        try:
            return bool(self.prompt(question))
        except KhutwaError:
            return False

    def solve(self, question: str, calculator: bool = False, votes: int = 1) -> Reply:
        return next(self.solve_all([question], calculator, votes))[1]

    def stream(self, question: str, calculator: bool = False) -> Iterator[Reply]:
        """The reply so far, after each token."""
        prompt = self.prompt(question)
        for completion in self.engine.stream(prompt, self._sampling([prompt], calculator, 0)):
            yield _reply(completion, question)

    def solve_all(
        self, questions: Sequence[str], calculator: bool = False, votes: int = 1
    ) -> Iterator[tuple[int, Reply]]:
        """Yields each question's index and reply, shortest question first."""
        temperature = VOTING_TEMPERATURE * (votes > 1)
        for index, replies in self.sample_all(questions, calculator, votes, temperature):
            yield index, vote(replies) if votes > 1 else replies[0]

    def sample_all(
        self, questions: Sequence[str], calculator: bool, votes: int, temperature: float
    ) -> Iterator[tuple[int, list[Reply]]]:
        """Yields each question's index and `votes` replies to it."""
        prompts = [self.prompt(question) for question in questions]
        order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
        size = max(1, self.engine.batch // votes)
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            repeated = [prompts[index] for index in batch for _ in range(votes)]
            done = self.engine.complete(repeated, self._sampling(repeated, calculator, temperature))
            for slot, index in enumerate(batch):
                own = done[slot * votes : (slot + 1) * votes]
                yield index, [_reply(completion, questions[index]) for completion in own]

    def _sampling(self, prompts: list[Prompt], calculator: bool, temperature: float) -> Sampling:
        if not self.tokenizer or not self.context:
            if calculator:
                raise KhutwaError("--calculator works with Khutwa checkpoints only.")
            return Sampling(self.max_reply_tokens, temperature)
        room = self.context - max(map(len, prompts))  # a server refuses to be asked for more
        constraint = Calculator(self.tokenizer) if calculator else None
        return Sampling(min(self.max_reply_tokens, room), temperature, constraint)


def _reply(completion: Completion, question: str) -> Reply:
    return read_reply(completion.text, question, completion.chance)


def vote(replies: list[Reply]) -> Reply:
    """A reply with the commonest answer among those that check.

    Its confidence is the chance that two samples both give it, which is about as strict as the
    probability of one greedy reply.
    """
    checked = [reply for reply in replies if reply.checked or reply.declined]
    voters = checked or [reply for reply in replies if reply.predicted] or replies
    counts = Counter(reply.value for reply in voters)
    best = max(voters, key=lambda reply: (counts[reply.value], reply.confidence or 0))
    return replace(best, confidence=(counts[best.value] / len(replies)) ** 2)
