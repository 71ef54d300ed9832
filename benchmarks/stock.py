"""transformers' own SAM 2 streaming session, behind the methods that `Tracker` calls."""

from types import SimpleNamespace

import torch
from torch.nn.functional import interpolate
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from orvos_core.runtime.hub import load_network, pretrained


class StockSam:
    def __init__(self, name, runtime, model=None):
        with pretrained(name) as folder:
            self.model = model or load_network(Sam2VideoModel, folder, runtime, dtype=runtime.dtype)
        self._runtime = runtime
        self._side = self.model.config.image_size

    def start(self, frame, box, mask=None):
        device, (height, width) = self._runtime.device, frame.shape
        session = Sam2VideoInferenceSession(
            inference_device=device, inference_state_device=device, dtype=self._runtime.dtype
        )
        corners = torch.tensor(box.scaled(self._side / width, self._side / height))
        prompt = {
            "point_coords": corners.view(1, 1, 2, 2),
            "point_labels": torch.tensor([[[2, 3]]], dtype=torch.int32),
        }
        session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
        session.obj_with_new_inputs = [1]
        return self.follow(frame, session), session

    @torch.inference_mode()
    def follow(self, frame, session):
        pixels = self._runtime.pixels(frame.rgb, (self._side, self._side))[0]
        logits = self.model(session, frame=pixels.to(self._runtime.dtype)).pred_masks.float()
        mask = interpolate(logits, frame.shape, mode="bilinear")[0, 0] > 0
        return SimpleNamespace(mask=mask.cpu().numpy(), logits=logits)

    def remember(self, frame, prediction, session):
        """The session has already done so."""
        return session
