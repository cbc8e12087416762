"""Texts in, replies out as they come: through a server or through vLLM."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from khutwa.data_pipeline.translation.model import Model, Reply, Style, read_completion, sampling
from khutwa.data_pipeline.translation.text_checks import Reason
from khutwa.engines.completion import Busy, Refusal
from khutwa.engines.server_engine import ServerEngine
from khutwa.engines.vllm_engine import VllmEngine
from khutwa.reasoning.errors import KhutwaError

FIRST_REQUESTS, GROWTH, RAMP_SECONDS = 32, 8, 10
SEED_X_CONTEXT, CHAT_CONTEXT = (
    2048,
    4096,
)  # vLLM would else reserve memory for the whole of a model's


class Request(NamedTuple):
    text: str
    again: bool = False  # it has failed before


class Translator(Protocol):
    @property
    def ahead(self) -> int:
        """How many requests keep it busy."""

    def send(self, request: Request) -> None: ...

    def receive(self) -> Iterator[tuple[Request, Reply]]:
        """Waits for at least one reply."""

    def close(self) -> None: ...


class VllmTranslator:
    ahead = VllmEngine.batch

    def __init__(self, model: Model) -> None:
        context = SEED_X_CONTEXT if model.style == Style.SEED_X else CHAT_CONTEXT
        self._model, self._engine = model, VllmEngine(str(model.name), max_model_len=context)
        self._queue: list[Request] = []

    def send(self, request: Request) -> None:
        self._queue.append(request)

    def receive(self) -> Iterator[tuple[Request, Reply]]:
        batch, self._queue = self._queue, []
        prompts = [self._model.ask(*request) for request in batch]
        completions = self._engine.complete(prompts, sampling(text for text, _ in batch))
        return zip(batch, map(read_completion, completions), strict=True)

    def close(self) -> None:
        del self._engine


class ServerTranslator:
    """Its event loop runs only within `receive`, so there is one thread and nothing to lock."""

    def __init__(self, model: Model) -> None:
        self._model, self.ahead = model, 2 * model.parallel
        self._engine = ServerEngine(str(model.server), model.name, model.timeout)
        self._runner = asyncio.Runner()
        self._session = self._runner.run(self._engine.connect(model.parallel))
        self._queue: deque[Request] = deque()
        self._sent: dict[asyncio.Task[Reply], Request] = {}
        self._done: list[asyncio.Task[Reply]] = []
        self._recent: deque[float] = deque()  # when the replies of the last RAMP_SECONDS came
        self._answered, self._receiving = 0, True
        self._probe = Request("Good morning.")  # until there is one that it is known to take

    def send(self, request: Request) -> None:
        self._queue.append(request)

    def receive(self) -> Iterator[tuple[Request, Reply]]:
        loop, limit = self._runner.get_loop(), self._limit()
        while self._queue and len(self._sent) < limit:
            task = loop.create_task(self._translate(request := self._queue.popleft()))
            task.add_done_callback(self._finished)
            self._sent[task] = request
        loop.run_forever()
        done, self._done = self._done, []
        for task in sorted(
            done, key=lambda task: bool(task.exception())
        ):  # replies are saved first
            yield self._sent.pop(task), task.result()

    def _finished(self, task: asyncio.Task[Reply]) -> None:
        self._done.append(task)
        if self._receiving:  # else it is closing, and must run on
            task.get_loop().stop()

    def _limit(self) -> int:
        """No more are sent than about a minute's replies, or a slow server's queue times out."""
        while self._recent and self._recent[0] < time.monotonic() - RAMP_SECONDS:
            self._recent.popleft()
        return min(self._model.parallel, FIRST_REQUESTS + GROWTH * len(self._recent))

    async def _ask(self, request: Request) -> Reply:
        prompt = self._model.ask(*request)
        completion = await self._engine.ask(self._session, prompt, sampling([request.text]))
        self._answered, self._probe = self._answered + 1, request
        self._recent.append(time.monotonic())
        return read_completion(completion)

    async def _translate(self, request: Request) -> Reply:
        """The engine backs off and retries; what then fails is the text's fault or the server's.

        It is the text's only if it twice fails where another then works. The server is dead only
        if it has answered no other request meanwhile.
        """
        strikes = 0
        while strikes < 2:
            before = self._answered
            try:
                return await self._ask(request)
            except KhutwaError as error:
                if isinstance(error, Refusal) or self._answered == before:
                    with suppress(KhutwaError):
                        await self._ask(self._probe)
                        strikes += not isinstance(error, Busy)
                if self._answered == before:
                    raise
        return Reply("", Reason.REFUSED)

    def close(self) -> None:
        async def end() -> None:
            await asyncio.gather(*self._sent, return_exceptions=True)
            await self._session.close()

        self._receiving = False
        for task in self._sent:
            task.cancel()
        with self._runner, suppress(RuntimeError):  # after Ctrl-C, the loop may be due to stop
            self._runner.run(end())


def translator_for(model: Model) -> Translator:
    return ServerTranslator(model) if model.server else VllmTranslator(model)
