"""One picture as the networks see it. Each thing is worked out once, for all queries."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import numpy as np

from orvos_core.perception.colours import colour_shares
from orvos_core.perception.crop_encoder import CropEncoder
from orvos_core.perception.crops import View, cut_out
from orvos_core.perception.detections import ClassScores, Detections
from orvos_core.perception.exposure import enhance
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.open_vocab import OpenVocabDetector
from orvos_core.perception.parts import find_parts
from orvos_core.perception.regions import find_region
from orvos_core.perception.segments import MaskDecoder, Segment
from orvos_core.types.geometry import Box, Floats, Image, Mask
from orvos_core.video.depth import Depth
from orvos_core.video.frames import Picture

T = TypeVar("T")
_BATCH = 32


@dataclass(frozen=True, eq=False)
class Observation:
    models: PerceptionModels
    picture: Picture
    tiles: tuple[Box, ...] = ()
    """Windows that the detectors also see up close."""
    _memos: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, models: PerceptionModels, raw: Picture) -> "Observation":
        def enhanced() -> Picture | None:
            return None if (rgb := enhance(raw.rgb)) is raw.rgb else Picture(rgb)

        return cls(models, raw.shared(enhance, enhanced) or raw)

    def with_tiles(self, tiles: Iterable[Box]) -> "Observation":
        return Observation(self.models, self.picture, tuple(tiles))

    @cached_property
    def detections(self) -> Detections:
        found = self.detect()
        for tile in self.tiles:
            found = found.with_tile(tile, self.detect(tile))
        return found

    def detect(
        self, window: Box | None = None, interrupt: Callable[[], object] = lambda: None
    ) -> Detections:
        """`interrupt` is called between the two networks, with no lock held."""
        models = self.models

        def shown() -> Picture:
            return Picture(self.picture.rgb[window.slices]) if window else self.picture

        detected = self._shared((window, "detected"), lambda: models.detector.detect(shown().rgb))
        if not self.picture.has((models, window)):
            interrupt()
        return self._shared(window, lambda: Detections.of(shown(), *detected, models.open_vocab))

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For what depends on the tiles too."""
        if key not in self._memos:
            self._memos[key] = compute()
        return cast(T, self._memos[key])

    def class_scores(self, box: Box) -> ClassScores:
        return self.detections.class_scores(box)

    def logits(self, text: str) -> Floats:
        """For each of OWL-ViT's boxes."""
        return self.memo(text, lambda: self.detections.logits(self.models.open_vocab.read((text,))))

    def outline(self, box: Box) -> Mask:
        """The object in the box. Only its own part of the mask is kept."""

        def cut() -> tuple[Box, Mask]:
            whole = self.models.sam.outline(self.picture, box)
            return (place := Box.around(whole)), whole[place.slices].copy()

        mask, (place, own) = np.zeros(self.picture.shape, bool), self._shared((box, "mask"), cut)
        mask[place.slices] = own
        return mask

    def embedding(self, box: Box, view: View) -> Floats:
        return self._shared((box, view), lambda: self.models.encoder.look(self._crop(box, view)))

    @staticmethod
    def embed_together(wanted: "Iterable[tuple[Observation, Box, View]]") -> None:
        """Work out these `embedding`s in batches."""
        new = [
            (o, box, view) for o, box, view in wanted if not o.picture.has((o.models, (box, view)))
        ]
        for batch in (new[i : i + _BATCH] for i in range(0, len(new), _BATCH)):
            crops = [seen._crop(box, view) for seen, box, view in batch]
            vectors = batch[0][0].models.encoder.look_together(crops)
            for (seen, box, view), vector in zip(batch, vectors, strict=True):
                seen._shared((box, view), vector.copy)

    def colours(self, box: Box) -> Floats:
        return colour_shares(self.picture.rgb[box.slices][self.outline(box)[box.slices]])

    def verify(self, box: Box, text: str) -> float:
        """The VLM's log odds that the box shows this."""
        verifier = self.models.verifier
        crop = self._shared((box, verifier), lambda: verifier.look(self._crop(box, View.CLOSE)))
        return self._shared((box, verifier, text), lambda: verifier.evidence(crop, text))

    def writing(self, box: Box) -> tuple[str, ...]:
        reader = self.models.text_reader
        return self._shared((box, reader), lambda: reader.read(self.picture.rgb, box))

    def parts(self, whole: Box, whole_noun: str, part: str) -> list[Segment]:
        find = partial(find_parts, self.picture, whole, whole_noun, part, *self._segmenters)
        return self._shared((whole, whole_noun, part), find)

    def region(self, surface: str, free: bool, depth: Depth | None) -> list[Segment]:
        """The one segment, if there is any."""
        objects = self.detect().objects
        find = partial(find_region, self.picture, surface, objects, free, depth, *self._segmenters)
        return list(filter(None, [self._shared((surface, free, depth is None), find)]))

    @property
    def _segmenters(self) -> tuple[OpenVocabDetector, CropEncoder, MaskDecoder]:
        return self.models.open_vocab, self.models.encoder, self.models.sam

    def _crop(self, box: Box, view: View) -> Image:
        return cut_out(self.picture.rgb, box, self.outline(box) if view is View.ALONE else None)

    def _shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self.picture.shared((self.models, key), compute)
