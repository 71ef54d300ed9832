"""Fits the presence gate and the ranker, and writes orvos_core/query/ranker.safetensors.

    python -m orvos_core.tools.fitting.ranker BOXES.jsonl.gz COCO_FOLDER [--cache DIR]

Every figure printed is of photos left out of the fit that it comes from.
"""

import argparse
from pathlib import Path

from orvos_core import Segmenter
from orvos_core.query.weights import WEIGHTS_FILE, Weights
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.tools.fitting.ranker import gates, geometry, photos, ranking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", type=Path)
    parser.add_argument("coco", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE)
    args = parser.parse_args()

    sentences = list(geometry.examples(args.boxes))
    trial = geometry.fit([one for one in sentences if one.image_id % 10])
    right = geometry.accuracy([one for one in sentences if not one.image_id % 10], *trial)
    print(f"Geometry alone, {len(sentences)} sentences: {right:.1%} right among true boxes")

    reasoner = Segmenter.load("cpu", cache=args.cache).models.reasoner
    assert isinstance(reasoner, SelectReasoner)
    questions = list(photos.questions(args.coco, reasoner))
    weights = Weights(gates.fit_all(questions), *geometry.fit(sentences))
    ranking.fit_support(questions, ranking.fit(questions, weights)).write(args.out)


if __name__ == "__main__":
    main()
