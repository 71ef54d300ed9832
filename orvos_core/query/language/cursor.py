"""Where the reading of a clause has got to, and which object its next phrase is about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orvos_core.query.language import noun_phrases
from orvos_core.query.language.grammar import Phrase, text_of
from orvos_core.query.language.lexicon import can_move, is_a, members
from orvos_core.query.language.referents import (
    UNTRACKED,
    Condition,
    Detail,
    Link,
    Referent,
    refusal,
)
from orvos_core.query.program import Relation

WITH_OBJECT = ("link", "side_of", "distance", "comparison", "flanked")
_CARRIED = (Relation.HOLDING, Relation.RIDING, Relation.CONTAINING, Relation.SUPPORTING)


@dataclass
class Past:
    """A clause about how an object was."""

    owner: Referent
    first: int
    """Of the owner's conditions."""
    start: int
    """Of the phrases."""
    time: str
    """The value in words.txt of the words that date it, if any do."""

    @property
    def conditions(self) -> list[Condition]:
        return self.owner.conditions[self.first :]


def as_detail(phrases: Sequence[Phrase]) -> str:
    """Refuses what no picture of the present can show."""
    if any(
        p.kind == "past" or (p.kind == "event" and p.all("ACT")[0].words[0].tag == "ED")
        for p in phrases
    ):
        raise refusal(text_of(phrases), UNTRACKED)
    return text_of(phrases)


class Cursor:
    """A phrase goes to the last object named if it can be said of that one, else to the subject."""

    def __init__(
        self,
        subject: Referent,
        phrases: Sequence[Phrase],
        describe: Callable[[Sequence[Phrase]], list[Referent]],
    ) -> None:
        self.subjects = [subject]
        """More than one for a list."""
        self.phrases = [phrase for phrase in phrases if phrase.kind != "filler"]
        self.at = 0
        self.describe = describe
        """Reads a clause within this one."""
        self.focus = subject
        """The last object named."""
        self.holder = subject
        """The object whose condition named it."""
        self.link: Link | None = None
        """That condition."""
        self.detail: Detail | None = None
        """The detail that the next phrase may continue."""
        self.inner: Referent | None = None
        """The last object named inside that detail."""
        self.negated = False
        """After "not", until a condition takes it."""
        self.denied: Referent | None = None
        """The owner of the last condition, if that was denied. So is the rest of its list."""
        self.lead = ""
        """The open detail up to its last object: "lying on" of "lying on the bed"."""
        self.relative = False
        """After "that" or "who", likewise."""
        self.copula = False
        """After "is", likewise."""
        self.past: Past | None = None
        """After "was", until its clause ends."""

    @property
    def subject(self) -> Referent:
        return self.subjects[-1]

    @property
    def next(self) -> Phrase | None:
        return self.phrases[self.at] if self.at < len(self.phrases) else None

    def next_is(self, *kinds: str) -> bool:
        return self.next is not None and self.next.kind in kinds

    def next_starts(self, *word_classes: str) -> bool:
        return self.next is not None and self.next.starts(*word_classes)

    def take(self) -> Phrase:
        self.at += 1
        return self.phrases[self.at - 1]

    def take_until(self, *kinds: str) -> list[Phrase]:
        start = self.at
        while self.next and not self.next_is("stop", *kinds):
            self.at += 1
        return self.phrases[start : self.at]

    def return_to_subject(self) -> None:
        self.turn_to(self.subject)

    def turn_to(self, referent: Referent) -> None:
        self.focus = self.holder = referent
        self.link = self.detail = self.inner = None
        self.relative = False

    def owner(self, needs_life: bool = False, is_place: bool = False) -> Referent:
        """The object that a new condition is about."""
        focus, holder = self.focus, self.holder
        if focus is holder or self.relative:
            return focus
        is_same_kind = not focus.noun and not focus.is_any and (focus.other or focus.determiner)
        is_lifeless = not can_move(focus.noun) and not is_same_kind
        if needs_life and is_lifeless and (can_move(holder.noun) or not holder.noun):
            return holder
        is_carried = self.link is not None and self.link.relation in _CARRIED
        return holder if is_place and is_carried else focus

    @property
    def is_about_inner(self) -> bool:
        """Whether the open detail names someone else, whom the next phrase describes."""
        return bool(self.detail and self.inner and can_move(self.inner.noun) and not self.negated)

    @property
    def denies_action(self) -> bool:
        """Whether the open detail is a denied verb, and so takes in where and how it is done."""
        if not self.detail or not self.detail.negated or self.negated or self.relative:
            return False
        verb = self.detail.text.split()[0]
        return verb != "wearing" and verb not in members("PREPOSITION") | members("RELATION")

    @property
    def is_riddle(self) -> bool:
        """Whether the kind of object is still to be told, as after "something" or "the tool"."""
        noun = self.focus.noun
        return self.focus.purpose is None and (noun is None or is_a(noun, "BROAD"))

    def add(self, owner: Referent, conditions: Sequence[Condition]) -> None:
        self.denied = owner if self.negated else None
        if self.negated and len(conditions) > 1:
            owner.excluded.append(Referent(conditions=list(conditions)))
        else:
            owner.conditions += conditions
            for condition in conditions:
                condition.negated ^= self.negated
        self.negated = self.copula = self.relative = False
        self.detail = self.inner = None
        if owner is not self.focus:
            self.turn_to(owner)
        for condition in conditions:
            if isinstance(condition, Link):
                self.holder, self.link, self.focus = owner, condition, condition.anchors[-1]
                self.detail = None
                if self.focus.determiner == "none":
                    condition.negated ^= True
                    self.focus.determiner = ""
                    self.denied = owner if condition.negated else None
            elif isinstance(condition, Detail):
                self.detail = condition

    def add_detail(self, owner: Referent, text: str, phrase: Phrase) -> None:
        """The "no" of "wearing no hat" is taken out of the text, and denies the whole detail."""
        named = phrase if phrase.kind == "noun_phrase" else phrase.get("noun_phrase")
        inner = noun_phrases.referent(named) if named else None
        if named and inner and inner.determiner == "none":
            self.negated ^= True
            text = text.replace(named.text, noun_phrases.affirmed(named))
        self.add(owner, [Detail(text)])
        self._name_in_detail(named)

    def add_clause(self, owner: Referent, lead: str, phrases: Sequence[Phrase]) -> None:
        """A whole clause as one detail, with its negation taken out likewise."""
        self.negated ^= sum(phrase.kind == "negation" for phrase in phrases) % 2 == 1
        affirmed = as_detail([phrase for phrase in phrases if phrase.kind != "negation"])
        self.add(owner, [Detail(f"{lead} {affirmed}".strip())])

    def continue_detail(self, *phrases: Phrase) -> None:
        assert self.detail
        self.detail.text += f" {as_detail(phrases)}"
        if named := phrases[-1].get("noun_phrase"):
            self._name_in_detail(named)

    def _name_in_detail(self, named: Phrase | None) -> None:
        assert self.detail
        self.inner = noun_phrases.referent(named) if named else None
        name = text_of([p for p in named.parts if p.kind != "DETERMINER"]) if named else " "
        lead = self.detail.text.rpartition(name)[0].split()
        self.lead = " ".join(word for word in lead if word not in members("DETERMINER")) or "with"

    def add_purpose(self, lead: str, first: Phrase) -> None:
        rest = self.take_until("comma", "place", "side_of", "distance", "exception", "relative")
        phrases = [first, *rest]
        if self.negated or any(phrase.kind == "negation" for phrase in phrases):
            self.add_clause(self.focus, lead, phrases)
        else:
            self.focus.purpose = f"{lead} {as_detail(phrases)}".strip()
            self.add(self.focus, [])
