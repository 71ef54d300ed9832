"""ByteTrack, from `trackers`, on the boxes that the scene is given."""

import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

from orvos_core.datasets.tracked import SCORED_PERIOD_S

THRESHOLDS = 0.3, 0.5, 0.7
"""Its defaults were set for another detector's scores, so it is given the best of these."""
MEMORY_S = 60
"""As long as the scene's."""


def byte_track(detected, threshold):
    tracker = ByteTrackTracker(
        lost_track_buffer=30 * MEMORY_S,  # In frames at 30 Hz, whatever the rate.
        frame_rate=1 / SCORED_PERIOD_S,
        track_activation_threshold=threshold,
        high_conf_det_threshold=threshold,
        minimum_consecutive_frames=1,
    )
    listed = []
    for rows in (np.reshape(rows, (-1, 5)) for rows in detected):
        found = tracker.update(sv.Detections(rows[:, 1:], confidence=rows[:, 0]))
        pairs = zip(found.tracker_id, found.xyxy, strict=True)
        listed.append([(id_, *box) for id_, box in pairs if id_ >= 0])
    return listed
