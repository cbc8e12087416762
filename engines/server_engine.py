"""Any OpenAI-compatible server: messages go to /chat/completions, and the rest to /completions."""

import asyncio
import json
import math
import os
import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, TypeVar

import aiohttp

from khutwa.engines.completion import (
    Busy,
    Completion,
    Plain,
    Prompt,
    Refusal,
    Sampling,
    refuse_constraint,
)
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.trace import CLOSE, OPEN

PARALLEL = 16
PAUSES = (0.25, 1, 2, 4, 8)  # seconds before each retry
CONNECT_RETRIES = 2  # so that a wrong address is reported at once
LONGEST_PAUSE = 120  # that a server may ask for
_PASSING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)}
T = TypeVar("T")


class ServerEngine:
    name = "server"
    batch = 4 * PARALLEL

    def __init__(self, url: str, model: str | None = None, timeout: float = 600) -> None:
        """`url` ends in /v1. The model is the one that the server lists, unless named."""
        if not url.startswith(("http://", "https://")):
            raise KhutwaError(f"{url} is not a server's address, such as http://127.0.0.1:8000/v1.")
        self.url, self.timeout = url.rstrip("/"), timeout
        self.model = model or str(self._run(lambda s: self._call(s, "models", None, "data"))["id"])

    async def connect(self, connections: int = PARALLEL) -> aiohttp.ClientSession:
        # Not OPENAI_API_KEY, which must not reach another server just because it is set.
        key = os.environ.get("KHUTWA_API_KEY")
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=connections),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=self.timeout),
        )

    def _run(self, job: Callable[[aiohttp.ClientSession], Awaitable[T]]) -> T:
        async def connected() -> T:
            async with await self.connect() as session:
                return await job(session)

        with ThreadPoolExecutor(1) as pool:  # the caller's thread may have a loop, as in a notebook
            return pool.submit(asyncio.run, connected()).result()

    async def _fetch(
        self, session: aiohttp.ClientSession, url: str, body: Any
    ) -> tuple[int, bytes]:
        """Backs off and retries after a time-out, a lost connection, a 429 or a 5xx."""
        pauses = [*PAUSES]
        while True:
            asked = ""
            try:
                async with session.request("POST" if body else "GET", url, json=body) as response:
                    if response.status not in _PASSING or not pauses:
                        return response.status, await response.read()
                    asked = response.headers.get("Retry-After", "")
            except (aiohttp.ClientError, TimeoutError) as error:
                unreached = isinstance(error, aiohttp.ClientConnectorError | aiohttp.InvalidURL)
                if len(pauses) <= (len(PAUSES) - CONNECT_RETRIES) * unreached:
                    raise KhutwaError(
                        f"Cannot reach {url} ({error}). Is the server running?"
                    ) from error
            least = min(int(asked), LONGEST_PAUSE) if asked.isdecimal() else 0
            await asyncio.sleep(max(pauses.pop(0) * random.uniform(0.75, 1.25), least))

    async def _call(
        self, session: aiohttp.ClientSession, path: str, body: Any, key: str
    ) -> dict[str, Any]:
        """The first entry of the list `key` in the reply."""
        status, data = await self._fetch(session, url := f"{self.url}/{path}", body)
        try:
            return dict(json.loads(data)[key][0])
        except (ValueError, LookupError, TypeError) as error:
            said = " ".join(data.decode(errors="replace").split())[:200]
            kind = Busy if status == HTTPStatus.TOO_MANY_REQUESTS else Refusal
            raise kind(
                f"{url} answered {status}: {said}. Check --server, --model and KHUTWA_API_KEY."
            ) from error

    async def ask(
        self, session: aiohttp.ClientSession, prompt: Prompt, sampling: Sampling, seed: int = 0
    ) -> Completion:
        body = {
            "model": self.model,
            "max_tokens": sampling.max_tokens,
            "temperature": sampling.temperature,
            "seed": seed,
        }
        logs: list[float] = []
        if isinstance(prompt, str) and not isinstance(prompt, Plain):
            body["messages"] = [{"role": "user", "content": prompt}]
            choice = await self._call(session, "chat/completions", body, "choices")
            message = choice.get("message") or {}
            thinking = message.get("reasoning_content") or message.get("reasoning")
            lead = f"{OPEN}\n{thinking}\n{CLOSE}\n" if thinking else ""
            text = lead + (message.get("content") or "")
        else:
            body |= (
                {"prompt": prompt}
                if isinstance(prompt, Plain)
                else {"prompt": prompt, "logprobs": 1}
            )
            choice = await self._call(session, "completions", body, "choices")
            scores = choice.get("logprobs") or {}  # vLLM has the first form, llama.cpp the second
            logs = scores.get("token_logprobs") or [t["logprob"] for t in scores.get("content", ())]
            text = choice.get("text") or ""
        chance = math.exp(sum(logs)) if logs else None
        return Completion(text, chance, cut=choice.get("finish_reason") == "length")

    def complete(self, prompts: Sequence[Prompt], sampling: Sampling) -> list[Completion]:
        refuse_constraint(sampling, "a server")

        def ask_all(session: aiohttp.ClientSession) -> Awaitable[list[Completion]]:
            return asyncio.gather(
                *(self.ask(session, p, sampling, n) for n, p in enumerate(prompts))
            )

        return self._run(ask_all)

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Completion]:
        yield from self.complete([prompt], sampling)
