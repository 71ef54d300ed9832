"""One space of ids for a stream's instances and rivals."""

from collections.abc import Iterator

_MAX_KEYS = 1024


class ObjectIds:
    """Maps a reasoner's keys to a stream's ids, one to one. The longest unused is forgotten."""

    def __init__(self, counter: Iterator[int]) -> None:
        self._counter = counter
        self._by_key: dict[int, int] = {}

    def get(self, key: int | None) -> int | None:
        return None if key is None else self._by_key.get(key)

    def assign(self, key: int | None, id_: int | None = None) -> int:
        """The key's id: `id_`, which any other key loses, or else its last, or else a new one."""
        id_ = id_ or self.get(key) or next(self._counter)
        self._by_key = {k: i for k, i in self._by_key.items() if i != id_}
        if key is not None:
            self._by_key[key] = id_
        if len(self._by_key) > _MAX_KEYS:
            del self._by_key[next(iter(self._by_key))]
        return id_
