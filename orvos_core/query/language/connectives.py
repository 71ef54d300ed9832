"""Lists, alternatives and exceptions: what follows "and", "or", a comma or "except"."""

from dataclasses import replace

from orvos_core.query.language import appositions, noun_phrases, relations
from orvos_core.query.language.cursor import Cursor
from orvos_core.query.language.grammar import Phrase
from orvos_core.query.language.lexicon import can_move, is_a, is_alive, kind_of
from orvos_core.query.language.referents import Detail, Link, Referent, Test, refusal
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
    if following is None or cursor.next_is("conjunction", "comma") or following.starts("NOR"):
        return
    is_named = following.kind == "noun_phrase" and noun_phrases.has_head(following)
    is_lacking = cursor.detail and cursor.detail.text.startswith("with ")
    is_apart = joint.kind == "comma" and is_lacking and not is_named
    if cursor.denied and not is_apart and _lists_alternatives(cursor, joint):
        _also_denied(cursor, cursor.denied, is_named)
        return
    if is_named:
        _another_object(cursor, joint, following)
        return
    subject = cursor.subject
    cursor.return_to_subject()
    if joint.get("OR") and subject.conditions:
        # "On the left or next to the plate": the last condition has an alternative.
        last = subject.conditions[-1]
        is_implied = isinstance(last, Test) and last.soft  # As "sitting" implies being still.
        shared = subject.conditions[: -1 - is_implied]
        other = replace(subject, conditions=shared, alternatives=[], excluded=[])
        other.excluded += subject.excluded
        subject.alternatives.append(other)
        cursor.turn_to(other)


def _lists_alternatives(cursor: Cursor, joint: Phrase) -> bool:
    """Whether it is "or" or "nor", or a comma in a list that one of them ends."""
    for phrase in [joint, *cursor.phrases[cursor.at :]]:
        if phrase.starts("OR", "NOR"):
            return True
        if phrase.kind in ("conjunction", "negation", "relative", "be", "exception", "stop"):
            break
    return False


def _also_denied(cursor: Cursor, owner: Referent, is_named: bool) -> None:
    """ "Not on the bed or the sofa" is on neither."""
    link, detail = cursor.link, cursor.detail
    if is_named and detail and detail.negated:
        phrase = cursor.take()
        cursor.negated = phrase.value_of("DETERMINER") != "none"
        cursor.add_detail(owner, f"{cursor.lead} {noun_phrases.in_full(phrase)}", phrase)
    elif is_named and link and link.negated:
        named = noun_phrases.referent(cursor.take())
        named.determiner = named.determiner.replace("none", "")
        _another_anchor(cursor, link, named)
    else:
        cursor.turn_to(owner)
        cursor.negated = not any(word.has("NOT") for word in cursor.phrases[cursor.at].words[:2])


def _another_object(cursor: Cursor, joint: Phrase, phrase: Phrase) -> None:
    subject, link, named = cursor.subject, cursor.link, noun_phrases.referent(phrase)
    is_comma = joint.kind == "comma"
    if joint.text == "but" and (subject.plural or subject.is_any) and named.determiner != "none":
        exception(cursor, joint)
        return
    is_renamed = joint.text == "but" and cursor.denied and not (link or cursor.detail)
    if named.pronoun or is_renamed:
        cursor.return_to_subject()
        cursor.copula |= bool(is_renamed)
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
        if named.number:
            counted = f"{link.relation.value.replace('_', ' ')} {phrase.text}"
            cursor.holder.conditions.append(Detail(counted, link.negated))
        _another_anchor(cursor, link, named, is_choice=joint.starts("OR"))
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
        cursor.negated = True
        cursor.add_detail(cursor.focus, f"{cursor.lead} {noun_phrases.in_full(phrase)}", phrase)
    else:
        cursor.detail.text += f" {'or' if joint.get('OR') else 'and'} {phrase.text}"
        cursor.inner = noun_phrases.referent(phrase)


def _another_anchor(cursor: Cursor, link: Link, named: Referent, is_choice: bool = False) -> None:
    last = link.anchors[-1]
    last.noun = last.noun or named.noun
    if is_choice:
        last.alternatives.append(named)
        cursor.focus = named
    else:
        relation = Relation.NEXT_TO if link.relation is Relation.BETWEEN else link.relation
        cursor.negated = link.negated
        cursor.add(cursor.holder, [Link(relation, [named])])


def _another_subject(cursor: Cursor, named: Referent) -> None:
    subject = cursor.subject
    if not subject.noun and not subject.is_any and (subject.conditions or subject.ordinal):
        # "The left and the right cups" are one of each.
        subject.noun = named.noun
        subject.plural = named.plural = False
    elif not named.noun and not named.is_any:
        named.noun = subject.noun
    cursor.subjects.append(named)
    cursor.return_to_subject()
