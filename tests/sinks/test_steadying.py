from dataclasses import replace

import numpy as np
import pytest

from depthforest.app.steadying import LEAST_EFFORT, Governor, SteadyFloor
from tests.sinks.takes import FLOOR, person, standing


def settle(governor, fixed_s, sampling_s, outputs_s=0.0, effort=1.0):
    for _ in range(120):
        tracking_s = fixed_s + effort * sampling_s
        effort = governor.update(tracking_s, tracking_s + outputs_s)
    return effort, tracking_s + outputs_s


def test_effort_falls_just_enough_to_hold_the_budget_and_recovers():
    governor = Governor(0.010)
    effort, frame_s = settle(governor, 0.002, 0.015, outputs_s=0.002)
    assert 0.007 < frame_s < 0.010
    assert settle(governor, 0.002, 0.002, effort=effort)[0] == 1


def test_effort_is_not_wasted_on_what_it_cannot_cure():
    assert settle(Governor(0.030), 0.001, 0.002, outputs_s=0.1)[0] == 1
    assert settle(Governor(0.001), 0.005, 0.005)[0] == LEAST_EFFORT
    assert Governor(0.030).update(20.0, 20.0) == 1


@pytest.mark.parametrize(("roll", "axes"), [(None, [0, 1, 2]), (90, [1, 0, 2])])
def test_an_unseen_floor_is_level_under_the_feet_and_stays_through_a_jump(roll, axes):
    def seen(lift):
        signs = (1, 1, -1) if roll else (1, -1, -1)
        joints = (standing(1, 0, 0) + np.array([0, lift - 1.3, 0]))[:, axes] * signs
        return [replace(person(1, 0), joints=joints)]

    floors = SteadyFloor(roll)
    for lift in [0] * 200 + [0.3] * 10:
        floor = floors.update(None, seen(lift))
    np.testing.assert_allclose(floor.transform(seen(0)[0].joints), standing(1, 0, 0), atol=0.02)


def test_a_seen_floor_outlasts_frames_without_one():
    floors = SteadyFloor(None)
    floors.update(FLOOR, [])
    assert floors.update(None, [person(1, 0)]) == FLOOR
