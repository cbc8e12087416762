"""vLLM in this process, from the `vllm` extra."""

import math
import os
from collections.abc import Iterator, Sequence

from khutwa.engines.completion import Completion, Plain, Prompt, Sampling, refuse_constraint
from khutwa.reasoning.errors import KhutwaError


class VllmEngine:
    name = "vllm"
    batch = 4096  # it schedules for itself

    def __init__(self, model: str, **options: int) -> None:
        """`options` are those of `vllm.LLM`."""
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        try:
            import vllm
        except ImportError as error:
            raise KhutwaError('vLLM is not installed. Run pip install ".[vllm]".') from error
        self._settings, self._model = vllm.SamplingParams, vllm.LLM(model=model, **options)

    def complete(self, prompts: Sequence[Prompt], sampling: Sampling) -> list[Completion]:
        refuse_constraint(sampling, "vLLM")
        settings = [
            self._settings(
                temperature=sampling.temperature,
                max_tokens=sampling.max_tokens,
                logprobs=0,
                seed=seed,
            )
            for seed in range(len(prompts))
        ]
        if isinstance(prompts[0], Plain):
            results = self._model.generate([*map(str, prompts)], settings, use_tqdm=False)
        elif isinstance(prompts[0], str):
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            results = self._model.chat(chats, settings, use_tqdm=False)
        else:
            tokens = [{"prompt_token_ids": prompt} for prompt in prompts]
            results = self._model.generate(tokens, settings, use_tqdm=False)
        outputs = (result.outputs[0] for result in results)
        return [
            Completion(out.text, math.exp(out.cumulative_logprob), out.finish_reason == "length")
            for out in outputs
        ]

    def stream(self, prompt: Prompt, sampling: Sampling) -> Iterator[Completion]:
        yield from self.complete([prompt], sampling)
