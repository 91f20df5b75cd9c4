"""The store of tracks: who is worth following, who is a person, and under which id."""

import math
from collections.abc import Sequence

import numpy as np

from depthforest.tracking.observation import Observation
from depthforest.tracking.observer import MAX_PEOPLE, TENTATIVE_LOGIT, Sighted
from depthforest.tracking.track import PROVEN, UNBROKEN_S, Track

FORGET_S, TENTATIVE_S = 2.5, 0.25
"""How long a lost person's id is kept, and how long a doubtful newcomer has to convince."""
GATE_M, GATE_M_PER_S, MAX_GATE_M = 0.5, 1.0, 1.5
"""How far from where it was expected a person may turn up, and how fast that grows out of sight."""
ACCEPTED, LATE_PENALTY = 0.2, 0.6
"""The logit from which a track is a person. After the first frame it takes more, since clutter
gets a new chance with every search."""
KEPT = -1.3
"""A proven track is kept down to this belief, and any other down to 0."""
FURNITURE_S = 3.0
"""What has neither moved nor been proven in this time is furniture."""


class Tracks:
    """Time must not go back."""

    def __init__(self) -> None:
        self.all: list[Track] = []
        self._last_id, self._frames = 0, 0

    def current(self, now: float) -> list[Track]:
        """Forget those that have been lost for too long, and give the rest."""
        self.all = [track for track in self.all if self._is_kept(track, now)]
        return self.all

    def missing(self, sighted: Sequence[Sighted]) -> list[Track]:
        found = [track for _, track in sighted]
        return [track for track in self.all if track not in found]

    def update(self, sighted: Sequence[Sighted], now: float, up: np.ndarray) -> list[Track]:
        """Take a frame's observations, and give the tracks that are people, in order of id."""
        self.current(now)
        newcomers = [observation for observation, track in sighted if not track]
        pairs = [(observation, track) for observation, track in sighted if track]
        if newcomers:
            pairs += self._pair(newcomers, self.missing(sighted), now)
        for observation, track in pairs:
            was_lost = now - track.seen_at >= UNBROKEN_S
            if track.born_at < now and not (was_lost and observation.score < ACCEPTED):
                track.observe(observation, now, up)
        for track in self.all:
            track.is_shown = track.seen_at == now and self._is_person(track, now)
        people = [track for track in self.all if track.is_shown]
        for track in sorted(people, key=lambda track: -track.belief)[MAX_PEOPLE:]:
            track.is_shown = False
            people.remove(track)
        for track in people:
            track.shown_at = now
            if not track.id:
                track.id = self._last_id = self._last_id + 1
        self._frames += 1
        return sorted(people, key=lambda track: track.id)

    def _is_person(self, track: Track, now: float) -> bool:
        if not track.id:
            return track.belief > ACCEPTED + LATE_PENALTY * (self._frames > 0)
        if track.best_belief > PROVEN:
            return track.belief > KEPT
        least = 0.0 if track.is_shown else ACCEPTED + LATE_PENALTY
        return track.belief > least and (track.has_moved or now - track.born_at < FURNITURE_S)

    @staticmethod
    def _is_kept(track: Track, now: float) -> bool:
        if not track.id:
            return now - track.born_at < TENTATIVE_S and track.belief > TENTATIVE_LOGIT
        return now - track.shown_at < FORGET_S

    def _pair(
        self, newcomers: list[Observation], lost: list[Track], now: float
    ) -> list[tuple[Observation, Track]]:
        """Give lost tracks the nearest newcomers, and start tracks for the rest."""
        options = []
        for number, track in enumerate(lost):
            gate = min(GATE_M + GATE_M_PER_S * (now - track.seen_at), MAX_GATE_M)
            expected = track.last.centre + track.shift(now)
            for index, observation in enumerate(newcomers):
                centre = observation.centre
                miss = min(math.dist(expected, centre), math.dist(track.last.centre, centre) + 0.3)
                if miss < gate:
                    options.append((miss + (not track.id), number, index))
        paired: dict[int, Track] = {}
        for _, number, index in sorted(options):
            if index not in paired and lost[number] not in paired.values():
                paired[index] = lost[number]
        for index, observation in enumerate(newcomers):
            if index not in paired:
                paired[index] = Track(observation, now)
                self.all.append(paired[index])
        return [(newcomers[index], track) for index, track in paired.items()]
