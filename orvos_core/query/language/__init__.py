"""English to `Program`.

`recall` takes off a question of where something was last seen.
`tokens` cuts the text into words and `spelling` mends slips. `tagging` gives each word its classes,
from words.txt and a dictionary; `event_words` and `time_words` then mark those that tell of the
past. `grammar` groups them into phrases by the rules in english.peg.
`sentences` finds the clause that names the target, `attachment` hangs each phrase on the object
it is about, and `nodes` builds the nodes.
"""
