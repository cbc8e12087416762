"""Peak memory of fine-tuning on ten times the rows.

Run as `python benchmarks/memory.py [ROWS]`. `ratio` is the peak at ROWS (100,000 by default) over
the peak at ten times as many: 1 is flat.
"""

import json
import sys
import tempfile
from pathlib import Path
from random import Random

from launching import SFT, launch

QUESTION = "في المخزن {} صندوقا، ووصل {} صندوقا. كم صندوقا في المخزن الآن؟"


def main(rows: int = 100_000) -> None:
    peaks, rng = [], Random(0)
    print(f"{'rows':>10}{'seconds':>9}{'peak GB':>9}")
    for count in (rows, 10 * rows):
        with tempfile.TemporaryDirectory() as folder:
            with (sheet := Path(folder, "sheet.csv")).open("w", encoding="utf-8") as file:
                print("question,equation", file=file)
                for a, b in ((rng.randint(11, 999), rng.randint(11, 999)) for _ in range(count)):
                    print(f"{QUESTION.format(a, b)},{a}+{b}", file=file)
            flags = ["--init", "shipped", "--data", sheet, "--out", Path(folder, "run")]
            plain = ["--max-steps", 10, "--compile", "false", "--wandb", "disabled"]
            seconds, _, peak, _ = launch(SFT, *flags, *plain)
        peaks.append(peak)
        print(f"{count:>10,}{seconds:>9.0f}{peak / 1e9:>9.3f}", flush=True)
    print(json.dumps({"ratio": round(peaks[0] / peaks[1], 3)}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
