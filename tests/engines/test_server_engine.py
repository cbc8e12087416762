import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError

REPLIES = {
    "/v1/models": {"data": [{"id": "listed"}]},
    "/v1/completions": {
        "choices": [{"text": "<think>3 + 4 = 7</think>7", "logprobs": {"token_logprobs": [-1, -1]}}]
    },
    "/v1/chat/completions": {
        "choices": [{"message": {"reasoning_content": "3 + 4 = 7", "content": "#### 7"}}]
    },
}


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.seen.append((json.loads(body or "{}"), self.headers["Authorization"]))
            status = self.server.statuses.pop(0) if self.server.statuses else 200
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(REPLIES[self.path] if status == 200 else "no").encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_listed_model_is_asked_in_chat_and_no_other_key_is_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert Solver.load(server=server.url).solve("٣ + ٤").answer == "7"
    body, key = server.seen[-1]
    assert (body["model"], body["messages"][0]["content"], key) == ("listed", "٣ + ٤", None)


def test_a_khutwa_checkpoint_is_sent_as_ids_and_doubted_by_its_logprobs(server, solver):
    reply = Solver.load("shipped", server=server.url).solve("3 + 4")
    assert server.seen[-1][0]["prompt"] == solver.prompt("3 + 4")
    assert (reply.predicted, reply.answer) == ("7", None)
    assert reply.confidence == pytest.approx(0.1353, abs=1e-4)


def test_a_busy_server_is_tried_again_and_a_refusal_is_named(server):
    solver = Solver.load("named", server=server.url)
    server.statuses += [429, 200, 401]
    assert solver.solve("3 + 4").predicted == "7"
    with pytest.raises(KhutwaError, match="answered 401"):
        solver.solve("3 + 4")


def test_a_dead_server_is_an_error_and_not_a_score():
    with socket.socket() as unused:  # bound, so that nothing else can be listening there
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(KhutwaError, match="Is the server running"):
            Solver.load(server=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
