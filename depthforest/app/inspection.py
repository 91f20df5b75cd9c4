"""Why tracking is poor on a source: what it shows, and the flag that would fix what looks wrong."""

import math
from dataclasses import dataclass, field

import numpy as np

from depthforest.camera import Camera, Floor
from depthforest.scene.finder import PeopleFinder
from depthforest.sources import Source, units
from depthforest.sources.stream import log

_LOOKED_AT = 8
"""Frames in which people are looked for, under each of several guesses."""
_UNITS_M = (0.001, 0.00025, 0.0002, 0.0001, 0.01)
_ADULT_M = (1.4, 2.1)
_GIANT_M = 2.4
_SILENT_POLLS = 100
_PROMPTED_FRAMES = 600


@dataclass
class Diagnosis:
    facts: dict[str, str] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"{name:<12}{text}" for name, text in self.facts.items()]
        advice = [f"- {text}" for text in self.advice] or ["Nothing looks wrong."]
        return "\n".join([*lines, "", *advice])


@dataclass
class _Sight:
    """What the people finder makes of some frames."""

    floors: list[Floor] = field(default_factory=list)
    people: list[list[tuple[float, float]]] = field(default_factory=list)
    """For each frame, each person's height and distance in metres."""

    @property
    def adults(self) -> float:
        """The share of frames with someone as tall as a standing adult."""
        low, high = _ADULT_M
        return float(np.mean([any(low < h < high for h, _ in seen) for seen in self.people]))

    @property
    def tallest_m(self) -> float:
        heights = [max(seen)[0] for seen in self.people if seen]
        return float(np.median(heights)) if heights else 0.0


def diagnose(source: Source, frames: int) -> Diagnosis:
    """Examine the first `frames` frames."""
    pictures, times = _sample(source, frames)
    camera, found = source.camera, Diagnosis()
    view_deg = math.degrees(2 * math.atan(camera.width / 2 / camera.fx))
    found.facts["Source"] = source.description
    found.facts["Size"] = f"{camera.width}x{camera.height}, {view_deg:.0f} degrees across"
    found.facts["Intrinsics"] = "fx {:.1f}, fy {:.1f}, cx {:.1f}, cy {:.1f}".format(
        *camera.intrinsics
    )
    if not 25 < view_deg < 130:
        found.advice.append(f"A view of {view_deg:.0f} degrees is unlikely: check --camera.")
    _describe_rate(found, source, times)
    found.facts["Unit"] = "none: depth is a guess" if source.guessed_depth else source.unit
    readings = pictures[pictures > 0] / 1000
    if not readings.size:
        found.advice.append(
            "Nobody was cut out: start with an empty view, and step in when told to."
            if source.guessed_depth
            else "No pixel has a reading: uncover the camera, or check --stream and --unit."
        )
        return found
    near, middle, far = np.percentile(readings, [1, 50, 99])
    found.facts["Range"] = f"{near:.2f} to {far:.2f} m, median {middle:.2f} m"
    holes = 1 - readings.size / pictures.size
    found.facts["Holes"] = f"{holes:.0%} of pixels have no reading"
    sight = _look(pictures, camera)
    _describe_floor(found, sight)
    _describe_people(found, sight, camera)
    if source.guessed_depth:
        found.advice.append("Distances and heights are guesses: use a depth camera to measure.")
        return found
    if holes > 0.5 and not sight.tallest_m:
        found.advice.append("Most of the picture is holes: avoid sunlight, glass and long range.")
    if not sight.adults:
        found.advice += _explain_no_adult(pictures, source, sight, middle)
    found.facts["Mirroring"] = "cannot be seen in depth: if left and right swap, track --mirrored"
    return found


def _sample(source: Source, frames: int) -> tuple[np.ndarray, list[float]]:
    """A few evenly spread pictures, and the times of all."""
    step = math.ceil(min(frames, source.frame_count or frames) / _LOOKED_AT)
    times: list[float] = []
    pictures, silent, prompted, said = [], 0, 0, ""
    for frame in source.poll(backlog=30):
        if frame is None:
            silent += 1
        elif source.prompt and source.guessed_depth and prompted < _PROMPTED_FRAMES:
            prompted += 1
            if source.live and source.prompt != said:
                log.warning("%s", said := source.prompt)
        else:
            if len(times) % step == 0:
                pictures.append(frame.depth)
            times.append(frame.timestamp)
            silent = 0
        if len(times) == frames or silent == _SILENT_POLLS:
            break
    blank = np.zeros((source.camera.height, source.camera.width), np.uint16)
    return np.array(pictures or [blank]), times


def _describe_rate(found: Diagnosis, source: Source, times: list[float]) -> None:
    steps = np.diff(times)
    total = f" of {source.frame_count}" if source.frame_count else ""
    found.facts["Frames"] = f"{len(times)}{total} examined"
    stated = f"{source.fps:.4g} fps nominal" if source.fps else "no nominal rate"
    if source.stills or not (steps > 0).any():
        found.facts["Frame rate"] = "unrelated stills" if source.stills else stated
    else:
        usual = float(np.median(steps[steps > 0]))
        gaps = np.count_nonzero(steps > 1.75 * usual)
        found.facts["Frame rate"] = f"{stated}, {1 / usual:.1f} fps by its times, {gaps} gaps"
        if usual > 1 / 12:
            found.advice.append(
                f"At {1 / usual:.1f} fps quick moves are missed: ask the camera for --rate 30, "
                "or pass --rate 0 if these are unrelated stills."
            )
        if gaps > 0.1 * len(steps):
            found.advice.append("Many frames are missing: use USB 3, or a smaller --size.")
    if back := np.count_nonzero(steps <= 0):
        found.advice.append(f"{back} timestamps repeat or go back: check the camera's clock.")


def _look(pictures: np.ndarray, camera: Camera, roll: float | None = None) -> _Sight:
    finder, sight = PeopleFinder(camera, roll=roll), _Sight()
    for depth_mm in pictures:
        scene = finder.look(depth_mm)
        sight.floors += [scene.floor] if scene.floor else []
        points = camera.unproject(depth_mm / 1000) if scene.bodies else np.empty(0)
        seen = []
        for index in range(len(scene.bodies)):
            own = points[(scene.owners == index + 1) & (depth_mm > 0)]
            if len(own):
                low, high = np.percentile(own @ scene.up, [0.2, 99.8])
                bottom = -scene.floor.height_m if scene.floor else low
                seen.append((float(high - bottom), float(np.median(own[:, 2]))))
        sight.people.append(seen)
    return sight


def _describe_floor(found: Diagnosis, sight: _Sight) -> None:
    if not sight.floors:
        found.facts["Floor"] = "not in view"
        return
    floor = sorted(sight.floors, key=lambda floor: floor.height_m)[len(sight.floors) // 2]
    found.facts["Floor"] = f"found in {len(sight.floors)} of {len(sight.people)} frames"
    found.facts["Camera"] = (
        f"{floor.height_m:.2f} m high, {abs(floor.tilt_deg):.0f} degrees "
        f"{'down' if floor.tilt_deg >= 0 else 'up'}, rolled {round(floor.roll_deg)} degrees"
    )
    if floor.tilt_deg > 60:
        found.advice.append(
            "The camera looks down, so legs are mostly hidden: lower it if you can."
        )
    elif abs(floor.roll_deg) > 30:
        found.advice.append(
            f"The camera is turned: track with --roll {floor.roll_deg:.0f} to stay upright "
            "when the floor is hidden."
        )


def _describe_people(found: Diagnosis, sight: _Sight, camera: Camera) -> None:
    fullest = max(sight.people, key=len)
    people = sorted(fullest, key=lambda person: person[1])
    each = [f"{height:.2f} m tall at {distance:.1f} m" for height, distance in people]
    found.facts["People"] = "; ".join(each) or "none found"
    if people and people[0][1] < 1:
        found.advice.append("Someone is within a metre: step back until the whole body is in view.")
    if people and people[-1][1] / camera.fy > 0.03:
        found.advice.append("A pixel covers over 3 cm of a person: come closer, or raise --size.")


def _explain_no_adult(
    pictures: np.ndarray, source: Source, sight: _Sight, median_m: float
) -> list[str]:
    """Look again as if the camera were turned, or the unit another, and see if that helps."""
    camera = source.camera
    if not sight.floors:
        turned = {roll: _look(pictures, camera, roll) for roll in (90, -90, 180)}
        roll = max(turned, key=lambda roll: (turned[roll].adults, len(turned[roll].floors)))
        if turned[roll].adults > 0.5:
            either = "" if turned[roll].floors else f" (or {-roll}, if people come out upside down)"
            return [f"The camera seems to be turned: track with --roll {roll}{either}."]
    unit_m = units.parse_unit(source.unit)
    odd_height = sight.floors and not 0.3 < np.median([f.height_m for f in sight.floors]) < 4
    odd_range = not 0.5 < median_m < 5
    if isinstance(unit_m, float) and (odd_range or odd_height or sight.tallest_m > _GIANT_M):
        others = [
            unit for unit in _UNITS_M if 0.8 < median_m * unit / unit_m < 7 and unit != unit_m
        ]
        rescaled = {u: _look(units.convert(pictures, u / unit_m / 1000), camera) for u in others}
        fitting = [unit for unit in others if rescaled[unit].adults > 0.5]
        if fitting:
            unit = min(fitting, key=lambda unit: abs(rescaled[unit].tallest_m - 1.72))
            return [
                f"The unit seems wrong: pass --unit {units.unit_name(unit)}, "
                f"which shows a person {rescaled[unit].tallest_m:.2f} m tall."
            ]
        if others and not 0.3 < median_m < 8:
            flags = " or ".join(map(units.unit_name, others))
            return [f"A median depth of {median_m:.2f} m is unlikely: try --unit {flags}."]
    if sight.tallest_m > _GIANT_M:
        return [f"Someone seems {sight.tallest_m:.1f} m tall: check --camera and --unit."]
    if sight.tallest_m:
        return ["Nobody is as tall as a standing adult: if someone should be, check --camera."]
    return ["Nobody was found: stand 1.5 to 4.5 m away, or examine more --frames."]
