"""The colours of body parts and of people, as RGB bytes."""

import numpy as np

from depthforest.skeleton import PART_NAMES

Colour = tuple[int, int, int]

# Left is warm and right is cool, so that a swap shows; neighbours differ in lightness too.
_LEFT_AND_RIGHT = {
    "upper_head": ("ffd166", "7fe3e0"),
    "lower_head": ("f79d65", "4aa8e8"),
    "upper_torso": ("ef5d60", "3d7ff0"),
    "lower_torso": ("f9a03f", "22bfa8"),
    "shoulder": ("ffc2a1", "a5d8ff"),
    "upper_arm": ("e0409a", "19a974"),
    "elbow": ("ffe45e", "b8f26b"),
    "lower_arm": ("ff7438", "6f6bf5"),
    "wrist": ("ffb8de", "8ff0ff"),
    "hand": ("ff3355", "2ad45f"),
    "upper_leg": ("e8558f", "7a70f0"),
    "knee": ("ffd97a", "8ce8f5"),
    "lower_leg": ("f9773f", "2c95e8"),
    "ankle": ("ffc9dd", "c4f59a"),
    "foot": ("dd3b4e", "1fb584"),
}
_HEX = {"background": "000000", "neck": "cfa8f5"}
for _part, (_left, _right) in _LEFT_AND_RIGHT.items():
    _HEX |= {f"left_{_part}": _left, f"right_{_part}": _right}

PART_COLOURS = np.array([list(bytes.fromhex(_HEX[name])) for name in PART_NAMES], np.uint8)
"""(32, 3): a row for each of `PART_NAMES`."""

_PEOPLE = ("ffd43b", "4dd4ff", "ff8cc6", "8ce99a", "ffa05c", "bfa3ff", "63e6d2", "ff8080")


def person_colour(identity: int) -> Colour:
    """The colour of the person with this id."""
    red, green, blue = bytes.fromhex(_PEOPLE[(identity - 1) % len(_PEOPLE)])
    return red, green, blue
