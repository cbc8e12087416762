"""Training text that is not a problem: a conversation, or plain text as one turn."""

from typing import NamedTuple

ASSISTANT, TEXT = "assistant", "text"  # the roles whose words are learnt


class Turn(NamedTuple):
    role: str
    content: str


class Conversation(NamedTuple):
    turns: tuple[Turn, ...]
