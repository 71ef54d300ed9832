"""Between them, these JSON queries use every node, field and enum value of 0.2.0.

Each is stored with the program that 0.2.0 made of it, defaults and all, and with its reading.
"""

import json

from orvos_core import parse
from test.golden.support import V0_2, assert_kept, read_lines


def test_a_json_query_gives_the_same_program_and_reading():
    for stored in read_lines(V0_2 / "programs.jsonl"):
        for form in ("query", "program"):
            program = parse(text := json.dumps(stored[form]))
            assert_kept(stored["program"], program.model_dump(mode="json"), text)
            assert str(program) == stored["reading"]
