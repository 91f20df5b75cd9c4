"""Rendered people, kept as the crops that tracking would cut of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.pose.crop import Crop
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.render import LabelledFrame
from depthforest.synthetic.single import render_single
from depthforest.training.body.found import found_people
from depthforest.training.body.stretch import stretch

SHARD_FRAMES = 1000
MIN_CELLS = 40
FLOOR_KNOWN, FLOOR_KNOWN_FROM_ABOVE, STEEP_DEG = 0.5, 0.85, 45
"""The shares of frames that are told where the floor is. Many real ones show none."""
UP_ERROR, HEIGHT_ERROR_M = 0.025, 0.04


class Crops(NamedTuple):
    """A shard of P people: about 6 kB each."""

    numbers: np.ndarray
    """(P,) int32 frame numbers."""
    boxes: np.ndarray
    """(P, 4) int32 top, left, height and width of each patch."""
    views: np.ndarray
    """(P, 4) float64 `Crop.view`."""
    joints: np.ndarray
    """(P, 20, 3) float32 in crop coordinates."""
    pixels: np.ndarray
    """uint8: the patches, end to end."""
    parts: np.ndarray
    """uint8: the classes of each crop's cells, 0 to 30, end to end."""

    def each(self, crop: Crop) -> Iterator[tuple[int, np.ndarray]]:
        """Put each person in `crop`, and yield their index and their cells' classes."""
        pixel = cell = 0
        for index, (top, left, height, width) in enumerate(self.boxes.tolist()):
            patch = self.pixels[pixel : pixel + height * width].reshape(height, width)
            crop.restore(patch, (top, left), self.views[index])
            yield index, self.parts[cell : cell + crop.count]
            pixel, cell = pixel + patch.size, cell + crop.count


def shard_frames(data: DataConfig) -> list[range]:
    frames = range(data.frames)
    return [frames[start : start + SHARD_FRAMES] for start in frames[::SHARD_FRAMES]]


def render_crops(data: DataConfig, frames: range, room_share: float = 0.0) -> Crops:
    """`room_share` of the frames, evenly spread, are people whom the finder cut out of rooms."""
    crop, rows = Crop(), []
    in_rooms = found_people(crop, data, frames)
    for number in frames:
        if int((number + 1) * room_share) > int(number * room_share):
            parts, joints = next(in_rooms, (np.zeros(0), np.zeros(0)))
        else:
            frame = render_single(data, number)
            cut_person(crop, frame, np.random.default_rng([data.seed, number, 1]))
            parts, joints = frame.parts.take(crop.sources), frame.joints[0]
        if np.count_nonzero(parts) >= MIN_CELLS:
            joints, box = crop.from_camera(joints), (*crop.corner, *crop.patch.shape)
            classes = _classes(crop, parts)
            rows.append((number, box, crop.view.copy(), joints, crop.patch.ravel(), classes))
    if not rows:
        raise DepthforestError("hardly anybody shows in the rendered frames; check data.cameras")
    return _gather(rows)


def _gather(rows: list[tuple]) -> Crops:
    columns = list(zip(*rows, strict=True))
    tables = map(np.array, columns[:4], (np.int32, np.int32, np.float64, np.float32))
    return Crops(*tables, *map(np.concatenate, columns[4:]))


def training_crops(data: DataConfig, frames: range, room_share: float = 0.0) -> Crops:
    return vary_crops(render_crops(data, frames, room_share), data.seed)


def vary_crops(crops: Crops, seed: int) -> Crops:
    """The same people with other sizes and proportions."""
    crop, rows = Crop(), []
    for i, classes in crops.each(crop):
        rng = np.random.default_rng([seed, crops.numbers[i], 2])
        box, view, joints, patch, classes = stretch(crop, classes, crops.joints[i], rng)
        rows.append((crops.numbers[i], box, view, joints, patch.ravel(), classes))
    return _gather(rows)


def cut_person(crop: Crop, frame: LabelledFrame, rng: np.random.Generator) -> None:
    """Crop a frame's first person, knowing of the floor what the people finder might."""
    rows, columns = (np.flatnonzero((frame.owners == 1).any(axis=axis)) for axis in (1, 0))
    box = int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1
    up, height_m = np.array([0.0, -1.0, 0.0]), None
    if rng.random() < (FLOOR_KNOWN_FROM_ABOVE if frame.floor.tilt_deg > STEEP_DEG else FLOOR_KNOWN):
        up = frame.floor.up + rng.normal(0, UP_ERROR, 3)
        height_m = frame.floor.height_m + rng.normal(0, HEIGHT_ERROR_M)
    x, y, z = (up / np.linalg.norm(up)).tolist()
    crop.cut(frame.depth_mm, frame.owners, 1, box, frame.camera, (x, y, z), height_m)


def _classes(crop: Crop, parts: np.ndarray) -> np.ndarray:
    """Clutter that was left in the mask counts as the part nearest to it."""
    if len(clutter := np.flatnonzero(parts == 0)):
        body = np.flatnonzero(parts)[::12]
        gaps = crop.points[:, clutter, None] - crop.points[:, None, body]
        parts[clutter] = parts[body[(gaps**2).sum(axis=0).argmin(axis=1)]]
    return parts - 1
