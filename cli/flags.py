"""Flags that several commands have."""

from typing import Annotated

import typer

Column = Annotated[str | None, typer.Option(help="The column's name, if not the usual one.")]
Hub = Annotated[str | None, typer.Option(help="Of a hub dataset.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Server = Annotated[str | None, typer.Option(help="An OpenAI-compatible http://HOST:PORT/v1.")]
