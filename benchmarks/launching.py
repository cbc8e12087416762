"""Runs a training script as a process of its own, and measures it."""

import os
import subprocess
import sys
import time
from pathlib import Path

from khutwa.reasoning.errors import KhutwaError

SFT = Path(__file__).parent.parent / "train" / "sft.py"


def launch(*words: object) -> tuple[float, float, int, str]:
    """Runs Python. Gives its seconds, those to its first step, its peak bytes and last line."""
    start, first, line = time.monotonic(), 0.0, ""
    command = [sys.executable, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            first = first or (time.monotonic() - start) * line.startswith("step 1/")
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise KhutwaError(f"{words[0]} failed; its error is above.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.monotonic() - start, first, peak, line
