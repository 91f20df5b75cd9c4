"""An analysis as CSV: the measures with a row a person, or the angles with a row a sample."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from depthforest.analysis.angles import ANGLE_NAMES, LIMB_ANGLES
from depthforest.analysis.measures import Measures

_ANGLE_KEYS = ("min", "max", "range", "range_is_lower_bound", "repetitions", "measured_share")
_GAIT_KEYS = ("steps", "cadence_per_min", "speed_m_s", "step_length_m")
_PAIRS = ("step_length_by_side_m", "step_time_by_side_s")
COLUMNS: list[tuple[str, ...]] = [
    *(("start_s",), ("end_s",), ("seen_s",)),
    *(("angles", name, key) for name in ANGLE_NAMES for key in _ANGLE_KEYS),
    *(("symmetry", name, key) for name in LIMB_ANGLES for key in ("difference", "index_percent")),
    *(("sit_to_stand", key) for key in ("count", "rise_s", "descent_s", "five_times_s")),
    *(("gait", key) for key in _GAIT_KEYS),
    *(("gait", name, key) for name in _PAIRS for key in ("left", "right", "index_percent")),
]
"""Paths into a person's JSON."""


def measures_csv(report: Measures) -> str:
    def value(item: Any, path: tuple[str, ...]) -> Any:
        for key in path:
            item = item[key]
        return int(item) if isinstance(item, bool) else item

    rows = (
        [*_identity(report, person), *(value(person, path) for path in COLUMNS)]
        for person in report["people"]
    )
    return _csv(["_".join(path).removeprefix("angles_") for path in COLUMNS], rows)


def series_csv(report: Measures) -> str:
    rows = (
        [*_identity(report, person), *sample]
        for person in report["people"]
        for sample in zip(
            person["times_s"], *(person["angles"][n]["degrees"] for n in ANGLE_NAMES), strict=True
        )
    )
    return _csv(["time_s", *ANGLE_NAMES], rows)


def _identity(report: Measures, person: Measures) -> tuple[int, str, int]:
    # A spreadsheet would run a file name that starts like a formula.
    name = person["source"]
    name = f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name
    return report["version"], name, person["id"]


def _csv(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["version", "source", "person", *names])
    writer.writerows(rows)
    return text.getvalue()
