"""The entry point of `accelerate launch train/sft.py`."""

import typer

from khutwa.reasoning.errors import short_errors
from khutwa.train.command import RECIPE_FLAGS, train

if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings=RECIPE_FLAGS)(train)
    with short_errors():
        app()
