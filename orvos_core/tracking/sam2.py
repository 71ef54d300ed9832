"""SAM 2's networks, driven with a memory that the caller owns.

transformers' own streaming session keeps every frame and every prompt, so it is not used.
"""

from collections import deque
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import interpolate
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from orvos_core.camera import Frame
from orvos_core.geometry import Box, Mask
from orvos_core.model.sam2 import Sam2Base, as_map


@dataclass(frozen=True)
class Sighting:
    """SAM 2's view of one object on one frame. The mask is empty if it is not in view."""

    mask: Mask
    logits: Tensor
    pointer: Tensor


@dataclass(frozen=True)
class Imprint:
    """What memory keeps of a sighting."""

    features: Tensor
    positions: Tensor
    pointer: Tensor


@dataclass
class Memory:
    """One object's prompted frame and its last few sightings, newest first."""

    anchor: Imprint
    recent: deque[Imprint]


class Sam2:
    def __init__(self, base: Sam2Base, memory_frames: int) -> None:
        self._net = base.net
        self._side = base.side
        self._runtime = base.runtime
        self._features = base.features
        self._grid_positions = base.grid_positions
        self._recent_frames = memory_frames

    @torch.inference_mode()
    def outline(self, frame: Frame, box: Box) -> Mask:
        return self._prompt(frame, box).mask

    @torch.inference_mode()
    def start(self, frame: Frame, box: Box, mask: Mask | None = None) -> tuple[Sighting, Memory]:
        """Begin a memory of what is in `box`, or of `mask` if its outline is known."""
        sighting = self._prompt(frame, box)
        if mask is not None:
            logits = torch.from_numpy(mask).to(sighting.logits)[None, None] - 0.5
            sighting = Sighting(mask, logits, sighting.pointer)
        anchor = self._imprint(frame, sighting, prompted=True)
        return sighting, Memory(anchor, deque(maxlen=self._recent_frames))

    @torch.inference_mode()
    def follow(self, frame: Frame, memory: Memory) -> Sighting:
        """Find the remembered object. Memory is left as it was."""
        features = self._features(frame)
        keys, positions, pointer_count = self._recall(memory)
        with self._runtime.autocast():
            pixels = self._net.memory_attention(
                features.coarse, keys, features.positions, positions, pointer_count
            )
        no_point = keys.new_zeros(1, 1, 1, 2), keys.new_full((1, 1, 1), -1, dtype=torch.int32)
        prompt = self._net.prompt_encoder(*no_point, None, None)
        return self._decode(frame, pixels.reshape(features.coarse.shape), prompt, prompted=False)

    @torch.inference_mode()
    def remember(self, frame: Frame, sighting: Sighting, memory: Memory) -> None:
        memory.recent.appendleft(self._imprint(frame, sighting, prompted=False))

    def _prompt(self, frame: Frame, box: Box) -> Sighting:
        features = self._features(frame)
        height, width = frame.shape
        corners = torch.tensor([[box.scaled(self._side / width, self._side / height)]])
        prompt = self._net.prompt_encoder(None, None, corners.to(self._runtime.device), None)
        pixels = features.coarse + self._net.no_memory_embedding
        return self._decode(frame, pixels, prompt, prompted=True)

    def _recall(self, memory: Memory) -> tuple[Tensor, Tensor, int]:
        """Memory attention's keys, their positions, and how many of them are object pointers."""
        net = self._net
        imprints = [memory.anchor, *memory.recent]
        # SAM 2 has an encoding for each age, and its last one marks a prompted frame.
        ages = net.memory_temporal_positional_encoding
        positions = [imprint.positions + ages[i - 1] for i, imprint in enumerate(imprints)]

        steps_back = torch.tensor([len(imprints), *range(1, len(imprints))], device=ages.device)
        phases = steps_back / (net.config.max_object_pointers_in_encoder - 1)
        when = net.temporal_positional_encoding_projection_layer(
            get_1d_sine_pe(phases, net.hidden_dim)
        )
        pointers = torch.cat([imprint.pointer for imprint in imprints]).view(-1, 1, net.mem_dim)
        positions.append(when.repeat_interleave(net.hidden_dim // net.mem_dim, 0)[:, None])
        keys = [*(imprint.features for imprint in imprints), pointers]
        return torch.cat(keys), torch.cat(positions), len(pointers)

    def _decode(
        self, frame: Frame, pixels: Tensor, prompt: tuple[Tensor, Tensor], prompted: bool
    ) -> Sighting:
        with self._runtime.autocast():
            masks, quality, tokens, in_view = self._net.mask_decoder(
                image_embeddings=as_map(pixels),
                image_positional_embeddings=self._grid_positions,
                sparse_prompt_embeddings=prompt[0],
                dense_prompt_embeddings=prompt[1],
                multimask_output=not prompted,
                high_resolution_features=self._features(frame).fine,
            )
        best = quality[0, 0].argmax()
        logits = masks[:, :, best].float()
        mask = interpolate(logits, frame.shape, mode="bilinear")[0, 0] > 0
        if not prompted:
            mask &= in_view.squeeze() > 0
        pointer = self._net.object_pointer_proj(tokens[0, :, best].float())
        return Sighting(mask.cpu().numpy(), logits, pointer)

    def _imprint(self, frame: Frame, sighting: Sighting, prompted: bool) -> Imprint:
        config = self._net.config
        logits = interpolate(sighting.logits, (self._side, self._side), mode="bilinear")
        mask = (logits > 0).float() if prompted else logits.sigmoid()
        mask = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        with self._runtime.autocast():
            encoded = self._net.memory_encoder(as_map(self._features(frame).coarse), mask)
        features, positions = (part.float().flatten(2).permute(2, 0, 1) for part in encoded)
        return Imprint(features, positions, sighting.pointer)
