"""The networks together."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from orvos_core.config.select import SelectConfig
from orvos_core.perception.colours import OWN_COLOUR_TEXTS, WORN_COLOUR_TEXTS
from orvos_core.perception.crop_encoder import CropEncoder
from orvos_core.perception.detector import Detector
from orvos_core.perception.open_vocab import OpenVocabDetector
from orvos_core.perception.segments import MaskDecoder
from orvos_core.perception.text_reader import TextReader
from orvos_core.perception.verifier import VlmVerifier
from orvos_core.perception.vocabulary import NOUN_TEXTS, SEX_TEXTS
from orvos_core.perception.zero_shot import ZeroShotDetector
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.samples import sample_picture

NetworkT = TypeVar("NetworkT", Detector, OpenVocabDetector, CropEncoder, VlmVerifier)
_KNOWN_TEXTS = (*NOUN_TEXTS, *OWN_COLOUR_TEXTS, *WORN_COLOUR_TEXTS, *SEX_TEXTS)


@dataclass(frozen=True, eq=False)
class PerceptionModels:
    detector: Detector
    open_vocab: OpenVocabDetector
    encoder: CropEncoder
    verifier: VlmVerifier
    text_reader: TextReader
    zero_shot: ZeroShotDetector | None
    sam: MaskDecoder

    @classmethod
    def load(
        cls,
        config: SelectConfig,
        runtime: Runtime,
        sam: MaskDecoder,
        meanwhile: Callable[[], object] = tuple,
    ) -> "PerceptionModels":
        """On OpenVINO each is compiled and run once, so that no answer waits for that."""
        if runtime.device.type != "cpu":  # Compiling would take minutes, to save milliseconds.
            runtime = replace(runtime, compiled=False)

        def ready(network: NetworkT) -> NetworkT:
            if runtime.compiled:
                network.warm_up(sample_picture()[0])
                network.model.release()
            return network

        # Opening a graph takes one core, and twice its memory for a moment. So the largest goes
        # first, and the small ones go beside it.
        with ThreadPoolExecutor(1) as pool:
            detector = pool.submit(lambda: ready(Detector(config, runtime)))
            finder = pool.submit(
                lambda: ready(OpenVocabDetector(config.finder, NOUN_TEXTS, runtime))
            )
            other = pool.submit(meanwhile)
            verifier = ready(VlmVerifier(config.judge, runtime))
            encoder = ready(CropEncoder(config.matcher, _KNOWN_TEXTS, runtime))
        other.result()
        extra = config.zero_shot_detector
        zero_shot = ZeroShotDetector(extra, runtime) if extra else None
        return cls(
            detector.result(), finder.result(), encoder, verifier, TextReader(), zero_shot, sam
        )
