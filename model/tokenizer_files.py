"""Saves the tokenizer so that `AutoTokenizer` gives the same ids as sentencepiece."""

import json
import re
from collections import defaultdict
from pathlib import Path

import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers

from khutwa.model.tokenizer import ASSISTANT, CONTROLS, EOS, FILE, PAD, UNKNOWN, USER, Tokenizer
from khutwa.reasoning.arabic import COMPOSED, REPLACED
from khutwa.reasoning.trace import TAGS


def chat_template(typed: str = "{{ message.content | trim | replace('<', '< ') }}") -> str:
    """`typed` is how a user's message is written."""
    return (
        "{% for message in messages %}{% if message.role == 'assistant' %}"
        f"{ASSISTANT}{{{{ message.content }}}}{EOS}{{% else %}}{USER} {typed}"
        "{% endif %}{% endfor %}"
        f"{{% if add_generation_prompt %}}{ASSISTANT}{{% endif %}}"
    )


def _normalizer() -> normalizers.Normalizer:
    # Plain replacements, since `Precompiled` works by grapheme and can drop characters.
    groups: dict[str, str] = defaultdict(str)
    for old, new in REPLACED.items():
        groups[new] += old
    steps = [normalizers.Replace(old, new) for old, new in COMPOSED.items()]
    steps += [normalizers.Replace(Regex(f"[{re.escape(old)}]"), new) for new, old in groups.items()]
    return normalizers.Sequence([*steps, normalizers.Replace(" ", "▁")])


def _fast(tokenizer: Tokenizer) -> tokenizers.Tokenizer:
    vocabulary = {tokenizer.pieces.id_to_piece(i): i for i in range(len(tokenizer))}
    merges = [
        (piece[:cut], piece[cut:])
        for piece in vocabulary
        for cut in range(1, len(piece))
        if piece[:cut] in vocabulary and piece[cut:] in vocabulary
    ]
    fast = tokenizers.Tokenizer(
        models.BPE(vocabulary, merges, unk_token=UNKNOWN, byte_fallback=True)
    )
    fast.normalizer = _normalizer()
    fast.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    fast.add_special_tokens(list(CONTROLS))
    # Not special, or `skip_special_tokens` would erase the reasoning's structure.
    fast.add_tokens([AddedToken(tag, normalized=True, special=False) for tag in TAGS])
    return fast


def save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    (folder / FILE).write_bytes(tokenizer.model)
    _fast(tokenizer).save(str(folder / "tokenizer.json"))
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",  # any other swaps in its own pipeline
        "pad_token": PAD,
        "eos_token": EOS,
        "unk_token": UNKNOWN,
        "padding_side": "left",
        "model_input_names": ["input_ids", "attention_mask"],
        "clean_up_tokenization_spaces": False,
        "chat_template": chat_template(),
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2) + "\n")
