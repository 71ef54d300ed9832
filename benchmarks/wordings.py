"""How many paraphrases of each relation `select` reads as it reads the plain wording.

    python benchmarks/wordings.py [FILE.csv]...

A language model wrote five for each relation without sight of the parser. wordings.csv holds the
three that the parser was written for, and wordings_aside.csv the two that were kept from it.
"""

import csv
import json
import sys
from dataclasses import replace
from pathlib import Path

from orvos_core.reasoners.select.language.nouns import Phrase
from orvos_core.reasoners.select.language.parsing import parse
from orvos_core.reasoners.select.language.query import Query, UnsupportedError

FILES = [str(Path(__file__).with_name(name)) for name in ("wordings.csv", "wordings_aside.csv")]


def outcome(wording: str, canonical: str) -> str:
    """`wordy` has the right conditions, and spare words in what the judge is asked."""
    try:
        query, plain = parse(wording), parse(canonical)
    except UnsupportedError:
        return "refused"
    return (
        "same"
        if plain in (query, _swapped(query))
        else "wordy"
        if _bare(query) == plain
        else "misread"
    )


def _swapped(query: Query) -> Query:
    """Between A and B is between B and A."""
    relation = query.relation and replace(query.relation, anchors=query.anchors[::-1])
    return replace(query, relation=relation)


def _bare(query: Query) -> Query:
    relation = query.relation
    if relation:
        relation = replace(relation, anchors=tuple(map(_bare, relation.anchors)))
    name = Phrase.of(query.description).name
    return replace(query, description=name, leaning=None, relation=relation)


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
