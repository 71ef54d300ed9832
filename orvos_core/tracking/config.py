"""The numbers of tracking that are set by hand."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingConfig:
    max_objects: int = 256
    """In view. An update's time grows with their square."""
    max_gone: int = 96
    """Out of sight. Each keeps some looks, so this bounds a scene's memory."""
    return_s: float = 60.0
    """How long one that is out of sight can be known again, unless it is where it was left."""
    young_s: float = 3.0
    """How long a new id can give way to a lost one, as what returns shows little at first."""
    return_chance: float = 0.7
    """Of being the lost one, against all rivals. A wrong id is worse than a new one."""
    doubt_chance: float = 0.1
    doubt_s: float = 1.0
    """A new object with that chance of being a lost one is not listed for so long."""
    thing_score: float = 0.3
    """Under it a box is mostly on the background. It is followed, but not listed."""
    same_box_iou: float = 0.55
    """The detectors' proposals overlap less, so a box that overlaps more is not another object."""
    faint_iou: float = 0.3
    faint_boxes: int = 3
    """Those that a track is offered, of hundreds: so many that overlap it by so much."""
    nested_share: float = 0.6
    """Of a box, inside a larger one, for it to be weighed as a part. Boxes are that loose."""
    max_misses: int = 3
    """Updates for which changing pixels alone keep an object in view. Flow drifts after that."""
    same_place_m: float = 0.15
    """A box's place is that of its near surface, which turns with the view, and poses drift."""
    walk_m_s: float = 2.0
    """A brisk walk."""


TRACKING = TrackingConfig()
