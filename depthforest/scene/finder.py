"""The stages of finding people, in order, and what they remember from frame to frame."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depthforest.camera import Camera, Floor
from depthforest.scene import floor_choice
from depthforest.scene.alone import Loner
from depthforest.scene.background import Background
from depthforest.scene.detector import Detector, Findings, lone_surfaces
from depthforest.scene.floor import find_planes, follow_plane
from depthforest.scene.grid import Box, Grid
from depthforest.scene.identities import Identities, Match, Sighting
from depthforest.scene.model import CHEST, FinderModel, shipped_model

FRAME_S = 1 / 30
"""How far apart frames are taken to be when their timestamps do not say."""
SEARCH_EVERY = 10
"""Frames between searches for a floor, or for a better one."""
STIRRING = 0.01
"""The share of the picture that must change for an empty room's floor to be doubted again."""


@dataclass(frozen=True)
class Body:
    id: int
    box: Box
    score: float
    """The chance that this is a person."""


@dataclass(frozen=True, eq=False)
class Scene:
    owners: np.ndarray
    """(H, W) uint8: 0 is nobody, and k is `bodies[k - 1]`."""
    bodies: list[Body]
    floor: Floor | None
    up: tuple[float, float, float]
    """The floor's up or, with no floor in view, what the roll says."""


class PeopleFinder:
    """Finds the floor and up to six people in one camera's frames of uint16 millimetres.

    model: a finder's file, in place of the shipped one.
    roll: degrees clockwise from the top of the picture to up; None takes it from the floor.
    fast: whether to look at half as many samples, on a coarser grid.
    """

    def __init__(
        self,
        camera: Camera,
        model: str | Path | None = None,
        roll: float | None = None,
        fast: bool = False,
    ) -> None:
        self._camera, self._grid, self._given_roll = camera, Grid(camera, fast), roll
        trees = shipped_model() if model is None else FinderModel.load(Path(model))
        self._detector = Detector(self._grid, trees, fast)
        self.reset()

    def reset(self) -> None:
        """The next frame is unrelated to the last."""
        self._identities, self._background = Identities(), Background(self._grid.shape)
        self._floor: Floor | None = None
        self._last_floor: Floor | None = None
        """Kept while the floor is out of view, to know it again."""
        self._roll = self._given_roll or 0.0
        self._settled = False
        """Whether people were seen upright under the present mounting, and under no better one."""
        self._loner: Loner | None = None
        self._frames = self._tried = 0
        self._now, self._timestamp = 0.0, math.nan

    def update(self, depth_mm: np.ndarray, timestamp: float | None = None) -> Scene:
        """Find the people in the next frame, taken at `timestamp` seconds."""
        previous, self._timestamp = self._timestamp, math.nan if timestamp is None else timestamp
        step = self._timestamp - previous
        self._now += step if 0 < step < math.inf else FRAME_S

        cells = self._grid.shrink(depth_mm)
        if self._loner and (followed := self._loner.follow(cells, self._grid.lens)):
            self._loner = followed
            matches = self._identities.advance([Sighting(followed.chest, followed.odds)], self._now)
            return self._scene(depth_mm, cells, followed, matches, None)

        findings, self._settled, self._tried = self._detect(cells)
        sightings, hints = self._sightings(findings)
        matches = self._identities.advance(sightings, self._now)
        people, self._loner = self._outline(findings, sightings, matches, hints)
        self._background.learn(cells, findings, people)
        self._frames, self._floor = self._frames + 1, findings.floor
        if findings.floor:
            self._last_floor = findings.floor
            if self._given_roll is None and self._settled:
                self._roll = findings.floor.roll_deg
        return self._scene(depth_mm, cells, self._loner or people, matches, findings.floor)

    def look(self, depth_mm: np.ndarray) -> Scene:
        """Find the people in a frame, and remember nothing of it."""
        cells = self._grid.shrink(depth_mm)
        findings, _, _ = self._detect(cells)
        sightings, hints = self._sightings(findings)
        matches = self._identities.match(sightings, self._now + FRAME_S)
        people, loner = self._outline(findings, sightings, matches, hints)
        return self._scene(depth_mm, cells, loner or people, matches, findings.floor)

    def _detect(self, cells: np.ndarray) -> tuple[Findings, bool, int]:
        """The findings under the best mounting, and the next `_settled` and `_tried`."""
        lens, settled, tried = self._grid.lens, self._settled, self._tried
        detect, recall = self._detector.detect, self._background.recall
        floor = self._floor and follow_plane(cells, lens, self._floor)
        due = self._frames % SEARCH_EVERY == 0 or (self._floor and not floor)
        if not due or (floor and settled):
            return detect(cells, floor, self._roll, recall), settled, tried

        planes = find_planes(cells, lens)
        floor = floor or floor_choice.same_floor(planes, self._last_floor)
        if not floor:
            floor, settled = (
                floor_choice.usual_floor(planes, self._roll),
                settled and not self._floor,
            )
        best = detect(cells, floor, self._roll, recall)
        others = floor_choice.other_floors(planes, floor, self._given_roll)
        if self._frames:  # One guess at a time keeps frames even.
            worth = not settled and (self._background.changed > STIRRING or (best.odds > -3).any())
            others, tried = (others[tried:][:1], tried + 1) if worth else ([], 0)
            complete = worth and not others
        else:
            complete = True
        for other in others:
            challenger = detect(cells, other, self._roll)
            best = challenger if floor_choice.prefers(challenger, best) else best
        if complete:
            settled, tried = floor_choice.convincing(best), 0
        return best, settled, tried

    def _sightings(self, findings: Findings) -> tuple[list[Sighting], np.ndarray | None]:
        bonus, hints = self._background.weigh(findings)
        cos, sin = findings.survey.sight.cos, findings.survey.sight.sin
        chests = findings.candidates.trunks[:, CHEST].tolist()
        odds, surfaces = (findings.odds + bonus).tolist(), lone_surfaces(findings)
        sightings = [
            Sighting((cos * x - sin * y, sin * x + cos * y, z), own, surface)
            for (x, y, z, _), own, surface in zip(chests, odds, surfaces, strict=True)
        ]
        return sightings, hints

    def _outline(
        self,
        findings: Findings,
        sightings: list[Sighting],
        matches: list[Match],
        hints: np.ndarray | None,
    ) -> tuple[np.ndarray, Loner | None]:
        """The owners of the cells, and the person to follow if they are all that is in view."""
        people = self._detector.outline(findings, [match.sighting for match in matches], hints)
        bare = findings.survey.cut_out and not findings.floor
        if bare and len(matches) == 1 and self._identities.count <= 1:
            chest, odds = sightings[matches[0].sighting].chest, matches[0].belief
            return people, Loner.of(findings.survey.solid, self._grid.lens, people, chest, odds)
        return people, None

    def _scene(
        self,
        depth_mm: np.ndarray,
        cells: np.ndarray,
        people: np.ndarray | Loner,
        matches: list[Match],
        floor: Floor | None,
    ) -> Scene:
        if isinstance(people, Loner):
            owners, box = people.outline(depth_mm, self._camera)
            boxes = [box] * len(matches)
        else:
            owners, boxes = self._grid.enlarge(people, len(matches), cells, depth_mm)
        bodies = [
            Body(match.id, box, 1 / (1 + math.exp(-match.belief)))
            for match, box in zip(matches, boxes, strict=True)
            if box[2]
        ]
        if len(bodies) < len(matches):  # Someone got no pixels.
            owners = np.cumsum([0, *(box[2] > 0 for box in boxes)], dtype=np.uint8)[owners]
        roll = math.radians(self._roll)
        up = floor.up if floor else (math.sin(roll), -math.cos(roll), 0.0)
        return Scene(owners, bodies, floor, up)
