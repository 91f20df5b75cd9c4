"""From stored values to millimetres."""

import re
from collections.abc import Callable

import numpy as np

from depthforest.camera import MAX_DEPTH_MM
from depthforest.errors import DepthforestError

_METRES = {"um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
_KINECT_RAW_HOLE = 2047
# No depth camera that can track a body has most of its picture outside this range.
_PLAUSIBLE_MEDIAN_MM = (100, 8000)


def _unrotate(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.uint16)
    return (values >> 3) | (values << 13)


def _from_disparity(values: np.ndarray) -> np.ndarray:
    """The OpenKinect project's fit of depth to the first Kinect's 11-bit disparity."""
    return 1000 / (3.3309495161 - 0.0030711016 * np.where(values > 0, values, np.nan))


_CODES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rotated-mm": _unrotate,
    "kinect-raw": _from_disparity,
}


def parse_unit(unit: str | float) -> str | float:
    """Metres a count, or the name of a code that is no plain scale."""
    text = str(unit).strip().lower()
    if text in _CODES:
        return text
    if match := re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)?\s*(um|mm|cm|m)?", text):
        metres = float(match[1] or 1) * _METRES[match[2] or "m"]
        if text and 1e-7 <= metres <= 1:
            return metres
    raise DepthforestError(
        f"--unit is {unit!r}; give what one count means, at most a metre, like mm, 0.25mm or m, "
        f"or else {' or '.join(_CODES)}"
    )


def unit_name(unit: str | float) -> str:
    if isinstance(unit, str):
        return unit
    return "1m" if unit == 1 else f"{unit * 1000:.6g}mm"


def convert(values: np.ndarray, unit: str | float, no_reading: float | None = None) -> np.ndarray:
    """Contiguous uint16 millimetres, with 0 wherever there is no reading or it is out of range."""
    millimetres = values
    with np.errstate(all="ignore"):
        if isinstance(unit, str):
            millimetres = np.rint(_CODES[unit](values))
        elif values.dtype.kind == "f" or abs(unit - 1e-3) > 1e-9:
            millimetres = np.rint(values.astype(np.float32) * np.float32(unit * 1000))
        depth = millimetres.astype(np.uint16, order="C")
        # 65535 is a marker whatever the unit, so it is looked for before scaling.
        valid = (millimetres > 0) & (millimetres <= MAX_DEPTH_MM) & (values != 65535)
        if no_reading is not None:
            valid &= values != no_reading
    depth *= valid
    return depth


def check_assumed(values: np.ndarray, unit_m: float, no_reading: float | None) -> bool:
    """Refuse an assumed unit that gives implausible depths. False if there are no readings yet."""
    stops_at_hole = no_reading is None and values.max() == _KINECT_RAW_HOLE
    if stops_at_hole and np.mean(values == _KINECT_RAW_HOLE) > 0.005:
        raise DepthforestError(
            "values stop at 2047, which is how a Kinect's raw disparity says 'no reading'; "
            "pass --unit kinect-raw, or --no-reading 2047 if the rest are millimetres"
        )
    readings = values[np.isfinite(values) & (values > 0) & (values != 65535)]
    readings = readings[readings != no_reading]
    if not readings.size:
        return False
    median_mm = float(np.median(readings.astype(np.float64))) * unit_m * 1000
    if _PLAUSIBLE_MEDIAN_MM[0] <= median_mm <= _PLAUSIBLE_MEDIAN_MM[1]:
        return True
    if values.dtype.kind == "f":
        cure = "mm if the values are millimetres"
    elif np.mean(readings & 7 == 0) > 0.9:
        cure = "rotated-mm, as the low three bits are empty"
    else:
        cure = "0.25mm for a RealSense L515, 0.2mm for TUM files or 0.1mm for a D405"
    raise DepthforestError(
        f"the depth unit is not stated, and as {unit_name(unit_m)} it puts the scene "
        f"{median_mm / 1000:.3g} m away; pass --unit {cure}"
    )
