"""Sentences drawn with random programs, and variants of the labelled ones."""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from orvos_core.query.inflection import plural
from orvos_core.query.reader.spans import Kind, Sentence, Tagged
from orvos_core.query.reader.spelling import slips
from orvos_core.tools.fitting.reader.notation import from_line, to_line

_RULE = re.compile(r"(\w+)(?:\*(\d+))?: ?(.*)")
_EITHER = re.compile(r"\{([^{}]*)\}")
_OWN_TAG = re.compile(r"\|(?![$%] )")
_CALL = re.compile(r"<([a-z]+)([$%]?)>")
_POOLED = ("n", "ns", "look", "detail", "purpose", "fact", "going", "act")
_REPLACED = re.compile(r"\[([^\[\]|]+)(\|(?:\d+ )?!?(n|ns|n1|look|act)\])")
_ARTICLE = re.compile(r"\b(the|an?) (?=\S)", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[,.;:!?](?= |$|\|ctx)")
_SIDE = re.compile("left|right")
_SIDED = re.compile(r"\[[^\[\]|]*(left|right)[^\[\]|]*\|[^\]]*\1[^\]]*\]")
_ONSETS, _NUCLEI = "b br c ch d f fl g gr k l m n p pl qu r s sn t tr v w z", "a e i o u ar or oo"
_CODAS = ",,,b,ck,g,l,m,n,p,t,x,nt,sh,ter,let"
_MAX_WORDS = 32
_SWAPPED_SHARE, _MADE_UP_SHARE, _MISTYPED_SHARE = 0.3, 0.04, 0.04
_TERSE_SHARE, _ASIDE_SHARE = 0.08, 0.08


class Generator:
    def __init__(self, phrases: Path, labelled: Sequence[Tagged], seed: int) -> None:
        self._random = random.Random(seed)
        self._rules: dict[str, list[str]] = defaultdict(list)
        for rule in filter(None, map(_RULE.fullmatch, phrases.read_text().splitlines())):
            self._rules[rule[1]] += [rule[3]] * int(rule[2] or 1)
        found = defaultdict(list)
        for sentence, _, spans in labelled:
            for span in spans:
                if re.fullmatch(r"[\w' -]+", words := sentence.copy(span.start, span.stop).lower()):
                    found[span.tag.name].append(words)
        # Half of the draws are of a word as often as it is used, and half of any word alike.
        self.pools = {name: (found[name], sorted(set(found[name]))) for name in _POOLED}
        self._asides = [one for one in found["ctx"] if re.match(r"(i|it|we|they|my|there)\b", one)]

    def sentence(self) -> Tagged:
        while True:
            line = self._expanded("sentence", 1, itertools.count(2))
            tagged = from_line(" ".join(line.split()))
            if len(tagged.sentence.words) <= _MAX_WORDS:
                return tagged

    def variant(self, tagged: Tagged) -> Tagged:
        """With other words, left for right, a slip, no articles, other punctuation or an aside."""
        chance = self._random.random
        line = _REPLACED.sub(self._replaced, to_line(tagged))
        if chance() < 0.5:
            line = _SIDED.sub(lambda span: _SIDE.sub(_other_side, span[0]), line)
        if chance() < 0.3:
            line = line.rstrip(".?! ") if line[-1] in ".?!" else line + "."
        if chance() < _TERSE_SHARE:
            line = _ARTICLE.sub("", line)
        if chance() < _ASIDE_SHARE and tagged.kind is Kind.PLAIN and "|act]" in line:
            aside = f"[{self._random.choice(self._asides)}|ctx]"
            line = f"{aside}. {line}" if chance() < 0.5 else f"{line.rstrip('.')}, {aside}"
        if chance() < _TERSE_SHARE:
            line = _PUNCTUATION.sub("", line)
        try:
            tagged = from_line(line)
        except ValueError:  # A span was joined to the next word, or was only a comma.
            return tagged
        if chance() < _MISTYPED_SHARE and tagged.sentence.words:
            tagged = tagged._replace(sentence=self._mistyped(tagged.sentence))
        return tagged

    def _mistyped(self, sentence: Sentence) -> Sentence:
        at = self._random.randrange(len(sentence.words))
        if not re.fullmatch("[a-z]{3,}", word := sentence.words[at]):
            return sentence
        typed = slips(word)
        return sentence.respelt({at: self._random.choices([*typed], [*typed.values()])[0]})

    def _replaced(self, span: re.Match[str]) -> str:
        if self._random.random() > _SWAPPED_SHARE:
            return span[0]
        if span[3] == "act":
            verb = self._words("act")
            return span[0] if " " in span[1] + verb else f"[{verb}{span[2]}"
        return f"[{self._words('ns' if span[3] == 'n1' else span[3])}{span[2]}"

    def _words(self, name: str) -> str:
        choose, chance = self._random.choice, self._random.random()
        if name == "digits":
            return str(self._random.randrange(1, 10 ** choose([1, 2, 2, 3])))
        if name == "name" or (name == "n" and chance < _MADE_UP_SHARE):
            syllables = (choose(_ONSETS.split()) + choose(_NUCLEI.split()) for _ in range(2))
            return "".join(syllables) + choose(_CODAS.split(","))
        if name == "ns" and chance < 0.5 and not re.search(r"s$| of ", one := self._words("n")):
            return plural(one)
        return choose(choose(self.pools[name]))

    def _expanded(self, name: str, object_: int, numbers: Iterator[int]) -> str:
        if name not in self._rules:
            return self._words(name)
        wording = self._random.choice(self._rules[name])
        while _EITHER.search(wording):
            wording = _EITHER.sub(lambda one: self._random.choice(one[1].split("/")), wording)
        objects = {"": object_, "$": next(numbers), "%": next(numbers)}
        wording = _OWN_TAG.sub(f"|{object_} ", wording)
        wording = re.sub(r"(?<=[>|])[$%]", lambda mark: str(objects[mark[0]]), wording)
        return _CALL.sub(lambda call: self._expanded(call[1], objects[call[2]], numbers), wording)


def _other_side(word: re.Match[str]) -> str:
    return "right" if word[0] == "left" else "left"
