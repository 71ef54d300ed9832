"""The networks together."""

from dataclasses import dataclass, replace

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
from orvos_core.runtime.graphs import sample_picture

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
    def load(cls, config: SelectConfig, runtime: Runtime, sam: MaskDecoder) -> "PerceptionModels":
        if runtime.device.type != "cpu":  # Compiling would take minutes, to save milliseconds.
            runtime = replace(runtime, compiled=False)
        extra = config.zero_shot_detector
        return cls(
            Detector(config, runtime),
            OpenVocabDetector(config.finder, NOUN_TEXTS, runtime),
            CropEncoder(config.matcher, _KNOWN_TEXTS, runtime),
            VlmVerifier(config.judge, runtime),
            TextReader(),
            ZeroShotDetector(extra, runtime) if extra else None,
            sam,
        )

    def warm_up(self) -> None:
        """Compile the networks, so that no answer waits for that."""
        rgb, _ = sample_picture()
        self.detector.detect(rgb)
        self.open_vocab.find(rgb)
        self.encoder.look(rgb)
        self.verifier.encode(rgb)
