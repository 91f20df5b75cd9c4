"""An analysis as one HTML page."""

from collections.abc import Iterator
from typing import Any

from depthforest.analysis import charts
from depthforest.analysis.angles import LIMB_ANGLES, TRUNK_ANGLES
from depthforest.analysis.measures import Measures
from depthforest.analysis.repetitions import MIN_SWING_DEG
from depthforest.analysis.summary import headline
from depthforest.reports import html
from depthforest.reports.svg import svg
from depthforest.skeleton import SIDES

NO_MEDICAL_DEVICE = (
    "depthforest is not a medical device. Its errors were measured on rendered people only, never "
    "on patients. Do not base a diagnosis or a treatment on this report alone."
)
NOT_MEASURED = "not measured"


def page(report: Measures) -> str:
    people = report["people"]
    parts = [html.paragraph(NO_MEDICAL_DEVICE), *map(html.paragraph, report["notes"])]
    if len(people) > 1:
        rows = ((each["source"], each["id"], headline(each)) for each in people)
        parts.append(html.table(("Take", "Person", "Summary"), rows))
    for person in people:
        parts += [html.heading(f"Person {person['id']} in {person['source']}"), *_person(person)]
    return html.document(f"Movement in {report['source']}", [*parts, *_conventions()])


def _person(person: Measures) -> Iterator[str]:
    yield html.paragraph(headline(person))
    angles = person["angles"]
    yield html.heading("Range of motion", 3)
    yield html.table(
        ("Angle", "Min", "Max", "Range", "Repetitions", "Time measured"),
        (_angle_row(name, angle) for name, angle in angles.items()),
    )
    if any(angle["range_is_lower_bound"] for angle in angles.values()):
        yield html.paragraph("≥ marks a joint that may have moved further while it was in doubt.")
    yield html.heading("Left against right", 3)
    yield html.table(
        ("Range of", "Left", "Right", "Right less left", "Symmetry index"),
        (_symmetry_row(_words(name), pair, "{:.0f}°") for name, pair in person["symmetry"].items()),
    )
    yield html.heading("Angles over time", 3)
    names = [*LIMB_ANGLES, *TRUNK_ANGLES]
    moving = [name for name in names if _moves(angles, name)]
    if moving:
        yield html.picture(svg(charts.angles, person, moving), "Joint angles over time")
    if others := [name for name in names if name not in moving]:
        picture = html.picture(svg(charts.angles, person, others), "The other angles over time")
        yield html.details(
            f"Angles that moved under {MIN_SWING_DEG:.0f}° or were in doubt", picture
        )
    if rows := list(_repetition_rows(angles)):
        heads = "Angle", "Number", "Start", "Duration", "Min", "Max"
        yield html.details("Each repetition", html.table(heads, rows))
    if person["sit_to_stand"]["transfers"]:
        yield from _sit_to_stand(person)
    if person["gait"]["steps"]:
        yield from _gait(person)


def _sit_to_stand(person: Measures) -> Iterator[str]:
    stands = person["sit_to_stand"]
    rows = [
        ("Stands", stands["count"]),
        ("Mean time to rise", _shown("{:.2f} s", stands["rise_s"])),
        ("Mean time to sit down", _shown("{:.2f} s", stands["descent_s"])),
    ]
    if stands["count"] >= 5:
        rows.append(("First five stands", _shown("{:.1f} s", stands["five_times_s"])))
    yield html.heading("Sit to stand", 3)
    yield html.table(("Measure", "Value"), rows)
    yield html.picture(svg(charts.sit_to_stand, person), "The height of the pelvis over time")
    each = (
        (t["type"].title(), f"{t['start_s']:.1f} s", _shown("{:.2f} s", t["duration_s"]))
        for t in stands["transfers"]
    )
    yield html.details("Each transfer", html.table(("Transfer", "Start", "Duration"), each))


def _gait(person: Measures) -> Iterator[str]:
    gait = person["gait"]
    rows = [
        ("Steps", gait["steps"]),
        ("Cadence", _shown("{:.0f} steps a minute", gait["cadence_per_min"])),
        ("Speed", _shown("{:.2f} m/s", gait["speed_m_s"])),
        ("Step length", _shown("{:.2f} m", gait["step_length_m"])),
    ]
    sides = [
        _symmetry_row("Step length", gait["step_length_by_side_m"], "{:.2f} m"),
        _symmetry_row("Step time", gait["step_time_by_side_s"], "{:.2f} s"),
    ]
    yield html.heading("Gait", 3)
    yield html.table(("Measure", "Value"), rows)
    yield html.table(("Mean", "Left", "Right", "Right less left", "Symmetry index"), sides)
    yield html.paragraph(
        "Over a few steps, one side can differ from the other by tracking error alone, most of "
        "all when the far leg is hidden. Compare walks in both directions."
    )
    yield html.picture(svg(charts.gait, person), "The distance between the ankles over time")


def _conventions() -> Iterator[str]:
    yield html.heading("Conventions")
    yield html.paragraph(
        "Angles follow the neutral-zero method: each is 0 in upright standing with the arms "
        "hanging. Left and right are the person's own. A stretch is doubtful, and is not measured, "
        "while the tracker is unsure of a joint that the measure needs."
    )
    rows = [(_words(name), text) for name, text in (LIMB_ANGLES | TRUNK_ANGLES).items()]
    rows += [
        (
            "Repetition",
            f"Out and back, by half the angle's range and {MIN_SWING_DEG:.0f}° or more.",
        ),
        ("Symmetry index", "Right less left, as a percentage of their mean."),
        ("Time to rise or sit", "From 10% to 90% of the change in the height of the pelvis."),
        ("Step length", "From one ankle at its heel strike to the other at the next."),
    ]
    yield html.table(("Measure", "Definition"), rows)


def _angle_row(name: str, angle: Measures) -> list[Any]:
    share = f"{angle['measured_share']:.0%}"
    if angle["range"] is None:
        return [_words(name), "", "", NOT_MEASURED, "", share]
    low, high, size = (_shown("{:.0f}°", angle[key]) for key in ("min", "max", "range"))
    size = f"≥ {size}" if angle["range_is_lower_bound"] else size
    return [_words(name), low, high, size, angle["repetitions"], share]


def _symmetry_row(label: str, pair: Measures, form: str) -> list[str]:
    values = (_shown(form, pair[key]) for key in (*SIDES, "difference"))
    index = pair["index_percent"]
    return [label, *values, "" if index is None else _shown("{:.0f}%", index)]


def _repetition_rows(angles: Measures) -> Iterator[list[Any]]:
    for name, angle in angles.items():
        for number, each in enumerate(angle["each_repetition"], 1):
            times = f"{each['start_s']:.1f} s", f"{each['end_s'] - each['start_s']:.1f} s"
            extremes = (_shown("{:.0f}°", each[key]) for key in ("min", "max"))
            yield [_words(name), number, *times, *extremes]


def _moves(angles: Measures, name: str) -> bool:
    return any(
        (a["range"] or 0) >= MIN_SWING_DEG for key, a in angles.items() if key.endswith(name)
    )


def _shown(form: str, value: float | None) -> str:
    return NOT_MEASURED if value is None else form.replace("{:", "{:z").format(value)


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
