"""A Space folder that holds the chat, the code under it and a checkpoint. It needs no torch."""

import shutil
from importlib.metadata import version
from pathlib import Path

from khutwa.engines.onnx_engine import can_run
from khutwa.model.export import copy_checkpoint
from khutwa.model.location import find_checkpoint, read_config
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import require_unused, staged

PACKAGES = ("reasoning", "engines", "model", "space")
LIBRARIES = ("gradio", "numpy", "onnx", "onnxruntime", "safetensors", "sentencepiece")
_APP = '''"""Serves the chat on 127.0.0.1, or where the platform's GRADIO_SERVER_NAME says."""

from pathlib import Path

from khutwa.model.solver import Solver
from khutwa.space.app import serve

serve(Solver.load(Path(__file__).with_name("weights")), port=None, host=None)
'''
_README = """---
title: خطوة
emoji: 🧮
sdk: gradio
sdk_version: {gradio}
python_version: "3.11"
app_file: app.py
---

Khutwa's chat, for Arabic maths problems. To run it here: `pip install -r requirements.txt`, then
`python app.py`. `weights/README.md` is the model card.
"""


def export_space(model: str | None, out: Path) -> None:
    require_unused(out)
    folder, source = find_checkpoint(model), Path(__file__).parent.parent
    if not can_run(read_config(folder)):
        raise KhutwaError("A Space needs fp32 weights, and heads of a multiple of 16.")
    with staged(out) as draft:
        copy_checkpoint(folder, draft / "weights")
        for package in PACKAGES:
            skipped = shutil.ignore_patterns("__pycache__", "weights")
            shutil.copytree(source / package, draft / "khutwa" / package, ignore=skipped)
        (draft / "khutwa" / "__init__.py").touch()  # so that it comes before an installed Khutwa
        (draft / "app.py").write_text(_APP, "utf-8")
        (draft / "README.md").write_text(_README.format(gradio=version("gradio")), "utf-8")
        pins = "".join(f"{name}=={version(name)}\n" for name in LIBRARIES)
        (draft / "requirements.txt").write_text(pins)
