"""The training flags, shared by `khutwa train` and `accelerate launch train/sft.py`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import require_unused, staged
from khutwa.train.recipe import NAMES, chosen_keys, load_recipe

RECIPE_FLAGS = {"allow_extra_args": True, "ignore_unknown_options": True}
RecipeName = Annotated[str | None, typer.Option(help=f"{', '.join(NAMES)} or a TOML file.")]
Gsm8k = Annotated[str | None, typer.Option(help="Translated GSM8K: a file or a hub dataset.")]
Data = Annotated[list[str] | None, typer.Option(help="A problem file to add; may be repeated.")]


def read_flags(words: list[str], **named: Any) -> dict[str, Any]:
    """`--batch-tokens 8 --seed=1` as recipe keys and their text."""
    flags = {key: value for key, value in named.items() if value is not None}
    rest = iter(words)
    for word in rest:
        key, joined, value = word.partition("=")
        text = value if joined else next(rest, None)
        if not key.startswith("--") or text is None or text.startswith("--"):
            raise KhutwaError(f"Cannot read {word}. Set a recipe key as --key VALUE.")
        flags[key[2:].replace("-", "_")] = text
    return flags


def _default_recipe(init: str | None) -> str:
    import torch

    name = "finetune" if init else "base" if torch.cuda.is_available() else "tiny"
    print(f"No --recipe was given, so using {name}.")
    return name


def train(
    context: typer.Context,
    recipe: RecipeName = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder; runs/RECIPE if not given.")
    ] = None,
    gsm8k: Gsm8k = None,
    data: Data = None,
    init: Annotated[
        str | None, typer.Option(help="A checkpoint to start from, or shipped.")
    ] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Pause at this step.")] = None,
    max_minutes: Annotated[float | None, typer.Option(min=0, help="Pause after this long.")] = None,
) -> None:
    """Train a model, or resume. Any recipe key is a flag too, as in --batch-tokens 8192."""
    name = recipe or _default_recipe(init)
    flags = read_flags(context.args, gsm8k=gsm8k, data=data, init=init)
    settings, folder = load_recipe(name, flags), out or Path("runs", Path(name).stem)
    from khutwa.train import loop

    loop.train(settings, folder, max_steps, max_minutes, chosen_keys(name, flags))


def tokenizer(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    recipe: RecipeName = None,
    gsm8k: Gsm8k = None,
    data: Data = None,
) -> None:
    """Train a recipe's tokenizer alone."""
    from khutwa.model.tokenizer_files import save_tokenizer
    from khutwa.train.data import build_tokenizer, load_data

    flags = read_flags(context.args, gsm8k=gsm8k, data=data)
    settings = load_recipe(recipe or _default_recipe(None), flags)
    require_unused(out)
    trained = build_tokenizer(settings, load_data(settings, print))
    with staged(out) as draft:
        save_tokenizer(trained, draft)
    print(f"Wrote a tokenizer of {len(trained):,} pieces to {out}.")
