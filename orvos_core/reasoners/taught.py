"""Which of a checkpoint's taught queries a sentence asks."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress

from orvos_core.config.queries import listed, plain_wording
from orvos_core.query.meaning import kinds, meaning
from orvos_core.query.parsing import parse
from orvos_core.query.program import Program
from orvos_core.reasoners.wording import as_words
from orvos_core.types.errors import UnsupportedQueryError


def kinds_in(queries: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({kind for _, one in _programs(queries) for kind in kinds(one.target)}))


class TaughtQueries:
    def __init__(self, queries: Sequence[str] | None, nouns: Sequence[str] | None) -> None:
        """With too many queries to list, any about those `nouns` is put to the network as it is."""
        self._queries, self._nouns = queries, nouns
        self._by_wording = {plain_wording(query): query for query in reversed(queries or ())}
        self._by_meaning: dict[Hashable, dict[Program, str]] = defaultdict(dict)
        for query, program in _programs(queries or ()):
            self._by_meaning[meaning(program)].setdefault(program, query)

    def wording(self, query: str) -> str:
        """What to put to the network. Raises `UnsupportedQueryError`."""
        if query in (self._queries or ()):
            return query
        words = as_words(query)
        if self._queries is None:
            if self._nouns and (new := [n for n in kinds_in([query]) if n not in self._nouns]):
                raise UnsupportedQueryError(f'this checkpoint was taught nothing about "{new[0]}"')
            return words
        if taught := self._by_wording.get(plain_wording(words)):
            return taught
        for _, program in _programs([query]):
            alike = self._by_meaning.get(meaning(program), {})
            same = [text for one, text in alike.items() if one.target == program.target]
            # A site that has both a mug and a glass gives "the cup" no meaning.
            if same or len({one.target for one in alike}) == 1:
                return (same or [*alike.values()])[0]
        raise UnsupportedQueryError(f"this checkpoint was taught only {listed(self._queries)}")


def _programs(queries: Iterable[str]) -> list[tuple[str, Program]]:
    """Of those that can be read."""
    programs = []
    for query in queries:
        with suppress(UnsupportedQueryError):
            programs.append((query, parse(query)))
    return programs
