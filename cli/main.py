"""The `khutwa` command. Heavy libraries load inside the commands that need them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from khutwa.cli import translate
from khutwa.cli.flags import AsJson, Column, Hub, Server
from khutwa.data_pipeline import builtin
from khutwa.data_pipeline.readers import Layout
from khutwa.data_pipeline.sources import load_source
from khutwa.engines.completion import EngineName
from khutwa.reasoning.arabic import WORDS
from khutwa.reasoning.errors import short_errors
from khutwa.reasoning.files import require_unused
from khutwa.train import command

app = typer.Typer(
    help="Train, score and chat with a small Arabic maths reasoning model.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
data = typer.Typer(help="Build and check data.", no_args_is_help=True)
app.add_typer(data, name="data")
app.add_typer(translate.app, name="translate")
app.command(context_settings=command.RECIPE_FLAGS)(command.train)
app.command(context_settings=command.RECIPE_FLAGS)(command.tokenizer)

Source = Annotated[str, typer.Argument(help="A problem file, a named set or a hub dataset.")]
Model = Annotated[
    str | None, typer.Option(help="A checkpoint or a hub model; else the shipped one.")
]
Calculator = Annotated[bool, typer.Option("--calculator", help="Fill in each result exactly.")]
Votes = Annotated[int, typer.Option(min=1, max=128, help="Vote among this many sampled replies.")]
Engine = Annotated[EngineName, typer.Option(help="What runs the model.")]
LISTED_ROWS = 20


@data.command()
def scratchpad(out: Annotated[Path, typer.Option(help="A new folder.")]) -> None:
    """Write the arithmetic scratchpad corpus, verified and audited."""
    from khutwa.data_pipeline.scratchpad_corpus import write_corpus

    print(json.dumps(write_corpus(out), indent=2))


@data.command()
def problems(
    out: Annotated[Path, typer.Option(help="A new JSON Lines file.")],
    count: Annotated[int, typer.Option(min=1)] = 1000,
    seed: int = 0,
    slips: Annotated[bool, typer.Option("--slips", help="Add hasty spelling.")] = False,
) -> None:
    """Write fresh Arabic problems with their steps."""
    builtin.write_problems(count, seed, out, slips)
    print(f"Wrote {count:,} problems to {out}.")


@data.command()
def check(
    source: Source,
    question_column: Column = None,
    answer_column: Column = None,
    thinking_column: Column = None,
    equation_column: Column = None,
    split: Hub = None,
    revision: Hub = None,
    as_json: AsJson = False,
) -> None:
    """Verify each row's steps and answer. Exits with 1 if any row has a fault."""
    columns = (question_column, answer_column, thinking_column, equation_column)
    found = load_source(source, Layout(*columns, split, revision))
    faulty = {row.number: row.fault for row in found.rows if row.fault}
    if as_json:
        counts = {"rows": len(found.rows), "sound": len(found.problems), "faults": found.faults}
        print(json.dumps({**counts, "faulty_rows": faulty}))
    else:
        print(found.summary())
        _list_rows(faulty)
    raise typer.Exit(bool(faulty))


@data.command()
def decontaminate(
    source: Source,
    against: Annotated[list[str], typer.Option(help="A test set; may be repeated.")],
    out: Annotated[Path | None, typer.Option(help="A new folder for the rows.")] = None,
    question_column: Column = None,
    answer_column: Column = None,
    split: Hub = None,
    revision: Hub = None,
    as_json: AsJson = False,
) -> None:
    """Find the rows that overlap a test set once numbers and names are masked, and drop them."""
    from khutwa.data_pipeline.decontamination import find_overlaps, write_apart

    if out:
        require_unused(out)
    layout = Layout(question_column, answer_column, split=split or "train", revision=revision)
    found = load_source(source, layout, need_steps=False)
    overlaps = find_overlaps(found, [load_source(name, need_steps=False) for name in against])
    if out:
        write_apart(found, overlaps, out)
    if as_json:
        listed = {number: overlap._asdict() for number, overlap in overlaps.items()}
        print(json.dumps({"rows": len(found.rows), "overlaps": listed}))
        return
    print(f"{found.source}: {len(overlaps):,} of {len(found.rows):,} rows overlap a test set")
    _list_rows(overlaps)
    if out:
        print(f"The other rows are in {out / 'kept.jsonl'}, and these in {out / 'removed.jsonl'}.")


def _list_rows(rows: Mapping[int, object]) -> None:
    for number in list(rows)[:LISTED_ROWS]:
        print(f"row {number}: {rows[number]}")
    if len(rows) > LISTED_ROWS:
        print("--json lists the rest.")


@app.command("eval")
def score(
    source: Source,
    model: Model = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for a full report.")] = None,
    calculator: Calculator = False,
    votes: Votes = 1,
    engine: Engine = EngineName.AUTO,
    server: Server = None,
    variants: Annotated[bool, typer.Option(help="Also try other numbers and names.")] = True,
    question_column: Column = None,
    answer_column: Column = None,
    equation_column: Column = None,
    split: Hub = None,
    revision: Hub = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model's accuracy."""
    if out:
        require_unused(out)
    layout = Layout(question_column, answer_column, None, equation_column, split, revision)
    problem_set = load_source(source, layout, need_steps=False).usable()
    from khutwa.data_pipeline.decontamination import trained_wordings
    from khutwa.eval.evaluation import evaluate
    from khutwa.eval.results import Mode
    from khutwa.model.engine_choice import for_many
    from khutwa.model.solver import Solver

    solver = Solver.load(model, for_many(engine), server)
    name = model or ("the server's model" if server else "shipped")
    mode = Mode(name, solver.engine.name, calculator, votes)
    results = evaluate(solver, problem_set, mode, out, variants, trained_wordings(source))
    print(json.dumps(asdict(results)) if as_json else results)


@app.command()
def compare(first: Path, second: Path, as_json: AsJson = False) -> None:
    """Compare two folders from `khutwa eval --out` with a paired test."""
    from khutwa.eval import comparison

    outcome = comparison.compare(first, second)
    print(json.dumps(asdict(outcome)) if as_json else outcome)


@app.command(context_settings={"ignore_unknown_options": True})  # a question may begin with -
def ask(
    question: str,
    model: Model = None,
    calculator: Calculator = False,
    votes: Votes = 1,
    engine: Engine = EngineName.AUTO,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Solve one problem."""
    from khutwa.model.solver import Solver

    reply = Solver.load(model, engine, server).solve(question, calculator, votes)
    if as_json:
        names = ("answer", "predicted", "thinking", "conclusion", "checked", "sure", "confidence")
        fields = {name: getattr(reply, name) for name in names}
        print(json.dumps({**fields, "calculator": calculator}, ensure_ascii=False))
    elif reply.declined:
        print(reply.conclusion)
    elif reply.sure:
        print(reply.thinking, reply.conclusion, sep="\n")
        print("(A calculator filled in the results.)\n" * calculator, end="")
    else:
        doubt = "The model doubts these steps" if reply.checked else "These steps do not check out"
        print(
            reply.thinking or reply.conclusion,
            WORDS["unsure"],
            f"(I am not sure. {doubt}.)",
            sep="\n",
        )


@app.command()
def space(
    model: Model = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 7860,
    engine: Engine = EngineName.AUTO,
    server: Server = None,
) -> None:
    """Serve the chat on 127.0.0.1."""
    from khutwa.model.solver import Solver
    from khutwa.space.app import serve

    serve(Solver.load(model, engine, server), port)


class Format(StrEnum):
    HF = "hf"
    INT8 = "int8"
    GGUF = "gguf"
    SPACE = "space"


@app.command()
def export(
    kind: Format,
    out: Annotated[Path, typer.Option(help="A new folder, or for gguf a new file.")],
    model: Annotated[str | None, typer.Option(help="A checkpoint; else the shipped one.")] = None,
    push: Annotated[str | None, typer.Option(help="Also upload it to this hub repository.")] = None,
) -> None:
    """Write a stock checkpoint with its card, int8 shards, a GGUF file, or a Space folder."""
    from khutwa.model import export
    from khutwa.space.export import export_space

    if kind in (Format.HF, Format.INT8):
        export.export_hf(model, out, packed=kind == Format.INT8)
    else:
        (export.export_gguf if kind == Format.GGUF else export_space)(model, out)
    print(f"Wrote {out}.")
    if push:
        print(f"Uploaded it to {export.push(out, push, space=kind == Format.SPACE)}.")


def main() -> None:
    with short_errors():
        app()
