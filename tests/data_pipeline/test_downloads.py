import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from khutwa.data_pipeline import named_sets
from khutwa.data_pipeline.sources import load_source
from khutwa.reasoning.errors import KhutwaError

TEXT = '{"Question": "ما ضعف 4؟", "Answer": "4 × 2 = 8", "Final Answer": 8}\n'


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The path that a local server gives as the set named qudurat."""
    file = tmp_path / "site" / named_sets.SETS["qudurat"]["remote"]
    file.parent.mkdir(parents=True)
    file.write_text(TEXT, "utf-8")
    blob = subprocess.check_output(["git", "hash-object", file], text=True).strip()
    monkeypatch.setitem(named_sets.SETS["qudurat"], "blob", blob)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("KHUTWA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield file
        server.shutdown()


def test_a_set_is_downloaded_once(served):
    assert load_source("qudurat", need_steps=False).problems[0].answer == "8"
    served.unlink()
    assert named_sets.locate("qudurat").read_text("utf-8") == TEXT


def test_a_damaged_cache_is_downloaded_again(served):
    named_sets.locate("qudurat").write_text("damaged")
    assert named_sets.locate("qudurat").read_text("utf-8") == TEXT


def test_a_changed_download_is_refused_and_not_cached(served, tmp_path):
    served.write_text(TEXT * 2, "utf-8")
    with pytest.raises(KhutwaError, match="expected hash"):
        named_sets.locate("qudurat")
    assert not (tmp_path / "cache").exists()


def test_a_failed_download_names_the_remedy(served):
    served.unlink()
    with pytest.raises(KhutwaError, match=r"404.*KHUTWA_DATA"):
        named_sets.locate("qudurat")


def test_a_hub_dataset_is_read_at_the_commit_that_is_reported(monkeypatch):
    asked = {}

    def load_dataset(name, **options):
        asked.update(options)
        return [{"question": "ما ضعف 4؟", "thinking": "4 × 2 = 8", "answer": "8"}]

    monkeypatch.setattr("datasets.load_dataset", load_dataset)
    info = SimpleNamespace(sha="abc")
    monkeypatch.setattr("huggingface_hub.HfApi.dataset_info", lambda *_, **__: info)
    found = load_source("owner/sums")
    assert (found.source, len(found.problems)) == ("owner/sums@abc:train", 1)
    assert asked == {"split": "train", "revision": "abc"}
