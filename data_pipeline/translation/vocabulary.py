"""The word lists of the checks, and the names in an English text."""

import re
import tomllib
from pathlib import Path
from typing import Any


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


ENGLISH, ARABIC = _load("english.toml"), _load("arabic.toml")
COMMON = frozenset(ENGLISH["common"].split())
CAPITALISED = re.compile(r"[A-ZÀ-ÖØ-Þ](?<!\w.)\w*")  # a name, unless it is in COMMON
