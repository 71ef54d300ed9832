"""Puts a query's clauses together: one names the target, and the rest add to it or are context."""

from collections.abc import Sequence
from dataclasses import replace

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query.language import commands, noun_phrases, relations, surfaces
from orvos_core.query.language.attachment import attach, describe
from orvos_core.query.language.clauses import Clause, split
from orvos_core.query.language.commands import Command, Mention
from orvos_core.query.language.cursor import WITH_OBJECT
from orvos_core.query.language.grammar import Phrase, text_of
from orvos_core.query.language.lexicon import is_a, kind_of
from orvos_core.query.language.nodes import target_node
from orvos_core.query.language.referents import Referent, refusal
from orvos_core.query.program import Program

_UNCLEAR = "it is not clear how this bears on the object meant"
_TELLING = ("SIDE", "ORDER", "DISTANCE", "ORDINAL", "COLOUR")
"""Classes of words that tell one object from another."""


def program(phrases: Sequence[Phrase]) -> Program:
    clauses = split(phrases)
    if not clauses:
        raise UnsupportedQueryError("the query names no object")
    is_spoken = any(c.command or c.subject.pronoun == "speaker" for c in clauses)
    if is_spoken:
        mention = commands.choose(clauses)
        main, command = mention.clause, commands.read(mention)
    else:
        main = next((c for c in clauses if not c.is_fronted), clauses[0])
        command = Command(_subject_first(main.body))
    about = command.about
    if not about:
        raise refusal(main.text, "it names no object")
    is_handled = main.command is not None and main.command.starts("HANDLE")
    subjects = surfaces.free_space(about) or surfaces.side(about) or describe(about, is_handled)
    context = []
    for clause in clauses:
        if clause is main:
            context.append(command.aside)
        elif not _adds_to(subjects, clause, is_spoken):
            _check_aside(clause, main, is_spoken)
            context.append(clause.text)
    if subjects[0] in (Referent(), Referent(pronoun="third"), Referent(pronoun="speaker")):
        raise refusal(text_of(about), "it names no object")
    return Program(
        target=target_node(subjects),
        action=command.action or None,
        destination=command.destination or None,
        context=tuple(filter(None, context)),
    )


def _subject_first(body: list[Phrase]) -> list[Phrase]:
    """ "Of the bottles, the middle one" in its usual order."""
    body = body[body[0].kind == "there" :]
    is_question = [p.kind for p in body[:3]] == ["noun_phrase", "be", "noun_phrase"]
    if is_question and body[0].text in ("what", "who") and body[2].get("head"):
        # "What is the man holding" is "what the man is holding".
        return [body[0], body[2], body[1], *body[3:]] if len(body) > 3 else body[2:]
    for at, phrase in enumerate(body):
        if phrase.kind == "noun_phrase" and at and body[at - 1].kind in ("comma", "be"):
            pause = [body[at - 1]] if len(body) > at + 1 else []
            return [*body[at:], *pause, *body[: at - 1]]
        if phrase.kind not in (*WITH_OBJECT, "place", "comma", "be"):
            break
    return body


def _check_aside(clause: Clause, main: Clause, is_spoken: bool) -> None:
    """Refuses a clause that may hold a condition, in place of passing over it."""
    is_picking = main.command is not None and main.command.words[0].text in ("pick", "grab")
    is_moving = clause.command is not None and not clause.command.starts("SEARCH")
    is_telling = any(word.has(*_TELLING) for phrase in clause.body for word in phrase.words)
    if not is_spoken or (is_picking and is_telling and not is_moving and not clause.is_timing):
        raise refusal(clause.text, _UNCLEAR)


def _adds_to(subjects: list[Referent], clause: Clause, is_spoken: bool) -> bool:
    """Adds what another clause says of the target. False if it says nothing of it."""
    target, body, command = subjects[-1], clause.body, clause.command
    first, rest = body[0], body[1:]
    if clause.is_timing and is_spoken:
        return False
    if clause.is_fronted and not target.noun and _names_again(subjects, clause):
        return True
    if clause.is_fronted or first.starts("OF"):
        is_where = (
            first.kind != "link" or first.starts("OF", "RELATION") or first.text[:5] == "among"
        )
        about = body if is_where or not is_spoken else []
    elif clause.subject.pronoun == "third":
        about = rest if not is_spoken or _tells_which(rest, target) else []
        if about and any(p.get("ONE") for p in rest) and first.text != "they":
            target.plural, target.number = False, None
    elif command and command.starts("SEARCH") and rest and _is_bare_place(rest):
        about = rest
    elif not is_spoken and first.kind not in ("noun_phrase", "there"):
        about = body
    else:
        return _names_again(subjects, clause)
    if about:
        attach(target, about)
    return bool(about)


def _is_bare_place(phrases: list[Phrase]) -> bool:
    return all(phrase.kind in ("place", "side_of", "comma") for phrase in phrases)


def _tells_which(predicate: list[Phrase], target: Referent) -> bool:
    """Whether what is said after "it" could be seen."""
    said = next((p for p in predicate if p.kind not in ("be", "auxiliary", "negation")), None)
    if said is None:
        return False
    if said.kind == "noun_phrase":
        is_same = kind_of(noun_phrases.referent(said).noun) == kind_of(target.noun)
        return is_same or any(word.has(*_TELLING, "ONE", "STATE", "DEGREE") for word in said.words)
    if said.kind == "verb":
        return said.starts("POSTURE", "FACING", "GAIT", "PLACED", "HUMAN_ACT", "ED")
    is_motion = said.kind == "motion" and not said.get("AUXILIARY", "TO")
    return is_motion or said.kind in (
        *WITH_OBJECT,
        "place",
        "border",
        "writing",
        "adverb",
        "event",
        "past",
    )


def _names_again(subjects: list[Referent], clause: Clause) -> bool:
    """Takes in another mention of the target or of its set, or one more thing to pick up."""
    target, command = subjects[-1], clause.command
    if command and command.value_of("COMMAND") == "transfer" and not clause.is_forbidding:
        return False
    for mention in commands.mentions(clause):
        found = mention.referent
        is_kind = relations.is_object(found) and not is_a(found.noun, "GROUP")
        is_same = is_kind and kind_of(target.noun) in ("", kind_of(found.noun))
        is_picked = (
            mention.is_direct_object and command and command.words[0].text in ("pick", "grab")
        )
        if (found.noun and is_same) or (mention.named.get("ONE") and not found.is_any):
            _merge(subjects, mention, bool(is_picked))
            return True
        if is_picked and is_kind and found.determiner == "definite":
            subjects += describe(clause.body[mention.at :])
            return True
    return False


def _merge(subjects: list[Referent], mention: Mention, is_picked: bool) -> None:
    target, clause = subjects[-1], mention.clause
    found, *others = describe([mention.named, *clause.body[mention.at + 1 :]])
    before = clause.body[: mention.at]
    colours = [{look for look in r.looks if is_a(look, "COLOUR")} for r in (found, target)]
    differs = found.other or (all(colours) and colours[0] != colours[1])
    if clause.is_forbidding or any(phrase.kind == "negation" for phrase in before):
        target.excluded += [found, *others]
        target.noun = target.noun or (None if target.is_any else found.noun)
    elif differs and is_picked:
        subjects += [found, *others]
    elif others or differs or any(w.has(*_TELLING) for phrase in before for w in phrase.words):
        raise refusal(clause.text, _UNCLEAR)
    else:
        if found.plural or found.number:
            loose = [replace(place, soft=True) for place in found.places]
            found.conditions = [c for c in found.conditions if c not in found.places] + [*loose]
        target.absorb(found)
