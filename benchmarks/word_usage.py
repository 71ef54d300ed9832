"""Writes usage.txt, the word counts by which the parser chooses between corrections of a slip.

    python benchmarks/word_usage.py BOXES.jsonl.gz > orvos_core/query/language/usage.txt

Each line of the input is a JSON object with a `sentence`. Only dictionary words are counted, and
others that are too common to be slips.
"""

import gzip
import json
import sys
from collections import Counter

from orvos_core.query.language.spelling import in_dictionary

FEWEST, FEWEST_UNLISTED = 5, 60

if __name__ == "__main__":
    with gzip.open(sys.argv[1], "rt") as lines:
        counts = Counter(word for line in lines for word in json.loads(line)["sentence"].split())
    print("# Word counts in RefCOCO, RefCOCO+ and RefCOCOg, written by benchmarks/word_usage.py.")
    for word, count in sorted(counts.items()):
        if word.isalpha() and count >= (FEWEST if in_dictionary(word) else FEWEST_UNLISTED):
            print(word, count)
