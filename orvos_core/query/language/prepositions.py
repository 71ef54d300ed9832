"""Phrases that place an object: "on the left", "next to the mug", "in a red coat", "of the mug"."""

from dataclasses import replace

from orvos_core.query.language import noun_phrases, places, relations
from orvos_core.query.language.cursor import Cursor
from orvos_core.query.language.grammar import Phrase, spell
from orvos_core.query.language.lexicon import gerund, is_a, is_alive, kind_of
from orvos_core.query.language.referents import Condition, Detail, Link, Look, Referent, refusal
from orvos_core.query.program import Order, Relation


def place(cursor: Cursor, phrase: Phrase) -> None:
    is_counted = cursor.detail and cursor.inner and cursor.inner.ordinal and not cursor.negated
    is_its_side = cursor.inner and phrase.text in ("on the back", "on the front")
    if possessed := phrase.get("possessed_side"):
        _possessed_side(cursor, possessed)
    elif (
        is_counted
        or (is_its_side and not cursor.negated)
        or (cursor.is_about_inner and not cursor.relative)
    ):
        cursor.continue_detail(phrase)
    else:
        owner = cursor.owner(is_place=True)
        owner.ordinal = places.ordinal(phrase) or owner.ordinal
        cursor.add(owner, places.places(phrase))
        for listed in cursor.subjects if owner is cursor.subject else ():
            if listed.ordinal and not listed.places:
                # "The second and third cups from the right"
                listed.conditions += [p for p in owner.places if p.counted_from]


def border(cursor: Cursor, phrase: Phrase) -> None:
    detail = Detail(f"at the {phrase.all('EDGE')[0].text} of the picture")
    cursor.add(cursor.owner(is_place=True), [detail])


def _possessed_side(cursor: Cursor, phrase: Phrase) -> None:
    owner, side, link = phrase.get("owner"), phrase.value_of("SIDE"), cursor.link
    is_lateral = side in ("left", "right")
    if owner and is_lateral:
        found = Link(Relation(f"{side}_of"), [noun_phrases.referent(owner)])
        cursor.add(cursor.owner(is_place=True), [found])
    elif cursor.detail and not cursor.negated:
        cursor.continue_detail(phrase)
    elif link and link.relation is Relation.NEXT_TO and is_lateral and not cursor.negated:
        # "Next to a cup on its right" is left of that cup.
        link.relation = Relation.LEFT_OF if side == "right" else Relation.RIGHT_OF
    else:
        cursor.add(cursor.focus, [Detail(phrase.text)])


def with_object(cursor: Cursor, phrase: Phrase) -> None:
    named, lead = phrase.all("noun_phrase")[0], phrase.parts[0]
    if lead.starts("PRESENT") and not cursor.relative:
        cursor.return_to_subject()
    if (
        phrase.kind == "link"
        and not cursor.detail
        and not cursor.negated
        and _completes(cursor, phrase)
    ):
        return
    is_worn = noun_phrases.is_worn(named) and (
        lead.starts("WITH") or lead.text in ("in", "without")
    )
    is_verb = lead.starts("ING", "PRESENT", "BASE")
    if cursor.is_about_inner and (
        is_worn or lead.starts("WITH", "OF", "ING") or lead.text in ("on", "in")
    ):
        cursor.continue_detail(phrase)
        return
    is_hand = cursor.inner and is_a(cursor.inner.noun, "HAND") and lead.text == "on"
    is_how = cursor.denies_action and not (is_worn or is_verb or lead.text == "without")
    is_resumed = cursor.detail and named.starts("IT")
    if (is_hand or is_how or is_resumed) and not cursor.negated:
        # "With his hand on the rail", "not eating grass in the field", "with no fork or cup on it"
        cursor.continue_detail(phrase)
        return
    is_spatial = not (is_verb or is_worn or lead.starts("WITH", "OF") or lead.text == "without")
    owner = cursor.owner(needs_life=is_worn or is_verb, is_place=is_spatial)
    is_loose = cursor.link and cursor.link.relation in (Relation.ON, Relation.IN, Relation.BETWEEN)
    is_further = is_spatial and lead.text not in ("in", "on", "at") and phrase.kind != "distance"
    if is_loose and is_further and not cursor.relative:
        # "The spoon in the bowl behind the mug"
        owner = cursor.holder
    is_unnamed = not (owner.noun or owner.is_any or owner.determiner)
    if is_unnamed and (lead.starts("HUMAN_ACT") or (is_worn and named.get("head"))):
        owner.noun = "person"
    found = relations.conditions(phrase, owner)
    if any(map(_counts_anchors, found)):
        # A relation holds of any one anchor, so their number is left to the picture.
        found = [] if cursor.negated or lead.text == "without" else [Detail(phrase.text), *found]
    if found:
        cursor.negated ^= lead.text == "without"
        cursor.add(owner, found)
    else:
        _as_detail(cursor, owner, phrase, is_worn)


def _counts_anchors(condition: Condition) -> bool:
    if not isinstance(condition, Link) or condition.relation is Relation.BETWEEN:
        return False
    return any(anchor.number and not anchor.places for anchor in condition.anchors)


def shared(cursor: Cursor, phrase: Phrase) -> None:
    """ "Behind and to the left of the vase" is two relations to one object."""
    if not cursor.next_is("link", "side_of"):
        raise refusal(phrase.text, "no object follows it")
    is_denied, before = cursor.negated, cursor.link
    with_object(cursor, cursor.take())
    side = relations.BY_SIDE.get(phrase.value_of("SIDE"))
    relation = Relation(phrase.value_of("RELATION")) if phrase.get("RELATION") else side
    if relation and cursor.link and cursor.link is not before:
        holder, link = cursor.holder, Link(relation, cursor.link.anchors[:1], is_denied)
        if phrase.get("OR") and not is_denied:
            rest = [condition for condition in holder.conditions if condition is not cursor.link]
            holder.alternatives.append(replace(holder, conditions=[*rest, link], alternatives=[]))
        else:
            holder.conditions.append(link)
    elif cursor.detail:
        cursor.detail.text = f"{phrase.text} {cursor.detail.text}"
    else:
        cursor.focus.conditions.append(Detail(spell(phrase.parts[0].words), is_denied))


def _completes(cursor: Cursor, phrase: Phrase) -> bool:
    """Takes a phrase that belongs to the name before it. False for any other."""
    named, lead = phrase.all("noun_phrase")[0], phrase.parts[0].text
    if lead == "for" and cursor.is_riddle and not named.get("DETERMINER", "PRONOUN"):
        cursor.add_purpose("", phrase)
        return True
    if lead in ("of", "out of") or (lead == "among" and cursor.focus.places):
        return _of(cursor, noun_phrases.referent(named))
    focus = cursor.focus
    ranked = [p for p in focus.places if p.by in (Order.NEAREST, Order.FARTHEST) and not p.soft]
    if lead not in ("to", "from") or not ranked:
        return False
    # "The closest cup to the laptop"
    if found := relations.by_distance(ranked[0].by, noun_phrases.referent(named)):
        focus.conditions.remove(ranked[0])
        cursor.add(focus, found)
    return bool(found)


def _of(cursor: Cursor, owner: Referent) -> bool:
    """One of a set, a portion, a group or a part."""
    focus, link = cursor.focus, cursor.link
    if owner.pronoun or not owner.noun:
        focus.conditions[:0] = owner.conditions
        return True
    is_set = kind_of(owner.noun) == kind_of(focus.noun) and (owner.plural or owner.number)
    if focus.noun is None or is_set:
        focus.conditions[:0] = owner.conditions
        focus.noun = focus.noun or owner.noun
    elif is_a(focus.noun, "GROUP") and owner.plural and focus.noun != "pile":
        focus.number = 2 if focus.noun == "pair" else owner.number
        focus.noun, focus.plural = owner.noun, True
        focus.conditions += owner.conditions
    elif is_a(focus.noun, "PORTION") or focus.noun == "part":
        focus.conditions += [Look(f"{focus.noun} of"), *owner.conditions]
        focus.noun = owner.noun
    elif link and link.relation is Relation.HELD_BY and _is_grip(focus):
        link.anchors = [owner]
        cursor.focus = owner
    elif is_a(focus.noun, "PART") and relations.is_object(owner):
        focus.whole = owner
        cursor.turn_to(owner)
    else:
        return False
    return True


def _is_grip(holder: Referent) -> bool:
    """A hand, or the person that "in hand" implies."""
    return is_a(holder.noun, "HAND") or holder == Referent("person")


def _as_detail(cursor: Cursor, owner: Referent, phrase: Phrase, is_worn: bool) -> None:
    named, lead = phrase.all("noun_phrase")[0], phrase.parts[0]
    anchor = noun_phrases.referent(named)
    is_colour = lead.text == "in" and not anchor.noun and noun_phrases.is_worn(named)
    if is_colour and owner.noun and not is_alive(owner.noun) and not cursor.detail:
        # "Cars in black"
        cursor.add(owner, anchor.conditions)
        return
    if _continues_detail(cursor, lead, anchor, is_worn):
        cursor.continue_detail(phrase)
        return
    text = phrase.text
    if lead.starts("WITH") or lead.text == "without":
        cursor.negated ^= lead.text == "without"
        text = f"with {spell(phrase.words[len(lead.words) :])}"
    elif lead.starts("PRESENT", "BASE"):
        text = f"{gerund(lead.words[0].lemma)} {spell(phrase.words[1:])}"
    elif phrase.kind == "comparison":
        text = f"that is {text}"
    if is_worn:
        text = text.replace(named.text, noun_phrases.in_full(named))
    cursor.add_detail(owner, text, phrase)


def _continues_detail(cursor: Cursor, lead: Phrase, anchor: Referent, is_worn: bool) -> bool:
    """ "Looking" goes on with "at a phone", but "in a hat" does not with "on the grass"."""
    is_denied = lead.text == "without" or anchor.determiner == "none" or cursor.negated
    if not cursor.detail or is_denied or lead.starts("ING", "PRESENT", "BASE"):
        return False
    inner = cursor.inner
    if inner is None or lead.starts("OF") or anchor.determiner == "owned":
        return True
    if is_worn or cursor.detail.negated:
        return False
    is_attire = is_a(inner.noun, "GARMENT") if inner.noun else bool(inner.looks)
    return lead.starts("WITH") or not is_attire
