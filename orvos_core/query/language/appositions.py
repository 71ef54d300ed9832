"""A noun phrase with no preposition: "man left", "woman blue shirt", "that a cat is in"."""

from orvos_core.query.language import earlier, noun_phrases, places, relations
from orvos_core.query.language.cursor import Cursor
from orvos_core.query.language.grammar import Phrase, spell, text_of
from orvos_core.query.language.lexicon import is_a, is_alive, kind_of
from orvos_core.query.language.referents import (
    SIZES,
    Condition,
    Detail,
    Link,
    Look,
    Referent,
    refusal,
)
from orvos_core.query.program import Relation

_VERBAL = ("be", "auxiliary", "negation", "past", "time")


def noun_phrase(cursor: Cursor, phrase: Phrase) -> None:
    named, subject = noun_phrases.referent(phrase), cursor.subject
    has_head, is_worn = noun_phrases.has_head(phrase), noun_phrases.is_worn(phrase)
    is_first = not cursor.link and not cursor.detail
    has_verb = cursor.next_is("be", "auxiliary") or cursor.next_starts("PRESENT")
    if phrase.text in ("he", "she", "they") and _has_gap(cursor):
        _inverted(cursor, phrase, named)
    elif named.pronoun == "third" and (has_verb or (cursor.next and not cursor.detail)):
        cursor.return_to_subject()
    elif has_head and _starts_clause(cursor, phrase, named):
        _inverted(cursor, phrase, named)
    elif named.determiner == "none" and not cursor.detail:
        bare_detail(cursor, phrase)
    elif cursor.negated and has_head and not (is_worn and subject.noun):
        cursor.negated = False
        if named.conditions and not subject.conditions:
            subject.noun = subject.noun or named.noun
        cursor.focus.excluded += cursor.describe([phrase, *_rest_of_name(cursor)])
        cursor.denied, cursor.detail = cursor.focus, None
    elif phrase.get("NUMBER") and not cursor.detail and not phrase.get("ONE"):
        cursor.add(cursor.focus, [Detail(f"number {phrase.text}")])
    elif named.noun and named.number and not named.determiner and _is_measure(cursor):
        cursor.add(cursor.focus, [Detail(f"{phrase.text} away")])
    elif not named.noun and not named.pronoun:
        _qualities(cursor, phrase, named)
    elif cursor.copula and kind_of(cursor.focus.noun) in ("", kind_of(named.noun)):
        cursor.focus.absorb(named)
        is_news = named.noun and not str(cursor.focus.noun).endswith(named.noun)
        cursor.add(cursor.focus, [Detail(f"that is {phrase.text}")] if is_news else [])
    elif is_alive(named.noun) and (subject.garment or not subject.noun) and not cursor.link:
        # "Pink shirt left guy"
        subject.noun, subject.garment = named.noun, None
        subject.absorb(named)
        cursor.return_to_subject()
    elif not (subject.noun or subject.is_any or cursor.link or cursor.inner or is_worn):
        # "Cut off zebra"
        subject.plural |= named.plural
        subject.absorb(named)
        cursor.return_to_subject()
    elif is_first and not is_worn and kind_of(subject.noun) in ("", kind_of(named.noun)):
        subject.absorb(named)
    elif cursor.detail and not is_worn and named.determiner != "none":
        cursor.continue_detail(phrase)
    elif cursor.copula:
        cursor.add_detail(cursor.focus, f"that is {phrase.text}", phrase)
    else:
        bare_detail(cursor, phrase)


def _rest_of_name(cursor: Cursor) -> list[Phrase]:
    """ "Not a cat and is on the sofa" denies only the cat."""
    start = cursor.at
    while cursor.next and not cursor.next_is("stop", "comma") and not cursor.next_starts("NOR"):
        after = [phrase.kind for phrase in cursor.phrases[cursor.at + 1 : cursor.at + 2]]
        if cursor.next_starts("BUT") or (cursor.next_starts("AND") and after != ["noun_phrase"]):
            break
        cursor.take()
    return cursor.phrases[start : cursor.at]


def bare_detail(cursor: Cursor, phrase: Phrase) -> None:
    """Supplies the preposition. A side, as in "lady left brown purse", is the owner's."""
    named, is_worn = noun_phrases.referent(phrase), noun_phrases.is_worn(phrase)
    owner = cursor.owner(needs_life=is_worn)
    is_part = is_a(named.noun, "PART") and not is_worn
    sides = [p for p in phrase.all("rank") if places.places(p)[0].by not in SIZES and not is_part]
    owner.conditions += [place for side in sides for place in places.places(side)]
    text = spell([word for part in phrase.parts if part not in sides for word in part.words])
    if is_worn and not owner.noun:
        owner.noun = "person"
    if is_a(named.noun, "GROUP", "SCENERY"):
        text = f"in {text}"
    else:
        text = f"with {text}" if named.determiner or named.pronoun else noun_phrases.attire(text)
    cursor.add_detail(owner, text, phrase)


def _is_measure(cursor: Cursor) -> bool:
    """ "That is two blocks above the tray" says how far."""
    return cursor.copula and (cursor.next_starts("RELATION") or cursor.next_is("side_of"))


def _qualities(cursor: Cursor, phrase: Phrase, named: Referent) -> None:
    """Of a phrase with no noun: "red", "the biggest", "left"."""
    is_placed = named.places and not (cursor.inner and phrase.starts("RELATION"))
    if cursor.detail and not (is_placed or named.ordinal or cursor.negated):
        # "With its mouth open"
        is_attire = noun_phrases.is_worn(phrase) and cursor.inner is None
        if not is_attire:
            cursor.continue_detail(phrase)
            return
    owner = cursor.owner(is_place=bool(named.places))
    owner.ordinal = named.ordinal or owner.ordinal
    owner.other |= named.other
    if phrase.get("ONE") and not named.plural and named.determiner == "definite":
        owner.plural, owner.number = False, None
    found = named.conditions
    if kind_of(owner.noun) == "person" and not cursor.copula:
        found = [_as_clothes(condition) for condition in found]
    has_complement = cursor.next_is("link") and cursor.next_starts("OF", "TO", "FROM", "WITH")
    is_adjective = len(found) == 1 and isinstance(found[0], Look) and not phrase.starts("COLOUR")
    is_denied = cursor.next is not None and any(
        w.text in ("no", "nothing") for w in cursor.next.words
    )
    if has_complement and is_adjective and not is_denied:
        # "Full of water"
        cursor.add_clause(owner, "that is", [phrase, cursor.take()])
    elif found or not named.ordinal:
        cursor.add(owner, found)


def _as_clothes(condition: Condition) -> Condition:
    """ "Guy red" wears red."""
    is_colour = isinstance(condition, Look) and is_a(condition.text, "COLOUR")
    if isinstance(condition, Look) and is_colour:
        return Detail(f"in {condition.text}", condition.negated)
    return condition


def _starts_clause(cursor: Cursor, phrase: Phrase, named: Referent) -> bool:
    """Whether it is the subject of a clause about the object before it."""
    if cursor.copula or not (cursor.focus.noun or cursor.focus.is_any or cursor.focus.determiner):
        return False
    if cursor.relative or (named.pronoun == "speaker" and not cursor.detail):
        return True
    if not (named.determiner or named.pronoun or phrase.get("INDEFINITE")):
        return False
    return _has_gap(cursor) or cursor.next_is("be", "auxiliary")


def _has_gap(cursor: Cursor) -> bool:
    return any(_stranded(later) for later in cursor.phrases[cursor.at : cursor.at + 5])


def _inverted(cursor: Cursor, first: Phrase, agent: Referent) -> None:
    """ "That the robot is holding" is "held by the robot"."""
    owner, start = cursor.focus, cursor.at
    rest = cursor.take_until("comma")
    for at, phrase in enumerate(rest):
        relation = _stranded(phrase)
        is_named = relations.is_object(agent) or agent.pronoun == "third"
        if relation in relations.INVERSE and relation and is_named:
            cursor.negated ^= sum(p.kind == "negation" for p in rest[:at]) % 2 == 1
            earlier.begin_if_past(cursor, owner, rest[:at])
            about = [p for p in rest[:at] if p.kind not in _VERBAL]
            about = [p for p in about if not (p.kind == "verb" and p.starts("WITH", "POSTURE"))]
            anchor = Referent("person") if agent.pronoun else agent
            if about and agent.determiner != "none":
                anchor = cursor.describe([first, *about])[0]
            cursor.add(owner, [Link(relations.INVERSE[relation], [anchor])])
            cursor.turn_to(owner)
            cursor.at = start + at + 1
            return
    is_general = agent.pronoun == "speaker" or (agent.noun == "person" and agent.plural)
    if first.value_of("INDEFINITE") == "nobody":
        cursor.negated ^= True
        cursor.add_clause(owner, "that someone", rest)
        return
    if agent.determiner == "none":
        raise refusal(text_of([first, *rest]), "it is not clear what it denies")
    is_denied = cursor.negated or any(phrase.kind == "negation" for phrase in rest)
    if cursor.is_riddle and is_general and not is_denied:
        owner.purpose = f"that {text_of([first, *rest])}"
        cursor.add(owner, [])
    else:
        cursor.add_clause(owner, "that", [first, *rest])


def _stranded(phrase: Phrase) -> Relation | None:
    """The relation of a preposition or a verb that has no object after it."""
    if phrase.kind == "link" and phrase.words[-1].has("HAND") and phrase.parts[0].text == "in":
        return Relation.HOLDING if phrase.words[1].has("OWNED") else None
    if phrase.kind not in ("verb", "stranded", "adverb") or phrase.get("noun_phrase"):
        return None
    found = next((w.classes["RELATION"] for w in phrase.words if w.has("RELATION")), None)
    return Relation(found[1]) if found else None
