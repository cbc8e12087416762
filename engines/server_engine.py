"""Any OpenAI-compatible server: messages go to /chat/completions, and the rest to /completions."""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any

import urllib3

from khutwa.engines.completion import (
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
RETRY = urllib3.Retry(
    total=5,
    connect=2,
    backoff_factor=0.5,
    backoff_jitter=0.25,
    status_forcelist=(408, 429, *range(500, 600)),
    raise_on_status=False,
    allowed_methods=None,
)


def _is_cut(choice: dict[str, Any]) -> bool:
    return choice.get("finish_reason") == "length"


class ServerEngine:
    name = "server"
    batch = 4 * PARALLEL

    def __init__(
        self, url: str, model: str | None = None, connections: int = PARALLEL, timeout: float = 600
    ) -> None:
        """`url` ends in /v1. The model is the one that the server lists, unless named."""
        if not url.startswith(("http://", "https://")):
            raise KhutwaError(f"{url} is not a server's address, such as http://127.0.0.1:8000/v1.")
        # Not OPENAI_API_KEY, which must not reach another server just because it is set.
        key = os.environ.get("KHUTWA_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.url = url.rstrip("/")
        self._pool = urllib3.PoolManager(
            maxsize=connections,
            headers=headers,
            retries=RETRY,
            timeout=urllib3.Timeout(connect=10, read=timeout),
        )
        self.model = model or str(self._call("models", None, "data")["id"])

    def _call(self, path: str, body: dict[str, Any] | None, key: str) -> dict[str, Any]:
        """The first entry of the list `key` in the reply."""
        url = f"{self.url}/{path}"
        try:
            response = self._pool.request("POST" if body else "GET", url, json=body)
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise KhutwaError(f"Cannot reach {url} ({cause}). Is the server running?") from error
        try:
            return dict(response.json()[key][0])
        except (ValueError, LookupError, TypeError) as error:
            said = " ".join(response.data.decode(errors="replace").split())[:200]
            kind = KhutwaError if response.status == HTTPStatus.TOO_MANY_REQUESTS else Refusal
            raise kind(
                f"{url} answered {response.status}: {said}. "
                "Check --server, --model and KHUTWA_API_KEY."
            ) from error

    def _one(self, prompt: Prompt, sampling: Sampling, seed: int) -> Completion:
        body = {
            "model": self.model,
            "max_tokens": sampling.max_tokens,
            "temperature": sampling.temperature,
            "seed": seed,
        }
        if isinstance(prompt, Plain):
            choice = self._call("completions", body | {"prompt": prompt}, "choices")
            return Completion(choice.get("text") or "", None, _is_cut(choice))
        if isinstance(prompt, str):
            body["messages"] = [{"role": "user", "content": prompt}]
            choice = self._call("chat/completions", body, "choices")
            message = choice.get("message") or {}
            thinking = message.get("reasoning_content") or message.get("reasoning")
            lead = f"{OPEN}\n{thinking}\n{CLOSE}\n" if thinking else ""
            return Completion(lead + (message.get("content") or ""), None, _is_cut(choice))
        choice = self._call("completions", body | {"prompt": prompt, "logprobs": 1}, "choices")
        scores = choice.get("logprobs") or {}  # vLLM has the first form, and llama.cpp the second
        logs = scores.get("token_logprobs") or [t["logprob"] for t in scores.get("content", ())]
        return Completion(choice["text"], math.exp(sum(logs)) if logs else None, _is_cut(choice))

    def complete(self, prompts: Sequence[Prompt], sampling: Sampling) -> list[Completion]:
        refuse_constraint(sampling, "a server")
        if len(prompts) == 1:
            return [self._one(prompts[0], sampling, 0)]
        with ThreadPoolExecutor(PARALLEL) as pool:
            return list(
                pool.map(self._one, prompts, [sampling] * len(prompts), range(len(prompts)))
            )

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Completion]:
        yield from self.complete([prompt], sampling)
