"""Targets that are a piece of something else: free space on it, or one of its sides."""

from orvos_core.query.language import noun_phrases, places
from orvos_core.query.language.attachment import describe
from orvos_core.query.language.grammar import Phrase
from orvos_core.query.language.lexicon import is_a
from orvos_core.query.language.referents import Referent


def free_space(about: list[Phrase]) -> list[Referent]:
    """ "Free space on the table", "clear floor". Empty for any other target."""
    if about[0].kind != "noun_phrase":
        return []
    space = noun_phrases.referent(about[0])
    is_free = any(is_a(look, "FREE") for look in space.looks)
    *modifiers, last = (space.noun or "-").split()
    surface = " ".join(modifiers) if is_a(last, "SPACE") else space.noun
    if len(about) == 1:
        is_named = is_a(surface, "SURFACE") or (is_a(surface, "SUPPORT") and surface != space.noun)
        is_plain = is_free and len(space.conditions) == 1
        return [Referent(surface, free=True)] if is_plain and is_named else []
    named = about[1].get("noun_phrase")
    if not named or not is_a(last, "SPACE") or about[1].parts[0].text not in ("on", "of", "in"):
        return []
    if not is_free and last not in ("space", "room", "surface"):
        return []
    if len(about) > 2 and last in ("part", "patch"):
        return []
    found = describe([named, *about[2:]])
    found[0].conditions += [c for c in space.conditions if not is_a(getattr(c, "text", ""), "FREE")]
    if last == "surface" and not is_free:
        return [_top_of(found[0])] if is_a(found[0].noun, "SUPPORT") else []
    found[0].free = True
    return found


def side(about: list[Phrase]) -> list[Referent]:
    """ "The top of the bottle" is a part, and "the left of the two cups" is one of them."""
    first = about[0]
    if first.kind != "side_of" or first.starts("AT"):
        return []
    named, name = first.all("noun_phrase")[0], " ".join(p.text for p in first.all("SIDE", "EDGE"))
    owner = noun_phrases.referent(named)
    if not owner.plural and not (is_a(name, "PART", "EDGE") and owner.noun):
        return []
    if is_a(owner.noun, "VIEW"):
        return []
    found = describe([named, *about[1:]])
    if owner.plural:
        found[0].plural, found[0].number = False, None
        found[0].conditions += places.places(first)
        found[0].ordinal = places.ordinal(first)
        return found
    if name == "top" and is_a(owner.noun, "SUPPORT"):
        return [_top_of(found[0]), *found[1:]]
    return [Referent(name, whole=found[0]), *found[1:]]


def _top_of(support: Referent) -> Referent:
    if support.conditions or not is_a(f"{support.noun} top", "COMPOUND"):
        return Referent("top", whole=support)
    return Referent(f"{support.noun} top")
