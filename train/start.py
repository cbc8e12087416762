"""What a run needs before its first step: its data, tokenizer, and decoder or checkpoint."""

import json
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from accelerate import Accelerator
from transformers import Qwen3Config, Qwen3ForCausalLM

from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.model.checkpoint import load_checkpoint
from khutwa.model.decoder import new_decoder
from khutwa.model.location import find_checkpoint
from khutwa.model.shape import Shape
from khutwa.model.tokenizer import Tokenizer
from khutwa.model.tokenizer_files import save_tokenizer
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged
from khutwa.train.data import TrainingData, build_tokenizer, load_data
from khutwa.train.own_data import OwnData, prepare
from khutwa.train.recipe import Recipe
from khutwa.train.run_folder import RunFolder
from khutwa.train.samples import Encoder

Say = Callable[[str], None]
FORMAT_1_SHIPPED = Shape(6, 192, 512, 3, 3, 1024)  # its checkpoints do not record their shape
ROW_MARGIN = 1.2  # new numbers and split tokens lengthen an example


class Start(NamedTuple):
    data: TrainingData
    encoder: Encoder
    decoder: Qwen3ForCausalLM
    state: dict[str, Any] | None  # the checkpoint to resume from


def set_up(
    recipe: Recipe, folder: RunFolder, accelerator: Accelerator, stack: ExitStack, say: Say
) -> Start:
    """The main process goes first: it claims the folder on `stack`, and builds what is missing."""
    with accelerator.main_process_first():
        init = load_checkpoint(find_checkpoint(recipe.init)) if recipe.init else None
        data = load_data(recipe, say)
        if accelerator.is_main_process:
            stack.enter_context(folder.claimed(recipe, data))
        state = folder.latest(say)
        if not folder.tokenizer.is_dir():
            with staged(folder.tokenizer) as draft:
                save_tokenizer(init[1] if init else build_tokenizer(recipe, data), draft)
        tokenizer = Tokenizer.load(folder.tokenizer)
        began = state.get("tokenizer") if state else init and init[1].fingerprint
        if began:
            folder.require_same(
                "tokenizer", {"its hash": began}, {"its hash": tokenizer.fingerprint}
            )
        if state and "config" in state:  # `init` may have changed since, as shipped weights do
            decoder = Qwen3ForCausalLM(Qwen3Config.from_dict(json.loads(state["config"])))
        elif state and recipe.init == "shipped":
            decoder = new_decoder(FORMAT_1_SHIPPED, tokenizer, recipe.seed)
        else:
            decoder = init[0] if init else new_decoder(recipe, tokenizer, recipe.seed)
        context = decoder.config.max_position_embeddings
        encoder = Encoder(tokenizer, recipe, context, WordNoise.fit(data.problems, recipe.noise))
        if recipe.has_own_data:
            data, encoder = _with_own_data(data, encoder, folder, say)
    if encoder.recipe.batch_tokens // encoder.recipe.row_tokens < accelerator.num_processes > 1:
        raise KhutwaError("A batch has fewer rows than there are processes. Raise batch_tokens.")
    return Start(data, encoder, decoder, state)


def _with_own_data(
    data: TrainingData, encoder: Encoder, folder: RunFolder, say: Say
) -> tuple[TrainingData, Encoder]:
    recipe = encoder.recipe
    if not folder.data.is_dir():
        prepare(recipe, encoder, folder.data, say)
    own = OwnData(folder.data, recipe.reword)
    for line in own.facts["summaries"]:
        say(line)
    if (longest := own.facts["longest"]) > recipe.row_tokens:
        row = min(encoder.context, 128 * math.ceil(ROW_MARGIN * longest / 128))
        say(f"Rows of {row:,} tokens are used, since an example has {longest:,}.")
        encoder = replace(encoder, recipe=replace(recipe, row_tokens=row))
    return data.adding(own, recipe.data_weight, own.validation), encoder
