"""What the room looks like with nobody in it, learned as frames go by.

Keeping still never counts against a candidate, so the background cannot swallow a person.
"""

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.casts import f32, i32, i64, u32
from depthforest.scene.detector import Findings
from depthforest.scene.grid import step_mm
from depthforest.scene.samples import Samples

SETTLE_FRAMES = 30
"""How long something that is not a person must stay to become background."""
MOVED_SHARE = 0.12
"""If this much of the background changes at once, it is the camera that moved."""
ARRIVED_ODDS = 2.0
"""Log odds for a candidate that stands wholly in front of the known background."""
HINT_ODDS = 2.0
"""Log odds for or against a sample being part of such a person."""
CLUTTER_ODDS, CLUTTER_SLACK_M, RECHECK_EVERY = -2.2, 0.05, 5
"""A sample this unlike a person is classified only every few frames while its depth holds."""


class Background:
    def __init__(self, shape: tuple[int, int]) -> None:
        self._depth_mm = np.zeros(shape[0] * shape[1], np.uint16)
        self._ages = np.zeros(shape[0] * shape[1], np.int16)
        """Frames with nobody on a cell for which it has matched (above 0) or been covered."""
        self._clutter = np.zeros((len(self._ages), 2), np.float32)
        """The depth of each cell's last sample, and its log odds if it was plainly clutter."""
        self._frames = 0
        self.changed = 1.0
        """The share of the last frame's cells that differed from the background."""

    def recall(self, samples: Samples) -> np.ndarray:
        """(A,) the log odds of samples that need not be classified this time, and 0 for others."""
        cells, turn = samples.cells[: len(samples.positions)], self._frames % RECHECK_EVERY
        return _recall(self._clutter, cells, samples.points, turn)

    def weigh(self, findings: Findings) -> tuple[np.ndarray | float, np.ndarray | None]:
        """Further log odds for each of the (C,) candidates and the (N,) samples."""
        if findings.survey.cut_out:
            return 0.0, None
        samples, support = findings.survey.samples, findings.candidates.support
        return _weigh(
            *(self._depth_mm, self._ages, samples.cells, samples.points),
            *(findings.ballot.voters, support, findings.odds),
        )

    def learn(self, cells: np.ndarray, findings: Findings, people: np.ndarray) -> None:
        """`people` is above 0 on the cells that were taken for someone's."""
        if findings.survey.cut_out:
            return
        samples, odds = findings.survey.samples, findings.ballot.odds
        _note(self._clutter, samples.cells, samples.points, odds)
        self._frames += 1
        self.changed = _learn(self._depth_mm, self._ages, cells.ravel(), people.ravel())
        if self.changed > MOVED_SHARE:
            self._depth_mm[:] = cells.ravel() * (people.ravel() == 0)
            self._ages.fill(0)


@kernel
def _note(clutter: np.ndarray, cells: np.ndarray, points: np.ndarray, odds: np.ndarray) -> None:
    for i in range(len(odds)):
        cell = u32(cells[i])
        clutter[cell, 0], clutter[cell, 1] = points[2, i], odds[i] * (odds[i] < CLUTTER_ODDS)


@kernel
def _recall(clutter: np.ndarray, cells: np.ndarray, points: np.ndarray, turn: int) -> np.ndarray:
    known = np.empty(len(cells), np.float32)
    for i in range(len(cells)):
        cell = u32(cells[i])
        same = abs(clutter[cell, 0] - points[2, i]) < CLUTTER_SLACK_M
        known[i] = clutter[cell, 1] * (same & (cell // 7 % RECHECK_EVERY != turn))
    return known


@kernel
def _weigh(
    depth_mm: np.ndarray,
    ages: np.ndarray,
    cells: np.ndarray,
    points: np.ndarray,
    voters: np.ndarray,
    support: np.ndarray,
    odds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    hints = np.zeros(len(cells), np.float32)
    for i in range(len(cells)):
        cell, z = u32(cells[i]), i64(f32(1000) * points[2, i])
        behind = i64(depth_mm[cell])
        if behind - z > step_mm(z):
            hints[i] = HINT_ODDS
        elif abs(behind - z) < step_mm(z) // 3 and ages[cell] >= SETTLE_FRAMES:
            hints[i] = -HINT_ODDS
    bonus, anyone = np.zeros(len(support)), False
    for c in range(len(support)):
        arrived = total = 1e-9
        for v in range(len(voters)):
            total += support[c, v]
            arrived += support[c, v] * (hints[voters[v]] > 0)
        bonus[c] = ARRIVED_ODDS * max(2 * arrived / total - 1, 0.0)
        # Someone who was there all along, but found only now, is in the background themselves.
        anyone |= bonus[c] == 0 and odds[c] > 0
    for i in range(len(cells) if anyone else 0):
        hints[i] = max(hints[i], 0)
    return bonus, hints


@kernel
def _learn(depth_mm: np.ndarray, ages: np.ndarray, cells: np.ndarray, people: np.ndarray) -> float:
    """Whatever is farther replaces the background at once; whatever is nearer must first stay."""
    compared = changed = i32(0)
    for i in range(len(cells)):
        z, known, age = i32(cells[i]), i32(depth_mm[i]), i32(ages[i])
        free, step = (z > 0) & (people[i] == 0), i32(step_mm(z))
        nearer, farther = i32(known - z) > step, i32(z - known) > step
        compared = i32(compared + (free & (known > 0)))
        changed = i32(changed + (free & (known > 0) & (nearer | farther)))
        age = i32(min(age, 0) - 1 if nearer else min(max(age, 0) + 1, SETTLE_FRAMES))
        replaced = free & (farther | (age < -SETTLE_FRAMES))
        depth_mm[i] = z if replaced else known
        ages[i] = 0 if replaced else age if free else ages[i]
    return changed / max(compared, 1)
