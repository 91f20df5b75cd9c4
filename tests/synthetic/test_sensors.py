from dataclasses import replace

import numpy as np
import pytest

from depthforest.camera import Camera
from depthforest.synthetic.mesh import box
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

VIEW = View(Camera(160, 120, 280.0, 280.0, 79.5, 59.5), aim(), (0, 0, 0))
KINDS = ("structured_light", "time_of_flight", "stereo")


def wall(distance):
    return box((0, 0, -distance - 0.05), (20, 20, 0.1))


SIGN = replace(box((0, 0, -1.505), (0.3, 0.3, 0.01), owner=1), parts=5)


def shoot(meshes, sensor, seed=0):
    return render(meshes, VIEW, sensor, np.random.default_rng(seed))


def error_mm(distance, sensor, seed=0):
    depth = shoot([wall(distance)], sensor, seed).depth_mm
    return np.where(depth > 0, depth - 1000.0 * distance, np.nan)


@pytest.mark.parametrize("kind", KINDS)
def test_error_grows_with_the_square_of_distance_and_with_strength(kind):
    near, far = (np.nanstd(error_mm(distance, Sensor(kind))) for distance in (2, 4))
    assert 1 < near < 20 and 3 < far / near < 5
    assert np.nanstd(error_mm(4, Sensor(kind, 0.5))) < 0.7 * far
    assert abs(np.nanmean(error_mm(4, Sensor(kind)))) < far / 2


def test_structured_light_reads_in_steps_and_time_of_flight_does_not():
    levels = [len(np.unique(shoot([wall(4)], Sensor(kind)).depth_mm)) for kind in KINDS[:2]]
    assert levels[0] < 10 and levels[1] > 30


def test_stereo_error_is_smooth_and_time_of_flight_error_is_not():
    def roughness(kind):
        error = error_mm(3, Sensor(kind))
        return np.nanstd(np.diff(error)) / np.nanstd(error)

    assert roughness("stereo") < 0.7 < 1.1 < roughness("time_of_flight")


def test_the_projector_casts_a_shadow_to_the_left_of_near_things():
    depth = shoot([SIGN, wall(4)], Sensor("structured_light", 0.0)).depth_mm
    lost = np.flatnonzero(depth[60] == 0)
    # A baseline of 5 to 8 cm, times 280 * (1 / 1.5 - 1 / 4), left of the edge at column 51.5.
    assert 5 <= len(lost) <= 10 and lost.max() in (50, 51)


def test_time_of_flight_has_flying_pixels():
    def floating(kind):
        depth = shoot([SIGN, wall(2.5)], Sensor(kind)).depth_mm
        return np.count_nonzero((depth > 1600) & (depth < 2400))

    assert floating("time_of_flight") > 5 and floating("structured_light") == 0


@pytest.mark.parametrize("kind", ["structured_light", "stereo"])
def test_outlines_are_ragged_and_labels_follow_the_depth(kind):
    clean, frame = (shoot([SIGN, wall(4)], sensor) for sensor in (Sensor(), Sensor(kind)))
    assert np.count_nonzero(frame.owners > clean.owners) > 10
    np.testing.assert_array_equal(frame.parts == 5, (frame.depth_mm > 0) & (frame.depth_mm < 3000))


def test_dark_surfaces_drop_out():
    sensor = Sensor("time_of_flight")
    dark, light = (shoot([replace(wall(2), darkness=d)], sensor).depth_mm for d in (0.6, 0.0))
    assert (dark == 0).mean() > 0.15 and (light == 0).mean() < 0.03


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_a_share_of_the_pattern_stays_from_frame_to_frame(share):
    sensor = Sensor("time_of_flight", fixed_share=share)
    first, second = (np.nan_to_num(error_mm(4, sensor, seed)).ravel() for seed in (1, 2))
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(share, abs=0.08)
