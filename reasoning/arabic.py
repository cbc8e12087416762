"""The notation's Arabic words, and the normal form of typed text."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

WORDS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("arabic.toml").read_text("utf-8"))

# A letter followed by a combining hamza or madda, and the single letter that it stands for.
COMPOSED = {unicodedata.normalize("NFD", letter): letter for letter in "آأإؤئ"}

_DELETED = [
    range(0x064B, 0x0660),  # diacritics
    range(0x200B, 0x2010),  # zero-width and direction marks
    range(0x202A, 0x202F),
    range(0x2066, 0x206A),
    (0x0D, 0x061C, 0x0640, 0x0670, 0xFEFF),  # return, letter mark, tatweel, dagger alef, BOM
]
_SHAPED = [*range(0xFE80, 0xFEFD), 0xFDFC, *map(ord, "！％（）＊＋，－．／：；＝？")]

# One character to its replacement. NFKC as a whole would turn 5² into 52.
REPLACED: dict[str, str] = {
    **{chr(code): "" for codes in _DELETED for code in codes},
    **{chr(code): unicodedata.normalize("NFKC", chr(code)) for code in _SHAPED},
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0xFF10) for digit in range(10)},
    **dict(zip("٫٬٪−–—⁄یک\t\u00a0\u202f▁", ".,%---/يك    ", strict=True)),
    "\ufdfc": "ريال",
    **{"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4"},
}
_LOOSE = [*zip("أإآةى", "اااهي", strict=True)]
_RULES = COMPOSED | REPLACED
_ODD = re.compile(f"[{re.escape(''.join(REPLACED))}]")  # it has the marks of COMPOSED too
_PATTERN = re.compile("|".join([*COMPOSED, _ODD.pattern]))


def normalize(text: str) -> str:
    """The form that the model reads: `١٢٫٥ رِيالاً` (12.5 riyals) gives `12.5 ريالا`."""
    return _PATTERN.sub(lambda match: _RULES[match[0]], text) if _ODD.search(text) else text


def loosen(text: str) -> str:
    """Normalised, and blind to the commonest slips: `إحدى` (one) and `احدي` give the same."""
    text = normalize(text)
    for letter, plain in _LOOSE:  # str.translate is far slower outside ASCII
        text = text.replace(letter, plain)
    return text
