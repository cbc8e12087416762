"""A stand-in translation server with a fixed number of slots, which measures how busy they are.

Run as `python benchmarks/slot_server.py SLOTS SECONDS`; it prints its port. A reply is the text in
Arabic letters, after about SECONDS. `GET /busy` gives the share of slot time used between the first
request and the last reply, and starts again.
"""

import asyncio
import json
import re
import sys
import time
from contextlib import suppress
from random import Random
from typing import Any

LETTERS = str.maketrans("abcdefghijklmnopqrstuvwxyz?", "ابجدهوزحطيكلمنسعفصقرشتثخذض؟")


def respelled(prompt: str) -> str:
    text = prompt.partition("\n")[2].removesuffix(" <ar>").strip()
    return text.lower().translate(LETTERS)


class Slots:
    def __init__(self, slots: int, seconds: float) -> None:
        self.slots, self.seconds, self.free = slots, seconds, asyncio.Semaphore(slots)
        self.rng, self.spans = Random(0), list[tuple[float, float]]()

    async def answer(self, path: bytes, body: bytes) -> dict[str, Any]:
        if path == b"/busy":
            spans, self.spans = self.spans, []
            whole = max(end for _, end in spans) - min(start for start, _ in spans)
            return {"busy": sum(end - start for start, end in spans) / whole / self.slots}
        if not body:
            return {"data": [{"id": "stand-in"}]}
        request = json.loads(body)
        async with self.free:
            start = time.monotonic()
            await asyncio.sleep(self.seconds * self.rng.uniform(0.5, 1.5))
            self.spans.append((start, time.monotonic()))
        text = respelled(request.get("prompt") or request["messages"][0]["content"])
        choice = {"text": text, "message": {"content": text}, "finish_reason": "stop"}
        return {"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"(?i)content-length: (\d+)", head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                data = json.dumps(
                    await self.answer(head.split()[1], body), ensure_ascii=False
                ).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(data), data))
                if b"connection: close" in head.lower():
                    break
        writer.close()


async def main(slots: int, seconds: float) -> None:
    server = await asyncio.start_server(Slots(slots, seconds).serve, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), float(sys.argv[2])))
