"""A stock Qwen3 decoder of a given shape."""

import torch
from transformers import Qwen3Config, Qwen3ForCausalLM

from khutwa.model.shape import Shape
from khutwa.model.tokenizer import Tokenizer


def new_decoder(shape: Shape, tokenizer: Tokenizer, seed: int) -> Qwen3ForCausalLM:
    torch.manual_seed(seed)
    config = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=shape.width,
        intermediate_size=shape.feed_forward,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        head_dim=shape.width // shape.heads,  # the default is 128 whatever the width
        max_position_embeddings=shape.context,
        tie_word_embeddings=True,
        eos_token_id=tokenizer.eos,
        pad_token_id=tokenizer.pad,
    )
    decoder = Qwen3ForCausalLM(config)
    for layer in decoder.model.layers:  # each layer starts as the identity
        torch.nn.init.zeros_(layer.self_attn.o_proj.weight)
        torch.nn.init.zeros_(layer.mlp.down_proj.weight)
    return decoder
