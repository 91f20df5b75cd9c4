import numpy as np
import pytest

from depthforest.camera import Camera
from depthforest.synthetic.config import CameraSetup, DataConfig, Sensors
from depthforest.synthetic.silhouette import as_silhouette, inflate
from depthforest.synthetic.single import render_single
from tests.sources.test_colour import figure

CAMERA = Camera(160, 120, 130, 130, 79.5, 59.5)


def distance(depth_mm):
    return np.median(depth_mm[depth_mm > 0]) / 1000


def test_raised_arms_keep_the_distance_and_the_middle_is_nearest():
    down, up = inflate(figure(), CAMERA), inflate(figure(arm_row=6), CAMERA)
    assert np.array_equal(down > 0, figure())
    assert distance(up) == pytest.approx(distance(down), rel=0.03)
    assert down[45, 80] < down[60, 104] - 30


def test_people_have_their_own_distances_and_keep_their_loose_hands():
    mask = figure(40)
    mask[55:57] &= np.abs(np.arange(160) - 40) < 14
    mask[30:90, 80:] |= figure()[::2, ::2]
    mask[0, 159] = True
    depth = inflate(mask, CAMERA)
    near, far = distance(depth[:, :80]), distance(depth[:, 80:])
    assert far == pytest.approx(2 * near, rel=0.05)
    assert depth[60, 16] / 1000 == pytest.approx(near, abs=0.06)
    assert depth[0, 159] == 0


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 1])
def test_any_mask_inflates(share):
    mask = np.random.default_rng(0).random((120, 160)) < share
    depth = inflate(mask, CAMERA)
    assert not depth[~mask].any()
    assert depth.max() <= 8000


def test_rendered_adults_get_about_their_distance_and_keep_their_pixels():
    config = DataConfig(
        bodies=20,
        child_share=0.0,
        stature_m=(1.68, 1.74),
        cameras=(CameraSetup(distance_m=(1.8, 4.5), turn_deg=90.0),),
        sensors=Sensors(perfect=1.0),
        occluder_share=0.0,
    )
    ratios = []
    for index in range(60):
        true = render_single(config, index)
        guess = as_silhouette(true)
        assert np.array_equal(guess.depth_mm, inflate(true.owners > 0, true.camera))
        assert true.camera.project(guess.joints) == pytest.approx(
            true.camera.project(true.joints), abs=0.01
        )
        ratios.append(distance(guess.depth_mm) / distance(true.depth_mm))
    assert np.median(ratios) == pytest.approx(1, abs=0.07)
    assert np.std(np.log(ratios)) < 0.17
