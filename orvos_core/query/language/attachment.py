"""Hangs each phrase that follows a noun on the object it is about."""

from collections.abc import Callable, Sequence

from orvos_core.query.language import (
    appositions,
    connectives,
    earlier,
    events,
    noun_phrases,
    prepositions,
    verbs,
)
from orvos_core.query.language.cursor import WITH_OBJECT, Cursor, as_detail
from orvos_core.query.language.grammar import Phrase, text_of
from orvos_core.query.language.lexicon import is_alive
from orvos_core.query.language.referents import (
    UNSEEN,
    UNTRACKED,
    Detail,
    Place,
    Referent,
    refusal,
)
from orvos_core.query.program import Order


def describe(phrases: Sequence[Phrase], is_handled: bool = False) -> list[Referent]:
    """The objects that a run of phrases names. It need not start with a noun.

    What is to be handled is the thing named, and never its wearer.
    """
    phrases = [phrase for phrase in phrases if phrase.kind != "filler"]
    if phrases and phrases[0].kind == "noun_phrase":
        subject = noun_phrases.referent(phrases[0])
        if subject.determiner != "none":
            meant = subject if is_handled else noun_phrases.as_wearer(phrases[0], subject)
            return attach(meant, phrases[1:])
    return attach(Referent(), phrases)


def attach(subject: Referent, phrases: Sequence[Phrase]) -> list[Referent]:
    """Adds to the subject what the phrases say. Returns it, with any others listed after it."""
    cursor = Cursor(subject, phrases, describe)
    while cursor.next:
        if cursor.next_is("stop", "event", "doer", "exception", "subordinator"):
            earlier.finish(cursor)
        phrase = cursor.take()
        _READERS.get(phrase.kind, _leftover)(cursor, phrase)
    earlier.finish(cursor)
    if cursor.negated:
        raise refusal("not", "it is not clear what it denies")
    return cursor.subjects


def _stop(cursor: Cursor, phrase: Phrase) -> None:
    cursor.return_to_subject()


def _there(cursor: Cursor, phrase: Phrase) -> None:
    cursor.copula = True


def _negation(cursor: Cursor, phrase: Phrase) -> None:
    if phrase.starts("NOR") and cursor.next:
        cursor.denied = cursor.denied or cursor.subject
        connectives.conjunction(cursor, phrase)
        return
    is_where = cursor.next_is("side_of", "place") or cursor.next_starts("AT")
    if is_where and cursor.link and not cursor.relative:
        # "The cup next to the plate not on the left"
        cursor.turn_to(cursor.holder)
    cursor.negated ^= True


def _subordinator(cursor: Cursor, phrase: Phrase) -> None:
    if phrase.text == "as" and cursor.denies_action:
        cursor.continue_detail(phrase, *cursor.take_until("comma", "conjunction", "negation"))
        return
    cursor.return_to_subject()
    has_same_subject = phrase.text in ("while", "whilst", "then") and not cursor.next_is(
        "noun_phrase"
    )
    if not has_same_subject and (rest := cursor.take_until("comma")):
        cursor.add(cursor.subject, [Detail(as_detail([phrase, *rest]))])


def _relative(cursor: Cursor, phrase: Phrase) -> None:
    if cursor.is_about_inner and not cursor.next_is("event", "doer"):
        cursor.continue_detail(phrase, *cursor.take_until("comma", "conjunction"))
        return
    if phrase.text == "who" and is_alive(cursor.subject.noun) and not is_alive(cursor.focus.noun):
        cursor.return_to_subject()
    cursor.detail, cursor.relative = None, True


def _whose(cursor: Cursor, phrase: Phrase) -> None:
    cursor.add_clause(cursor.owner(needs_life=True), phrase.text, cursor.take_until("comma"))


def _framing(cursor: Cursor, phrase: Phrase) -> None:
    if cursor.detail and cursor.inner is None and not cursor.negated:
        cursor.continue_detail(phrase)
    else:
        lead = "with " if phrase.get("BACK") else ""
        cursor.add(cursor.focus, [Detail(lead + phrase.text)])


def _earlier(cursor: Cursor, phrase: Phrase) -> None:
    raise refusal(text_of(cursor.phrases[max(0, cursor.at - 2) : cursor.at]), UNTRACKED)


def _invisible(cursor: Cursor, phrase: Phrase) -> None:
    raise refusal(phrase.text, UNSEEN)


def _leftover(cursor: Cursor, phrase: Phrase) -> None:
    """An adverb, a preposition with no object, or a word that fits no rule."""
    is_depth = phrase.text in ("behind", "in front of", "infront")
    is_own = cursor.inner is None and cursor.focus is cursor.holder
    if is_depth and is_own:
        order = Order.FARTHEST if phrase.text == "behind" else Order.NEAREST
        cursor.add(cursor.focus, [Place(order, soft=True)])
    elif phrase.text == "for" and cursor.is_riddle and cursor.next_starts("ING"):
        cursor.add_purpose("", phrase)
    elif cursor.detail and not cursor.negated:
        cursor.continue_detail(phrase)
    elif phrase.kind == "adverb" and cursor.next_is("verb"):
        verb = cursor.take()
        cursor.add_detail(cursor.focus, text_of([phrase, verb]), verb)
    elif phrase.words[0].text not in ("the", "a", "an", "'s"):
        cursor.add(cursor.focus, [Detail(phrase.text)])


_READERS: dict[str, Callable[[Cursor, Phrase], None]] = {
    **dict.fromkeys(WITH_OBJECT, prepositions.with_object),
    "place": prepositions.place,
    "shared": prepositions.shared,
    "border": prepositions.border,
    "noun_phrase": appositions.noun_phrase,
    "comma": connectives.conjunction,
    "conjunction": connectives.conjunction,
    "exception": connectives.exception,
    "be": verbs.be,
    "auxiliary": verbs.auxiliary,
    "infinitive": verbs.infinitive,
    "verb": verbs.verb,
    "motion": verbs.motion,
    "writing": verbs.writing,
    "event": events.event,
    "doer": events.doer,
    "path": events.misplaced,
    "agent": events.misplaced,
    "past": earlier.past,
    "time": earlier.time,
    "stop": _stop,
    "there": _there,
    "negation": _negation,
    "subordinator": _subordinator,
    "relative": _relative,
    "whose": _whose,
    "framing": _framing,
    "earlier": _earlier,
    "invisible": _invisible,
}
