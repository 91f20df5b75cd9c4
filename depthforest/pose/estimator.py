"""Run the cascade on one crop: cells, leaves, votes, modes, skeleton; then again, knowing more."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from depthforest.pose.assembly import assemble, body_scale, side_support
from depthforest.pose.context import NO_ESTIMATE, describe, torso_axes
from depthforest.pose.crop import Crop
from depthforest.pose.meanshift import find_modes
from depthforest.pose.model import BodyModel
from depthforest.pose.parts import add_logs, distributions
from depthforest.pose.stage import PART_ROW
from depthforest.pose.votes import Ballots
from depthforest.skeleton import MIRRORED_JOINTS
from depthforest.stopwatch import Stopwatch

VOTE_RADIUS_CM, PART_RADIUS_CM = 28.0, 14.0
"""Of the mean-shift kernel, which is like a Gaussian with a bandwidth of 0.4 of its radius."""
EARLY_SEEDS, LAST_SEEDS = 3, 6
PART_CELLS = 3
"""Only the few cells on a part say where it is, so that read-out samples this many times more."""
ALL_CELLS = 10**6

Views = tuple[bool, ...]
PLAIN, MIRRORED, BOTH = (False,), (True,), (False, True)
"""Bodies are symmetric, so a forest run on the mirror image is a second forest for free."""
_OPPOSITE: dict[Views, Views] = {PLAIN: MIRRORED, MIRRORED: PLAIN, BOTH: BOTH}


class Profile(NamedTuple):
    """How much work to spend on a person."""

    early_cells: int
    last_cells: int
    """In each view, before and in the last stage."""
    early_views: Views = BOTH
    """A single view alternates with the other from stage to stage. The last stage takes both."""
    labelled_cells: int = ALL_CELLS
    """The most that `classify` runs the forest on; a pixel takes after the nearest."""


PROFILES = {"default": Profile(100, 170), "fast": Profile(75, 85, PLAIN, 1000)}


class Memory(NamedTuple):
    """What earlier frames tell of a person."""

    lengths: np.ndarray | None = None
    """(20,) float32 from each joint to its parent."""
    previous: np.ndarray = NO_ESTIMATE
    """(20, 4) float32 joints and their confidence."""
    swaps_sides: Callable[[np.ndarray, float], bool] | None = None
    """Front and back look alike: given joints and their support, this may swap left and right."""


class Estimate(NamedTuple):
    """A skeleton in crop coordinates."""

    joints: np.ndarray
    """(20, 4) float32 positions, and the masses of their modes."""
    modes: np.ndarray
    """(20, MODES, 4) what they were chosen from."""
    lengths: np.ndarray
    """(20,) the bone lengths that were expected."""
    sides: float
    """The support for this left and right, 0 to 1; negative if memory overruled it."""


class Estimator:
    """Holds the buffers for one person at a time."""

    def __init__(self, model: BodyModel, profile: Profile) -> None:
        self.model, self.profile = model, profile
        self.crop, self.watch = Crop(), Stopwatch()
        self._ballots = Ballots()

    def estimate(
        self, readout: str = "votes", effort: float = 1.0, memory: Memory | None = None
    ) -> Estimate:
        """Find the skeleton in `self.crop`."""
        memory, model, profile = memory or Memory(), self.model, self.profile
        context, sides = self.context(profile, effort, memory)
        cells = int(effort * profile.last_cells) + 1
        if readout == "parts":
            modes = self._part_modes(context, PART_CELLS * cells)
        else:
            last = len(model.stages) - 1
            modes = self.vote(last, context, cells, BOTH, LAST_SEEDS)
        lengths = memory.lengths
        if lengths is None:
            lengths = model.lengths_cm * body_scale(modes, model.lengths_cm)
        joints = assemble(modes, lengths, memory.previous)
        self.watch.lap("skeleton")
        return Estimate(joints, modes, lengths, sides)

    def context(self, profile: Profile, effort: float, memory: Memory) -> tuple[np.ndarray, float]:
        """The joints that the last stage starts from, and the support for their sides."""
        joints, sides, views = NO_ESTIMATE, 0.0, profile.early_views
        cells = int(effort * profile.early_cells) + 1
        for stage in range(len(self.model.stages) - 1):
            views = _OPPOSITE[views]
            joints = self.vote(stage, joints, cells, views)[:, 0].copy()
            if stage == self.model.sides_stage:
                sides = side_support(joints)
                if memory.swaps_sides and memory.swaps_sides(joints, sides):
                    joints, sides = joints[MIRRORED_JOINTS], -sides
        return joints, sides

    def vote(
        self, number: int, context: np.ndarray, wanted: int, views: Views, seeds: int = EARLY_SEEDS
    ) -> np.ndarray:
        """(20, MODES, 4) modes of one stage's votes. Each stage and view takes other cells."""
        stage = self.model.stages[number]
        self._ballots.set_stage(stage, self.crop, wanted, 0.23 * number, views, context)
        return self._modes(VOTE_RADIUS_CM, seeds)

    def probabilities(self, cells: np.ndarray, context: np.ndarray, views: Views) -> np.ndarray:
        """(cells, 31) part distributions by the last stage."""
        stage, logs = self.model.stages[-1], np.zeros((PART_ROW, len(cells)), np.int16)
        for mirrored in views:
            positions = describe(self.crop, cells, mirrored, context)
            leaves = stage.trees.leaves(self.crop.canvases[mirrored], positions)
            add_logs(stage.parts, leaves, mirrored, logs)
        return distributions(logs, len(views))

    def _part_modes(self, context: np.ndarray, wanted: int) -> np.ndarray:
        cells = self.crop.sample(wanted, 0.0)
        probabilities = self.probabilities(cells, context, BOTH)
        self._ballots.set_parts(probabilities, self.crop, cells)
        modes, offsets = self._modes(PART_RADIUS_CM, LAST_SEEDS), self.model.part_offsets
        modes[:, :, :3] += (offsets[:, :3] @ torso_axes(modes[:, 0].copy()))[:, None]
        modes[:, :, 2] += offsets[:, 3:]
        return modes

    def _modes(self, radius_cm: float, seeds: int) -> np.ndarray:
        self.watch.lap("forest")
        modes = find_modes(self._ballots.votes, self._ballots.count, radius_cm, seeds)
        self.watch.lap("mean shift")
        return modes
