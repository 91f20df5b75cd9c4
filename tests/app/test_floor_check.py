"""What scripted people, in floor coordinates, say about the floor."""

from dataclasses import replace

import numpy as np
import pytest

from depthforest.app.floor_check import JUDGED_FRAMES, Finding, FloorCheck
from tests.sinks.takes import FLOOR, person

STANDING = replace(person(1, 0, "floor", bend=0), states=np.full(20, 2, np.uint8))
RAISED = replace(STANDING, joints=STANDING.joints + np.array([0, 0.7, 0]))
LYING = replace(STANDING, joints=STANDING.joints[:, [0, 2, 1]] + np.array([0, 3.4, -4]))
UNSURE = replace(LYING, confidence=np.full(20, 0.1))


@pytest.mark.parametrize(
    ("scenes", "warnings"),
    [
        ([[STANDING]], []),
        ([[RAISED], [RAISED]], [Finding.OFF_FLOOR]),
        ([[LYING], [], [LYING]], [Finding.WALL]),
        ([[UNSURE]], []),
        ([[RAISED, LYING, STANDING]], []),
        ([[STANDING], [LYING], [RAISED]], []),
    ],
)
def test_each_fault_is_told_once_unless_someone_has_stood_on_the_floor(scenes, warnings, caplog):
    check = FloorCheck(on_floor=True)
    for people in scenes:
        for _ in range(JUDGED_FRAMES):
            check.update(people, FLOOR, is_guess=False)
    check.finish()
    assert caplog.messages == [finding.value for finding in warnings]
