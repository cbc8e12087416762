"""The peer of translate.py: datatrove's InferenceRunner, with its checkpoints, on the same chunks.

It splits messages with our code, and checks nothing. Run as `datatrove_peer.py SOURCE OUT URL`.
"""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from datatrove.data import Document
from datatrove.pipeline.inference.run_inference import InferenceConfig, InferenceRunner
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.logging import logger

from khutwa.data_pipeline.translation.chats import chunks_of, split_conversation
from khutwa.data_pipeline.translation.model import PARALLEL, PROMPTS


def documents(source: str) -> Iterator[Document]:
    with Path(source).open(encoding="utf-8") as file:
        yield from (Document(line, str(number)) for number, line in enumerate(file))


async def rollout(document: Document, generate: Any) -> list[str]:
    chunks = chunks_of(split_conversation(json.loads(document.text)["messages"]))
    prompts = (PROMPTS["chat"]["first"].format(text=chunk.text) for chunk in chunks)
    requests = (generate({"messages": [{"role": "user", "content": prompt}]}) for prompt in prompts)
    return [result.text for result in await asyncio.gather(*requests)]


def main(source: str, out: str, url: str) -> None:
    logger.disable("datatrove")
    config = InferenceConfig(
        "endpoint",
        "stand-in",
        endpoint_url=url.removesuffix("/v1"),
        max_concurrent_generations=PARALLEL,
        max_concurrent_documents=32,
    )
    writer = JsonlWriter(out, "${rank}_${chunk_index}.jsonl", compression=None)
    InferenceRunner(rollout, config, writer, checkpoints_local_dir=f"{out}/saved").run(
        documents(source)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
