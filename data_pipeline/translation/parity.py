"""Whether a quantised model translates as its parent does."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

from khutwa.data_pipeline.translation.chat_source import ChatSource
from khutwa.data_pipeline.translation.chats import Chats, chunks_of, judge, split_conversation
from khutwa.data_pipeline.translation.memory import Memory
from khutwa.data_pipeline.translation.model import Model, Reply
from khutwa.data_pipeline.translation.stream import Stream
from khutwa.data_pipeline.translation.translators import translator_for
from khutwa.reasoning.errors import KhutwaError

DIVERGED = (
    60  # a chunk's chrF below which it says something else, rather than the same in other words
)
LEAST_CHRF, MOST_DIVERGED = 90, 0.01
PARTS_READ = 32


@dataclass(frozen=True)
class Parity:
    model: str
    parent: str
    chunks: int
    chrf: float
    diverged: int
    failed: int  # chunks that the checks refuse
    parent_failed: int
    passed: bool

    def __str__(self) -> str:
        return (
            f"{self.model} against {self.parent}: chrF {self.chrf:.1f}; {self.diverged} of "
            f"{self.chunks} chunks diverged. The checks refused {self.failed} of its chunks and "
            f"{self.parent_failed} of the parent's. {'Passed' if self.passed else 'Failed'}."
        )


def _spread(items: list[str], count: int) -> list[str]:
    return [items[i * len(items) // count] for i in range(count)] if len(items) > count else items


def sample_chunks(source: ChatSource, count: int) -> list[str]:
    """Distinct ones, from all over the source."""
    with tempfile.TemporaryDirectory() as scratch:
        rows, _ = source.open(Path(scratch))
        step = max(1, rows.parts // PARTS_READ) if len(rows) > 4 * count else 1
        conversations = (
            split_conversation(row.cells[source.column])
            for row in rows.read(range(0, rows.parts, step))
            if row.row_id % rows.part_rows < max(rows.part_rows // 8, count // 8)
        )
        texts = dict.fromkeys(chunk.text for each in conversations for chunk in chunks_of(each))
    return _spread([*texts], count)


def _translate(model: Model, texts: list[str]) -> list[Reply]:
    with closing(translator_for(model)) as translator, closing(Memory()) as memory:
        stream = Stream(translator, memory, lambda _, reply: reply, retry=False)
        return next(stream.translate([(None, texts)]))[1]


def _replies(model: Model, texts: list[str]) -> list[Reply]:
    if model.server:
        return _translate(model, texts)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # its end frees the GPU for the next
        return pool.submit(_translate, model, texts).result()


def compare(source: ChatSource, model: Model, parent: Model, count: int) -> Parity:
    try:
        from sacrebleu.metrics.chrf import CHRF
    except ImportError as error:
        raise KhutwaError('This needs sacrebleu. Run pip install ".[translate]".') from error
    model = model.settled(*Chats.usual_model)
    parent = replace(parent, style=model.style).settled(*Chats.usual_model)
    if (model.name, model.server) == (parent.name, parent.server):
        raise KhutwaError("The two models are the same. Give --parent or --parent-server.")
    if not (texts := sample_chunks(source, count)):
        raise KhutwaError(f"{source.name} has no English prose to compare them on.")
    sides = [_replies(each, texts) for each in (model, parent)]
    ours, theirs = ([reply.text for reply in side] for side in sides)
    failed, parent_failed = (sum(bool(v.fault) for v in map(judge, texts, side)) for side in sides)
    metric = CHRF()
    chrf = metric.corpus_score(ours, [theirs]).score
    diverged = sum(
        one != other and metric.sentence_score(one, [other]).score < DIVERGED
        for one, other in zip(ours, theirs, strict=True)
    )
    # Two models that fail alike, as by echoing the English, agree and prove nothing.
    passed = (
        chrf >= LEAST_CHRF and diverged <= MOST_DIVERGED * len(texts) and 2 * failed < len(texts)
    )
    return Parity(
        model.label,
        parent.label,
        len(texts),
        round(chrf, 2),
        diverged,
        failed,
        parent_failed,
        passed,
    )
