"""How many of other people's sentences are refused, and how long one takes to parse.

    python benchmarks/sentences.py FILE.txt... [--lines odd|even] [--sample 200] [--seed 0]

Each file holds one sentence a line. The parser was written with the odd lines in view. `--sample`
also prints that many readings, drawn from all the files, to check that no condition is dropped.
"""

import argparse
import json
import random
import statistics
import time
from pathlib import Path

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query.parsing import parse

LINES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}


def measure(sentences: list[str]) -> tuple[dict[str, float], list[str]]:
    """The figures, and each sentence that was not refused with its reading."""
    readings, times_ms = [], []
    for sentence in sentences:
        start = time.process_time()
        try:
            readings.append(f"{sentence} => {parse(sentence)}")
        except UnsupportedQueryError:
            continue
        finally:
            times_ms.append(1000 * (time.process_time() - start))
    figures = {
        "sentences": len(sentences),
        "refused_percent": round(100 * (1 - len(readings) / len(sentences)), 1),
        "median_cpu_ms": round(statistics.median(times_ms), 1),
        "most_cpu_ms": round(max(times_ms), 1),
    }
    return figures, readings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--lines", choices=LINES, default="all")
    parser.add_argument("--sample", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    first, _ = measure(["the mgu on the left"])
    print(json.dumps({"first_call_cpu_ms": first["most_cpu_ms"]}))
    everything = []
    for file in options.files:
        figures, readings = measure(file.read_text().splitlines()[LINES[options.lines]])
        print(json.dumps({"file": file.name} | figures))
        everything += readings
    size = min(options.sample, len(everything))
    for reading in random.Random(options.seed).sample(everything, size):
        print(reading)


if __name__ == "__main__":
    main()
