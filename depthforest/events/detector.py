"""The events stage of the tracker."""

import math
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from depthforest.camera import Floor
from depthforest.events.body_frame import CONFIDENCE, NECK, PELVIS, SURE, BodyFrame, Vector, Y
from depthforest.events.hands import Clap, Hand
from depthforest.events.model import GestureModel
from depthforest.events.postures import Posture
from depthforest.events.spotting import Spotter
from depthforest.events.zones import Occupancy, check_zones
from depthforest.skeleton import Event, Person, Zone

LEAVE_S = 1.0
"""A person who has been out of sight for this long has left."""
UPRIGHT_TRUNK = 0.15
"""Hands make gestures while the neck is this many heights over the pelvis: within 60 degrees."""


class EventDetector:
    """Gives each frame's people their posture, height, velocity and facing, and finds events.

    zones: polygons on the floor, for `zone_enter` and `zone_leave`.
    gestures: a file that `depthforest learn` wrote.
    floor_coordinates: whether joints come in floor coordinates, and not in the camera's.
    """

    def __init__(
        self,
        zones: Iterable[Zone] = (),
        gestures: str | PathLike[str] | None = None,
        floor_coordinates: bool = False,
    ) -> None:
        self._zones = check_zones(zones)
        self._model = None if gestures is None else GestureModel.load(Path(gestures))
        self._floor_coordinates = floor_coordinates
        self._floor: Floor | None = None
        self._floor_axes, self._floor_origin = np.eye(3)[::2], np.zeros(2)
        self.reset()

    @property
    def zones(self) -> tuple[Zone, ...]:
        """They may be replaced between frames. People leave a zone that is taken away."""
        return self._zones

    @zones.setter
    def zones(self, zones: Iterable[Zone]) -> None:
        self._zones = check_zones(zones)

    def reset(self) -> None:
        """Forget everybody, without any event."""
        self._histories: dict[int, _History] = {}

    def update(
        self, people: list[Person], floor: Floor, floor_is_guess: bool, now: float
    ) -> tuple[list[Person], list[Event]]:
        """Take a frame's people at `now` seconds, which must rise. `floor` is the camera's."""
        events: list[Event] = []
        up, offset_m = (
            ((0.0, 1.0, 0.0), 0.0) if self._floor_coordinates else (floor.up, floor.height_m)
        )
        described = []
        for person in people:
            if person.id not in self._histories:
                self._histories[person.id] = _History(person.id, self._model)
                events.append(Event("enter", person.id))
            history = self._histories[person.id]
            described.append(history.update(person, up, offset_m, not floor_is_guess, now, events))
            is_sure = history.body.rows[PELVIS][CONFIDENCE] >= SURE
            if is_sure and (self._zones or history.occupancy.names):
                for kind, zone in history.occupancy.update(
                    self._zones, *self._place(person, floor)
                ):
                    events.append(Event(kind, person.id, zone=zone))
        if len(self._histories) > len(people):
            self._follow_absent(now, events)
        return described, events

    def _follow_absent(self, now: float, events: list[Event]) -> None:
        for number, history in list(self._histories.items()):
            if history.posture.has_fallen(now):
                events.append(Event("fall", number))
            if now - history.seen_at >= LEAVE_S:
                events += self._histories.pop(number).leave()

    def _place(self, person: Person, floor: Floor) -> list[float]:
        """The x and z under the pelvis, in floor coordinates."""
        if not self._floor_coordinates and floor != self._floor:
            places = floor.transform(np.eye(4, 3))[:, ::2]  # Of each axis's end, and the camera.
            self._floor_axes, self._floor_origin = (places[:3] - places[3]).T, places[3]
            self._floor = floor
        return (self._floor_axes.dot(person.joints[PELVIS]) + self._floor_origin).tolist()


class _History:
    """What is remembered of one person."""

    def __init__(self, number: int, model: GestureModel | None) -> None:
        self.seen_at = -math.inf
        self.body, self.occupancy = BodyFrame(), Occupancy()
        self._id, self.posture = number, Posture()
        self._hands, self._clap = (Hand(0), Hand(1)), Clap()
        self._spotter = Spotter(model) if model else None

    def update(
        self,
        person: Person,
        up: Vector,
        floor_offset_m: float,
        floor_is_known: bool,
        now: float,
        events: list[Event],
    ) -> Person:
        """Add this frame's events to `events`, and give the person with every field filled in."""
        body, elapsed_s, self.seen_at = self.body, max(now - self.seen_at, 1e-6), now
        velocity, facing = body.update(person, up, floor_offset_m, elapsed_s)
        x, y, z = velocity.tolist()
        rise = (x * up[0] + y * up[1] + z * up[2]) / body.height_m
        for kind in self.posture.update(body.rows, floor_is_known, rise, now, elapsed_s):
            events.append(Event(kind, self._id))
        is_upright = body.rows[NECK][Y] - body.rows[PELVIS][Y] > UPRIGHT_TRUNK
        for hand in self._hands:
            for kind in hand.update(body.rows, is_upright, now):
                events.append(Event(kind, self._id, hand=hand.name))
        if self._clap.update(body.rows, *self._hands, now):
            events.append(Event("clap", self._id))
        if self._spotter and (found := self._spotter.update(body.joints, now)):
            events.append(Event("gesture", self._id, name=found[0], confidence=found[1]))
        skeleton = person.joints, person.confidence, person.states, person.rotations
        return Person(self._id, *skeleton, self.posture.name, body.height_m, velocity, facing)

    def leave(self) -> list[Event]:
        """The events that close whatever is open, so that each beginning has its end."""
        return [
            *(Event("hand_lowered", self._id, hand=h.name) for h in self._hands if h.raised.value),
            *(Event("zone_leave", self._id, zone=name) for name in self.occupancy.names),
            Event("leave", self._id),
        ]
