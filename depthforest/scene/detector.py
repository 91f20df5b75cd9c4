"""Find the people in one grid of cells, given where the floor is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from depthforest.camera import Floor
from depthforest.forest.image.canvas import Canvas
from depthforest.scene.candidates import Candidates, propose
from depthforest.scene.evidence import judge, measure
from depthforest.scene.grid import Grid
from depthforest.scene.masks import assign, complete, relate, spread
from depthforest.scene.model import FinderModel
from depthforest.scene.pixels import Ballot, cast_votes
from depthforest.scene.samples import CONTEXT, Samples, sampling_depths, take_samples
from depthforest.scene.segments import remove_floor
from depthforest.scene.sight import Sight

SPACING_M, FAST_SPACING_M = 0.06, 0.085
SPARSE_FILL, SPARSE_SPACING = 0.2, 1.35
"""A frame with few readings has had its background removed, and needs fewer samples."""
WHOLE, WHOLE_CUT_OUT = 0.8, 0.3
"""The share of a segment from which the rest is taken to be the same person's."""
CUT_OUT_ODDS = 3.0
"""For the likeliest candidate in a cut-out: what a camera cuts out is nearly always a person."""
ONE_BODY_M2, SHARING_ODDS = 1.1, -3.0
"""Against all but the likeliest candidate on a segment that is too small for two people."""


class Survey(NamedTuple):
    """A frame, ready for the trees."""

    sight: Sight
    solid: np.ndarray
    """The cells, less the floor."""
    samples: Samples
    area_m2: float
    """What a sample stands for."""
    cut_out: bool
    """Whether the background has been removed."""


class Findings(NamedTuple):
    floor: Floor | None
    survey: Survey
    ballot: Ballot
    candidates: Candidates
    odds: np.ndarray
    """(C,) log odds that each candidate is a person."""


class Surveyor:
    """The steps that need no model, which training shares."""

    def __init__(self, grid: Grid, fast: bool) -> None:
        self.lens = grid.lens
        spacing_m = FAST_SPACING_M if fast else SPACING_M
        self._lattices = [
            (sampling_depths(grid.shape, grid.lens, spacing), spacing**2)
            for spacing in (spacing_m, spacing_m * SPARSE_SPACING)
        ]

    def survey(self, cells: np.ndarray, floor: Floor | None, roll_deg: float) -> Survey:
        sight, solid = Sight.of(self.lens, floor, roll_deg), cells
        if floor:
            solid = remove_floor(cells, self.lens, np.array([*floor.up, floor.height_m]))
        fill = np.count_nonzero(cells) / cells.size
        from_mm, area_m2 = self._lattices[cut_out := bool(fill < SPARSE_FILL)]
        samples = take_samples(solid, from_mm, sight, area_m2, fill)
        return Survey(sight, solid, samples, area_m2, cut_out)


class Detector:
    def __init__(self, grid: Grid, model: FinderModel, fast: bool) -> None:
        self._surveyor, self._model = Surveyor(grid, fast), model
        # Room for a row for every cell, and for a block of the masks' wider rows.
        self._canvas = Canvas(grid.shape[0] * grid.shape[1] + 1024, CONTEXT)

    def detect(
        self,
        cells: np.ndarray,
        floor: Floor | None,
        roll_deg: float,
        recall: Callable[[Samples], np.ndarray] | None = None,
    ) -> Findings:
        """`roll_deg` stands in for the floor's; `recall` gives `cast_votes` its known odds."""
        model, canvas = self._model, self._canvas
        survey = self._surveyor.survey(cells, floor, roll_deg)
        sight, solid, samples, area_m2, cut_out = survey
        known = recall(samples) if recall and not cut_out else None
        ballot = cast_votes(model.pixels, model.voters, canvas, solid, sight, samples, known)
        candidates = propose(ballot, area_m2)
        rows = measure(samples, ballot, candidates, sight, area_m2)
        odds = judge(model.people, canvas, solid, sight, candidates.trunks, rows)
        findings = Findings(floor, survey, ballot, candidates, odds)
        if cut_out and len(odds):
            _apply_priors(findings)
        return findings

    def outline(
        self, findings: Findings, chosen: list[int], hints: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, columns) uint8: k on the cells of candidate `chosen[k - 1]`."""
        sight, solid, samples, _, cut_out = findings.survey
        if not chosen:
            return np.zeros(solid.shape, np.uint8)
        if hints is None:
            hints = np.zeros(len(samples.cells), np.float32)
        pairs, rows = relate(samples, findings.ballot, findings.candidates, np.array(chosen))
        labels = assign(self._model.masks, self._canvas, pairs, rows, hints)
        share = WHOLE_CUT_OUT if cut_out else WHOLE
        complete(labels, samples.segments, findings.ballot.segments[0], share)
        return spread(solid, samples.cells, labels, sight.fx)


def lone_surfaces(findings: Findings) -> list[int]:
    """For each candidate, a number for its segment if that is too small for two people, or 0."""
    _, survey, ballot, candidates, _ = findings
    keenest = candidates.support.argmax(axis=1).tolist() if len(candidates.support) else []
    segments = [survey.samples.segments.item(ballot.voters.item(voter)) for voter in keenest]
    return [(s + 1) * (ballot.segments.item(0, s) * survey.area_m2 < ONE_BODY_M2) for s in segments]


def _apply_priors(findings: Findings) -> None:
    """Adjust the odds of the candidates in a cut-out, in place."""
    odds = findings.odds
    odds[odds.argmax()] += CUT_OUT_ODDS
    if len(odds) == 1:
        return
    surfaces, taken = lone_surfaces(findings), set()
    for index in np.argsort(-odds).tolist():
        if surfaces[index] and surfaces[index] in taken:
            odds[index] += SHARING_ODDS
        taken.add(surfaces[index])
