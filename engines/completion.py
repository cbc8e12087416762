"""What every engine does: prompts in, completions out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from khutwa.reasoning.errors import KhutwaError

Prompt = list[int] | str  # token ids, or a user's message for the model's own chat template
# Given a row and its tokens so far: the tokens that may come next, or none for no constraint.
Constraint = Callable[[int, list[int]], Sequence[int]]


class Plain(str):
    """A prompt to be continued as it stands, with no chat template. For vLLM and servers."""


class Refusal(KhutwaError):
    """A server answered, but with no completion. The prompt may be the cause."""


class Busy(KhutwaError):
    """A server goes on answering 429."""


class EngineName(StrEnum):
    AUTO = "auto"  # onnx where it can run the model, else transformers
    ONNX = "onnx"
    TRANSFORMERS = "transformers"
    VLLM = "vllm"


@dataclass(frozen=True)
class Sampling:
    max_tokens: int
    temperature: float = 0.0
    constraint: Constraint | None = None


class Completion(NamedTuple):
    text: str
    chance: float | None  # that the model would write it; None if the engine does not say
    cut: bool = False  # vLLM or a server stopped it at the token limit


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def batch(self) -> int:
        """How many prompts it does well at once."""

    def complete(self, prompts: Sequence[Prompt], sampling: Sampling) -> list[Completion]: ...

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Completion]:
        """The completion so far, as often as the engine can give it."""


def refuse_constraint(sampling: Sampling, engine: str) -> None:
    if sampling.constraint:
        raise KhutwaError(f"--calculator does not work through {engine}. Leave out one of the two.")
