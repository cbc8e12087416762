import time

import pytest

from khutwa.engines.completion import Completion
from khutwa.model.solver import Solver


class ScriptedEngine:
    """Writes `text` a character at a time, whatever it is asked."""

    name, batch = "scripted", 1

    def __init__(self):
        self.script("")

    def script(self, text, chance=1.0, pause=0.0):
        self.text, self.chance, self.pause = text, chance, pause
        self.prompts, self.written = [], 0

    def stream(self, prompt, sampling):
        self.prompts.append(prompt)
        text = self.text
        for end in range(1, len(text) + 1):
            time.sleep(self.pause)
            self.written = end
            yield Completion(text[:end], self.chance)


@pytest.fixture(scope="module")
def scripted():
    return Solver(ScriptedEngine())
