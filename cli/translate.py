"""The `khutwa translate` commands."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from khutwa.cli.flags import AsJson, Column, Hub, Server
from khutwa.data_pipeline.readers import Layout
from khutwa.data_pipeline.translation.model import PARALLEL, TIMEOUT, Model, Style
from khutwa.data_pipeline.translation.placement import Executor, Placement

app = typer.Typer(help="Translate English datasets into Arabic.", no_args_is_help=True)
say = partial(print, flush=True)

Out = Annotated[Path, typer.Option(help="A new folder, or that of a job to resume.")]
Name = Annotated[str | None, typer.Option(help="Else the one that the server lists.")]
Prompt = Annotated[Style | None, typer.Option(help="Else chosen by the model's name.")]
Parallel = Annotated[
    int, typer.Option(min=1, max=4096, help="A worker's requests to a server at once.")
]
Timeout = Annotated[float, typer.Option(min=0.01, help="Seconds to wait for a reply.")]
Where = Annotated[Executor, typer.Option(help="Where the workers run.")]
Workers = Annotated[int, typer.Option(min=1, max=1000, help="Processes; with vLLM, a GPU each.")]
Sbatch = Annotated[list[str] | None, typer.Option(help="key=value for Slurm; may be repeated.")]
Conversations = Annotated[str, typer.Argument(help="A file, a folder or a hub dataset.")]


@app.command()
def gsm8k(
    source: Annotated[str, typer.Argument(help="gsm8k, a file or a hub dataset.")],
    out: Out,
    sample: Annotated[int, typer.Option(min=1, help="The most rows to translate.")] = 150_000,
    floor: Annotated[int, typer.Option(min=0, help="Rows that each pattern gets first.")] = 13,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    model: Name = None,
    server: Server = None,
    prompt: Prompt = None,
    parallel: Parallel = PARALLEL,
    timeout: Timeout = TIMEOUT,
    executor: Where = Executor.LOCAL,
    workers: Workers = 1,
    sbatch: Sbatch = None,
    question_column: Column = None,
    answer_column: Column = None,
    thinking_column: Column = None,
    config: Hub = None,
    split: Hub = None,
    revision: Hub = None,
) -> None:
    """Sample maths problems by pattern, translate them, and keep those that pass the checks."""
    from khutwa.data_pipeline.translation.gsm8k import Gsm8k
    from khutwa.data_pipeline.translation.job import translate

    layout = Layout(question_column, answer_column, thinking_column, None, split, revision, config)
    translator = Model(model, server, prompt, parallel, timeout)
    placement = Placement(executor, workers, tuple(sbatch or ()))
    translate(Gsm8k(source, layout, sample, floor, seed), out, translator, placement, say)


@app.command()
def chats(
    source: Conversations,
    out: Out,
    model: Name = None,
    server: Server = None,
    prompt: Prompt = None,
    parallel: Parallel = PARALLEL,
    timeout: Timeout = TIMEOUT,
    executor: Where = Executor.LOCAL,
    workers: Workers = 1,
    sbatch: Sbatch = None,
    messages_column: str = "messages",
    config: Hub = None,
    split: Hub = None,
    revision: Hub = None,
) -> None:
    """Translate the prose of conversations, leaving code, LaTeX and tags as they are."""
    from khutwa.data_pipeline.translation.chat_source import ChatSource
    from khutwa.data_pipeline.translation.chats import Chats
    from khutwa.data_pipeline.translation.job import translate

    dataset = Chats(ChatSource(source, config, split, revision, messages_column).with_defaults())
    placement = Placement(executor, workers, tuple(sbatch or ()))
    translate(dataset, out, Model(model, server, prompt, parallel, timeout), placement, say)


@app.command()
def parity(
    source: Conversations,
    model: Name = None,
    server: Server = None,
    parent: Annotated[str | None, typer.Option(help="The model that it was made from.")] = None,
    parent_server: Annotated[str | None, typer.Option(help="Else the same as --server.")] = None,
    chunks: Annotated[int, typer.Option(min=1, max=20_000)] = 510,
    prompt: Prompt = None,
    parallel: Parallel = PARALLEL,
    timeout: Timeout = TIMEOUT,
    messages_column: str = "messages",
    config: Hub = None,
    split: Hub = None,
    revision: Hub = None,
    as_json: AsJson = False,
) -> None:
    """Check a quantised model against its parent by chrF. Exits with 1 if they differ."""
    from khutwa.data_pipeline.translation.chat_source import ChatSource
    from khutwa.data_pipeline.translation.parity import compare

    result = compare(
        ChatSource(source, config, split, revision, messages_column).with_defaults(),
        Model(model, server, prompt, parallel, timeout),
        Model(parent, parent_server or server, None, parallel, timeout),
        chunks,
    )
    print(json.dumps(asdict(result)) if as_json else result)
    raise typer.Exit(not result.passed)
