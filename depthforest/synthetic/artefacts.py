"""Artefacts that affect a whole frame, applied after the sensor model."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from depthforest.synthetic.render import LabelledFrame


def without(frame: LabelledFrame, lost: np.ndarray) -> LabelledFrame:
    """The frame with no reading and no labels wherever `lost` is true."""
    kept = ~lost
    return replace(
        frame, depth_mm=frame.depth_mm * kept, parts=frame.parts * kept, owners=frame.owners * kept
    )


def blank_borders(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    """The margins that depth loses when it is aligned to a colour camera."""
    height, width = shape
    top, bottom, left, right = (rng.random(4) ** 2 * 0.08 * np.repeat(shape, 2)).astype(int)
    lost = np.ones(shape, bool)
    lost[top : height - bottom, left : width - right] = False
    return lost


def scattered_holes(shape: tuple[int, ...], share: float, rng: Generator) -> np.ndarray:
    """About `share` of the pixels, singly or in specks a few pixels wide."""
    speck_px = rng.choice((1, 1, 2, 3, 5))
    coarse = rng.random((shape[0] // speck_px + 1, shape[1] // speck_px + 1), np.float32) < share
    return cv2.resize(coarse.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def _inverse_m(depth_mm: np.ndarray) -> np.ndarray:
    return np.divide(1000, depth_mm, out=np.zeros(depth_mm.shape, np.float32), where=depth_mm > 0)


def _with_inverse(frame: LabelledFrame, inverse_m: np.ndarray, seen: np.ndarray) -> LabelledFrame:
    depth_mm = np.where(seen, 1000 / np.maximum(inverse_m, 0.02), 0).astype(np.uint16)
    return replace(frame, depth_mm=depth_mm)


def smear(frame: LabelledFrame, rng: Generator) -> LabelledFrame:
    """Stereo matching turns a step of a pixel or two of disparity into a ramp, and bends walls."""
    spread_px = frame.camera.fx * rng.uniform(0.003, 0.012)
    smooth = cv2.bilateralFilter(
        _inverse_m(frame.depth_mm), 2 * int(spread_px + 1.5) + 1, rng.uniform(0.01, 0.05), spread_px
    )
    bends = rng.standard_normal((rng.integers(6, 20), rng.integers(6, 24)), np.float32)
    bent = cv2.resize(bends, smooth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    smooth = smooth + rng.uniform(0, 0.003) * bent
    return _with_inverse(frame, smooth, frame.depth_mm > 0)


def blur(frame: LabelledFrame, rng: Generator) -> LabelledFrame:
    """A driver's spatial filter fills small holes and joins outlines to what is behind them."""
    sigma_px = frame.camera.fx * rng.uniform(0.002, 0.007)
    seen = frame.depth_mm > 0
    weight = cv2.GaussianBlur(seen.astype(np.float32), (0, 0), sigma_px)
    total = cv2.GaussianBlur(_inverse_m(frame.depth_mm), (0, 0), sigma_px)
    filled = ~seen & (weight > 0.15)
    # A filled pixel takes a neighbour's labels; the maximum of owner and part together is one.
    both = frame.owners.astype(np.uint16) << 8 | frame.parts
    labels = cv2.dilate(both, np.ones((3, 3))).astype(np.uint16)
    on_person = cv2.GaussianBlur((frame.owners > 0).astype(np.float32), (0, 0), sigma_px)
    labels *= filled & (on_person > weight / 2)
    owners, parts = (labels >> 8).astype(np.uint8), labels.astype(np.uint8)
    frame = replace(frame, owners=frame.owners | owners, parts=frame.parts | parts)
    return _with_inverse(frame, total / np.maximum(weight, 1e-6), seen | filled)
