"""A pseudo-depth map inflated from silhouettes, for cameras that see only colour.

Tracking and training both call `inflate`, so the webcam model learns the very pictures that it
will be given. Changing a constant here means training that model again.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from depthforest.camera import Camera

if TYPE_CHECKING:
    from depthforest.synthetic.render import LabelledFrame

BODY_AREA_M2 = 0.5
"""Of a rendered adult's silhouette, over all postures. Height would be a poorer cue to distance:
it halves in a crouch and grows by a quarter with raised arms, while the root of the area keeps
within about 12%. The model learns what variation is left."""
BODY_RADIUS_M = 0.16
"""A silhouette swells towards the camera like a cylinder of this radius."""
DISTANCE_RANGE_M = (0.4, 8.0)
_REACH = 0.35
"""A small component joins a larger one within this share of the square root of its area."""
_MAX_COMPONENTS = 64


def inflate(
    mask: np.ndarray, camera: Camera, steady: Callable[[np.ndarray, float], float] | None = None
) -> np.ndarray:
    """(H, W) bool silhouettes to uint16 millimetres, each at the distance that its size suggests.

    `steady` may replace a distance; it is given the silhouette's column and row, and the estimate.
    """
    depth_mm = np.zeros(mask.shape, np.uint16)
    focal = np.sqrt(camera.fx * camera.fy)
    for box, own in _split(mask):
        distance = focal * float(np.sqrt(BODY_AREA_M2 / np.count_nonzero(own)))
        if distance > DISTANCE_RANGE_M[1]:
            continue
        distance = max(distance, DISTANCE_RANGE_M[0])
        if steady:
            distance = steady(np.array([s.start + s.stop for s in box[::-1]]) / 2, distance)
        metres = np.minimum(_distance_inside(own)[own] * (distance / focal), BODY_RADIUS_M)
        bulge = 0.75 * np.sqrt(metres * (2 * BODY_RADIUS_M - metres))
        depth_mm[box][own] = np.rint(1000 * (distance - bulge))
    return depth_mm


def _distance_inside(own: np.ndarray) -> np.ndarray:
    """Pixels from the outline, which lies half a pixel beyond the outermost centres."""
    inside = cv2.distanceTransform(np.pad(own, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    return np.maximum(inside - 0.5, 0)


def _split(mask: np.ndarray) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    """The box and mask of each large connected component, with the small ones near it."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)
    low, areas = stats[:, :2], stats[:, 4]
    high = low + stats[:, 2:4]
    waiting = (1 + np.argsort(-areas[1:], kind="stable"))[:_MAX_COMPONENTS]
    silhouettes = []
    while len(waiting):
        main = waiting[0]
        gaps = np.maximum(low[waiting] - high[main], low[main] - high[waiting])
        near = gaps.max(axis=1) < _REACH * np.sqrt(areas[main])
        # A large piece is another person if it stands beside this one, and legs if it is below.
        joined = near & ((areas[waiting] < 0.25 * areas[main]) | (gaps[:, 1] > gaps[:, 0]))
        joined[0] = True
        members, waiting = waiting[joined], waiting[~joined]
        (left, top), (right, bottom) = low[members].min(axis=0), high[members].max(axis=0)
        box = np.s_[top:bottom, left:right]
        silhouettes.append((box, np.isin(pieces[box], members)))
    return silhouettes


def as_silhouette(frame: "LabelledFrame") -> "LabelledFrame":
    """The frame that a colour camera would give in place of a rendered one.

    Each skeleton is scaled about the camera centre to its pseudo-depth, so its projection is
    unchanged. Someone whose silhouette is too small has no pixels left.
    """
    depth_mm = inflate(frame.owners > 0, frame.camera)
    seen = depth_mm > 0
    joints = frame.joints.copy()
    for index in range(len(joints)):
        if (own := seen & (frame.owners == index + 1)).any():
            joints[index] *= np.median(depth_mm[own]) / np.median(frame.depth_mm[own])
    parts, owners = frame.parts * seen, frame.owners * seen
    return replace(frame, depth_mm=depth_mm, parts=parts, owners=owners, joints=joints)
