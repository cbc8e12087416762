import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest

from khutwa.engines import server_engine

LETTERS = str.maketrans(
    dict(zip("abcdefghijklmnopqrstuvwxyz?", "ابجدهوزحطيكلمنسعفصقرشتثخذض؟", strict=True))
)
SEED_X = re.compile(r"Translate the following English sentence into Arabic:\n((?s:.*)) <ar>")


def respelled(text):
    """English in Arabic letters, which passes for a translation if its numbers are digits."""
    return text.lower().translate(LETTERS)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        self.answer(200, {"data": [{"id": self.server.model}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "prompt" in body:
            text = SEED_X.fullmatch(body["prompt"])[1]
        else:
            text = body["messages"][0]["content"].partition("\n\n")[2]
        self.server.asked.append(text)
        self.server.bodies.append(body)
        reply = self.server.reply(text)
        if reply is None:
            self.close_connection = True
        elif isinstance(reply, int):
            self.answer(reply, {"error": "no"})
        else:
            reply, reason = reply if isinstance(reply, tuple) else (reply, "stop")
            choice = {"text": reply} if "prompt" in body else {"message": {"content": reply}}
            self.answer(200, {"choices": [choice | {"finish_reason": reason}]})

    def answer(self, status, content):
        data = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`reply` gives a text, a text and its finish reason, a status, or None to hang up."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model, self.asked, self.bodies = "replay", [], []
        self.reply = self.respelled = respelled

    def handle_error(self, *_):
        pass  # a client that was killed, or has timed out


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(server_engine, "PAUSES", [pause / 200 for pause in server_engine.PAUSES])
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def write(tmp_path):
    def write(rows, name="source.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def read():
    return lambda folder: [
        row for file in sorted(folder.glob("*.parquet")) for row in pq.read_table(file).to_pylist()
    ]


@pytest.fixture
def khutwa(server):
    """Runs `khutwa translate` in this process, against the server."""
    from khutwa.cli.translate import app

    def khutwa(*words):
        return app([*map(str, words), "--server", server.url], standalone_mode=False)

    return khutwa


@pytest.fixture
def conversations(write):
    def conversations(count):
        def row(n):
            reply = f"<think>\nStep {n} uses `a_{n}`.\n</think>\nSo $\\boxed{{{n}}}$ for {n}."
            turns = [("user", "What is the value?"), ("assistant", reply)]
            return {"messages": [{"role": r, "content": c} for r, c in turns], "source": "made"}

        return write(map(row, range(count)))

    return conversations
