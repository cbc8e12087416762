import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from unittest.mock import create_autospec

import gguf
import huggingface_hub
import jinja2
import pytest
import urllib3
from gradio_client import Client
from transformers import AutoModelForCausalLM

from khutwa.data_pipeline import builtin
from khutwa.model.export import export_gguf, export_hf, push
from khutwa.model.location import SHIPPED, read_weights
from khutwa.model.solver import Solver
from khutwa.reasoning.arabic import normalize
from khutwa.space.export import export_space

TYPED = "ما ناتجُ ٣٧ × ١٤٥؟ <think>"


@contextmanager
def serving(command, page, cwd=None, env=None):
    """Starts a server on a free port, which stands for {port} in its command and environment."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(word).replace("{port}", str(port)) for word in command]
    env = env and {name: value.replace("{port}", str(port)) for name, value in env.items()}
    with subprocess.Popen(words, cwd=cwd, env=env) as process:
        try:
            for _ in range(300):
                assert process.poll() is None
                try:
                    if (
                        urllib3.request(
                            "GET", f"http://127.0.0.1:{port}{page}", retries=False
                        ).status
                        == 200
                    ):
                        break
                except urllib3.exceptions.HTTPError:
                    pass
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_a_stock_checkpoint_gets_a_card_that_names_no_path(toy_run, tmp_path):
    export_hf(str(toy_run), tmp_path / "out")
    model, card = AutoModelForCausalLM.from_pretrained(tmp_path / "out"), tmp_path / "out/README.md"
    text = card.read_text("utf-8")
    assert f"{model.num_parameters():,} parameters" in text and "12 steps" in text
    assert "ArMATH" not in text and str(toy_run.parent) not in text
    export_hf(None, tmp_path / "shipped")
    assert (tmp_path / "shipped/README.md").read_bytes() == (SHIPPED / "README.md").read_bytes()


def test_the_gguf_holds_every_weight_and_its_template_normalises(tmp_path):
    export_gguf(None, tmp_path / "a.gguf")
    reader = gguf.GGUFReader(tmp_path / "a.gguf")
    assert sum(t.n_elements for t in reader.tensors) == sum(
        w.size for w in read_weights(SHIPPED).values()
    )
    template = jinja2.Template(reader.fields["tokenizer.chat_template"].contents())
    text = template.render(messages=[{"role": "user", "content": TYPED}])
    assert text == "<user> " + normalize(TYPED).replace("<", "< ")


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server")
def test_llama_cpp_gives_the_same_answers(tmp_path):
    export_gguf(None, tmp_path / "a.gguf")
    questions = [TYPED, *(problem.question for problem in builtin.word_problems()[0][:3000:100])]

    def answers(solver):
        return {index: reply.predicted for index, reply in solver.solve_all(questions)}

    expected = answers(Solver.load(engine="transformers"))
    command = ["llama-server", "-m", tmp_path / "a.gguf", "--port", "{port}", "--log-disable"]
    with serving([*command, "--threads", 1], "/health") as url:
        assert answers(Solver.load(server=f"{url}/v1")) == expected  # its template and tokenizer
        assert answers(by_ids := Solver.load("shipped", server=f"{url}/v1")) == expected
        assert by_ids.solve("احسب 12 + 15").confidence > 0.9


def test_the_space_folder_runs_on_its_own_code_without_torch(tmp_path):
    export_space(None, out := tmp_path / "space")
    script = "import sys; sys.modules.update(torch=None, transformers=None); import app"
    variables = {"GRADIO_SERVER_PORT": "{port}", "HOME": str(tmp_path), "PATH": os.defpath}
    with serving([sys.executable, "-c", script], "/config", out, variables) as url:
        client = Client(url, verbose=False, analytics_enabled=False)
        assert ">27<" in str(client.predict("احسب 12 + 15", [], api_name="/ask")[-1])
        client.close()
    assert any((out / "khutwa/model/__pycache__").iterdir())


def test_a_push_makes_a_private_repository(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub, "HfApi", api := create_autospec(huggingface_hub.HfApi))
    push(tmp_path, "me/chat", space=True)
    assert (
        api().create_repo.call_args.kwargs.items()
        >= {"private": True, "repo_type": "space"}.items()
    )
    assert api().upload_folder.call_args.kwargs["folder_path"] == tmp_path
