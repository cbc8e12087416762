"""A model that cannot translate, behind a real server: the checks must let none of it through."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BIN = Path(sys.executable).parent


@pytest.fixture(scope="module")
def url():
    online = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    fetch = (
        "from huggingface_hub import snapshot_download as get;"
        f"print(get('{MODEL}', allow_patterns=['config.json', 'tok*.json', 'model.safetensors']))"
    )
    got = subprocess.run([sys.executable, "-c", fetch], env=online, capture_output=True, text=True)
    if got.returncode:
        pytest.skip(f"cannot download {MODEL}")
    with socket.socket() as free:
        free.bind(address := ("127.0.0.1", 0))
        address = free.getsockname()
    folder = got.stdout.strip()
    command = [
        BIN / "transformers",
        "serve",
        folder,
        "--host",
        address[0],
        "--port",
        str(address[1]),
    ]
    env = os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(address):
                        break
                time.sleep(0.2)
            yield "--server", "http://{}:{}/v1".format(*address), "--model", folder
        finally:
            server.kill()


@pytest.mark.parametrize("prompt", ["chat", "seed-x"])
def test_no_problem_is_kept(run, url, write, read, tmp_path, prompt):
    row = {"question": "Tom has 3 pens and gets 4. How many?", "thinking": "3 + 4 = 7", "answer": 7}
    run(
        "khutwa",
        "translate",
        "gsm8k",
        write([row]),
        "--out",
        tmp_path / "o",
        "--prompt",
        prompt,
        *url,
    )
    (rejected,) = read(tmp_path / "o/rejected")
    assert not read(tmp_path / "o/data") and rejected["reason"] != "refused"


def test_a_conversation_keeps_its_english(run, url, write, read, tmp_path):
    messages = [{"role": "user", "content": "<think>Add 5 to `x`.</think>"}]
    run(
        "khutwa",
        "translate",
        "chats",
        write([{"messages": messages}]),
        "--out",
        tmp_path / "o",
        "--prompt",
        "chat",
        *url,
    )
    (row,) = read(tmp_path / "o/data")
    assert row["ar_messages"] == messages and not row["qc_clean"]
    assert "refused" not in (tmp_path / "o/README.md").read_text("utf-8")
