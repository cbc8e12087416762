"""One turn of the chat: a question in, the conversation after each visible change out."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from threading import Event
from typing import Any

from khutwa.model.solver import MAX_CHARACTERS, EmptyQuestion, LongQuestion, Solver
from khutwa.reasoning.arabic import WORDS
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.reply import Reply, read_reply
from khutwa.space.follow_up import is_follow_up
from khutwa.space.rendering import panel, thinking_html, to_html
from khutwa.space.text import TEXT, digits_of, in_digits

Message = dict[str, Any]
UPDATE_SECONDS = 0.1
WRITERS = 2  # replies written at once; the others wait, first come first served
_POOL = ThreadPoolExecutor(WRITERS, thread_name_prefix="reply")


def _say(text: str, style: str = "", role: str = "assistant") -> Message:
    return {"role": role, "content": to_html(text, style)}


def reply_messages(reply: Reply, digits: str, done: bool) -> list[Message]:
    """The thinking, if there is any, then the verdict, which waits until the reply is `done`."""
    unsure = done and not reply.sure
    if not done:
        verdict = _say(TEXT["working"], "khutwa-working")
    elif reply.declined:
        verdict = _say(reply.conclusion)
    elif reply.sure:
        verdict = _say(in_digits(reply.conclusion, digits), "khutwa-answer")
    else:
        verdict = _say(WORDS["unsure"], "khutwa-unsure")
    if not reply.thinking:
        return [verdict]
    title = TEXT["attempt" if unsure else "thinking"]
    thinking = panel(title, thinking_html(reply.text, digits, done), folded=unsure)
    return [{"role": "assistant", "content": thinking}, verdict]


def stopped(history: list[Message]) -> list[Message]:
    """The conversation with a note in place of the wait for an unfinished reply."""
    if history and 'class="khutwa-line khutwa-working"' in str(history[-1]["content"]):
        return [*history[:-1], _say(TEXT["stopped"])]
    return history


def _refusal(solver: Solver, question: str) -> str | None:
    try:
        solver.prompt(question)
    except EmptyQuestion:
        return "empty"
    except LongQuestion:
        return "too_long"
    return "follow_up" if is_follow_up(question) else None


async def _progress(solver: Solver, question: str) -> AsyncGenerator[tuple[Reply, bool], None]:
    """The newest reply at each tick, and whether it is done. The model never waits for the page."""
    newest, abandoned = read_reply(""), Event()

    def write() -> None:
        nonlocal newest
        for reply in solver.stream(question):
            newest = reply
            if abandoned.is_set():
                return

    job = asyncio.wrap_future(_POOL.submit(write))
    try:
        while not job.done():
            yield newest, False
            await asyncio.wait([job], timeout=UPDATE_SECONDS)
        await job
        yield newest, True
    finally:
        abandoned.set()
        job.cancel()


async def respond(
    solver: Solver, question: str, history: list[Message]
) -> AsyncGenerator[list[Message], None]:
    """The model sees this question alone."""
    refusal = _refusal(solver, question)
    if refusal != "empty":
        history = [*history, _say(question[:MAX_CHARACTERS].strip(), role="user")]
    if refusal:
        yield [*history, _say(TEXT[refusal])]
        return
    shown, digits = None, digits_of(question)
    try:
        async with aclosing(_progress(solver, question)) as progress:
            async for reply, done in progress:
                if (messages := reply_messages(reply, digits, done)) != shown:
                    shown = messages
                    yield history + messages
    except KhutwaError as error:
        logging.getLogger(__name__).error("%s", error)
        yield [*history, _say(TEXT["failed"])]
