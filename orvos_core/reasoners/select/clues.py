"""The numbers that say whether one box fits one description. Each is worked out when first read."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor

from orvos_core.camera import Frame
from orvos_core.geometry import Box
from orvos_core.reasoners.select.language.nouns import COLOURS, Phrase, indefinite
from orvos_core.reasoners.select.naming import Name
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.reasoners.select.perception.views import View
from orvos_core.reasoners.select.scene import Scene

_RIVALS = 3
_MAX_LEAD = 6
_SHARP_SIDE_PX = 128
_ALIKE = ({"white", "grey"}, {"black", "grey"})
"""Light and shade turn one into the other."""


@dataclass
class Verdict:
    """The clues that took a pass of a network. They outlive their frame."""

    values: dict[str, float] = field(default_factory=dict)
    appearance: Tensor | None = None


@dataclass(frozen=True)
class Clues:
    eyes: Eyes
    frame: Frame
    box: Box
    phrase: Phrase
    name: Name
    verdict: Verdict = field(default_factory=Verdict)
    interrupt: Callable[[], object] = lambda: None

    def __getitem__(self, clue: str) -> float:
        if clue in _FREE:
            return _FREE[clue](self)
        if clue not in self.verdict.values:
            self.interrupt()
            self.verdict.values[clue] = _COSTLY[clue](self)
        return self.verdict.values[clue]

    @property
    def _scene(self) -> Scene:
        return Scene.of(self.eyes, self.frame)

    def _detected(self) -> float:
        return self._scene.detected(self.box, self.name)

    def _found(self) -> float:
        return self._scene.found(self.box, self.name)

    def _found_lead(self) -> float:
        """Over the everyday noun that fits the box best, among those that are not the name."""
        nouns = self._scene.nouns(self.box)
        return _lead(self._found(), [nouns[rival] for rival in self._likeliest(own=False)])

    def _found_rank(self) -> float:
        """Against the box that fits the name best."""
        return self._found() - self._scene.found_anywhere(self.name)

    def _found_within(self) -> float:
        """How much better something inside it fits: a crop of a table passes for its cup."""
        return max(self._scene.found_within(self.box, self.name) - self._found(), 0)

    def _size(self) -> float:
        return min(math.log(self.box.area**0.5 / _SHARP_SIDE_PX), 0)

    def _matched(self) -> float:
        self.verdict.appearance = self.eyes.look(
            self.eyes.matcher, self.frame, self.box, View.ALONE
        )
        as_noun = [
            self._match(View.ALONE, indefinite(noun)) + self.name.nouns[noun] - self.name.narrowing
            for noun in self._likeliest(own=True)
        ]
        return max([self._match(View.ALONE, self.name.text), *as_noun])

    def _matched_text(self) -> float:
        return self._match(View.CLOSE, self.name.text)

    def _matched_lead(self) -> float:
        rivals = [self._match(View.ALONE, indefinite(n)) for n in self._likeliest(own=False)]
        return _lead(self["matched"], rivals)

    def _judged(self) -> float:
        return self._ask(View.CLOSE, self.name.text)

    def _traits_matched(self) -> float:
        return self._match(self._traits_view, str(self.phrase))

    def _traits_gain(self) -> float:
        """How much the rest of the description adds to its head noun."""
        return _lead(self["traits_matched"], [self._match(self._traits_view, self.phrase.bare)])

    def _colour_lead(self) -> float:
        """Of its least fitting colour, over any other in its place. 0 if it names none."""
        named, text = self.phrase.colours, str(self.phrase)
        swapped = [
            indefinite(re.sub(r"^an? ", "", re.sub(rf"\b{colour}\b", other, text, count=1)))
            for colour in dict.fromkeys(named[:2])
            for other in COLOURS
            if other not in named and {colour, other} not in _ALIKE
        ]
        if not swapped:
            return 0
        return _lead(self._match(View.CLOSE, text), [self._match(View.CLOSE, *swapped)])

    def _traits_judged(self) -> float:
        return self._ask(self._traits_view, str(self.phrase))

    @property
    def _traits_view(self) -> View:
        return View.WIDE if self.phrase.has_setting else View.CLOSE

    def _likeliest(self, own: bool) -> list[str]:
        nouns = self._scene.nouns(self.box)
        side = self.name.nouns if own else self.name.rivals
        return sorted(side, key=lambda n: -nouns[n] - self.name.nouns.get(n, 0))[:_RIVALS]

    def _match(self, view: View, *texts: str) -> float:
        matcher = self.eyes.matcher
        return matcher.match(self.eyes.look(matcher, self.frame, self.box, view), *texts)

    def _ask(self, view: View, text: str) -> float:
        judge = self.eyes.judge
        return judge.evidence(self.eyes.look(judge, self.frame, self.box, view), text)


def _lead(own: float, rivals: list[float]) -> float:
    return min(max(own - max(rivals), -_MAX_LEAD), _MAX_LEAD)


_FREE: dict[str, Callable[[Clues], float]] = {
    "detected": Clues._detected,
    "found": Clues._found,
    "found_lead": Clues._found_lead,
    "found_rank": Clues._found_rank,
    "found_within": Clues._found_within,
    "size": Clues._size,
}
_COSTLY: dict[str, Callable[[Clues], float]] = {
    "matched": Clues._matched,
    "matched_text": Clues._matched_text,
    "matched_lead": Clues._matched_lead,
    "judged": Clues._judged,
    "traits_matched": Clues._traits_matched,
    "traits_gain": Clues._traits_gain,
    "colour_lead": Clues._colour_lead,
    "traits_judged": Clues._traits_judged,
}
