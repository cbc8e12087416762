"""A model as a translator: its prompt, its engine, and whose fault a failed request is."""

import importlib.util
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from khutwa.data_pipeline.translation.text_checks import Reason
from khutwa.engines.completion import Completion, Engine, Plain, Refusal, Sampling
from khutwa.engines.server_engine import ServerEngine
from khutwa.engines.vllm_engine import VllmEngine
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.trace import CLOSE, OPEN

PROMPTS = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
PARALLEL = 320  # more than a server's usual 256 slots, so that none waits for us
TIMEOUT = 600
MAX_TOKENS = 1280  # with the longest prompt, it fits Seed-X's context
CONTEXTS = {
    "seed-x": 2048,
    "chat": 4096,
}  # vLLM would else reserve memory for the model's whole one
_PROBE = "Good morning."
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


class Translator:
    def __init__(self, model: Model) -> None:
        self._prompts, self._plain = PROMPTS[str(model.style)], model.style == Style.SEED_X
        self._answered = 0
        self._engine: Engine
        if model.server:
            self._engine = ServerEngine(model.server, model.name, model.parallel, model.timeout)
            self.threads, self.batch = model.parallel, 1
        else:
            self._engine = VllmEngine(str(model.name), max_model_len=CONTEXTS[str(model.style)])
            self.threads, self.batch = 1, self._engine.batch

    def _send(self, requests: Sequence[tuple[str, bool]]) -> list[Reply]:
        texts = [
            self._prompts["again" if again and not self._plain else "first"].format(text=text)
            for text, again in requests
        ]
        room = min(MAX_TOKENS, 64 + 2 * max(len(text) for text, _ in requests))  # a loop fills it
        completions = self._engine.complete(
            [*map(Plain, texts)] if self._plain else texts, Sampling(room)
        )
        self._answered += 1
        return [*map(_reply, completions)]

    def translate(self, requests: Sequence[tuple[str, bool]]) -> list[Reply]:
        """Each request is a text, and whether it has failed before.

        The engine backs off and retries. After that, a text is at fault only if the server twice
        refuses it and takes another; and the server is dead only if it has answered no thread.
        """
        refusals = 0
        while refusals < 2:
            before = self._answered
            try:
                try:
                    return self._send(requests)
                except Refusal:
                    self._send([(_PROBE, False)])
                    refusals += 1
            except KhutwaError:
                if self._answered == before:
                    raise
        return [Reply("", Reason.REFUSED)] * len(requests)


def _reply(completion: Completion) -> Reply:
    text = (
        completion.text.encode(errors="replace").decode().strip()
    )  # JSON may hold half a character
    if text.startswith(OPEN) and CLOSE in text:  # the translator's own thinking
        text = text.partition(CLOSE)[2].strip()
    return Reply(text, Reason.CUT_OFF if completion.cut else None)
