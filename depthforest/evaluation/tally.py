"""Collect what a tracker says of labelled frames."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from depthforest.drawing import Overlay, annotate
from depthforest.errors import DepthforestError
from depthforest.evaluation.scores import HIT_M, align, joint_scores, part_scores, percent
from depthforest.pose.context import torso_axes
from depthforest.skeleton import JOINT, JOINT_NAMES, MIRRORED_JOINTS, PART_NAMES, Person
from depthforest.synthetic.render import LabelledFrame
from depthforest.synthetic.scenes.rooms import Visibility
from depthforest.tracker import Tracker

PICTURES = 12
MISS_M = 1.0
UNDER_SURFACE_M = 0.2
"""A joint is visible if its own person's surface is at most this far before it."""


class Tally:
    """One row for each labelled person in each frame, scored against the nearest one found."""

    def __init__(self, names: Sequence[str] = JOINT_NAMES) -> None:
        if unknown := set(names) - set(JOINT_NAMES):
            raise DepthforestError(
                f"there is no joint {min(unknown)!r}; label with {', '.join(JOINT_NAMES)}"
            )
        self.names = tuple(names)
        self._columns = np.array([JOINT[name] for name in names])
        self._rows: list[tuple[Any, ...]] = []
        self._confusion = np.zeros((len(PART_NAMES), len(PART_NAMES)), np.int64)
        self._right_counts: list[bool] = []
        self._visible: list[np.ndarray] = []
        self._worst: list[tuple[float, int, np.ndarray]] = []
        self.samples: list[np.ndarray] = []
        """Pictures of the first frames."""

    @property
    def worst(self) -> list[np.ndarray]:
        """Pictures of the frames with the largest mean error, worst first."""
        return [picture for _, _, picture in sorted(self._worst, reverse=True)]

    def add_still(self, frame: LabelledFrame, **options: Any) -> None:
        """Track and classify a synthetic frame with a new `Tracker(camera, **options)`."""
        tracker = Tracker(frame.camera, **options)
        people, labels = tracker.update(frame.depth_mm), tracker.classify().labels
        fewest = most = len(frame.joints)
        scored = np.ones(most, bool)
        if np.any((frame.depth_mm > 0) & (frame.owners == 0)):  # A room, where some are hidden.
            visibility = Visibility.of(frame)
            scored, fewest, most = visibility.clear, visibility.clear.sum(), visibility.seen.sum()
        self._right_counts.append(fewest <= len(people) <= most)
        on = (frame.parts > 0) & np.isin(frame.owners, 1 + np.flatnonzero(scored))
        np.add.at(self._confusion, (frame.parts[on], labels[on]), 1)
        for index in np.flatnonzero(scored).tolist():
            self.add(tracker, frame.depth_mm, people, frame.joints[index], present=int(most))
            self._visible.append(visible_joints(frame, index))

    def add(
        self,
        tracker: Tracker,
        depth: np.ndarray,
        people: list[Person],
        truth: np.ndarray,
        subject: int = 0,
        present: int = 1,
    ) -> None:
        """`truth` has a row for each of `names`: NaN where there is no label."""
        labelled = np.isfinite(truth).all(axis=1)
        if not labelled.any():
            return

        def miss(person: Person, columns: np.ndarray = self._columns) -> float:
            return float(np.linalg.norm(person.joints[columns] - truth, axis=1)[labelled].mean())

        errors, confidence = np.full(truth.shape, np.nan), np.zeros(len(truth))
        distance, swapped = MISS_M, False
        if people:
            person = min(people, key=miss)
            errors = (truth - person.joints[self._columns]) @ torso_axes(person.joints).T
            confidence, distance = person.confidence[self._columns], miss(person)
            swapped = miss(person, MIRRORED_JOINTS[self._columns]) < distance
        self._rows.append((errors, labelled, confidence, subject, len(people), present, swapped))

        is_sample = len(self.samples) < PICTURES
        if is_sample or distance > self._worst[0][0]:
            overlays = [Overlay(p.id, tracker.to_pixels(p), p.states) for p in people]
            caption = f"{len(self._rows) - 1}: mean error {100 * distance:.0f} cm"
            picture = annotate(depth, tracker.classify().labels, overlays, caption)
            if is_sample:
                self.samples.append(picture)
            keep = heapq.heappush if is_sample else heapq.heapreplace
            keep(self._worst, (distance, len(self._rows), picture))

    def scores(self, aligned: bool = False) -> dict[str, Any]:
        if not self._rows:
            raise DepthforestError("no frame has a labelled person; give data with joint labels")
        errors, labelled, confidence, subjects, found, present, swapped = map(
            np.array, zip(*self._rows, strict=True)
        )
        if aligned and len(np.unique(subjects)) < 2:
            raise DepthforestError(
                "aligning takes each subject's offsets from the others, and there is one subject; "
                "leave out --align, or add clips with another subject number"
            )
        errors = align(errors, subjects) if aligned else errors
        rendered = {}
        if self._visible:
            hits = np.linalg.norm(errors, axis=2)[np.array(self._visible)] < HIT_M
            rendered = {
                "right_count": percent(self._right_counts),
                "visible_within_10cm": percent(hits),
            }
        return {
            "frames": len(errors),
            "aligned": aligned,
            "nobody_found": percent(found == 0),
            "extra_people": percent(found > present),
            "sides_swapped": percent(swapped[found > 0]),
            **rendered,
            **joint_scores(self.names, errors, labelled, confidence),
            **(part_scores(self._confusion) if self._confusion.any() else {}),
        }


def visible_joints(frame: LabelledFrame, index: int) -> np.ndarray:
    camera, joints = frame.camera, frame.joints[index]
    pixels = np.rint(camera.project(joints)).astype(int)
    inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)
    columns, rows = (pixels * inside[:, None]).T
    under_m = joints[:, 2] - frame.depth_mm[rows, columns] / 1000
    return inside & (frame.owners[rows, columns] == index + 1) & (under_m < UNDER_SURFACE_M)
