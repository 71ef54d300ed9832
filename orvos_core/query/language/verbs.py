"""What an object does: "playing tennis", "that has stopped", "that barks"."""

from orvos_core.query.language import earlier, motions, noun_phrases
from orvos_core.query.language.cursor import WITH_OBJECT, Cursor
from orvos_core.query.language.grammar import Phrase, spell, text_of
from orvos_core.query.language.lexicon import can_move, gerund, is_a, is_inert
from orvos_core.query.language.referents import UNTRACKED, Referent, Test, refusal
from orvos_core.query.program import Motion


def be(cursor: Cursor, phrase: Phrase) -> None:
    if not cursor.relative and phrase.text != "being":
        cursor.return_to_subject()
    is_passive = cursor.next_starts("ED") and not cursor.next_starts("PLACED", "RELATION")
    is_event = is_passive and not cursor.next_is("motion", "writing")
    if phrase.text in ("was", "were", "been") and is_event:
        raise refusal(text_of([phrase, *cursor.take_until("comma")]), UNTRACKED)
    is_past = phrase.text in ("was", "were") and not cursor.next_starts("PLACED")
    if is_past or (phrase.text == "been" and cursor.next_is("time")):
        earlier.begin(cursor, cursor.focus)
    elif phrase.text not in ("been", "being") and cursor.past and cursor.past.owner is cursor.focus:
        earlier.finish(cursor)
    cursor.copula = True


def auxiliary(cursor: Cursor, phrase: Phrase) -> None:
    if phrase.text in ("can", "could", "will", "would") and cursor.is_riddle:
        cursor.add_purpose("that", phrase)
    elif phrase.text == "did" and cursor.relative:
        raise refusal(text_of([phrase, *cursor.take_until("comma")]), UNTRACKED)
    elif phrase.text in ("can", "could", "will", "would", "may", "might") and cursor.relative:
        cursor.add_clause(cursor.focus, "that", [phrase, *cursor.take_until("comma", "place")])
    elif not cursor.relative:
        cursor.return_to_subject()


def infinitive(cursor: Cursor, phrase: Phrase) -> None:
    if cursor.detail and not cursor.negated:
        cursor.continue_detail(phrase, cursor.take())
    elif cursor.is_riddle:
        cursor.add_purpose("", phrase)
    else:
        cursor.add_clause(cursor.focus, "", [phrase, cursor.take()])


def motion(cursor: Cursor, phrase: Phrase) -> None:
    is_ability = phrase.get("TO") or phrase.words[0].text in ("can", "could", "will", "would")
    if is_ability and cursor.is_riddle and not cursor.focus.ordinal:
        cursor.add_purpose("" if phrase.get("TO") else "that", phrase)
        return
    if phrase.starts("ING") and cursor.is_about_inner:
        cursor.continue_detail(phrase)
        return
    if phrase.get("TO") and cursor.detail and not cursor.negated:
        cursor.continue_detail(phrase)
        return
    if phrase.starts("PRESENT", "AUXILIARY") and not cursor.relative:
        cursor.return_to_subject()
    owner = cursor.owner(needs_life=True)
    has_path = cursor.next_is("link", "stranded") and not cursor.next_starts("RELATION")
    if phrase.get("MOVE") and len(phrase.words) == 1 and has_path:
        _moving_somewhere(cursor, owner, phrase)
        return
    is_denied = cursor.negated != (len(phrase.all("NOT")) % 2 == 1)
    if is_denied and phrase.words[-1].text == "parked" and cursor.next_is("link", "side_of"):
        # "Not parked by the tree" may be parked elsewhere.
        where = cursor.describe([cursor.take()])[0].conditions
        cursor.negated = True
        cursor.add(owner, [Test(Motion.STILL), *where])
        return
    negated, cursor.negated = cursor.negated, False
    found = motions.conditions(phrase, owner, negated)
    if cursor.copula and phrase.text == "stopped":
        found = [Test(Motion.STILL, negated=negated)]
    is_speed = cursor.next is not None and any(w.has("SPEED") for w in cursor.next.words[:2])
    if len(phrase.words) == 1 and is_speed:
        cursor.negated = negated
    else:
        cursor.add(owner, found)
        cursor.denied = owner if is_denied else None


def _moving_somewhere(cursor: Cursor, owner: Referent, verb: Phrase) -> None:
    """ "Moving through the grass", "heading for the door"."""
    path = cursor.take()
    if not cursor.negated:
        owner.conditions.append(Test(Motion.MOVING, soft=True))
    cursor.add_detail(owner, f"{gerund(verb.words[0].lemma)} {path.text}", path)


def verb(cursor: Cursor, phrase: Phrase) -> None:
    word = phrase.words[0]
    if word.tag == "ED" and cursor.relative and not cursor.copula and not word.has("PLACED"):
        raise refusal(phrase.text, UNTRACKED)
    is_habit = word.tag in ("PRESENT", "BASE") and cursor.relative
    is_located = word.has("POSTURE", "PLACED") and len(phrase.words) == 1 and _is_located(cursor)
    is_use = word.tag == "ED" and word.lemma in ("use", "design", "mean")
    if cursor.is_riddle and (is_habit or is_use) and not is_located and not word.has("WITH"):
        cursor.add_purpose("that" if is_habit else "", phrase)
        return
    if word.tag in ("ING", "ED") and (
        cursor.is_about_inner or _describes_belonging(cursor, phrase)
    ):
        cursor.continue_detail(phrase, *_side_faced(cursor, phrase))
        return
    if word.tag == "PRESENT" and not cursor.relative:
        cursor.return_to_subject()
    owner = cursor.owner(needs_life=word.tag == "ING")
    if is_located and (owner.is_any or is_inert(owner.noun) or word.tag == "ED"):
        return  # "The cup sitting next to the laptop" is only next to it.
    if word.has("HUMAN_ACT") and not (owner.noun or owner.is_any):
        owner.noun = "person"
    is_denied = cursor.negated
    cursor.add_detail(owner, _wording(cursor, phrase), phrase)
    if word.has("GAIT", "MOVE", "POSTURE") and not is_denied and word.tag != "ED":
        likely = Test(Motion.STILL if word.has("POSTURE") else Motion.MOVING, soft=True)
        owner.conditions += [] if likely in owner.conditions else [likely]
    if not phrase.get("noun_phrase") and cursor.next and cursor.next_is("link"):
        lead = cursor.next.parts[0].text
        is_agent = word.tag == "ED" and lead == "by"
        is_path = (word.has("VAULT") and lead == "over") or (word.has("CLAD") and lead == "in")
        if is_agent:
            cursor.continue_detail(
                *cursor.take_until("comma", "be", "place", "side_of", "negation")
            )
        elif is_path:
            cursor.continue_detail(cursor.take())


def _describes_belonging(cursor: Cursor, phrase: Phrase) -> bool:
    """ "With its eyes closed", "a sign with an arrow pointing left"."""
    if not cursor.detail or not cursor.inner or cursor.negated:
        return False
    is_part = is_a(cursor.inner.noun, "PART") and not is_a(cursor.inner.noun, "ACCESSORY")
    is_its = is_part or (not can_move(cursor.focus.noun) and not phrase.starts("POSTURE", "PLACED"))
    return cursor.detail.text.startswith("with ") and is_its and not phrase.starts("HUMAN_ACT")


def _is_located(cursor: Cursor) -> bool:
    return cursor.next_is(*WITH_OBJECT, "place") or cursor.next_starts("ORDER", "DISTANCE")


def _wording(cursor: Cursor, phrase: Phrase) -> str:
    """As a participle."""
    word, named, text = phrase.words[0], phrase.get("noun_phrase"), phrase.text
    if word.tag in ("PRESENT", "BASE"):
        text = f"{gerund(word.lemma)} {spell(phrase.words[1:])}".strip()
    if named and noun_phrases.is_worn(named):
        text = text.replace(named.text, noun_phrases.in_full(named))
    return " ".join([text, *(side.text for side in _side_faced(cursor, phrase))])


def _side_faced(cursor: Cursor, phrase: Phrase) -> list[Phrase]:
    """The side in "facing left" is part of the verb, and no place."""
    following = cursor.next
    if not following or not phrase.starts("FACING") or phrase.get("noun_phrase"):
        return []
    is_side = any(word.has("SIDE") for word in following.words) and not following.get("head")
    is_faced = following.kind in ("place", "noun_phrase") and following.text[:3] not in (
        "on ",
        "in ",
    )
    return [cursor.take()] if is_side and is_faced else []


def writing(cursor: Cursor, phrase: Phrase) -> None:
    written = phrase.all("QUOTED", "inscription", "code")[0]
    text = written.value_of("NUMBER") or " ".join(word.typed for word in written.words)
    cursor.add(cursor.focus, [Test(text=text)])
