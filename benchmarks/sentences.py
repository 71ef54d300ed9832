"""How many of other people's sentences are refused, and how long one takes to parse.

    python benchmarks/sentences.py FILE.txt... [--sample 200] [--seed 0]

Each file holds one sentence a line. `--sample` also prints the readings of that many, drawn from
all the files, to be checked. The first line has the time and memory that starting takes.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from orvos_core.query.parsing import parse
from orvos_core.types.errors import UnsupportedQueryError


def measure(sentences: list[str]) -> tuple[dict[str, float], list[str]]:
    """The figures, and each sentence with its reading or its refusal."""
    readings, times_ms, refused = [], [], 0
    for sentence in sentences:
        start = time.perf_counter()
        try:
            readings.append(f"{sentence} => {parse(sentence)}")
        except UnsupportedQueryError as error:
            readings.append(f"{sentence} => REFUSED: {error}")
            refused += 1
        times_ms.append(1000 * (time.perf_counter() - start))
    figures = {
        "sentences": len(sentences),
        "refused_percent": round(100 * refused / len(sentences), 1),
        "median_ms": round(statistics.median(times_ms), 1),
        "most_ms": round(max(times_ms), 1),
    }
    return figures, readings


def starting() -> dict[str, float]:
    """With a slip and a plural, so that all of the reader is loaded."""
    text, before = "the mgus on the left", psutil.Process().memory_info().rss
    parse(text)
    added_mb = (psutil.Process().memory_info().rss - before) / 1e6
    start = time.perf_counter()
    command = [sys.executable, "-m", "orvos_core.cli", "parse", text]
    subprocess.run(command, check=True, capture_output=True)
    return {"command_s": round(time.perf_counter() - start, 2), "added_mb": round(added_mb)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(json.dumps(starting()))
    everything = []
    for file in options.files:
        figures, readings = measure(file.read_text().splitlines())
        print(json.dumps({"file": file.name} | figures))
        everything += readings
    size = min(options.sample, len(everything))
    for reading in random.Random(options.seed).sample(everything, size):
        print(reading)


if __name__ == "__main__":
    main()
