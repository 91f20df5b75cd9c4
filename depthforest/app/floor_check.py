"""Whether the floor can be believed, judged by how the people who are found stand on it.

Geometry alone cannot tell a floor from a wall or a table top: each is a large plane with nothing
behind it. People can, because they stand upright with their feet on the floor.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from enum import Enum

import numpy as np

from depthforest.camera import Floor
from depthforest.skeleton import JOINT, JointState, Person

log = logging.getLogger("depthforest")

MOUNTING_CURE = "give the camera's height_m and tilt_deg under [mounting] in a --settings file"
JUDGED_FRAMES = 60
"""Frames with people in them that `FloorCheck` sees before it warns."""
UPRIGHT_COSINE = 0.8
"""Of the angle between a trunk and the vertical."""
_LEVEL_COSINE = 0.4
_STRAIGHT_LEG_M = 0.6
_LEAST_CONFIDENCE = 0.3
_ON_FLOOR_M = 0.3
"""Feet are this near the floor: more than a step or the error of a joint, less than a table."""
_FEET = [JOINT["left_foot"], JOINT["right_foot"]]


class Finding(Enum):
    """What one frame says about the floor. The value is the warning, if there is one."""

    CONFIRMED = ""
    GUESSED = (
        "no floor is in view, so it is a guess: level, and under the lowest foot. Heights, zones, "
        "postures and floor coordinates may be wrong. Tilt the camera down until it sees some "
        f"floor, or {MOUNTING_CURE}"
    )
    WALL = (
        "everyone seems to be lying down. If they are standing, what is taken for the floor is "
        f"a wall: tilt the camera down until it sees the real floor, or {MOUNTING_CURE}"
    )
    OFF_FLOOR = (
        "people stand well above or below the floor, so it is another surface, such as a table "
        f"top, or the mounting is wrong: show the camera more of the floor, or {MOUNTING_CURE}"
    )


def examine(people: Sequence[Person], floor: Floor, on_floor: bool) -> Finding | None:
    """What these people say about a floor that was seen or given; None if they say nothing.

    `on_floor` is whether their joints are in floor coordinates already.
    """
    findings = {
        _examine_one(person.joints if on_floor else floor.transform(person.joints), person.states)
        for person in people
        if person.confidence.mean() > _LEAST_CONFIDENCE
    }
    # One person on the floor outweighs others on a stage, and anyone upright rules out a wall.
    by_weight = (Finding.CONFIRMED, Finding.OFF_FLOOR, None, Finding.WALL)
    return min(findings, key=by_weight.index, default=None)


def _examine_one(joints: np.ndarray, states: np.ndarray) -> Finding | None:
    pelvis = joints[JOINT["pelvis"]]
    trunk = joints[JOINT["neck"]] - pelvis
    rise = trunk[1] / (np.linalg.norm(trunk) + 1e-6)
    if rise < _LEVEL_COSINE:
        return Finding.WALL
    foot_m = joints[_FEET, 1].min()
    standing = rise > UPRIGHT_COSINE and pelvis[1] - foot_m > _STRAIGHT_LEG_M
    if standing and abs(foot_m) < _ON_FLOOR_M:
        return Finding.CONFIRMED
    return Finding.OFF_FLOOR if standing and (states[_FEET] == JointState.TRACKED).all() else None


def conclude(counts: Counter[Finding | None]) -> Finding | None:
    """The finding of many frames. A fault has to show in most, and one stance on it clears it."""
    usual = next((found for found in counts if counts[found] > counts.total() / 2), None)
    return Finding.CONFIRMED if counts[Finding.CONFIRMED] and usual != Finding.GUESSED else usual


class FloorCheck:
    """Watches a run until someone has stood on the floor, and warns once of each fault."""

    def __init__(self, on_floor: bool) -> None:
        self._on_floor = on_floor
        self._counts: Counter[Finding | None] = Counter()
        self._said: set[Finding] = set()

    def update(self, people: Sequence[Person], floor: Floor, is_guess: bool) -> None:
        if people and Finding.CONFIRMED not in self._said:
            self._counts[
                Finding.GUESSED if is_guess else examine(people, floor, self._on_floor)
            ] += 1
            if self._counts.total() == JUDGED_FRAMES:
                self._report()

    def finish(self) -> None:
        """Judge a run that was too short for `update` to."""
        if not self._said:
            self._report()

    def _report(self) -> None:
        finding, self._counts = conclude(self._counts), Counter()
        if finding and finding not in self._said:
            self._said.add(finding)
            if finding.value:
                log.warning("%s", finding.value)
