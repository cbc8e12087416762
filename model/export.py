"""A checkpoint with its model card, as int8 shards or as GGUF, and sending one to the hub."""

import json
import shutil
from pathlib import Path

import jinja2
from safetensors.numpy import save

from khutwa.model.location import find_checkpoint, read_config, read_weights
from khutwa.model.shards import PATTERN, is_packed, write_shards
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import require_new_file, require_unused, staged

_FILES: tuple[str, ...] = ("config.json", "generation_config.json", "tokenizer*", "README.md")


def _card(folder: Path) -> str:
    """It names none of the user's files, since it may be published."""
    record = folder.parent / "run.json"
    template = jinja2.Template(Path(__file__).with_name("card.md").read_text("utf-8"))
    return str(
        template.render(
            config=read_config(folder),
            parameters=sum(weight.size for weight in read_weights(folder).values()),
            run=record.is_file() and json.loads(record.read_text("utf-8")),
        )
    )


def copy_checkpoint(folder: Path, out: Path, packed: bool | None = None) -> None:
    """With its own model card if it has one, and else one made from its run.

    Its weights are int8 shards if `packed`, one stock file if not, and as they are if None.
    """
    card = _card(folder)  # which also finds any damage
    out.mkdir(parents=True)
    (out / "README.md").write_text(card, "utf-8")
    patterns = _FILES
    if packed in (None, is_packed(folder)):
        patterns += (PATTERN if is_packed(folder) else "model.safetensors",)
    elif packed:
        write_shards(read_weights(folder), out)
    else:
        (out / "model.safetensors").write_bytes(save(read_weights(folder), {"format": "pt"}))
    for file in (file for pattern in patterns for file in folder.glob(pattern)):
        shutil.copyfile(file, out / file.name)


def export_hf(model: str | None, out: Path, packed: bool = False) -> None:
    require_unused(out)
    folder = find_checkpoint(model)
    with staged(out) as draft:
        copy_checkpoint(folder, draft, packed)


def export_gguf(model: str | None, out: Path) -> None:
    from khutwa.model.gguf_file import write_gguf

    require_new_file(out)
    folder = find_checkpoint(model)
    with staged(out) as draft:
        write_gguf(folder, draft)


def push(path: Path, repository: str, space: bool) -> str:
    """Uploads an export, to a private repository if it has to make one. Gives its address."""
    from huggingface_hub import HfApi

    api, kind = HfApi(), "space" if space else "model"
    try:
        sdk = "gradio" if space else None
        made = api.create_repo(
            repository, repo_type=kind, private=True, exist_ok=True, space_sdk=sdk
        )
        if path.is_dir():
            api.upload_folder(folder_path=path, repo_id=made.repo_id, repo_type=kind)
        else:
            api.upload_file(path_or_fileobj=path, path_in_repo=path.name, repo_id=made.repo_id)
    except Exception as error:  # the client's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        raise KhutwaError(
            f"{path} is written, but the hub did not take it ({cause}). "
            f"Run `hf auth login`, then `hf upload {repository} {path} --repo-type {kind}`."
        ) from error
    return str(made)
