"""The basic colours: the words for them, and how much of each some pixels show."""

import cv2
import numpy as np

from orvos_core.perception.vocabulary import indefinite
from orvos_core.types.geometry import Floats, Image

# The degrees of hue that surely have each name. Past these it fades. Teal is green and blue.
HUES = {
    "red": (-15, 10),
    "orange": (15, 35),
    "yellow": (42, 65),
    "green": (75, 180),
    "blue": (180, 245),
    "purple": (260, 310),
    "pink": (305, 365),
    "brown": (10, 45),
}
_HUE_FADE = 14
_MAX_PIXELS = 2000
COLOURS = (*HUES, "black", "grey", "white")
SHADES = {colour: colour for colour in COLOURS} | {
    **dict.fromkeys(("gray", "silver"), "grey"),
    **dict.fromkeys(("gold", "golden"), "yellow"),
    **dict.fromkeys(("tan", "beige", "khaki"), "brown"),
    **dict.fromkeys(("maroon", "burgundy", "crimson"), "red"),
    **dict.fromkeys(("navy", "cyan", "turquoise"), "blue"),
    **dict.fromkeys(("teal", "lime", "olive"), "green"),
    **dict.fromkeys(("violet", "lavender", "magenta"), "purple"),
}
"""Each word's basic colour."""
OWN_COLOUR_TEXTS = tuple(indefinite(f"{colour} object") for colour in COLOURS)
WORN_COLOUR_TEXTS = tuple(f"a person wearing {colour}" for colour in COLOURS)


def colour_shares(pixels: Image) -> Floats:
    """For Nx3 RGB pixels, the share that could be called each of `COLOURS`. They overlap."""
    if not len(pixels):
        return np.zeros(len(COLOURS), np.float32)
    sample = pixels[:: len(pixels) // _MAX_PIXELS + 1].astype(np.float32) / 255
    hue, saturation, value = cv2.cvtColor(sample[None], cv2.COLOR_RGB2HSV)[0].T
    vivid = _ramp(saturation, 0.12, 0.35) * _ramp(saturation * value, 0.05, 0.15)
    shares = {}
    for name, (low, high) in HUES.items():
        beyond = np.abs((hue - (low + high) / 2 + 180) % 360 - 180) - (high - low) / 2
        shares[name] = vivid * _ramp(beyond, _HUE_FADE, 0)
    # Skin and wood have the hues of red and orange, and less saturation.
    shares["red"] *= _ramp(saturation, 0.35, 0.6)
    shares["orange"] *= _ramp(saturation, 0.4, 0.65) * _ramp(value, 0.4, 0.65)
    shares["yellow"] *= _ramp(value, 0.3, 0.55)
    shares["pink"] *= _ramp(value, 0.35, 0.6) * _ramp(saturation, 0.9, 0.6)
    shares["brown"] *= _ramp(value, 0.9, 0.65)
    shares["black"] = (1 - vivid) * _ramp(value, 0.35, 0.18)
    shares["grey"] = (1 - vivid) * _ramp(value, 0.15, 0.3) * _ramp(value, 0.9, 0.7)
    shares["white"] = (1 - vivid) * _ramp(value, 0.45, 0.75)
    return np.array([shares[name].mean() for name in COLOURS], np.float32)


def _ramp(values: Floats, none: float, full: float) -> Floats:
    return np.clip((values - none) / (full - none), 0, 1)
