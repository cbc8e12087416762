"""A checkpoint as one GGUF file for llama.cpp, in fp32."""

import json
from pathlib import Path

import gguf

from khutwa.model.location import read_config, read_weights
from khutwa.model.tokenizer import SYMBOLS, Tokenizer
from khutwa.model.tokenizer_files import chat_template
from khutwa.reasoning.arabic import COMPOSED, REPLACED


def _normalising_template() -> str:
    """GGUF has no normaliser, so the chat template does its work on the user's text."""
    pairs = json.dumps([*(COMPOSED | REPLACED).items()], ensure_ascii=False)
    return chat_template(
        "{% set typed = namespace(text=message.content | trim) %}"
        f"{{% for pair in {pairs} %}}"
        "{% set typed.text = typed.text | replace(pair[0], pair[1]) %}{% endfor %}"
        "{{ typed.text | replace('<', '< ') }}"
    )


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Tokenizer) -> None:
    pieces, ids = tokenizer.pieces, range(len(tokenizer))

    def kind(index: int) -> gguf.TokenType:
        tests = {
            gguf.TokenType.UNKNOWN: pieces.is_unknown(index),
            gguf.TokenType.CONTROL: pieces.is_control(index),
            gguf.TokenType.BYTE: pieces.is_byte(index),
            gguf.TokenType.USER_DEFINED: pieces.id_to_piece(index) in SYMBOLS,
        }
        return next((kind for kind, holds in tests.items() if holds), gguf.TokenType.NORMAL)

    writer.add_tokenizer_model("llama")  # its name for sentencepiece
    writer.add_tokenizer_pre("default")
    writer.add_token_list([pieces.id_to_piece(index) for index in ids])
    writer.add_token_scores([pieces.get_score(index) for index in ids])
    writer.add_token_types([kind(index) for index in ids])
    writer.add_eos_token_id(tokenizer.eos)
    writer.add_bos_token_id(tokenizer.pad)  # never added, but llama.cpp wants one
    writer.add_pad_token_id(tokenizer.pad)
    writer.add_unk_token_id(pieces.unk_id())
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_chat_template(_normalising_template())


def write_gguf(folder: Path, path: Path) -> None:
    config, writer = read_config(folder), gguf.GGUFWriter(path, "qwen3")
    writer.add_name("Khutwa")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_rope_freq_base(config["rope_parameters"]["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_sampling_temp(0.0)  # greedy, as it is scored
    _add_tokenizer(writer, Tokenizer.load(folder))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN3, config["num_hidden_layers"])
    for name, weight in read_weights(folder).items():
        writer.add_tensor(str(names.get_name(name, try_suffixes=[".weight"])), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
