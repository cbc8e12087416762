"""The chat's Arabic, and numbers in the user's own digits."""

import re
import tomllib
from pathlib import Path
from typing import Any

TEXT: dict[str, Any] = tomllib.loads(Path(__file__).with_name("text.toml").read_text("utf-8"))

WESTERN = "0123456789.,%"
_SCRIPTS = (WESTERN, "٠١٢٣٤٥٦٧٨٩٫٬٪", "۰۱۲۳۴۵۶۷۸۹٫٬٪")
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*%?")


def digits_of(question: str) -> str:
    """The digits and separators that a question uses most, in the order of `WESTERN`."""
    return max(_SCRIPTS, key=lambda script: sum(map(question.count, script[:10])))


def in_digits(text: str, digits: str) -> str:
    """`12.5` gives `١٢٫٥`; a full stop after it stays a full stop."""
    table = str.maketrans(WESTERN, digits)
    return _NUMBER.sub(lambda number: number[0].translate(table), text)
