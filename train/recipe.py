"""Recipes: TOML files read into one typed record."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from khutwa.model.shape import Shape
from khutwa.reasoning.errors import KhutwaError

FOLDER = Path(__file__).with_name("recipes")
NAMES = sorted(path.stem for path in FOLDER.glob("*.toml"))


@dataclass(frozen=True)
class Recipe(Shape):
    """recipes/tiny.toml explains each key."""

    vocab_size: int
    init: str

    builtin_weight: float
    composer_weight: float
    arithmetic_weight: float
    drill_weight: float
    declines_weight: float
    armath_weight: float
    gsm8k_weight: float
    data_weight: float
    gsm8k: str
    data: list[str]
    question_column: str
    answer_column: str
    thinking_column: str
    equation_column: str
    revision: str
    basic: bool
    digits: int
    composed_steps: int
    reword: bool
    labels: bool
    worked: float
    noise: float
    slips: float
    splits: float

    seed: int
    steps: int
    batch_tokens: int
    row_tokens: int
    muon_lr: float
    adam_lr: float
    weight_decay: float
    warmup: float
    cooldown: float

    micro_tokens: int
    workers: int
    threads: int
    bf16: bool
    compile: bool
    eval_every: int
    eval_rows: int
    save_every: int
    wandb: str

    @property
    def has_own_data(self) -> bool:
        return bool(self.data and self.data_weight)


TYPES: dict[str, Any] = {field.name: field.type for field in fields(Recipe)}
# These do not change what is learnt, so a run may resume with others.
FREE_KEYS = list(TYPES)[list(TYPES).index("micro_tokens") :]
_LEAST = {"context": 64, "row_tokens": 64, "vocab_size": 512, "digits": 1}
_SHARES = ("worked", "noise", "slips", "splits", "warmup", "cooldown")
_MOST = {**dict.fromkeys(_SHARES, 1), "digits": 9, "composed_steps": 12, "seed": 2**63 - 1}
_MAY_BE_ZERO = ("seed", "micro_tokens", "workers", "threads")
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def _own_values(name: str) -> dict[str, Any]:
    path = FOLDER / f"{name}.toml" if name in NAMES else Path(name)
    if not path.is_file():
        raise KhutwaError(f"There is no recipe {name}. Use {', '.join(NAMES)} or a TOML file.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise KhutwaError(f"{path} is not valid TOML: {error}.") from error


def _read(name: str) -> dict[str, Any]:
    values = _own_values(name)
    if name == "tiny":
        return values
    if (parent := values.pop("extends", "tiny")) not in NAMES:
        raise KhutwaError(f"{name} extends {parent!r}. Use one of {', '.join(NAMES)}.")
    return _read(parent) | values


def _from_flag(key: str, text: Any) -> Any:
    try:
        kind = TYPES.get(key)
        return tomllib.loads(f"v = {text}")["v"] if kind in (int, float, bool) else text
    except ValueError:
        return text


def _checked(key: str, value: Any) -> Any:
    if key not in TYPES:
        close = difflib.get_close_matches(key, TYPES, 1)
        remedy = f"Did you mean {close[0]!r}?" if close else f"{FOLDER}/tiny.toml lists the keys."
        raise KhutwaError(f"Unknown recipe key {key!r}. {remedy}")
    kind = TYPES[key]
    if kind is float and type(value) is int:
        value = float(value)
    is_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
    if not (is_list if kind == list[str] else type(value) is kind):
        raise KhutwaError(f"{key} must be {_KINDS.get(kind, 'a list of paths')}, not {value!r}.")
    if kind in (int, float):
        least = _LEAST.get(key, int(kind is int and key not in _MAY_BE_ZERO))
        if not least <= value <= _MOST.get(key, math.inf) or math.isinf(value):
            most = f" and at most {_MOST[key]}" if key in _MOST else ""
            raise KhutwaError(f"{key} must be at least {least}{most}, not {value}.")
    return value


def chosen_keys(name: str, flags: Mapping[str, Any]) -> set[str]:
    """The keys that the user set, by flag or in a file of their own."""
    return {*flags, *(() if name in NAMES else _own_values(name))}


def load_recipe(name: str, flags: Mapping[str, Any] | None = None) -> Recipe:
    """A named recipe or a TOML file, with command-line overrides."""
    values = _read(name) | {key: _from_flag(key, text) for key, text in (flags or {}).items()}
    recipe = Recipe(**{key: _checked(key, value) for key, value in values.items()})
    if recipe.width % (2 * recipe.heads) or recipe.heads % recipe.kv_heads:
        raise KhutwaError("width must be a multiple of 2 × heads, and heads of kv_heads.")
    if recipe.wandb not in ("offline", "online", "disabled"):
        raise KhutwaError(f"wandb must be offline, online or disabled, not {recipe.wandb!r}.")
    return recipe
