"""A person's main measures in a sentence or two."""

from depthforest.analysis.measures import Measures


def headline(person: Measures) -> str:
    parts = [f"Seen for {person['seen_s']:.1f} s"]
    angles = {name: angle for name, angle in person["angles"].items() if angle["range"] is not None}
    if angles:
        name = max(angles, key=lambda name: angles[name]["range"])
        angle, count = angles[name], angles[name]["repetitions"]
        parts.append(
            f"Largest movement: {name.replace('_', ' ')}, {angle['min']:z.0f} to "
            f"{angle['max']:z.0f} degrees, {_counted(count, 'repetition')}"
        )
    else:
        parts.append("Every angle is in doubt")
    if count := person["sit_to_stand"]["count"]:
        parts.append(f"{_counted(count, 'stand')} from a seat")
    if count := person["gait"]["steps"]:
        speed = person["gait"]["speed_m_s"]
        parts.append(_counted(count, "step") + (f" at {speed:.2f} m/s" if speed else ""))
    return ". ".join(parts) + "."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
