"""Calculator mode: after each `=`, only a right result can be written."""

from dataclasses import dataclass, field

from khutwa.model.tokenizer import Tokenizer
from khutwa.reasoning.trace import calculator_endings


@dataclass
class Calculator:
    """A decoding constraint. The model still chooses to round or to leave a remainder."""

    tokenizer: Tokenizer
    _pending: dict[int, list[list[int]]] = field(default_factory=dict)  # what each row may write

    def __call__(self, row: int, tokens: list[int]) -> list[int]:
        endings = [rest[1:] for rest in self._pending.get(row, ()) if rest[0] == tokens[-1]]
        if not endings and self.tokenizer.decode(tokens[-1:]).endswith("="):
            line = self.tokenizer.decode(tokens).rpartition("\n")[2]
            endings = [self.tokenizer.encode(f"{end}\n") for end in calculator_endings(line)]
        self._pending[row] = [rest for rest in endings if rest]
        return [rest[0] for rest in self._pending[row]]
