"""A tracker's lists against a clip's true tracks. HOTA, IDF1 and id switches are TrackEval's."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects
from scipy.optimize import linear_sum_assignment
from trackeval.metrics import CLEAR, HOTA, Identity

from orvos_core.datasets.tracked import ARM, GRIPPER, SCORED_PERIOD_S, SCREEN
from orvos_core.types.geometry import Box, pairwise_ious

LEAST_PIXELS = 150
"""A thing that shows fewer is out of sight, and a box on it is neither right nor wrong."""
MATCH_IOU = 0.5
UNSCORED_SHARE = 0.3
"""Of a box that fits no thing. An arm fills about that much of its own box."""
LEAST_HELD_S, LEAST_ABSENCE_S = 1.0, 2.5
METRICS = HOTA(), Identity({"PRINT_CONFIG": False}), CLEAR({"PRINT_CONFIG": False})


class Compared(NamedTuple):
    """One frame."""

    things: np.ndarray
    ids: np.ndarray
    ious: np.ndarray
    matched: dict[int, int]
    """The id on each thing that has one."""
    entries: int
    real: int
    """Here the robot and the screen count, and so do the entries on them."""


def compared(truth, listed):
    pixels, places = np.bincount(truth.ravel(), minlength=ARM + 1), find_objects(truth)
    things = np.flatnonzero(pixels[1:SCREEN] >= LEAST_PIXELS) + 1
    true = [(x.start, y.start, x.stop, y.stop) for y, x in (places[n - 1] for n in things)]
    rows = np.reshape(listed, (-1, 5)).astype(float)
    ious = pairwise_ious(np.reshape(true, (-1, 4)).astype(float), rows[:, 1:])
    pairs = zip(*linear_sum_assignment(-ious * (ious >= MATCH_IOU)), strict=True)
    columns = {things[row]: column for row, column in pairs if ious[row, column] >= MATCH_IOU}
    is_unscored = ~np.isin(truth, [0, *things])
    kept = [
        column
        for column, row in enumerate(rows)
        if column in columns.values() or is_unscored[Box(*row[1:]).slices].mean() < UNSCORED_SHARE
    ]
    ids = rows[:, 0].astype(int)
    matched = {thing: ids[column] for thing, column in columns.items()}
    real = len(things) + sum(n >= LEAST_PIXELS for n in (pixels[SCREEN], pixels[GRIPPER:].sum()))
    return Compared(things, ids[kept], ious[:, kept], matched, len(rows), real)


def across(frames, thing, start, stop):
    """What became of a thing's id over these frames. None if it had none, or is not seen again."""
    before = [one.matched[thing] for one in frames[:start] if thing in one.matched]
    if not (before and any(thing in one.things for one in frames[stop:])):
        return None
    after = next((one.matched[thing] for one in frames[stop:] if thing in one.matched), None)
    if after == before[-1]:
        return "kept"
    owners = {id_: other for one in frames[:start] for other, id_ in one.matched.items()}
    return "swapped" if owners.get(after, thing) != thing else "lost"


def runs(flags, least_s):
    """The start and stop of each run of true flags that is so long."""
    edges = np.flatnonzero(np.diff([False, *flags, False])).reshape(-1, 2)
    return [(start, stop) for start, stop in edges if (stop - start) * SCORED_PERIOD_S >= least_s]


def clip_scores(clip, listed):
    """Each of TrackEval's results, and the counts."""
    frames = [compared(clip.ids(i), rows) for i, rows in zip(clip.scored, listed, strict=True)]
    counts = Counter(entries=sum(f.entries for f in frames), real=sum(f.real for f in frames))
    for thing in range(1, len(clip.names) + 1):
        spells = {
            "handled": runs([thing in clip.frames[i]["held"] for i in clip.scored], LEAST_HELD_S),
            "returned": runs([thing not in one.things for one in frames], LEAST_ABSENCE_S),
        }
        counts.update(
            (name, across(frames, thing, *run)) for name in spells for run in spells[name]
        )
    data = {"num_timesteps": len(frames), "similarity_scores": [one.ious for one in frames]}
    for side, ids in (("gt", [f.things for f in frames]), ("tracker", [f.ids for f in frames])):
        every = np.unique(np.concatenate(ids))
        data[f"{side}_ids"] = [np.searchsorted(every, some) for some in ids]
        data |= {f"num_{side}_ids": len(every), f"num_{side}_dets": sum(map(len, ids))}
    return [metric.eval_sequence(data) for metric in METRICS], counts


def summary(scores):
    """Of several clips' scores."""
    hota, identity, clear = (
        metric.combine_sequences({n: results[at] for n, (results, _) in enumerate(scores)})
        for at, metric in enumerate(METRICS)
    )
    counts = sum((counts for _, counts in scores), Counter())
    shares = {name: hota[name].mean() for name in ("HOTA", "DetA", "AssA")}
    shares |= {"IDF1": identity["IDF1"], "entries_each": counts["entries"] / counts["real"]}
    fates = {
        name: {fate: counts[name, fate] for fate in ("kept", "lost", "swapped")}
        for name in ("handled", "returned")
    }
    figures = {name: round(float(share), 3) for name, share in shares.items()}
    return figures | {"switches": int(clear["IDSW"])} | fates
