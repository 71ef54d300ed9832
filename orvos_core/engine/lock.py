"""A lock is a pick of one id, whatever the query now matches."""

from collections.abc import Sequence
from typing import NamedTuple

from orvos_core.reasoners import Answer
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.objects import Scene
from orvos_core.tracking.referent import Referent
from orvos_core.tracking.straying import StrayGuard
from orvos_core.types.result import Instance
from orvos_core.video.frames import Frame


class Answered(NamedTuple):
    frame: Frame
    answer: Answer


class Lock:
    """Its mask is shown while that plainly goes on. After a break it begins again from the scene's
    box for the id, so it is the scene that knows the object again.
    """

    def __init__(self, instance: Instance, frame: Frame | None, reading: str, is_own: bool) -> None:
        """With no `frame` that showed it, it is lost. `is_own` if only its stream has the id."""
        self.id, self.is_own = instance.id, is_own
        self.is_lost = frame is None
        """For good."""
        self.pick: Answered | None = None
        """For the tracker to adopt."""
        self._reading, self._is_shown = reading, True
        self._guard, self._sequence_id = StrayGuard(instance), frame and frame.sequence_id
        if frame:
            self._guard.trust(instance.box, frame)
        self._scene: Scene | None = None

    def see(self, frame: Frame, scene: Scene) -> None:
        """The latest scene that would have the id, with its frame."""
        guard, self._scene = self._guard, scene
        own = next((one for one in (*scene.objects, *scene.gone) if one.id == self.id), None)
        is_in_view = own in scene.objects
        is_recent = frame.time_s - guard.seen_s < TRACKING.return_s
        self.is_lost |= guard.is_broken and not (own and (is_in_view or is_recent or own.place))
        if not (own and is_in_view) or own.misses or self._is_shown or self.pick:
            return
        if frame.time_s > guard.seen_s and guard.may_resume_at(own.box):
            referent = Referent(
                own.box, guard.shown.score, own.mask, self.id, label=guard.shown.label
            )
            self.pick = Answered(frame, Answer((referent,), reading=self._reading))

    def admit(
        self, frame: Frame, instances: Sequence[Instance], adopted: Answered | None
    ) -> tuple[Instance, ...]:
        """The locked instance, if it is among these. Give it every frame."""
        if self.pick and self.pick is adopted:
            self._guard.trust(self.pick.answer.referents[0].box, self.pick.frame)
            self.pick = None
        self.is_lost |= frame.sequence_id is not self._sequence_id
        own = next((instance for instance in instances if instance.id == self.id), None)
        self._is_shown = not self.is_lost and self._guard.admits(own, frame, self._scene)
        return (own,) if own and self._is_shown else ()

    def interrupt(self) -> None:
        """Its mask is void, as after a cut or a model's failure."""
        self._guard.is_broken, self._is_shown, self.pick, self._scene = True, False, None, None

    def go_without_a_scene(self) -> None:
        """Nothing could know the object again."""
        self.is_lost |= self._guard.is_broken
