"""Which tracks are worth judging against a description, and when to judge one again."""

from collections.abc import Callable, Sequence

from orvos_core.camera import Frame
from orvos_core.config.select import SelectConfig
from orvos_core.reasoners.select.belief import Belief
from orvos_core.reasoners.select.calibration import both, fitted, log_odds
from orvos_core.reasoners.select.clues import Clues, Verdict
from orvos_core.reasoners.select.language.nouns import Phrase
from orvos_core.reasoners.select.naming import Name
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.reasoners.select.scene import Scene
from orvos_core.reasoners.select.tracks import Track, Tracks

_PLAUSIBLE = -1.0
_WHOLE_SHARE = 0.8
_UNCHANGED_COLOURS = 0.08


class Weigher:
    def __init__(self, description: str, tracks: Tracks, eyes: Eyes, config: SelectConfig) -> None:
        self._phrase = phrase = Phrase.of(description)
        self.name = name = Name.of(phrase, eyes.judge)
        self._tracks, self._eyes, self._config = tracks, eyes, config
        self._kind = "riddle" if name.is_riddle else "name"
        self._is_anything = phrase.is_vague and not (name.is_riddle or name.nouns)
        says_more = str(phrase) != (phrase.bare if name.nouns or phrase.is_vague else name.text)
        self._has_traits = bool(phrase.colours) if name.is_riddle else says_more

    def matches(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        is_worth_judging: Callable[[Track, Sequence[Track]], bool],
        interrupt: Callable[[], object],
    ) -> list[Track]:
        """Add this frame to the beliefs of the likely tracks, and give those that now match.

        `is_worth_judging` gets each track with the matches so far.
        """
        found: list[Track] = []
        may_renew = True  # One verdict an answer, so that a known scene stays quick.
        for track in self._shortlist(frame, tracks):
            if not is_worth_judging(track, found):
                continue
            # Part of a match, or the place where it should be, says less than is already known.
            if not (track.belief.matches and (track.misses or track.share_in_view < _WHOLE_SHARE)):
                if not track.looks_as_judged:
                    _renew(track, frame, keep_past=track.belief.matches)
                elif may_renew and self._has_aged(track, frame):
                    _renew(track, frame, keep_past=True)
                    may_renew = False
                self._weigh(track, frame, interrupt)
            if track.belief.matches:
                found.append(track)
        return found

    def _weigh(self, track: Track, frame: Frame, interrupt: Callable[[], object]) -> None:
        belief = track.belief
        clues = Clues(
            self._eyes, frame, track.box, self._phrase, self.name, belief.verdict, interrupt
        )
        odds = self._glance(clues) if self._is_anything else log_odds(self._kind, clues)
        if belief.verdict.appearance is not None:
            track.appearance = belief.verdict.appearance
        # A broken track must not cost a match its hysteresis.
        belief.matches = belief.matches or self._tracks.has_lost_its_twin(track)
        if self._has_traits and odds > belief.bar(self._config):
            odds = both(odds, log_odds("traits", clues))
        belief.observe(frame.time_s, odds, self._config)

    def _glance(self, clues: Clues) -> float:
        if self._is_anything:
            return Scene.of(self._eyes, clues.frame).objectness(clues.box)
        return log_odds(self._kind, clues, fitted(self._kind)[:1])

    def _shortlist(self, frame: Frame, tracks: Sequence[Track]) -> list[Track]:
        """The matches, what the detectors favour, and the best few of the rest."""
        glances = {
            track: self._glance(Clues(self._eyes, frame, track.box, self._phrase, self.name))
            for track in tracks
            if track.belief.matches or not track.misses
        }
        likely = [
            track
            for place, track in enumerate(sorted(glances, key=lambda track: -glances[track]))
            if track.belief.matches
            or glances[track] > _PLAUSIBLE
            or place < self._config.max_candidates
        ]
        return sorted(likely, key=lambda t: (not t.chosen, glances[t] <= 0, -t.box.area))

    def _has_aged(self, track: Track, frame: Frame) -> bool:
        """Whether its verdict is old, and it has changed at all since."""
        assert track.judged_look
        is_old = frame.time_s - track.belief.judged_s >= self._config.rejudge_s
        return is_old and track.look.distance(track.judged_look) > _UNCHANGED_COLOURS


def _renew(track: Track, frame: Frame, keep_past: bool) -> None:
    """Doubts about a glimpse must not hold back the full view, so they may be dropped."""
    track.belief = track.belief if keep_past else Belief()
    track.belief.verdict, track.belief.judged_s = Verdict(), frame.time_s
    track.judged_look = track.look
