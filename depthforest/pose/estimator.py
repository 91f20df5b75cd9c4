"""Run the cascade on one crop: cells, leaves, votes, modes, skeleton; then again, knowing more."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from depthforest.forest.forest import Forest, add_shares
from depthforest.pose.assembly import assemble, body_scale, side_evidence
from depthforest.pose.context import NO_ESTIMATE, describe, torso_axes
from depthforest.pose.crop import Crop
from depthforest.pose.meanshift import find_modes
from depthforest.pose.model import BodyModel
from depthforest.pose.votes import Ballots
from depthforest.skeleton import MIRRORED_JOINTS, MIRRORED_PARTS, PART_COUNT
from depthforest.stopwatch import Stopwatch

RADIUS_CM = 13.0
"""Of the mean-shift kernel; like a Gaussian's bandwidth of 5 cm."""
PART_COLUMNS = np.arange(PART_COUNT, dtype=np.uint8), MIRRORED_PARTS[1:] - 1


class Profile(NamedTuple):
    """How much work to spend on a person. Cells are counted in each of the two mirror images."""

    early_cells: int
    last_cells: int
    seeds: int
    mirror_parts: bool
    """Whether part distributions average the mirror image too."""


PROFILES = {"default": Profile(110, 260, 10, True), "fast": Profile(40, 80, 6, False)}


class Estimate(NamedTuple):
    """A skeleton in crop coordinates."""

    joints: np.ndarray
    """(20, 4) float32 positions, and the masses of their modes."""
    modes: np.ndarray
    """(20, MODES, 4) what they were chosen from."""
    lengths: np.ndarray
    """(20,) the bone lengths that were expected."""
    sides: float
    """The first forest's evidence for this left and right over the other way round, -1 to 1."""


class Estimator:
    """Holds the buffers for one person at a time."""

    def __init__(self, model: BodyModel, profile: Profile) -> None:
        self.model, self.profile = model, profile
        self.crop, self.watch = Crop(), Stopwatch()
        self._ballots = Ballots()

    def estimate(
        self,
        readout: str = "votes",
        effort: float = 1.0,
        lengths: np.ndarray | None = None,
        previous: np.ndarray = NO_ESTIMATE,
        swaps_sides: Callable[[np.ndarray, float], bool] | None = None,
    ) -> Estimate:
        """Find the skeleton in `self.crop`.

        `lengths` and `previous` are what is known of the person (see `assemble`). Front and back
        look alike, so `swaps_sides(joints, evidence)` may overrule the first forest's choice.
        """
        return self._run(len(self.model.stages), readout, effort, lengths, previous, swaps_sides)

    def context(self) -> np.ndarray:
        """The estimate that the last forest reads."""
        earlier = len(self.model.stages) - 1
        return self._run(earlier).joints if earlier else NO_ESTIMATE

    def probabilities(self, cells: np.ndarray, context: np.ndarray) -> np.ndarray:
        """(cells, 31) part distributions by the last forest."""
        forest = self.model.stages[-1]
        probabilities = np.zeros((len(cells), PART_COUNT), np.float32)
        views = (False, True) if self.profile.mirror_parts else (False,)
        for mirrored in views:
            leaves = self._leaves(forest, cells, mirrored, context)
            weight = 1 / (len(views) * len(leaves))
            add_shares(forest.shares, leaves, PART_COLUMNS[mirrored], weight, probabilities)
        return probabilities

    def _run(
        self,
        stages: int,
        readout: str = "votes",
        effort: float = 1.0,
        lengths: np.ndarray | None = None,
        previous: np.ndarray = NO_ESTIMATE,
        swaps_sides: Callable[[np.ndarray, float], bool] | None = None,
    ) -> Estimate:
        joints, sides, usual = NO_ESTIMATE, 0.0, self.model.lengths_cm
        for stage in range(stages):
            is_last = stage == len(self.model.stages) - 1
            cells = effort * (self.profile.last_cells if is_last else self.profile.early_cells)
            if is_last and readout == "parts":
                modes = self._part_modes(int(4 * cells) + 1, joints)
            else:
                modes = self._vote_modes(self.model.stages[stage], int(cells) + 1, joints)
            expected = usual * body_scale(modes, usual) if lengths is None else lengths
            # The first forest's sides are judged on the frame alone.
            joints = assemble(modes, expected, previous if stage else NO_ESTIMATE)
            if stage == 0:
                sides = side_evidence(modes, joints)
                if swaps_sides and swaps_sides(joints, sides):
                    joints, modes, sides = joints[MIRRORED_JOINTS], modes[MIRRORED_JOINTS], -sides
            self.watch.lap("skeleton")
        return Estimate(joints, modes, expected, sides)

    def _leaves(
        self, forest: Forest, cells: np.ndarray, mirrored: bool, context: np.ndarray
    ) -> np.ndarray:
        positions = describe(self.crop, cells, mirrored, context)
        return forest.trees.leaves(self.crop.canvases[mirrored], positions)

    def _vote_modes(self, forest: Forest, wanted: int, context: np.ndarray) -> np.ndarray:
        """Bodies are symmetric, so a tree run on the mirror image is a second tree for free."""
        self._ballots.clear()
        for mirrored in (False, True):
            cells = self.crop.sample(wanted, 0.5 * mirrored)
            leaves = self._leaves(forest, cells, mirrored, context)
            self._ballots.add_leaves(forest.votes, leaves, self.crop, cells, mirrored)
        return self._modes()

    def _part_modes(self, wanted: int, context: np.ndarray) -> np.ndarray:
        cells = self.crop.sample(wanted, 0.0)
        self._ballots.add_parts(self.probabilities(cells, context), self.crop, cells)
        modes, offsets = self._modes(), self.model.part_offsets
        modes[:, :, :3] += (offsets[:, :3] @ torso_axes(modes[:, 0].copy()))[:, None]
        modes[:, :, 2] += offsets[:, 3:]
        return modes

    def _modes(self) -> np.ndarray:
        self.watch.lap("forest")
        modes = find_modes(self._ballots.votes, self._ballots.counts, RADIUS_CM, self.profile.seeds)
        self.watch.lap("mean shift")
        return modes
