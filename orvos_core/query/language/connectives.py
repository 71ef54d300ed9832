"""Lists, alternatives and exceptions: what follows "and", "or", a comma or "except"."""

from dataclasses import replace

from orvos_core.query.language import appositions, noun_phrases, relations
from orvos_core.query.language.cursor import Cursor
from orvos_core.query.language.grammar import Phrase
from orvos_core.query.language.lexicon import can_move, is_a, is_alive, kind_of
from orvos_core.query.language.referents import Link, Referent, refusal
from orvos_core.query.program import Relation


def exception(cursor: Cursor, phrase: Phrase) -> None:
    if cursor.next is None or cursor.next_is("stop"):
        raise refusal(phrase.text, "nothing follows it")
    cursor.return_to_subject()
    subject = cursor.subject
    if phrase.text == "but not" and not cursor.next_is("noun_phrase"):
        cursor.negated = True
    elif phrase.text == "apart from" and subject.determiner and not subject.plural:
        cursor.add_clause(subject, phrase.text, cursor.take_until("comma"))
    else:
        excluded = cursor.describe(cursor.take_until())
        for listed in cursor.subjects:
            listed.excluded += excluded


def conjunction(cursor: Cursor, joint: Phrase) -> None:
    following = cursor.next
    if following is None or cursor.next_is("conjunction", "comma"):
        return
    if following.kind == "noun_phrase" and noun_phrases.has_head(following):
        _another_object(cursor, joint, following)
        return
    subject = cursor.subject
    cursor.return_to_subject()
    if not joint.get("OR") or not subject.conditions:
        return
    if subject.conditions[-1].negated:
        cursor.negated = not cursor.next_is("negation")
    else:
        # "On the left or next to the plate": the last condition has an alternative.
        other = replace(subject, conditions=subject.conditions[:-1], alternatives=[], excluded=[])
        other.excluded += subject.excluded
        subject.alternatives.append(other)
        cursor.turn_to(other)


def _another_object(cursor: Cursor, joint: Phrase, phrase: Phrase) -> None:
    subject, link, named = cursor.subject, cursor.link, noun_phrases.referent(phrase)
    is_comma = joint.kind == "comma"
    if joint.text == "but" and (subject.plural or subject.is_any) and named.determiner != "none":
        exception(cursor, joint)
        return
    if named.pronoun:
        cursor.return_to_subject()
        return
    cursor.take()
    is_attire = noun_phrases.is_worn(phrase) and is_alive(subject.noun)
    if link and link.relation is Relation.BETWEEN and len(link.anchors) == 1:
        link.anchors[0].noun = link.anchors[0].noun or named.noun
        link.anchors.append(named)
        cursor.focus, cursor.detail = named, None
    elif named.determiner == "none" or (is_attire and (is_comma or not cursor.detail)):
        appositions.bare_detail(cursor, phrase)
    elif is_comma and _is_same(subject, named) and not _list_goes_on(cursor):
        cursor.return_to_subject()
        subject.absorb(named)
        if not named.plural and not named.number:
            subject.plural, subject.number = False, None
    elif cursor.detail and not _ends_detail(cursor, named):
        _another_in_detail(cursor, joint, phrase)
    elif link and relations.is_object(named) and (not is_comma or _list_goes_on(cursor)):
        _another_anchor(cursor, joint, link, named)
    elif joint.get("OR"):
        subject.noun = subject.noun or named.noun
        subject.alternatives.append(named)
        cursor.turn_to(named)
    elif is_comma and (not relations.is_object(named) or is_a(named.noun, "GROUP", "PART")):
        cursor.return_to_subject()
        appositions.bare_detail(cursor, phrase)
    else:
        _another_subject(cursor, named)


def _is_same(subject: Referent, named: Referent) -> bool:
    """ "The cup, the one on the left" names one object twice."""
    colours = [[look for look in r.looks if is_a(look, "COLOUR")] for r in (subject, named)]
    if all(colours) and colours[0] != colours[1]:
        return False
    return not subject.noun or kind_of(named.noun) in ("", kind_of(subject.noun))


def _list_goes_on(cursor: Cursor) -> bool:
    return cursor.next_is("conjunction", "comma")


def _ends_detail(cursor: Cursor, named: Referent) -> bool:
    """Whether it is a new target, as in "the cup on the desk and the pen"."""
    inner, subject = cursor.inner, cursor.subject
    if named.determiner != subject.determiner or not subject.determiner or cursor.link:
        return False
    if inner is None or is_a(inner.noun, "SURFACE", "SUPPORT", "SCENERY"):
        return relations.is_object(named)
    return can_move(named.noun) and not can_move(inner.noun)


def _another_in_detail(cursor: Cursor, joint: Phrase, phrase: Phrase) -> None:
    assert cursor.detail
    if cursor.detail.negated:
        lead = cursor.detail.text.split()[0]
        cursor.negated = True
        cursor.add_detail(cursor.focus, f"{lead} {noun_phrases.in_full(phrase)}", phrase)
    else:
        cursor.detail.text += f" {'or' if joint.get('OR') else 'and'} {phrase.text}"
        cursor.inner = noun_phrases.referent(phrase)


def _another_anchor(cursor: Cursor, joint: Phrase, link: Link, named: Referent) -> None:
    last = link.anchors[-1]
    last.noun = last.noun or named.noun
    if joint.get("OR") and not link.negated:
        last.alternatives.append(named)
        cursor.focus = named
    else:
        relation = Relation.NEXT_TO if link.relation is Relation.BETWEEN else link.relation
        cursor.add(cursor.holder, [Link(relation, [named], link.negated)])


def _another_subject(cursor: Cursor, named: Referent) -> None:
    subject = cursor.subject
    if not subject.noun and not subject.is_any and (subject.looks or subject.places):
        # "The left and the right cups" are one of each.
        subject.noun = named.noun
        subject.plural = named.plural = False
    elif not named.noun and not named.is_any:
        named.noun = subject.noun
    cursor.subjects.append(named)
    cursor.return_to_subject()
