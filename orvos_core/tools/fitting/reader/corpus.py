"""The labelled sentences, by split and source.

Real sentences may not be copied into the project. A `.labels` line has the hash of one, and its
marks over blanks.
"""

import gzip
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from orvos_core.query.reader.spans import Sentence, Tagged
from orvos_core.tools.fitting.reader.notation import from_line, to_line
from orvos_core.types.errors import OrvosError

FOLDER = Path(__file__).parents[4] / "data" / "reader"
_TRIALS = ("*/trials.jsonl", "cases/meaning.jsonl", "requests/readings.jsonl")
_TEST_ONLY = ("requests/test-only/*.txt", "people/sentences/*.txt")


def key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def real_sentences(data: Path) -> dict[str, str]:
    """Those that may be trained on, each with its source."""
    found: dict[str, str] = {}
    for path in sorted(data.glob("requests/train/*.txt")):
        for line in _lines(path):
            found.setdefault(" ".join(line.split()), path.stem)
    with gzip.open(data / "people/boxes.jsonl.gz", "rt", encoding="utf-8") as file:
        for row in map(json.loads, file):
            found.setdefault(" ".join(row["sentence"].split()), row["source"])
    return found


def scored_sentences(data: Path) -> set[str]:
    """All that anything is measured on, as `plain` gives them. None is ever trained on."""
    trials = [path for pattern in _TRIALS for path in data.glob(pattern)]
    trials += (FOLDER.parents[1] / "benchmarks").glob("events*.jsonl")
    rows = [json.loads(line) for path in trials for line in _lines(path)]
    texts = [row.get("query") or row["text"] for row in rows]
    texts += [line for one in _TEST_ONLY for path in data.glob(one) for line in _lines(path)]
    for path in data.glob("*/meta_expressions.json"):
        for video in json.loads(path.read_bytes())["videos"].values():
            texts += [one["exp"] for one in video["expressions"].values()]
    return set(map(plain, texts))


def blanked(tagged: Tagged) -> str:
    """As a line of a `.labels` file."""
    blanks = Sentence(" ".join("x" * len(tagged.sentence.words)))
    return f"{key(tagged.sentence.text)} {to_line(tagged._replace(sentence=blanks))}"


def read_split(split: str, data: Path) -> dict[str, list[Tagged]]:
    texts = {key(text): text for text in real_sentences(data)}
    return {path.stem: list(read_file(path, texts)) for path in sorted((FOLDER / split).iterdir())}


def read_file(path: Path, texts: dict[str, str]) -> Iterator[Tagged]:
    for number, line in enumerate(_lines(path), 1):
        try:
            if path.suffix != ".labels":
                yield from_line(line)
                continue
            hashed, marks = line.split(" ", 1)
            yield from_line(marks)._replace(sentence=Sentence(texts[hashed]))
        except ValueError as error:
            raise OrvosError(f"{path}, line {number}: {error}") from None
        except KeyError:
            raise OrvosError(f"{path}, line {number}: the data lacks this sentence") from None


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
