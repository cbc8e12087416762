"""Which engine runs a model. Each is imported only when chosen, since torch takes seconds."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from khutwa.engines.completion import Engine, EngineName
from khutwa.engines.local import LocalEngine, Runner
from khutwa.model.location import (
    find_checkpoint,
    own_checkpoint,
    read_config,
    read_weights,
    reading,
)
from khutwa.model.shards import is_packed
from khutwa.model.tokenizer import Tokenizer
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import is_hub_name


class Loaded(NamedTuple):
    engine: Engine
    tokenizer: Tokenizer | None = None  # these two are of a Khutwa checkpoint only
    context: int | None = None


def _local(name: str, run: Runner, tokenizer: Tokenizer, context: int, batch: int) -> Loaded:
    engine = LocalEngine(
        name, run, tokenizer.decode, tokenizer.prompt, {tokenizer.eos}, context, batch
    )
    return Loaded(engine, tokenizer, context)


def in_torch(decoder: Any, tokenizer: Tokenizer) -> Loaded:
    from khutwa.engines.transformers_engine import batch_size, run

    context = decoder.config.max_position_embeddings
    return _local("transformers", partial(run, decoder), tokenizer, context, batch_size(decoder))


def _own(folder: Path, name: EngineName) -> Loaded:
    if name != EngineName.TRANSFORMERS:
        from khutwa.engines.onnx_engine import BATCH, OnnxRunner, can_run

        if can_run(config := read_config(folder)):
            with reading(folder):
                run = OnnxRunner(config, read_weights(folder))
            context = config["max_position_embeddings"]
            return _local("onnx", run, Tokenizer.load(folder), context, BATCH)
        if name == EngineName.ONNX:
            raise KhutwaError("The onnx engine needs fp32 weights and heads of a multiple of 16.")
    from khutwa.engines.transformers_engine import best_device
    from khutwa.model.checkpoint import load_checkpoint

    decoder, tokenizer = load_checkpoint(folder)
    return in_torch(decoder.to(best_device()), tokenizer)


def for_many(name: EngineName) -> EngineName:
    """For a whole test set, a CUDA GPU is worth the seconds that torch takes to load."""
    if name == EngineName.AUTO and shutil.which("nvidia-smi"):
        import torch

        return EngineName.TRANSFORMERS if torch.cuda.is_available() else name
    return name


def _outside(model: str, name: EngineName) -> Engine:
    """An engine that loads the model itself."""
    if name == EngineName.ONNX:
        raise KhutwaError("The onnx engine runs Khutwa checkpoints only. Leave out --engine.")
    if name != EngineName.VLLM:
        from khutwa.engines.transformers_engine import hub_engine

        return hub_engine(model)
    if is_packed(Path(model)):
        raise KhutwaError(
            "vLLM cannot read int8 shards. Give it the folder from `khutwa export hf`."
        )
    from khutwa.engines.vllm_engine import VllmEngine

    return VllmEngine(model)


def load_engine(model: str | Path | None, name: EngineName, server: str | None) -> Loaded:
    """`model` is a Khutwa checkpoint, another maker's model, or a name that `server` knows."""
    folder = own_checkpoint(model) if model or not server else None
    engine: Engine
    if server:
        from khutwa.engines.server_engine import ServerEngine

        engine = ServerEngine(server, str(model) if model and not folder else None)
    elif name == EngineName.VLLM if folder else _is_foreign(str(model)):
        engine = _outside(str(folder or model), name)
    else:
        return _own(folder or find_checkpoint(model), name)  # which says what is wrong
    if not folder:
        return Loaded(engine)
    return Loaded(engine, Tokenizer.load(folder), read_config(folder)["max_position_embeddings"])


def _is_foreign(model: str) -> bool:
    return is_hub_name(model) or Path(model, "config.json").is_file()
