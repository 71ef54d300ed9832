"""One query, or one other object in it, over a stream: track, filter, judge, then choose."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from orvos_core.camera import Frame, Glimpse
from orvos_core.config.select import SelectConfig
from orvos_core.depth import surface_of
from orvos_core.geometry import Box, bounds
from orvos_core.reasoners.select import ordering, relations
from orvos_core.reasoners.select.language.query import Link, Query, UnsupportedError
from orvos_core.reasoners.select.motion import Flow, baseline
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.reasoners.select.scene import Scene
from orvos_core.reasoners.select.tracks import Track, Tracks
from orvos_core.reasoners.select.weighing import Weigher

_TIE_MARGIN = 0.7
_TAKEOVER_MARGIN = 2.0
_CLEAR_ODDS = 3.0
_RANGE_STEP = 0.02


class Search:
    def __init__(self, query: Query, eyes: Eyes, config: SelectConfig) -> None:
        self.query, self._eyes, self._config = query, eyes, config
        self._tracks = Tracks()
        self._weigher = Weigher(query.description, self._tracks, eyes, config)
        self._anchors = [Search(anchor, eyes, config) for anchor in query.anchors]
        self._last: tuple[object, Glimpse] | None = None
        signs = {Link.CLOSEST_TO: 1, Link.FARTHEST_FROM: -1, Link.NEXT_TO: int(not query.plural)}
        self._by_distance = signs.get(query.relation.link, 0) if query.relation else 0
        self._wants_the_best = not (query.plural or query.order or self._by_distance)

    def referents(self, frame: Frame, interrupt: Callable[[], object]) -> list[Track]:
        query = self.query
        anchors = [[t.box for t in a.referents(frame, interrupt)] for a in self._anchors]
        in_view = self._follow(frame)

        def qualifies(track: Track) -> bool:
            if query.motion and not track.history.shows(query.motion, frame.time_s, self._config):
                return False
            relation = query.relation
            return not relation or relations.holds(relation.link, track.box, anchors, track.chosen)

        def is_worth_judging(track: Track, found: Sequence[Track]) -> bool:
            rivals = [t for t in found if qualifies(t) and self._leans(t, frame)]
            return not self._wants_the_best or _could_be_best(track, rivals)

        # Whether a thing counts may turn on its past, so it must then be recognised first.
        tracks = in_view if query.motion else list(filter(qualifies, in_view))
        matches = self._weigher.matches(frame, tracks, is_worth_judging, interrupt)
        matches = list(filter(qualifies, self._tracks.recognise(matches)))
        chosen = self._choose(
            [t for t in matches if self._leans(t, frame)] or matches, frame, anchors
        )
        for track in [*in_view, *(self._tracks.gone if chosen else ())]:
            track.chosen = track in chosen
        return chosen

    def _follow(self, frame: Frame) -> list[Track]:
        eyes, name = self._eyes, self._weigher.name
        detector = eyes.zero_shot if name.text else None
        extra: list[Box] = []
        if detector:
            propose = partial(detector.propose, frame.scene.rgb, name.with_looks)
            extra = frame.scene.shared((detector, name.with_looks), propose)
        boxes = Scene.of(eyes, frame).proposals(name, self._config.min_objectness, extra)
        since = self._last[1] if self._last and self._last[0] is frame.shot else None
        in_view = self._tracks.update(frame, boxes, self._flow(frame, since) if since else None)
        self._last = frame.shot, frame.glimpse
        if (self.query.needs_motion or self.query.leaning) and (earlier := baseline(frame)):
            flow = self._flow(frame, earlier)
            for track in in_view:
                track.history.record(frame.time_s, flow.movement(track.box), self._config.min_speed)
        return in_view

    def _flow(self, frame: Frame, earlier: Glimpse) -> Flow:
        objects = Scene.of(self._eyes, frame).objects
        return frame.picture.shared((Flow, earlier.time_s), lambda: Flow(frame, earlier, objects))

    def _range(self, track: Track, frame: Frame) -> float:
        """Metres from the camera."""
        depth, mask = frame.depth(), self._eyes.outline(frame.scene, track.box)
        if not (surface := depth and surface_of(mask, depth)):
            raise UnsupportedError(self.query.description, "one of the matches has no depth")
        return math.hypot(*surface.position)

    def _leans(self, track: Track, frame: Frame) -> bool:
        leaning = self.query.leaning
        return not leaning or track.history.shows(leaning, frame.time_s, self._config)

    def _choose(
        self, matches: list[Track], frame: Frame, anchors: Sequence[Sequence[Box]]
    ) -> list[Track]:
        query, view = self.query, bounds(frame.rgb)
        if query.order in ordering.EVENTS:
            # The first to move is still the first after it has left: no other takes its place.
            ranked = ordering.keys([*matches, *self._tracks.gone], query.order, view)
            return [track for track in ordering.pick(ranked, query.rank) if track in matches]
        if query.order in ordering.BY_RANGE and len(matches) > 1:
            sign = ordering.BY_RANGE[query.order]
            ranges = {t: sign * math.log(self._range(t, frame)) / _RANGE_STEP for t in matches}
            return ordering.pick(ranges, query.rank)
        if query.order in ordering.BY_RANGE:
            return matches[query.rank :]
        if query.order:
            return ordering.pick(ordering.keys(matches, query.order, view), query.rank)
        if self._by_distance:
            step = ordering.PLACE_STEP * math.hypot(*frame.shape)
            gaps = {t: min(relations.distance(t.box, a) for a in anchors[0]) for t in matches}
            return ordering.pick(
                {track: self._by_distance * gap / step for track, gap in gaps.items()}
            )
        return matches if query.plural else _best(matches)


def _fit(track: Track, odds: float | None = None) -> float:
    """Among matches, a sentence more likely means the one that is plainer to see."""
    odds = track.belief.odds if odds is None else odds
    return min(odds, _CLEAR_ODDS) + math.log(track.box.area) / 2


def _best(matches: Sequence[Track]) -> list[Track]:
    """The best and its equals. Those that hold the mask keep it until another is far better."""
    top = max(map(_fit, matches), default=0)
    holders = [t for t in matches if t.chosen and _fit(t) >= top - _TAKEOVER_MARGIN]
    return holders or [track for track in matches if _fit(track) >= top - _TIE_MARGIN]


def _could_be_best(track: Track, rivals: Sequence[Track]) -> bool:
    """Whether `_best` might choose it over these, were it a perfect match."""
    return track.chosen or all(
        rival.misses
        or (track.nests(rival) and track.box.area > rival.box.area)
        or _fit(track, _CLEAR_ODDS)
        >= _fit(rival) + (_TAKEOVER_MARGIN if rival.chosen else -_TIE_MARGIN)
        for rival in rivals
    )
