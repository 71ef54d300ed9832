"""How many paraphrases of each relation are read as its plain wording is.

    python benchmarks/wordings.py [FILE.csv]...

A language model wrote five for each relation without sight of the reader. wordings.csv holds the
three that the reader is trained on, and wordings_aside.csv the two that are kept from it.
"""

import csv
import json
import sys
from pathlib import Path
from typing import Any

from orvos_core.query.parsing import parse
from orvos_core.types.errors import UnsupportedQueryError

FILES = [str(Path(__file__).with_name(name)) for name in ("wordings.csv", "wordings_aside.csv")]


def outcome(wording: str, canonical: str) -> str:
    """`wordy` has the right conditions, and spare words in what the vision models are asked."""
    try:
        said, plain = (parse(text).target.model_dump() for text in (wording, canonical))
    except UnsupportedQueryError:
        return "refused"
    if _without(said, "soft") == _without(plain, "soft"):
        return "same"
    spare = ("soft", "looks", "details", "preferences")
    return "wordy" if _without(said, *spare) == _without(plain, *spare) else "misread"


def _without(node: Any, *fields: str) -> Any:
    """A soft rank and a strict one name the same order, and between A and B is between B and A."""
    if not isinstance(node, dict):
        return node
    if "preferences" in fields and node["op"] == "filter" and node["soft"]:
        return _without(node["of"], *fields)
    kept = {key: _without(value, *fields) for key, value in node.items() if key not in fields}
    if "anchors" in node:
        kept["anchors"] = sorted((_without(anchor, *fields) for anchor in node["anchors"]), key=str)
    return kept


def measure(path: str) -> dict[str, object]:
    rows = list(csv.DictReader(Path(path).read_text().splitlines()))
    outcomes = {row["wording"]: outcome(row["wording"], row["canonical"]) for row in rows}
    others = {
        kind: [wording for wording in outcomes if outcomes[wording] == kind]
        for kind in ("wordy", "refused", "misread")
    }
    return {
        "file": Path(path).name,
        "of": len(rows),
        "same": [*outcomes.values()].count("same"),
    } | others


if __name__ == "__main__":
    for file in sys.argv[1:] or FILES:
        print(json.dumps(measure(file)))
