"""One stream on a camera, and the changes that wait for its next frame."""

import threading
from collections.abc import Callable

import numpy as np

from orvos_core import Instance, OrvosError, Result, Stream
from orvos_core.api.camera import CameraFrame
from orvos_core.config.queries import Query

Deliver = Callable[[Result, CameraFrame], None]


class Lane:
    """Only the pipeline's thread touches the stream. A change applies from the next output.

    A result is delivered under `guard`, so none that a change overtook comes after that change.
    """

    def __init__(self, stream: Stream, query: Query, deliver: Deliver, lost_id: int = 0) -> None:
        """With `lost_id` it begins under a lock that is lost."""
        self.stream, self.query, self.deliver = stream, query, deliver
        self.guard = threading.RLock()
        self.after = 0
        """It skips this many of the camera's first messages."""
        self.is_over = False
        self._lost_id = lost_id
        self._lock: Instance | None = None
        self._applied: Instance | None = None
        self._must_restart = False
        self._lockable: tuple[Instance, ...] = ()

    @property
    def locked_id(self) -> int:
        return self._lock.id if self._lock else self._lost_id

    def set_query(self, query: Query) -> None:
        with self.guard:
            if query != self.query:
                # Even if it changes back before the next frame, a lock and the history are void.
                self.query, self._must_restart, self._lockable = query, True, ()
                self._lock, self._lost_id = None, 0

    def lock(self, instance_id: int) -> None:
        """0 unlocks. An id must be in the latest result. Before a frame, the last call counts."""
        with self.guard:
            instance = next((one for one in self._lockable if one.id == instance_id), None)
            if instance_id and not instance:
                listed = ", ".join(str(one.id) for one in self._lockable) or "none"
                raise OrvosError(
                    f"there is no instance {instance_id}; the last result had {listed}"
                )
            self._lock, self._lost_id = instance, 0

    def forget_instances(self) -> None:
        """Those of the last result can no longer be locked."""
        with self.guard:
            self._lockable = ()

    def prepare(self) -> None:
        """Bring the stream up to date, ahead of a frame."""
        with self.guard:
            if self._must_restart:
                self.stream.set_query("")
                self._must_restart, self._applied = False, None
            self.stream.set_query(self.query)
            if self._lost_id and not self._lock:
                # A stream that has had no frame can only lose a lock.
                self._lock = Instance(self._lost_id, 0.0, np.ones((1, 1), bool))
            if self._lock is not self._applied:
                self._applied = lock = self._lock
                self._lockable = tuple(one for one in self._lockable if one is lock)
                if lock:
                    self.stream.lock(lock)
                else:
                    self.stream.unlock()

    def offer(self, result: Result, frame: CameraFrame) -> bool:
        """Deliver it, unless a change has come since `prepare`."""
        with self.guard:
            if self.is_over or self._must_restart or self._lock is not self._applied:
                return False
            self._lockable = result.instances
            self.deliver(result, frame)
            return True
