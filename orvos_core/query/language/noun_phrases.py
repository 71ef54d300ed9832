"""What a noun phrase says by itself: "the two red cups", "the mug's handle"."""

from orvos_core.perception import vocabulary
from orvos_core.query.language import event_conditions, lexicon, places
from orvos_core.query.language.grammar import Phrase, spell
from orvos_core.query.language.referents import (
    UNSEEN,
    Condition,
    Detail,
    Look,
    Referent,
    Test,
    refusal,
)
from orvos_core.query.program import Motion

_INDEFINITE = {
    "person": ("person", False),
    "people": ("person", True),
    "things": (None, True),
    "nothing": (None, False),
    "nobody": ("person", False),
}
_MOST_WITH_A_SINGULAR = 9
_MACHINES = vocabulary.members("machine")
_WORN = ("GARMENT", "ACCESSORY")
_UNCOUNTED = ("hair", "clothing", "plaid", "attire", "flannel", "water", "food", "writing")


def referent(phrase: Phrase) -> Referent:
    found = Referent(
        determiner=phrase.value_of("DETERMINER"),
        pronoun=phrase.value_of("PRONOUN"),
        other=phrase.get("OTHER", "OTHERS") is not None,
        plural=phrase.get("ALL", "OTHERS") is not None,
    )
    for part in phrase.parts:
        _read(part, found)
    if head := phrase.get("head"):
        _name(head, found)
    if found.number and found.number > _MOST_WITH_A_SINGULAR and head and not found.plural:
        # "The 45 bus"
        found.conditions.append(Look(str(found.number)))
        found.number = None
    if found.number == 1:
        found.number, found.plural = None, False
    if found.noun in lexicon.members("NEWCOMER"):
        found.noun, found.is_any = "person" if found.noun == "newcomer" else None, True
        found.conditions += (
            [] if phrase.get("made") else event_conditions.of_modifier("new", "", found)
        )
    for made in phrase.all("made"):
        deed, time = made.value_of("MADE"), made.value_of("TIMED")
        found.conditions += event_conditions.of_modifier(deed, time, found)
    owner = None
    for part in phrase.all("owner"):
        owner, earlier = referent(part), owner
        owner.whole = earlier
    if owner and (
        lexicon.is_a(found.noun, "PART")
        or lexicon.is_inert(owner.noun)
        or lexicon.kind_of(owner.noun) in _MACHINES
    ):
        found.whole = owner
    elif owner:
        words = [word for part in phrase.all("owner") for word in part.words]
        found.conditions.append(Detail(f"of {spell(words[:-1])}"))
    return found


def _read(part: Phrase, found: Referent) -> None:
    match part.kind:
        case "INDEFINITE":
            found.noun, found.plural = _INDEFINITE[part.value]
            found.is_anyone = True
            if part.value in ("nothing", "nobody"):
                found.determiner = "none"
        case "ONE":
            found.plural |= part.text.endswith("s")
            found.is_any = not part.text.startswith("one")
        case "count" | "NUMBER":
            found.number = int((part.get("NUMBER") or part).value)
        case "ordinal":
            found.ordinal = places.number(part.parts[-1])
        case "rank":
            found.conditions += places.places(part)
        case "QUOTED":
            found.conditions.append(Test(text=part.text))
        case "state" | "look":
            found.conditions += _qualities(part)
        case "unlike":
            quality = _qualities(part.parts[-1])[0]
            quality.negated = True
            found.conditions.append(quality)


def _qualities(part: Phrase) -> list[Condition]:
    if part.kind == "state":
        state = part.value_of("STATE") or part.value_of("EVENT") or "moving"
        return [Test(Motion.STILL if state == "stopped" else Motion(state))]
    if any(word.has("INVISIBLE") for word in part.words):
        raise refusal(part.text, UNSEEN)
    is_padded = part.starts("COLOUR", "SHADE") and part.words[-1].has("COLOURED")
    look = Look(spell(part.words[:-1]) if is_padded and len(part.words) > 1 else part.text)
    if part.text.endswith("ing") and part.starts("GAIT", "POSTURE"):
        return [look, Test(Motion.MOVING if part.starts("GAIT") else Motion.STILL, soft=True)]
    return [look]


def _name(head: Phrase, found: Referent) -> None:
    words = list(head.words)
    worn = [at for at, word in enumerate(words) if word.has(*_WORN)]
    if worn and len(words) > 1 and words[0].has("PERSON") and not found.determiner:
        # "guy glasses"
        found.conditions.append(Detail(attire(spell(words[1:]))))
        words = words[:1]
    elif worn and worn[-1] < len(words) - 1 and words[-1].has("PERSON"):
        # "black hat guy"
        clothes = " ".join([*found.looks, spell(words[: worn[-1] + 1])])
        found.conditions = [c for c in found.conditions if not isinstance(c, Look) or c.negated]
        found.conditions.append(Detail(attire(clothes)))
        words = words[worn[-1] + 1 :]
    *modifiers, last = spell(words).split()
    if modifiers and last in ("slice", "piece", "slices", "pieces"):
        found.conditions.append(Look(f"{last.rstrip('s')} of"))
        found.plural |= last.endswith("s")
        *modifiers, last = modifiers
    one = lexicon.singular(last)
    found.noun = " ".join([*modifiers, one])
    found.plural |= one != last and found.determiner != "indefinite"


def with_article(name: str) -> str:
    last = name.split()[-1]
    if (
        last in _UNCOUNTED
        or lexicon.is_a(last, "PAIRED", "COLOUR")
        or lexicon.singular(last) != last
    ):
        return name
    has_vowel = name[0] in "aeiou" and not name.startswith(("uni", "use"))
    return f"{'an' if has_vowel else 'a'} {name}"


def attire(name: str) -> str:
    """A detail from a bare name: "in a red coat", "with glasses"."""
    is_worn = lexicon.is_a(name, "GARMENT", "COLOUR") or name.endswith(" top")
    return f"{'in' if is_worn else 'with'} {with_article(name)}"


def is_worn(phrase: Phrase) -> bool:
    """Whether a noun phrase names clothes or hair, or only their colour."""
    last = phrase.words[-1]
    return last.has(*_WORN) or (last.has("COLOUR") and last.tag != "NOUN")


def as_wearer(phrase: Phrase, named: Referent) -> Referent:
    """ "Pink shirt", with no article, most often means the person in it."""
    is_bare = not named.determiner and not named.whole and not named.number
    is_clothes = phrase.words[-1].has(*_WORN) or lexicon.is_a(named.noun, *_WORN)
    is_clothes = is_clothes or (named.noun in lexicon.members("BODY") and bool(named.looks))
    is_modified = named.looks or (" " in str(named.noun) and named.noun != "tank top")
    is_modified = is_modified or (lexicon.is_a(named.noun, "TRAIT") and not named.conditions)
    if not (named.noun and is_bare and is_clothes and is_modified):
        return named
    looks: list[Condition] = [Look(text) for text in named.looks]
    head = phrase.get("head")
    detail = Detail(attire(" ".join([*named.looks, head.text if head else named.noun])))
    rest = [condition for condition in named.conditions if condition not in looks]
    garment = Referent(named.noun, looks)
    return Referent("person", [detail, *rest], ordinal=named.ordinal, garment=garment)


def has_head(phrase: Phrase) -> bool:
    return phrase.get("head", "ONE", "INDEFINITE", "PRONOUN", "OTHERS") is not None


def in_full(named: Phrase) -> str:
    """With the article that terse writers leave out."""
    is_bare = named.get("head") and not named.get("DETERMINER", "count", "owner", "ALL", "OTHER")
    return with_article(named.text) if is_bare else named.text


def affirmed(named: Phrase) -> str:
    """ "A helmet" for "no helmet"."""
    if named.get("INDEFINITE"):
        return "something" if named.value_of("INDEFINITE") == "nothing" else "someone"
    rest = spell([word for part in named.parts if part.kind != "DETERMINER" for word in part.words])
    return with_article(rest)
