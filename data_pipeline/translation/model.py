"""A model as a translator: its name, its prompt and its replies."""

import importlib.util
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from khutwa.data_pipeline.translation.text_checks import Reason
from khutwa.engines.completion import Completion, Plain, Sampling
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.trace import CLOSE, OPEN

PROMPTS = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
PARALLEL = 320  # more than a server's usual 256 slots, so that none waits for us
TIMEOUT = 600
MAX_TOKENS = 1280  # with the longest prompt, it fits Seed-X's context
_TAKES_CHAT = re.compile(
    r"instruct|chat|\bit\b|qwen|gemma|gemini|llama|gpt|mistral|claude|aya|command|phi|deepseek|allam|jais"
)


class Style(StrEnum):
    SEED_X = "seed-x"
    CHAT = "chat"


class Reply(NamedTuple):
    text: str
    fault: Reason | None  # the engine's: refused or cut off


@dataclass(frozen=True)
class Model:
    """Which model translates, and how it is reached. `settled` fills in what is not given."""

    name: str | None = None
    server: str | None = None
    style: Style | None = None
    parallel: int = PARALLEL
    timeout: float = TIMEOUT

    def settled(self, usual_name: str, usual_style: Style) -> "Model":
        if self.server:
            from khutwa.engines.server_engine import ServerEngine  # aiohttp would slow --help

            name = ServerEngine(self.server, self.name, timeout=self.timeout).model
        elif importlib.util.find_spec("vllm"):
            name = self.name or usual_name
        else:
            raise KhutwaError('vLLM is not installed. Pass --server, or run pip install ".[vllm]".')
        last = PureWindowsPath(name).name.lower()  # which splits at either slash
        known = (
            Style.SEED_X
            if re.search("seed.?x", name.lower())
            else _TAKES_CHAT.search(last) and Style.CHAT
        )
        return replace(self, name=name, style=self.style or known or usual_style)

    @property
    def label(self) -> str:
        """Its name in a dataset, which may be published: a path loses its folders."""
        path = PureWindowsPath(str(self.name))
        return path.name if path.root or len(path.parts) > 2 else str(self.name)

    @property
    def prompt_version(self) -> str:
        return f"{self.style}-{PROMPTS['version']}"

    def ask(self, text: str, again: bool) -> str:
        """The prompt for a text, which may have failed before."""
        prompts = PROMPTS[str(self.style)]
        prompt: str = prompts.get("again" if again else "first", prompts["first"]).format(text=text)
        return Plain(prompt) if self.style == Style.SEED_X else prompt


def sampling(texts: Iterable[str]) -> Sampling:
    """Greedy, with room for any translation but not for a long loop."""
    return Sampling(min(MAX_TOKENS, 64 + 2 * max(map(len, texts))))


def read_completion(completion: Completion) -> Reply:
    text = (
        completion.text.encode(errors="replace").decode().strip()
    )  # JSON may hold half a character
    if text.startswith(OPEN) and CLOSE in text:  # the translator's own thinking
        text = text.partition(CLOSE)[2].strip()
    return Reply(text, Reason.CUT_OFF if completion.cut else None)
