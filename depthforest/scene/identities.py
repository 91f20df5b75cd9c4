"""Follow candidates from frame to frame, so that people keep their numbers."""

import math
from dataclasses import dataclass
from typing import NamedTuple

MAX_PEOPLE = 6
FORGET_S = 2.5
GATE_M, GATE_M_PER_S, MAX_GATE_M = 0.4, 1.0, 1.5
"""How far from where it was expected a chest may turn up, and how fast that grows out of sight."""
COAST_S = 1.0
"""For how long a hidden person is taken to keep walking."""
SPEED_LAG_S, BELIEF_LAG_S = 0.15, 0.2
ACCEPTED = 0.8
"""Log odds from which a track is a person: a ghost in an empty room is worse than a late find."""
SURE, DOUBTFUL, IGNORED = 5.0, -1.5, -5.0
"""Log odds: the most that a frame counts for; where a person is let go; not worth a track."""

Point = tuple[float, float, float]


class Sighting(NamedTuple):
    chest: Point
    odds: float


@dataclass
class _Track:
    chest: Point
    seen_at: float
    belief: float
    """A running mean of the log odds."""
    velocity: Point = (0.0, 0.0, 0.0)
    id: int = 0
    """0 until it is first taken for a person."""
    shown: bool = False

    def expected(self, now: float) -> Point:
        (x, y, z), (u, v, w), gap = self.chest, self.velocity, min(now - self.seen_at, COAST_S)
        return x + u * gap, y + v * gap, z + w * gap


class Match(NamedTuple):
    id: int
    sighting: int
    belief: float


class Identities:
    """`match` only looks; `advance` also remembers. Time must not go back."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._last_id = 0

    @property
    def count(self) -> int:
        """How many people are in view, or lately were."""
        return sum(track.id > 0 for track in self._tracks)

    def match(self, sightings: list[Sighting], now: float) -> list[Match]:
        """What `advance` would say."""
        copy = Identities()
        copy._tracks, copy._last_id = [_Track(**vars(t)) for t in self._tracks], self._last_id
        return copy.advance(sightings, now)

    def advance(self, sightings: list[Sighting], now: float) -> list[Match]:
        """The sightings that are people, in order of id."""
        self._tracks = [t for t in self._tracks if now - t.seen_at < FORGET_S / (1 if t.id else 8)]
        paired = self._pair(sightings, now)
        people = []
        for index, (chest, odds) in enumerate(sightings):
            if track := paired.get(index):
                _follow(track, chest, odds, now)
            elif odds > IGNORED:
                self._tracks.append(track := _Track(chest, now, min(odds, SURE)))
            else:
                continue
            track.shown = track.belief > (DOUBTFUL if track.shown else ACCEPTED)
            if track.shown:
                people.append((track, index))
        people = sorted(people, key=lambda person: -person[0].belief)[:MAX_PEOPLE]
        for track, _ in people:
            if not track.id:
                track.id = self._last_id = self._last_id + 1
        return sorted(Match(track.id, index, track.belief) for track, index in people)

    def _pair(self, sightings: list[Sighting], now: float) -> dict[int, _Track]:
        """Cheapest pairs first. Known people choose before other tracks, and prefer sure finds."""
        options = []
        for number, track in enumerate(self._tracks):
            gap, expected = now - track.seen_at, track.expected(now)
            gate = min(GATE_M + GATE_M_PER_S * gap, MAX_GATE_M)
            for index, (chest, odds) in enumerate(sightings):
                miss = min(math.dist(expected, chest), math.dist(track.chest, chest) + 0.3)
                # A doubtful find may carry on an unbroken track, but cannot pick up a lost one.
                if miss < gate and odds > (IGNORED if gap < 0.25 else 0):
                    cost = miss + 0.1 * min(gap, 1.0) + 0.08 * max(2 - odds, 0) + (not track.id)
                    options.append((cost, number, index))
        paired: dict[int, _Track] = {}
        used = set()
        for _, number, index in sorted(options):
            if number not in used and index not in paired:
                used.add(number)
                paired[index] = self._tracks[number]
        return paired


def _follow(track: _Track, chest: Point, odds: float, now: float) -> None:
    gap = max(now - track.seen_at, 1e-3)
    pull = (1 - math.exp(-gap / SPEED_LAG_S)) / (1 if odds > 2 else 4)
    (x, y, z), (a, b, c), (u, v, w) = chest, track.chest, track.velocity
    track.velocity = (
        u + pull * ((x - a) / gap - u),
        v + pull * ((y - b) / gap - v),
        w + pull * ((z - c) / gap - w),
    )
    track.belief += max(1 - math.exp(-gap / BELIEF_LAG_S), 0.1) * (min(odds, SURE) - track.belief)
    track.chest, track.seen_at = chest, now
