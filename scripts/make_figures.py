"""Draw the pictures in docs/pictures from the program's own output."""

from pathlib import Path

import numpy as np
from PIL import Image

import depthforest as df
from depthforest.drawing import Overlay, annotate
from depthforest.pose.context import NO_ESTIMATE
from depthforest.pose.crop import CELL_CM, MIDDLE
from depthforest.pose.estimator import BOTH, PROFILES, Estimator
from depthforest.pose.model import load_model
from depthforest.scene.finder import PeopleFinder
from depthforest.synthetic.scenes.living_room import CAMERA, FPS, render_living_room

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
FRAME = 24
HALF_WIDTH, HALF_HEIGHT = 40, 52


def crop_pictures(depth: np.ndarray) -> list[np.ndarray]:
    """The leftmost person's crop: its depth, the first and last forests' modes, and its parts."""
    scene, model = PeopleFinder(CAMERA).update(depth), load_model()
    index = min(range(len(scene.bodies)), key=lambda i: scene.bodies[i].box[1])
    estimator = Estimator(model, PROFILES["default"])
    crop, mask = estimator.crop, (scene.owners, index + 1, scene.bodies[index].box)
    crop.cut(depth, *mask, CAMERA, scene.up, scene.floor.height_m)
    window = tuple(slice(MIDDLE - half, MIDDLE + half) for half in (HALF_HEIGHT, HALF_WIDTH))
    image = crop.canvases[0].image[window]
    millimetres = np.where(image == 255, 0, 10 * image.astype(int) + 1500).astype(np.uint16)

    def overlay(joints: np.ndarray) -> list[Overlay]:
        cells = joints[:, :2] / (CELL_CM * (1 + joints[:, 2:3] / crop.view[0]))
        return [Overlay(scene.bodies[index].id, np.add(cells, (HALF_WIDTH, HALF_HEIGHT)))]

    first, last = estimator.vote(0, NO_ESTIMATE, 100, BOTH)[:, 0], estimator.estimate().joints
    labels, cells = np.zeros(crop.canvases[0].image.shape, np.uint8), np.arange(crop.count)
    parts = estimator.probabilities(cells.astype(np.int32), last, BOTH).argmax(axis=1)
    labels.flat[crop.positions[cells]] = 1 + parts
    return [
        annotate(millimetres, None, [], "3  Crop", scale=4),
        annotate(millimetres, None, overlay(first), "4  The first forest's modes", scale=4),
        annotate(millimetres, labels[window].copy(), [], "5  The last forest's parts", scale=4),
        annotate(millimetres, None, overlay(last), "6  Skeleton", scale=4),
    ]


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    tracker = df.Tracker(CAMERA)
    for index, frame in enumerate(render_living_room(FRAME)):
        depth = frame.depth_mm
        people = tracker.update(depth, index / FPS)
    overlays = [Overlay(person.id, tracker.to_pixels(person), person.states) for person in people]
    Image.fromarray(annotate(depth, tracker.classify(depth).labels, overlays)).save(
        PICTURES / "demo.jpg", quality=90
    )

    masks = 9 * PeopleFinder(CAMERA).update(depth).owners
    top = np.hstack(
        [annotate(depth, None, [], "1  Depth"), annotate(depth, masks, [], "2  People")]
    )
    stages = np.vstack([top, np.hstack(crop_pictures(depth))])
    Image.fromarray(stages).save(PICTURES / "stages.jpg", quality=88)


if __name__ == "__main__":
    main()
