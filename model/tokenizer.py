"""The sentencepiece tokenizer: training it, and encoding prompts and replies."""

import hashlib
import io
import re
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from random import Random

import sentencepiece

from khutwa.reasoning.arabic import COMPOSED, REPLACED
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.trace import TAGS

FILE = "tokenizer.model"
PAD, UNKNOWN, EOS, USER, ASSISTANT = CONTROLS = "<pad>", "<unk>", "<eos>", "<user>", "<assistant>"
SYMBOLS = (*TAGS, "\n", *"0123456789")  # never merged with a neighbour


class Tokenizer:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self.pieces = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.pad, self.eos, self._user, self.assistant = map(self.id, (PAD, EOS, USER, ASSISTANT))

    @classmethod
    def load(cls, folder: Path) -> "Tokenizer":
        try:
            return cls((folder / FILE).read_bytes())
        except RuntimeError as error:
            raise KhutwaError(f"{folder / FILE} is damaged. Restore it from a copy.") from error

    def __len__(self) -> int:
        return int(self.pieces.get_piece_size())

    @property
    def fingerprint(self) -> str:
        """Of its pieces; the file itself also holds the path of a temporary folder."""
        pieces = [self.pieces.id_to_piece(index) for index in range(len(self))]
        return hashlib.sha256(repr(pieces).encode()).hexdigest()[:16]

    def has(self, piece: str) -> bool:
        return self.id(piece) != int(self.pieces.unk_id())

    def id(self, piece: str) -> int:
        return int(self.pieces.piece_to_id(piece))

    def encode(self, text: str) -> list[int]:
        return list(self.pieces.encode(text))

    def decode(self, ids: list[int]) -> str:
        return str(self.pieces.decode(ids))

    @cached_property
    def _halves(self) -> dict[int, list[tuple[int, int]]]:
        """The pairs of pieces that spell each piece of Arabic letters."""
        ids = {self.pieces.id_to_piece(index): index for index in range(len(self))}
        return {
            index: [(ids[piece[:i]], ids[piece[i:]]) for i in cuts]
            for piece, index in ids.items()
            if "ء" <= piece[-1] <= "ي"
            and (cuts := [i for i in range(1, len(piece)) if piece[:i] in ids and piece[i:] in ids])
        }

    def split_some(self, ids: list[int], chance: float, rng: Random) -> list[int]:
        """The same text in smaller pieces here and there, as a word never seen would be.

        sentencepiece can sample too, but not from a generator that a run can seed and resume.
        """
        done, rest = [], ids[::-1]
        while rest:
            if (token := rest.pop()) in self._halves and rng.random() < chance:
                rest += rng.choice(self._halves[token])[::-1]
            else:
                done.append(token)
        return done

    def prompt(self, question: str) -> list[int]:
        """The ids of the chat template. A space after each `<` keeps a typed tag plain text."""
        return [
            self._user,
            *self.encode(f" {question.strip().replace('<', '< ')}"),
            self.assistant,
        ]


def _codes(text: str) -> str:
    return " ".join(f"{ord(character):X}" for character in text)


def train_tokenizer(texts: Iterable[str], vocab_size: int) -> Tokenizer:
    """Byte-pair encoding with at most `vocab_size` pieces; the same texts give the same ids."""
    boundary = re.compile(f"(?:{'|'.join(SYMBOLS)})+")
    parts = [part for text in texts for part in boundary.split(text) if part]
    # However rare, these get a piece. sentencepiece 0.2.2 aborts on one that never occurs.
    signs = [sign for sign in "+-×÷=≈^√⌈⌉⌊⌋()/.%" if any(sign in part for part in parts)]
    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "rules.tsv")
        pairs = (COMPOSED | REPLACED).items()
        rules.write_text("".join(f"{_codes(old)}\t{_codes(new)}\n" for old, new in pairs))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(parts),
            model_writer=model,
            model_type="bpe",
            vocab_size=vocab_size,
            hard_vocab_limit=False,
            character_coverage=0.9999,
            required_chars="".join(signs),
            byte_fallback=True,
            user_defined_symbols=list(SYMBOLS),
            control_symbols=[USER, ASSISTANT],
            pad_id=0,
            unk_id=1,
            eos_id=2,
            bos_id=-1,
            pad_piece=PAD,
            unk_piece=UNKNOWN,
            eos_piece=EOS,
            normalization_rule_tsv=str(rules),
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            minloglevel=2,
        )
    return Tokenizer(model.getvalue())
