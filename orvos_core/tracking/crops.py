"""Keeps the objects' crops fresh, and the pictures that they are cut from few."""

from collections import Counter
from collections.abc import Sequence

from orvos_core.tracking.sightings import Sightings
from orvos_core.tracking.track import Track
from orvos_core.video.frames import Frame, Picture

_RENEWED = 2
_MIN_PICTURES, _MAX_PICTURES, _MAX_PIXELS = 2, 16, 40_000_000


def renew_crops(tracks: Sequence[Track], seen: Sightings, frame: Frame, age_s: float) -> None:
    """Of a few that have aged and changed, and of any whose picture cannot be kept."""
    aged = [
        track
        for track in sorted(tracks, key=lambda track: track.appearance.crop_s)
        if not track.misses
        and track.score > 0.5
        and frame.time_s - track.appearance.crop_s >= age_s
        and track.history.touched_by is None
        and track.differs_from_crop(frame)
    ]
    for track in aged[:_RENEWED]:
        track.appearance.renew_crop(track.box, seen, frame)
    most = min(max(_MAX_PIXELS // frame.rgb[..., 0].size, _MIN_PICTURES), _MAX_PICTURES)
    kept = {picture for picture, _ in _worth(tracks).most_common(most - 1)}
    for track in tracks:
        track.appearance.keep_crops_of(kept)
        if track.in_view and not track.appearance.crop:
            track.appearance.renew_crop(track.box, seen, frame)


def _worth(tracks: Sequence[Track]) -> Counter[Picture]:
    """A crop in use counts most, and a sure object's more than clutter's."""
    worth: Counter[Picture] = Counter()
    for track in tracks:
        crops = [track.appearance.crop] * (2 + 2 * track.in_view)
        for crop in filter(None, [*crops, *(look.crop for look in track.appearance.looks)]):
            worth[crop.picture] += round(100 * track.score**2)
    return worth
