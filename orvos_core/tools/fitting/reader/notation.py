"""Tagged sentences as lines of text: `the [cup|n] [on|on>2] the [book|2 n]`."""

import re

from orvos_core.query.reader import building, tree
from orvos_core.query.reader.spans import TARGET, Kind, Sentence, Span, Tag, Tagged

_MARK = re.compile(r"\[([^\[\]|]+)\|(?:(\d+) )?([!~]*[a-z_.1]+)(?:>(\d+))?\]")
_LINKS = {*tree.RELATIONS, *tree.ITEMS, "of", "except", "to", "from"}
_OTHERS = {
    *(*tree.NAMES, *tree.TRAITS, *tree.KNOWLEDGE, *building.REFUSED_TAGS),
    *(*tree.ORDERS, *tree.MOTIONS, *tree.QUANTITIES),
    *("one", "other", "all", "num", "nth", "text", "numeral", "gap", "free", "spot"),
    *("act", "ctx", "void"),
}
_MODIFIERS = {"first", "last", "former", "or", "if", "over", "under"}


def from_line(line: str) -> Tagged:
    """Raises `ValueError` if the line is malformed."""
    kind = Kind.PLAIN
    if marked := re.match(r"#([a-z_]+) ", line):
        kind, line = Kind(marked[1]), line[marked.end() :]
    sentence = Sentence(_MARK.sub(r"\1", line))
    if "|" in sentence.text:
        raise ValueError("a span is malformed, or is inside another")
    starts, stops = ([bound[end] for bound in sentence.bounds] for end in (0, 1))
    found, objects, removed = [], {"1": TARGET}, 0
    for mark in _MARK.finditer(line):
        words, head, tag, introduced = mark.groups()
        at, removed = mark.start() - removed, removed + len(mark[0]) - len(words)
        if at not in starts or at + len(words) not in stops:
            raise ValueError(f"{mark[0]} does not begin and end with whole words")
        if introduced in objects:
            raise ValueError(f"object {introduced} is introduced twice")
        span = Span(starts.index(at), stops.index(at + len(words)) + 1, _tag(tag, introduced))
        objects |= {introduced: span.start} if introduced else {}
        found.append((span, head or "1"))
    if missing := {head for _, head in found} - {*objects}:
        raise ValueError(f"no link introduces object {min(missing)}")
    spans = {span.start: span._replace(head=objects[head]) for span, head in found}
    for span in spans.values():
        for _ in spans:
            span = spans.get(span.head, span)
        if span.head != TARGET:
            raise ValueError("the links form a circle")
    return Tagged(sentence, kind, tuple(spans.values()))


def _tag(text: str, introduced: str | None) -> Tag:
    tag = Tag.of(text + ">" * bool(introduced))
    if tag.name not in (_LINKS if tag.is_link else _OTHERS):
        raise ValueError(f"{tag.name} is not a tag {'with' if tag.is_link else 'without'} a >")
    if {*tag.modifiers} - _MODIFIERS or (tag.soft and tag.name not in tree.ORDERS):
        raise ValueError(f"{tag} has a modifier that it cannot take")
    return tag


def to_line(tagged: Tagged) -> str:
    sentence, kind, spans = tagged
    numbers = {s.start: n for n, s in enumerate((s for s in spans if s.tag.is_link), 2)}
    line, done = "" if kind is Kind.PLAIN else f"#{kind.value} ", 0
    for span in spans:
        start, stop = sentence.bounds[span.start][0], sentence.bounds[span.stop - 1][1]
        head = "" if span.head == TARGET else f"{numbers[span.head]} "
        mark = f"[{sentence.text[start:stop]}|{head}{span.tag}{numbers.get(span.start, '')}]"
        line, done = line + sentence.text[done:start] + mark, stop
    return line + sentence.text[done:]
