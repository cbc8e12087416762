"""Twenty users at once on `khutwa space`, through its HTTP API.

Run as `python benchmarks/space.py [--model DIR] [--questions N]`. Each user keeps one conversation
and asks again as soon as a reply ends. A time runs from the request to the end of the reply.
"""

import json
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from gradio_client import Client
from rich.console import Console
from rich.table import Table

from khutwa.reasoning.arabic import WORDS, normalize
from khutwa.space.text import TEXT

USERS, TARGET_SECONDS, START_SECONDS = 20, 10.0, 180
FIRST = 201  # each question's own number counts up from here, clear of the examples' numbers


@contextmanager
def serving(model: str | None) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(Path(sys.executable).with_name("khutwa")), "space", "--port", str(port)]
    with subprocess.Popen(command + (["--model", model] if model else []), stdout=2) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while server.poll() is None and time.monotonic() < deadline:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            else:
                sys.exit("The chat did not start.")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def words(message: dict[str, Any]) -> str:
    return re.sub("<[^>]*>", "", "".join(part["text"] for part in message["content"]))


def outcome(chat: list[dict[str, Any]], asked: list[str], own: int, everyone: range) -> str:
    """Mixed up: not this user's conversation, or working that starts from another's number."""
    if [words(message) for message in chat if message["role"] == "user"] != asked:
        return "mixed_up"
    verdict = words(chat[-1])
    if verdict in TEXT.values():
        return "errors"
    working = words(chat[-2]) if chat[-2]["role"] == "assistant" else ""
    operands = set(map(int, re.findall("[0-9]+", normalize(working).partition("=")[0])))
    if own not in operands and operands.intersection(everyone):
        return "mixed_up"
    return "unsure" if verdict == WORDS["unsure"] else "answered"


def converse(client: Client, numbers: range, everyone: range) -> list[tuple[float, str]]:
    chat: list[dict[str, Any]] = []
    asked: list[str] = []
    results = []
    with closing(client):
        for number in numbers:
            example = TEXT["examples"][number % len(TEXT["examples"])]
            question = re.sub("[0-9]+", str(number), normalize(example), count=1)
            start = time.perf_counter()
            try:
                chat = client.predict(question, chat, api_name="/ask")
            except Exception as error:  # whatever a user would meet counts
                print(repr(error), file=sys.stderr)
                result = "errors"
            else:
                asked.append(question)
                result = outcome(chat, asked, number, everyone)
            results.append((time.perf_counter() - start, result))
    return results


def main(model: str | None = None, questions: Annotated[int, typer.Option(min=1)] = 5) -> None:
    everyone = range(FIRST, FIRST + USERS * questions)
    shares = [everyone[user * questions :][:questions] for user in range(USERS)]
    with serving(model) as url, ThreadPoolExecutor(USERS) as pool:
        clients = [Client(url, verbose=False, analytics_enabled=False) for _ in shares]
        users = pool.map(converse, clients, shares, [everyone] * USERS)
        seconds, outcomes = zip(*(result for user in users for result in user), strict=True)
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    figures = {
        "users": USERS,
        "questions": len(seconds),
        **{name: outcomes.count(name) for name in ("unsure", "errors", "mixed_up")},
        "median_s": round(statistics.median(seconds), 2),
        "p95_s": round(p95, 2),
        "ratio": round(TARGET_SECONDS / p95, 2),
    }
    table = Table(*figures)
    table.add_row(*map(str, figures.values()))
    Console().print(table)
    print(json.dumps(figures))
    if figures["errors"] or figures["mixed_up"]:
        sys.exit(1)


if __name__ == "__main__":
    typer.run(main)
