"""Rows in, the same rows out in order with their translations, while the engine is kept busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from khutwa.data_pipeline.translation.memory import Memory
from khutwa.data_pipeline.translation.model import Reply
from khutwa.data_pipeline.translation.text_checks import Reason
from khutwa.data_pipeline.translation.translators import Request, Translator

HELD = 20_000  # the most rows and texts that wait behind a slow one


class Judged(Protocol):
    @property
    def fault(self) -> Reason | None: ...


R = TypeVar("R")
V = TypeVar("V", bound=Judged)


@dataclass
class Stream(Generic[V]):
    translator: Translator
    memory: Memory
    judge: Callable[[str, Reply], V]
    retry: bool  # whether a text with a fault is sent once more
    # Rows hold a list for each text, which is empty until the verdict is in.
    flying: dict[str, list[V]] = field(default_factory=dict)

    def translate(self, rows: Iterable[tuple[R, list[str]]]) -> Iterator[tuple[R, list[V]]]:
        waiting: deque[tuple[R, list[list[V]]]] = deque()
        held, rest = 0, iter(rows)
        while True:
            has_room = len(self.flying) < self.translator.ahead and held < HELD
            if waiting and all(reversed(waiting[0][1])):
                row, verdicts = waiting.popleft()
                held -= 1 + len(verdicts)
                yield row, [verdict for (verdict,) in verdicts]
            elif has_room and (item := next(rest, None)):
                waiting.append((item[0], [*map(self._ask, item[1])]))
                held += 1 + len(item[1])
            elif waiting:
                self._receive()
            else:
                return

    def _ask(self, text: str) -> list[V]:
        if text not in self.flying:
            if reply := self.memory.get(text):
                return [self.judge(text, reply)]
            self.flying[text] = []
            self.translator.send(Request(text))
        return self.flying[text]

    def _receive(self) -> None:
        final: dict[str, Reply] = {}
        try:
            for (text, again), reply in self.translator.receive():
                verdict = self.judge(text, reply)
                if verdict.fault and self.retry and not again:
                    self.translator.send(Request(text, again=True))
                else:
                    final[text] = reply
                    self.flying.pop(text).append(verdict)
        finally:
            self.memory.put(final)
