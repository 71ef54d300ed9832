"""What to call a clip's objects, when no query says: their kinds and their colours."""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from orvos_core.api.camera import Camera
from orvos_core.api.segmenter import Segmenter
from orvos_core.perception.colours import COLOURS, colour_shares
from orvos_core.perception.vocabulary import AGENTS, BACKDROP, NOUN_TEXTS, NOUNS
from orvos_core.query.program import Describe, Program
from orvos_core.reasoners.escalate.reasoner import EscalatingReasoner
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.tools.labelling.clips import JpegClip
from orvos_core.tools.labelling.doubt import answered
from orvos_core.tools.labelling.objects import ClipObject, Matches, support
from orvos_core.tracking.listing import things
from orvos_core.tracking.objects import TrackedObject
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Floats

_GLANCES = 2
_MAX_TRIED, _MAX_NOUNS, _ABSENT_NOUNS = 8, 5, 1
_NEAR_NAMES = 5
_NAMED_SCORE = 0.6
_SPOKEN = {"toy block": "block", "sports ball": "ball", "cell phone": "phone"}
_COLOUR_FRAMES = 5
_HAS_COLOUR, _LACKS_COLOUR = 0.55, 0.15


def nouns_in(segmenter: Segmenter, clip: JpegClip, elsewhere: Sequence[str]) -> list[Describe]:
    """The kinds of thing that a few frames plainly show, and one from `elsewhere` that they lack.

    Each guess at a name is put to a stream as a query, once.
    """
    reasoner = segmenter.models.reasoner
    select = reasoner.select if isinstance(reasoner, EscalatingReasoner) else reasoner
    if not isinstance(select, SelectReasoner):
        raise OrvosError(f"--auto needs the select reasoner, not {segmenter.reasoner}")
    scores, count = dict[str, float](), len(clip.jpegs)
    for index in sorted({count * (2 * n + 1) // (2 * _GLANCES) for n in range(_GLANCES)}):
        camera = Camera()
        frame = camera.observe(clip.image(index), 0)
        watched = camera.scene_for(frame, segmenter.models)
        if not (watched and watched.scene):
            raise OrvosError(f"cannot look at a frame: {watched and watched.failure}")
        # The background runs out of the picture, and so does an arm.
        guesses = (
            noun
            for one in things(watched.scene)
            for noun in _names(one, select)
            if noun in AGENTS or not one.box.is_cut_by(watched.scene.view)
        )
        for noun in [n for n in dict.fromkeys(guesses) if n not in scores][:_MAX_TRIED]:
            query = Program(target=Describe(noun=noun)).model_dump_json()
            scores[noun] = answered(segmenter.stream(query), frame).score
    shown = sorted((n for n in scores if scores[n] >= _NAMED_SCORE), key=lambda n: -scores[n])
    shown.sort(key=lambda noun: noun not in AGENTS)
    lacking = [noun for noun in elsewhere if noun not in scores]
    random.Random(clip.fingerprint()).shuffle(lacking)
    return [Describe(noun=noun) for noun in (*shown[:_MAX_NOUNS], *lacking[:_ABSENT_NOUNS])]


def _names(one: TrackedObject, select: SelectReasoner) -> list[str]:
    """The crop's best name, and the detectors' unless the crop is far from it."""
    if not one.crop:
        return []
    fits = select.models.encoder.read(*NOUN_TEXTS) @ one.crop.embedding()
    best = [NOUNS[number] for number in np.argsort(-fits)[:_NEAR_NAMES]]
    names = [*[one.label] * (one.label in best), best[0]]
    return [_SPOKEN.get(name, name) for name in names if name and name not in BACKDROP]


def with_one_name_each(matches: Mapping[Describe, Matches]) -> dict[Describe, Matches]:
    """An object that passes for several kinds is sure only of the one that it fits best."""
    claims = sorted(
        ((one, wanted) for wanted, own in matches.items() for one in own.sure),
        key=lambda claim: support(*claim),
    )
    kinds = dict(claims)
    return {
        wanted: Matches(
            [one for one in own.sure if kinds[one] == wanted],
            [*own.possible, *(one for one in own.sure if kinds[one] != wanted)],
            own.doubted,
        )
        for wanted, own in matches.items()
    }


def by_colour(clip: JpegClip, kinds: Mapping[Describe, Matches]) -> dict[Describe, Matches]:
    """For each kind, the colours that its objects have, and one that none of them has."""
    rng, coloured = random.Random(clip.fingerprint()), dict[Describe, Matches]()
    for wanted, own in kinds.items():
        if not own.sure or wanted.noun in ("person", "hand"):
            continue
        shares = {one: _colour_shares(clip, one) for one in (*own.sure, *own.possible)}
        lacking = []
        for number, colour in enumerate(COLOURS):
            sure = [
                one
                for one in own.sure
                if shares[one][number] >= max(_HAS_COLOUR, shares[one].max())
            ]
            possible = [o for o in shares if shares[o][number] > _LACKS_COLOUR and o not in sure]
            entry = (
                Describe(noun=wanted.noun, looks=(colour,)),
                Matches(sure, possible, own.doubted),
            )
            if sure:
                coloured.update([entry])
            elif not possible:
                lacking.append(entry)
        coloured.update(rng.sample(lacking, min(len(lacking), 1)))
    return coloured


def _colour_shares(clip: JpegClip, one: ClipObject) -> Floats:
    """On the frames that show the most of it."""
    frames = sorted(one.outlines, key=lambda frame: -one.outlines[frame].area)[:_COLOUR_FRAMES]
    shares = [colour_shares(clip.image(frame)[one.outlines[frame].mask]) for frame in frames]
    return np.asarray(np.median(shares, axis=0))
