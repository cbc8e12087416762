"""The error that users can mend themselves, and how commands report it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class KhutwaError(Exception):
    """Names a cause and its remedy."""


@contextmanager
def short_errors() -> Iterator[None]:
    """Turns bad input and file-system trouble into one message and a failing exit status."""
    try:
        yield
    except (KhutwaError, OSError) as error:
        sys.exit(f"khutwa: {error}")
