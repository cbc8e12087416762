import socket
import subprocess
import sys
import time
from pathlib import Path

from gradio_client import Client

from khutwa.space.app import TEXT, respond
from khutwa.space.rendering import to_html


def test_calculations_are_isolated_left_to_right():
    html = to_html("نطرح: 12 - 5 = 7\nالإجابة: -436")
    assert '<bdi dir="ltr">12 - 5 = 7</bdi>' in html and '<bdi dir="ltr">-436</bdi>' in html


def test_typed_markup_stays_text():
    html = to_html("<img src=x>\n\n</think> 3*4")
    assert "<img" not in html and "&lt;/think&gt;" in html and "3*4" in html and "\n" not in html


def test_the_reply_streams_with_its_thinking_apart(solver):
    updates = list(respond(solver, "احسب 12 + 15", []))
    user, thinking, answer = updates[-1]
    assert len(updates) > 5 and user["role"] == "user"
    assert (
        thinking["metadata"] == {"title": TEXT["thinking"]}
        and "12 + 15 = 27" in thinking["content"]
    )
    assert ">27<" in answer["content"] and not answer["metadata"]


def test_empty_and_long_questions_get_an_arabic_message(solver):
    for question, key in (("", "empty"), ("س" * 9000, "too_long")):
        [update] = respond(solver, question, [])
        assert TEXT[key] in update[-1]["content"]


def test_the_command_serves_the_chat():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [Path(sys.executable).with_name("khutwa"), "space", "--port", str(port)]
    ) as server:
        try:
            for _ in range(240):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                time.sleep(0.5)
            client = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)
            assert ">27<" in str(client.predict("احسب 12 + 15", [], api_name="/ask")[-1])
            assert client.config["analytics_enabled"] is False
            client.close()
        finally:
            server.terminate()
