"""Which object a command is about, and where it is to go."""

from dataclasses import dataclass

from orvos_core.query.language import noun_phrases, relations
from orvos_core.query.language.clauses import Clause
from orvos_core.query.language.grammar import Phrase, phrases, spell, text_of
from orvos_core.query.language.lexicon import is_a
from orvos_core.query.language.referents import Referent, refusal
from orvos_core.query.language.tokens import Word


@dataclass
class Mention:
    """A noun phrase that could be the target."""

    clause: Clause
    at: int
    """Its place in the clause's body."""
    named: Phrase
    referent: Referent

    @property
    def is_direct_object(self) -> bool:
        """Of a command to handle or to find something."""
        command, body = self.clause.command, self.clause.body
        if not command or command.value_of("COMMAND") == "travel" or self.clause.is_forbidding:
            return False
        between = body[body.index(command) + 1 : self.at]
        is_next = all(p.kind in ("adverb", "stray") or p.starts("SPEAKER") for p in between)
        return is_next and (body[self.at] is self.named or body[self.at].parts[0].text == "up")


@dataclass
class Command:
    about: list[Phrase]
    """The target's noun phrase, and what is said of it."""
    action: str = ""
    destination: str = ""
    aside: str = ""
    """The rest of its clause."""


def mentions(clause: Clause) -> list[Mention]:
    found = []
    for at, phrase in enumerate(clause.body):
        named = phrase if phrase.kind == "noun_phrase" else phrase.get("noun_phrase")
        if named and not named.get("PRONOUN"):
            found.append(Mention(clause, at, named, noun_phrases.referent(named)))
    return found


def choose(clauses: list[Clause]) -> Mention:
    able = [m for clause in clauses for m in mentions(clause) if _names_something(m)]
    if not able:
        raise refusal("; ".join(clause.text for clause in clauses), "it names no object")
    return max(able, key=_salience)


def _names_something(mention: Mention) -> bool:
    """Not "a left turn" or "the next right"."""
    found = mention.referent
    if found.noun:
        return not is_a(found.noun, "ABSTRACT") or found.noun == "bus stop"
    is_turning = mention.named.words[-1].has("SIDE")
    is_elliptic = mention.is_direct_object and found.determiner == "definite" and not is_turning
    return is_elliptic or mention.named.get("ONE", "INDEFINITE") is not None


def _salience(mention: Mention) -> tuple[bool, ...]:
    """The first of the mentions that rank highest is the target."""
    found, command, is_direct = mention.referent, mention.clause.command, mention.is_direct_object
    is_free = any(is_a(look, "FREE") for look in found.looks)
    is_region = is_direct and (
        is_a(found.noun, "SURFACE") or (is_free and is_a(found.noun, "SPACE"))
    )
    is_region = is_region and not str(found.noun).startswith("parking")
    is_moved = is_direct and command is not None and command.value_of("COMMAND") == "transfer"
    relation = mention.clause.body[mention.at].value_of("RELATION")
    is_landmark = relation not in ("", "in", "on") and found.determiner == "definite"
    is_visible = not found.noun or is_a(found.noun, "EVERYDAY", "PERSON", "NOMINAL") or is_landmark
    is_visible = is_visible or (is_direct and not is_a(found.noun, "GROUP", "SCENERY"))
    is_own = found.determiner == "owned" and (is_a(found.noun, "HAND") or not is_direct)
    is_own = (is_own and not is_a(found.noun, "PERSON")) or relations.is_viewer(found)
    is_search = command is not None and command.parts[0].starts("SEARCH", "WANT")
    return (
        (relations.is_object(found) or is_region or is_moved) and not is_own,
        not mention.clause.is_forbidding,
        is_direct and not is_search and is_visible,
        is_direct and command is not None and command.words[0].text in ("pick", "grab", "pickup"),
        is_direct and is_visible,
        found.determiner == "pointing",
        is_visible or bool(found.looks),
        not found.noun,
        command is not None and is_visible,
        is_direct and not is_a(found.noun, "HAND"),
    )


def read(mention: Mention) -> Command:
    clause, body = mention.clause, mention.clause.body
    holder, after = body[mention.at], body[mention.at + 1 :]
    start = next(at for at, word in enumerate(holder.words) if word is mention.named.words[0])
    before = [w for p in body[: mention.at] if p.kind != "there" for w in p.words]
    if mention.is_direct_object:
        before = [word for word in before if word.text not in ("me", "us", "i", "we")]
    lead = spell([*before, *holder.words[:start]])
    named = [mention.named]
    end = start + len(mention.named.words)
    if rest := holder.words[end:]:
        after = [*phrases(rest), *after]
    if clause.is_timing or (holder is not mention.named and holder.starts("TIME")):
        verbs = [
            at for at, p in enumerate(after) if _is_main_verb(p, after[at - 1] if at else None)
        ]
        if verbs:
            action = lead if clause.command else ""
            aside = text_of([mention.named, *after]) if action else clause.text
            return Command([*named, *after[: verbs[0]]], action, aside=aside)
    if clause.command and clause.command.text == "let":
        cut = next(
            (
                at
                for at, p in enumerate(after)
                if p.starts("BASE", "PARTICLE") and p.kind != "place"
            ),
            len(after),
        )
        return Command([*named, *after[:cut]], f"{lead} {text_of(after[cut:])}".strip())
    if not clause.command and [p.kind for p in body[: mention.at]] == ["noun_phrase", "event"]:
        # "I put a cup down" tells of the cup that I put down.
        subject = Phrase("doer", body[0].words, (body[0],))
        return Command([*named, subject, body[1], *after])
    if not clause.command:
        timing = [p for p in clause.phrases if p.kind == "subordinator" and p not in body]
        return Command([*named, *after], aside=lead and f"{text_of(timing)} {lead}".strip())
    if not mention.is_direct_object:
        goals = (at for at, p in enumerate(after) if p.words[0].text in ("into", "onto"))
        is_transfer = clause.command.value_of("COMMAND") == "transfer"
        cut = next(goals, len(after)) if is_transfer else len(after)
        return Command([*named, *after[:cut]], lead, text_of(after[cut:]))
    if len(after) == 1 and after[0].text in ("up", "down", "out", "off"):
        return Command(named, f"{lead} {after[0].text}")
    cut = _destination_start(after, clause.command)
    about, destination = after[:cut], text_of(after[cut:])
    if about and clause.command.starts("WIELD") and about[-1].text.startswith("with the "):
        return Command([*named, *about[:-1]], lead, destination, aside=about[-1].text)
    if about:
        about[0] = _where_it_is(about[0])
    return Command([*named, *about], lead, destination)


def _where_it_is(phrase: Phrase) -> Phrase:
    """What is to be taken off the plate is on it now."""
    source = phrase.words[0].classes.get("SOURCE")
    if phrase.kind != "link" or not source or phrase.words[-1].has("PRONOUN"):
        return phrase
    if not relations.is_object(noun_phrases.referent(phrase.all("noun_phrase")[0])):
        return phrase
    name = "on" if is_a(phrase.words[-1].text, "SUPPORT", "WIDE") else source[1]
    word = Word(name, name, classes={"RELATION": (1, name)})
    return phrases([word, *phrase.words[len(phrase.parts[0].words) :]])[0]


def _is_main_verb(phrase: Phrase, before: Phrase | None) -> bool:
    is_finite = phrase.starts("BE", "AUXILIARY", "PRESENT")
    return is_finite and (before is None or before.kind != "relative")


def _destination_start(after: list[Phrase], command: Phrase) -> int:
    """At the last "to" or "into", else at the first "in" or "on", else at the first relation."""
    spatial = [
        at
        for at, phrase in enumerate(after)
        if phrase.kind in ("link", "side_of", "place", "adverb", "noun_phrase")
        and phrase.starts("AT", "RELATION", "GOAL", "PARTICLE", "SIDE")
        and not phrase.starts("FROM", "ING")
        and not (at and after[at - 1].kind in ("be", "relative", "verb", "negation", "past"))
    ]
    goals = [at for at in spatial if after[at].starts("GOAL")]
    if command.value_of("COMMAND") != "transfer" or command.text == "bring":
        is_handed = command.text in ("give", "hand", "pass", "take", "bring")
        return next((at for at in goals if is_handed and after[at].kind == "link"), len(after))
    paths = [at for at, p in enumerate(after) if p.value_of("WAY") not in ("", "from", "along")]
    if paths and not any(at > paths[-1] for at in spatial):
        # "Put the cup that I dropped in the bowl"
        return paths[-1]
    linked = [at for at in spatial if after[at].kind in ("link", "side_of")]
    held = [at for at in linked if after[at].parts[0].text in ("in", "on", "inside")]
    if len(held) > 1 and after[held[0]].words[-1].has("SUPPORT", "SURFACE"):
        # "Put the cup on the table in the sink"
        del held[0]
    return next(iter([*goals[-1:], *held[:1], *linked[:1], *spatial[-1:]]), len(after))
