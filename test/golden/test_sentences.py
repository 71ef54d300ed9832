"""The sentences that the docs of 0.2.0 show, and what it read them as."""

import pytest

from orvos_core import OrvosError, parse
from test.golden.support import V0_2

ROWS = [line.split("\t") for line in (V0_2 / "readings.tsv").read_text().splitlines()]


@pytest.mark.parametrize(("text", "reading"), ROWS)
def test_a_documented_sentence_keeps_its_meaning(text, reading):
    if reading == "REFUSED":
        with pytest.raises(OrvosError):
            parse(text)
    else:
        assert str(parse(text).model_copy(update={"corrections": ()})) == reading
