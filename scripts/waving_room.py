"""The scene that the benchmarks time: people who wave in a bare room, at 30 frames a second."""

import numpy as np

from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import box
from depthforest.synthetic.people import motion
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View


def render_waving(
    view: View, sensor_kind: str, places_m: tuple[float, ...], frames: int
) -> list[np.ndarray]:
    """Depth in millimetres, with a person at each of these places along the x axis."""
    rng, sensor = np.random.default_rng(0), Sensor(sensor_kind, 1, 0)
    room = [box((0, -0.05, 0), (9, 0.1, 8)), box((0, 1.5, -1.5), (9, 3, 0.1))]
    bodies = {x: random_body(DataConfig(child_share=0.0), rng) for x in places_m}
    depths = []
    for index in range(frames):
        pose = motion.wave(index / 30)
        figures = [body.posed(pose).moved(None, (x, 0, 0)) for x, body in bodies.items()]
        depths.append(render([*room, *figures], view, sensor, rng).depth_mm)
    return depths
