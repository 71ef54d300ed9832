"""Any zero-shot detector of `transformers`, as one more source of boxes."""

import PIL.Image
import torch

from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import load_network, pretrained
from orvos_core.types.geometry import Box, Image, bounds

_MAX_BOXES = 6


class ZeroShotDetector:
    def __init__(self, name: str, runtime: Runtime) -> None:
        from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor

        with pretrained(name) as folder:
            self._processor = AutoProcessor.from_pretrained(folder)
            self._network = load_network(AutoModelForZeroShotObjectDetection, folder, runtime)
        self._device = runtime.device

    @torch.inference_mode()
    def propose(self, rgb: Image, name: str) -> list[Box]:
        """Its best boxes, however unsure: each family's scores have a scale of their own."""
        # Some families pad to a square, and others stretch. With a square, both agree.
        side = max(rgb.shape[:2])
        square = PIL.Image.new("RGB", (side, side), (128, 128, 128))
        square.paste(PIL.Image.fromarray(rgb))
        inputs = self._processor(images=square, text=[[name]], truncation=True, return_tensors="pt")
        (found,) = self._processor.post_process_grounded_object_detection(
            self._network(**inputs.to(self._device)), threshold=0, target_sizes=[(side, side)]
        )
        ranked = found["boxes"][found["scores"].argsort(descending=True)].tolist()
        boxes = (Box(*corners).intersect(bounds(rgb)) for corners in ranked)
        return [box for box in boxes if box.area][:_MAX_BOXES]
