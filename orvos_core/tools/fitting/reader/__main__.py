"""python -m orvos_core.tools.fitting.reader fit|score|doubts DATA_FOLDER"""

import json
from pathlib import Path

import typer

from orvos_core.query.reader.model import WEIGHTS_FILE, Reader
from orvos_core.tools.fitting.reader import corpus, scoring
from orvos_core.tools.fitting.reader.notation import to_line

app = typer.Typer(add_completion=False)


@app.command()
def fit(
    data: Path,
    out: Path = WEIGHTS_FILE,
    base: str = "intfloat/e5-small-v2",
    layers: int = 10,
    sentences: int = 360_000,
) -> None:
    """Train the reader, and calibrate its confidence."""
    from orvos_core.tools.fitting.reader import fit

    fit.fit(data, out, base, layers, sentences)


@app.command()
def score(
    data: Path, split: str = "test", weights: Path = WEIGHTS_FILE, failures: bool = False
) -> None:
    """Score each source of a split."""
    reader, every = Reader.load(weights), []
    for source, labels in corpus.read_split(split, data).items():
        every += (results := scoring.judged(reader, labels))
        for label, reading, agrees in results if failures else ():
            if not agrees:
                print(f"{to_line(label)}\n{to_line(reading.tagged)}  {reading.confidence:.2f}\n")
        print(json.dumps({"source": source} | scoring.shares(results)))
    print(json.dumps(scoring.shares(every) | {"agreeing": scoring.reliability(every)}))


@app.command()
def doubts(texts: Path, count: int = 500, weights: Path = WEIGHTS_FILE) -> None:
    """Print the lines of a file that the reader is least sure of, with its labels to correct."""
    lines = filter(None, map(str.strip, texts.read_text(encoding="utf-8").splitlines()))
    readings = map(Reader.load(weights).read, lines)
    for reading in sorted(readings, key=lambda one: one.confidence)[:count]:
        print(to_line(reading.tagged))


if __name__ == "__main__":
    app()
