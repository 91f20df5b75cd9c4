"""Follow candidates from frame to frame, so that people keep their numbers."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

MAX_PEOPLE = 6
FORGET_S = 2.5
GATE_M, GATE_M_PER_S, MAX_GATE_M = 0.4, 1.0, 1.5
"""How far from where it was expected a chest may turn up, and how fast that grows out of sight."""
OWN_M = 0.33
"""A second peak of votes this close to a person's chest is that person again."""
JUMP_M = 0.8
"""The gate on a surface with room for one: as someone lies down, the votes jump along them."""
UNBROKEN_S = 0.25
"""A track that was seen so lately has not been lost."""
COAST_S = 1.0
"""For how long a hidden person is taken to keep walking."""
SPEED_LAG_S, BELIEF_LAG_S = 0.15, 0.2
ACCEPTED = 0.4
"""Log odds from which a track is a person: a ghost in an empty room is worse than a late find."""
WARINESS = 1.2
"""Taken off a new track after the first frame, since clutter gets a new chance with every frame."""
PROVEN = 2.5
"""A track that has reached this is kept down to `DOUBTFUL`, and any other down to 0."""
SURE, DOUBTFUL, IGNORED = 5.0, -1.5, -5.0
"""Log odds: the most that a frame counts for; where a person is let go; not worth a track."""

Point = tuple[float, float, float]


class Sighting(NamedTuple):
    chest: Point
    odds: float
    surface: int = 0
    """The same number above 0 for those on a surface that is too small for two people."""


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
    proven: bool = False
    sightings: int = 1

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
        self._wariness = 0.0

    @property
    def count(self) -> int:
        """How many people are in view, or lately were."""
        return sum(track.id > 0 for track in self._tracks)

    def match(self, sightings: list[Sighting], now: float) -> list[Match]:
        """What `advance` would say."""
        copy = Identities()
        copy._tracks, copy._last_id = [_Track(**vars(t)) for t in self._tracks], self._last_id
        copy._wariness = self._wariness
        return copy.advance(sightings, now)

    def advance(self, sightings: list[Sighting], now: float) -> list[Match]:
        """The sightings that are people, in order of id."""
        self._tracks = [t for t in self._tracks if now - t.seen_at < FORGET_S / (1 if t.id else 8)]
        if self._wariness:  # A first frame may show two people of whom little is in view.
            sightings = self._without_doubles(sightings, now)
        paired = self._pair(sightings, now)
        taken = [sightings[index].chest for index, track in paired.items() if track.shown]
        people = []
        for index, (chest, odds, _) in enumerate(sightings):
            if track := paired.get(index):
                _follow(track, chest, odds, now)
            elif odds > IGNORED and all(math.dist(chest, own) > OWN_M for own in taken):
                self._tracks.append(track := _Track(chest, now, min(odds, SURE) - self._wariness))
            else:
                continue
            track.proven |= track.belief > PROVEN
            kept_from = DOUBTFUL if track.proven else 0.0
            track.shown = track.belief > (kept_from if track.shown else ACCEPTED)
            if track.shown:
                people.append((track, index))
        self._wariness = WARINESS
        people = sorted(people, key=lambda person: -person[0].belief)[:MAX_PEOPLE]
        for track, _ in people:
            if not track.id:
                track.id = self._last_id = self._last_id + 1
        return sorted(Match(track.id, index, track.belief) for track, index in people)

    def _without_doubles(self, sightings: list[Sighting], now: float) -> list[Sighting]:
        """A small surface holds one person, or as many as were on it: ignore the weaker rest."""
        surfaces = [sighting.surface for sighting in sightings if sighting.surface]
        if len(set(surfaces)) == len(surfaces):
            return sightings
        known = Counter(
            min(sightings, key=lambda s: math.dist(s.chest, track.expected(now))).surface
            for track in self._tracks
            if track.shown and now - track.seen_at < UNBROKEN_S
        )
        kept, counted = list(sightings), Counter[int]()
        for index in sorted(range(len(kept)), key=lambda i: -sightings[i].odds):
            surface = sightings[index].surface
            counted[surface] += 1
            if surface and counted[surface] > max(known[surface], 1):
                kept[index] = sightings[index]._replace(odds=IGNORED)
        return kept

    def _pair(self, sightings: list[Sighting], now: float) -> dict[int, _Track]:
        """Cheapest pairs first. Known people choose before other tracks, and prefer sure finds."""
        options = []
        for number, track in enumerate(self._tracks):
            gap, expected = now - track.seen_at, track.expected(now)
            gate = min(GATE_M + GATE_M_PER_S * gap, MAX_GATE_M)
            for index, (chest, odds, surface) in enumerate(sightings):
                miss = min(math.dist(expected, chest), math.dist(track.chest, chest) + 0.3)
                # A doubtful find may carry on an unbroken track, but cannot pick up a lost one.
                reach = max(gate, JUMP_M) if surface and track.shown else gate
                if miss < reach and odds > (IGNORED if gap < UNBROKEN_S else 0):
                    cost = miss + 0.1 * min(gap, 1.0) + 0.08 * max(2 - odds, 0) + (not track.id)
                    options.append((cost, number, index))
        paired: dict[int, _Track] = {}
        used = set()
        for _, number, index in sorted(options):
            chest, own = sightings[index].chest, self._tracks[number].expected(now)
            reach = min(OWN_M, math.dist(chest, own))
            twin = any(math.dist(chest, sightings[other].chest) < reach for other in paired)
            if number not in used and index not in paired and not twin:
                used.add(number)
                paired[index] = self._tracks[number]
        return paired


def _follow(track: _Track, chest: Point, odds: float, now: float) -> None:
    gap = max(now - track.seen_at, 1e-3)
    pull = (1 - math.exp(-gap / SPEED_LAG_S)) / (1 if odds > 1 else 10)
    (x, y, z), (a, b, c), (u, v, w) = chest, track.chest, track.velocity
    track.velocity = (
        u + pull * ((x - a) / gap - u),
        v + pull * ((y - b) / gap - v),
        w + pull * ((z - c) / gap - w),
    )
    # A young track's belief is the plain mean, or its first frame would count for far too much.
    track.sightings += 1
    share = max(1 - math.exp(-gap / BELIEF_LAG_S), 0.1, 1 / track.sightings)
    track.belief += share * (min(odds, SURE) - track.belief)
    # A doubtful peak may lie between two people, and must not drag one's track onto the other.
    trust = 1.0 if odds > 1 else 0.3
    track.chest = a + trust * (x - a), b + trust * (y - b), c + trust * (z - c)
    track.seen_at = now
