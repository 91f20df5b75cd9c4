"""One picture of each stage of the tracker, on a user's own frame."""

from pathlib import Path

import numpy as np
from PIL import Image

from depthforest.camera import Floor
from depthforest.drawing import Overlay, annotate, person_colour
from depthforest.tracker import Tracker

NAMES = ("1-depth", "2-floor", "3-masks", "4-parts", "5-skeletons")
_ON_FLOOR_M = 0.08
_FLOOR_TILES = ((60, 220, 140), (30, 130, 90))
_BELOW_FLOOR = (255, 70, 70)
_BELOW_FLOOR_M = 0.25
_TILE_M = 0.5


def stage_paths(folder: Path) -> list[Path]:
    return [folder / f"{name}.png" for name in NAMES]


def save_stages(tracker: Tracker, depth_mm: np.ndarray, mirrored: bool, folder: Path) -> None:
    """Track one frame by itself, and write `stage_paths(folder)`."""
    tracker.reset()
    people, floor = tracker.update(depth_mm), tracker.steady_floor
    points = tracker.camera.unproject(depth_mm / 1000) * (-1 if mirrored else 1, 1, 1)
    mask_colours = np.zeros((*depth_mm.shape, 3), np.uint8)
    for person in people:
        mask_colours[tracker.masks == person.id] = person_colour(person.id)
    skeletons = [Overlay(person.id, tracker.to_pixels(person), person.states) for person in people]
    floor_name = "Floor (a guess)" if tracker.floor_is_guess else "Floor"
    floor_caption = f"{floor_name}: green squares are {_TILE_M} m; red is below the floor"
    pictures = [
        annotate(depth_mm, caption="Depth: near is pale; black has no reading"),
        _tinted(depth_mm, _floor_colours(points, floor), floor_caption),
        _tinted(depth_mm, mask_colours, f"Masks: a colour for each person; {len(people)} found"),
        annotate(
            depth_mm, tracker.classify().labels, (), "Body parts: left is warm, right is cool"
        ),
        annotate(depth_mm, None, skeletons, "Skeletons: filled joints are seen, hollow inferred"),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for path, picture in zip(stage_paths(folder), pictures, strict=True):
        Image.fromarray(picture).save(path)


def _floor_colours(points: np.ndarray, floor: Floor) -> np.ndarray:
    """(H, W, 3): a chessboard where the camera's points lie on the floor, and black elsewhere."""
    x, height, z = np.moveaxis(floor.transform(points), -1, 0)
    tiles = np.array(_FLOOR_TILES, np.uint8)[(x // _TILE_M + z // _TILE_M).astype(int) % 2]
    tiles[abs(height) > _ON_FLOOR_M] = 0
    tiles[height < -_BELOW_FLOOR_M] = _BELOW_FLOOR
    return tiles * (points[..., 2:] > 0)


def _tinted(depth_mm: np.ndarray, colours: np.ndarray, caption: str) -> np.ndarray:
    """The depth picture, blended with `colours` wherever they are not black."""
    picture = annotate(depth_mm, caption=caption)
    scale = picture.shape[1] // depth_mm.shape[1]
    colours = colours.repeat(scale, axis=0).repeat(scale, axis=1)
    above_caption, tinted = picture[: len(colours)], colours.any(axis=-1)
    above_caption[tinted] = 0.35 * above_caption[tinted] + 0.65 * colours[tinted]
    return picture
