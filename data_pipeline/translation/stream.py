"""Rows in, the same rows out in order with their translations, while the engine is kept busy."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Generic, Protocol, TypeVar

from khutwa.data_pipeline.translation.memory import Memory
from khutwa.data_pipeline.translation.text_checks import Reason
from khutwa.data_pipeline.translation.translator import Reply, Translator

HELD = 20_000  # the most rows and texts that wait behind a slow one
FIRST_THREADS, GROWTH, RAMP_SECONDS = 32, 8, 10


class Judged(Protocol):
    @property
    def fault(self) -> Reason | None: ...


R = TypeVar("R")
V = TypeVar("V", bound=Judged)


@dataclass(slots=True)
class _Slot(Generic[V]):
    text: str
    again: bool = False
    verdict: V | None = None


class Stream(Generic[V]):
    """Threads only wait on the engine. All judging and storing is done by the one that iterates."""

    def __init__(
        self, translator: Translator, memory: Memory, judge: Callable[[str, Reply], V], retry: bool
    ) -> None:
        self._translator, self._memory, self._judge, self._retry = translator, memory, judge, retry
        self._flying: dict[str, _Slot[V]] = {}
        self._to_send: SimpleQueue[_Slot[V] | None] = SimpleQueue()
        self._received: SimpleQueue[tuple[_Slot[V], Reply] | BaseException] = SimpleQueue()
        self._recent: deque[float] = deque()  # when the replies of the last RAMP_SECONDS came
        self._threads = 0
        self._stopped = False

    def translate(self, rows: Iterable[tuple[R, list[str]]]) -> Iterator[tuple[R, list[V]]]:
        waiting: deque[tuple[R, list[_Slot[V]]]] = deque()
        held, ahead = 0, 2 * self._translator.threads * self._translator.batch
        rest = iter(rows)
        try:
            while True:
                if waiting and not self._is_pending(waiting[0][1]):
                    row, slots = waiting.popleft()
                    held -= 1 + len(slots)
                    yield row, [slot.verdict for slot in slots if slot.verdict is not None]
                elif len(self._flying) < ahead and held < HELD and (item := next(rest, None)):
                    waiting.append((item[0], [*map(self._ask, item[1])]))
                    held += 1 + len(item[1])
                elif waiting:
                    self._receive()
                else:
                    return
        finally:
            self._stopped = True
            for _ in range(self._threads):
                self._to_send.put(None)

    @staticmethod
    def _is_pending(slots: list[_Slot[V]]) -> bool:
        return any(slot.verdict is None for slot in reversed(slots))

    def _ask(self, text: str) -> _Slot[V]:
        if slot := self._flying.get(text):
            return slot
        if reply := self._memory.get(text):
            return _Slot(text, verdict=self._judge(text, reply))
        self._flying[text] = slot = _Slot[V](text)
        self._to_send.put(slot)
        return slot

    def _receive(self) -> None:
        self._add_threads()
        if isinstance(received := self._received.get(), BaseException):
            raise received
        slot, reply = received
        verdict = self._judge(slot.text, reply)
        if verdict.fault and self._retry and not slot.again:
            slot.again = True
            self._to_send.put(slot)
        else:
            self._memory.put(slot.text, reply)
            slot.verdict = verdict
            del self._flying[slot.text]

    def _add_threads(self) -> None:
        """No more are sent than about a minute's replies, or a slow server's queue times out."""
        if self._threads == self._translator.threads:
            return
        self._recent.append(now := time.monotonic())
        while self._recent[0] < now - RAMP_SECONDS:
            self._recent.popleft()
        while self._threads < min(
            self._translator.threads, FIRST_THREADS + GROWTH * len(self._recent)
        ):
            self._threads += 1
            threading.Thread(target=self._send, daemon=True).start()  # Ctrl-C waits for no reply

    def _send(self) -> None:
        try:
            while (slot := self._to_send.get()) and not self._stopped:
                slots = [slot]
                while len(slots) < self._translator.batch and not self._to_send.empty():
                    slots += filter(None, [self._to_send.get()])
                replies = self._translator.translate([(each.text, each.again) for each in slots])
                for pair in zip(slots, replies, strict=True):
                    self._received.put(pair)
        except BaseException as error:
            self._received.put(error)
