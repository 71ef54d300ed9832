"""A query's text, in English or JSON, to its `Program`."""

from pydantic import ValidationError

from orvos_core.api.errors import OrvosError, UnsupportedQueryError
from orvos_core.config.queries import clean_query, is_json
from orvos_core.query.json_form import check_size, from_json
from orvos_core.query.language import grammar, recall, sentences, tagging, tokens
from orvos_core.query.language.referents import TOO_LARGE
from orvos_core.query.program import Program


def parse(text: str) -> Program:
    """Text that starts with `{` is the program as JSON. Raises `UnsupportedQueryError`."""
    try:
        text = clean_query(text)
    except OrvosError as error:
        raise UnsupportedQueryError(str(error)) from None
    if not text:
        raise UnsupportedQueryError("the query is empty")
    program = from_json(text) if is_json(text) else _from_english(text)
    check_size(program.target)
    return program


def _from_english(text: str) -> Program:
    about = recall.recalled(text)
    try:
        program = sentences.program(grammar.phrases(tagging.tagged(tokens.split(about or text))))
    except (ValidationError, RecursionError):
        raise UnsupportedQueryError(TOO_LARGE) from None
    return program.model_copy(update={"last_seen": True}) if about else program
