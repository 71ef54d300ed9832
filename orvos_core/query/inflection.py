"""The singular and the plural of a name."""

import threading
from functools import lru_cache

_LOADING = threading.Lock()
"""The dictionary loads its tables on first use."""


@lru_cache(maxsize=4096)
def singular(name: str) -> str:
    """Of a name that is known to be plural: "bowl of soup" for "bowls of soup"."""
    head, of, rest = name.partition(" of ")
    first, space, last = head.rpartition(" ")
    with _LOADING:
        import lemminflect

        lemmas = lemminflect.getAllLemmas(last, "NOUN").get("NOUN", ())
    if last == "people":
        last = "person"
    elif lemmas:
        last = max(lemmas, key=lambda lemma: (lemma != last, lemma.endswith("f")))  # "Leaves".
    elif last.endswith("men"):
        last = last[:-3] + "man"
    elif len(last) > 2 and not last.endswith("ss"):
        is_long = last.endswith(("ches", "shes", "xes", "sses"))
        last = last[:-2] if is_long else last.removesuffix("s").removesuffix("'")
    return first + space + last + of + rest


def plural(name: str) -> str:
    *first, last = name.split()
    with _LOADING:
        import lemminflect

        forms = ["people"] if last == "person" else lemminflect.getInflection(last, "NNS")
    return " ".join([*first, forms[0] if forms else last])
