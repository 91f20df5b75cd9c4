"""Two people who walk past each other in a furnished room."""

import math
from collections.abc import Iterator

import numpy as np

from depthforest.camera import Camera
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import turn
from depthforest.synthetic.people.figure import random_body, stream
from depthforest.synthetic.people.motion import walk, walking_speed
from depthforest.synthetic.render import LabelledFrame, render
from depthforest.synthetic.rooms.layout import Layout
from depthforest.synthetic.scenes.rooms import CAMERA, furnish
from depthforest.synthetic.view import View, aim

FPS = 30
SECONDS = 2.4
GAP_M = (0.38, 0.5)
"""Between the two paths where they meet."""


def render_crossing(
    config: DataConfig, index: int, camera: Camera = CAMERA
) -> Iterator[LabelledFrame]:
    """Frames at `FPS`. Halfway through, the second person is right behind the first.

    In one crossing out of four the second person stands still.
    """
    rng = stream(config.seed, config.split, "crossing", index)
    height_m, away_m = rng.uniform((0.9, 2.6), (1.8, 3.6))
    tilt = math.degrees(math.atan2(height_m - 1.0, away_m))
    view = View(camera, aim(tilt), (0, height_m, 0))
    layout = Layout(view, rng, away_m + rng.uniform(2, 3))
    heading = rng.choice((90, 270)) + rng.uniform(-25, 25)
    walkers = [
        (random_body(config, rng), turn("y", heading), away_m, 1.0),
        (
            random_body(config, rng),
            turn("y", heading + 180),
            away_m + rng.uniform(*GAP_M),
            float(index % 4 > 0),
        ),
    ]
    for _, facing, depth_m, _ in walkers:
        for along in np.linspace(-1.5, 1.5, 7):
            layout.keep_clear(along * facing[0, 2], along * facing[2, 2] - depth_m, 0.5)
    for depth_m in np.arange(1, away_m, 0.5):
        layout.keep_clear(0.0, -depth_m, 0.45 * depth_m)
    furnish(layout, rng, 1.0)
    room, sensor, phase = [*layout.things, layout.shell()], config.random_sensor(rng), rng.random()

    for time_s in np.arange(-SECONDS / 2, SECONDS / 2, 1 / FPS):
        people = [
            body.posed(walk(time_s + phase * number, stride)).moved(
                facing, facing[:, 2] * stride * walking_speed(body) * time_s + (0, 0, -depth_m)
            )
            for number, (body, facing, depth_m, stride) in enumerate(walkers)
        ]
        yield render([*people, *room], view, sensor, rng)
