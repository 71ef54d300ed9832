"""Plays a video at its real rate through a live stream, and reports how it kept up.

python benchmarks/live.py VIDEO QUERY [MODEL]
"""

import json
import sys
import time

import numpy as np

from orvos_core import Segmenter, State
from orvos_core.media.sources import in_real_time, open_footage


def measure(video: str, query: str, model: str = "auto") -> dict[str, object]:
    footage = open_footage(video)
    steps_s, answered = [], []
    with Segmenter.load(model).stream(query, "live") as stream:
        for rgb, stamp_s in in_real_time(footage.frames):
            start = time.perf_counter()
            result = stream.step(rgb, stamp_s)
            _ = result.mask
            steps_s.append(time.perf_counter() - start)
            if result.state is not State.SEARCHING:
                answered.append((stamp_s, result.present, result.reasoned_age, result.tracked_age))
    if not answered:
        sys.exit("the video ended before the first answer")
    stamps, present, reasoned_ages, tracked_ages = zip(*answered, strict=True)
    figures = {
        "step_p95_over_frame_period": np.percentile(steps_s, 95) * footage.fps,
        "first_answer_s": stamps[0],
        "present_after_it": np.mean(present),
        "median_reasoned_age_s": np.median(reasoned_ages),
        "median_tracked_age_s": np.median(tracked_ages),
        "max_tracked_age_s": np.max(tracked_ages),
    }
    return {name: round(float(value), 2) for name, value in figures.items()}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
