import asyncio
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from gradio_client import Client

from khutwa.reasoning.arabic import WORDS
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.trace import write_reply
from khutwa.space.chat import respond
from khutwa.space.follow_up import is_follow_up
from khutwa.space.text import TEXT

QUESTION = "احسب 24 × 13 + 57"
REPLY = write_reply(Problem(QUESTION, "24 × 13 + 57 = 369", "369"))


def updates(solver, question, history=()):
    async def collect():
        return [update async for update in respond(solver, question, list(history))]

    return asyncio.run(collect())


def words(*messages):
    return re.sub("<[^>]*>", "", "".join(message["content"] for message in messages))


def test_a_reply_streams_about_ten_times_a_second(scripted):
    scripted.engine.script(REPLY, pause=0.002)
    start = time.monotonic()
    seen = updates(scripted, QUESTION)
    assert 3 <= len(seen) <= 10 * (time.monotonic() - start) + 2
    _, thinking, answer = seen[-1]
    assert words(thinking).count("✓") == 2 and words(answer) == "الإجابة: 369"


def test_an_unsure_figure_is_never_in_view(scripted):
    scripted.engine.script(REPLY, chance=0.5, pause=0.003)
    *streamed, (_, thinking, verdict) = updates(scripted, QUESTION)
    assert not any("369" in words(*update) for update in streamed)
    assert words(verdict) == WORDS["unsure"] and " open>" not in thinking["content"]


def test_a_wrong_step_is_marked(scripted):
    scripted.engine.script("<think>\n24 × 13 = 312\n312 + 57 = 368\n</think>\nالإجابة: 368")
    _, thinking, verdict = updates(scripted, QUESTION)[-1]
    assert re.findall("[✓✗]", words(thinking)) == ["✓", "✗"] and words(verdict) == WORDS["unsure"]


def test_a_reply_in_words_has_no_thinking(scripted):
    scripted.engine.script("أهلًا بك.")
    assert [words(message) for message in updates(scripted, "مرحبا")[-1]] == ["مرحبا", "أهلًا بك."]


def test_digits_follow_the_question(scripted):
    scripted.engine.script("<think>\n5 ÷ 2 = 2.5\n</think>\nالإجابة: 2.5")
    _, thinking, answer = updates(scripted, "احسب ٥ ÷ ٢")[-1]
    assert "٥ ÷ ٢ = ٢٫٥" in words(thinking) and words(answer) == "الإجابة: ٢٫٥"


def test_the_model_sees_only_the_newest_question(scripted):
    scripted.engine.script(REPLY)
    first = updates(scripted, "احسب 1 + 2")[-1]
    assert updates(scripted, QUESTION, first)[-1][:3] == first
    assert scripted.engine.prompts == ["احسب 1 + 2", QUESTION]


@pytest.mark.parametrize(
    ("question", "key"), [(" ", "empty"), ("س" * 9000, "too_long"), ("وإذا كانت 7؟", "follow_up")]
)
def test_unfit_questions_get_an_arabic_message_without_the_model(scripted, question, key):
    scripted.engine.script(REPLY)
    [update] = updates(scripted, question)
    assert words(update[-1]) == TEXT[key] and not scripted.engine.prompts


@pytest.mark.parametrize(
    "text", ["ولو كانت ٧ بدل ٥؟", "ماذا لو كانت سبعة؟", "وكم بقي معها؟", "وإذا اشترى 3 فكم يدفع؟"]
)
def test_follow_ups_are_recognised(text):
    assert is_follow_up(text)


@pytest.mark.parametrize(
    "text",
    [
        "وزع المعلم 96 قلمًا على 8 طلاب. كم أخذ كل طالب؟",
        "وإذا كان مع علي 7 أقلام وأعطى 3 فكم بقي؟",
        "إذا كان ضلع مربع 7 فما مساحته؟",
        "إذا اشترى قلمين بسعر 7 فكم دفع؟",
        "وما جذر 49؟",
        "و 7 × 7؟",
    ],
)
def test_whole_problems_are_not_follow_ups(text):
    assert not is_follow_up(text)


def test_the_command_serves_the_chat_without_torch(monkeypatch, capfd):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [Path(sys.executable).with_name("khutwa"), "space", "--port", str(port)]
    ) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                time.sleep(0.2)
            client = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)
            assert ">27<" in str(client.predict("احسب 12 + 15", [], api_name="/ask")[-1])
            assert client.config["analytics_enabled"] is False
            client.close()
        finally:
            server.terminate()
    loaded = set(capfd.readouterr().err.split())
    assert "khutwa.space.app" in loaded and "torch" not in loaded


def test_the_chat_imports_no_training_code(run):
    code = "import sys, khutwa.space.chat; print(*sys.modules)"
    loaded = set(run("python", "-c", code).stdout.split())
    assert not loaded & {"torch", "khutwa.train", "khutwa.eval", "khutwa.data_pipeline"}
