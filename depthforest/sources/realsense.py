"""RealSense cameras through their SDK. Its recordings are bags, which `ros.py` reads.

`realsense:FILE` plays a recording through the SDK instead, by the same calls as a camera.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from depthforest.camera import Camera
from depthforest.errors import DepthforestError, import_extra
from depthforest.sources.stream import SILENCE_S, Calibration, Options, Stored, Stream

_POLL_MS = 100
# The first frame waits for the camera to power up.
_START_S = 15.0


@contextmanager
def open_stream(name: str, options: Options) -> Iterator[Stream]:
    rs = import_extra("pyrealsense2", "realsense")
    target = name.partition(":")[2]
    recorded = Path(target).is_file()
    config, pipeline, playback = rs.config(), rs.pipeline(), None
    try:
        if recorded:
            config.enable_device_from_file(target, False)
        elif not len(rs.context().query_devices()):
            raise RuntimeError("none is connected")
        elif target:
            config.enable_device(target)
        # A 0 leaves the choice to the camera.
        width, height = options.size or (0, 0)
        config.enable_stream(
            rs.stream.depth, width, height, rs.format.z16, round(options.rate or 0)
        )
        if recorded:
            # Before the start: until told otherwise, a file plays in real time and drops frames.
            playback = config.resolve(pipeline).get_device().as_playback()
            playback.set_real_time(False)
        profile = pipeline.start(config)
    except RuntimeError as error:
        raise DepthforestError(
            f"cannot start a RealSense ({' '.join(str(error).split())}); check the USB 3 cable, "
            "the serial number, that no other program is using it, and that it has this "
            "--size and --rate"
        ) from error
    try:
        device = profile.get_device()
        video = profile.get_stream(rs.stream.depth).as_video_stream_profile()
        found = video.get_intrinsics()
        camera = Camera(found.width, found.height, found.fx, found.fy, found.ppx, found.ppy)
        # Depth is rectified in the D400 and L500 series; only this model is OpenCV's.
        distortion = tuple(found.coeffs) if found.model == rs.distortion.brown_conrady else ()
        named = device.supports(rs.camera_info.name)
        yield Stream(
            device.get_info(rs.camera_info.name) if named else "RealSense",
            _frames(rs, pipeline, playback),
            Calibration(camera, distortion),
            unit_m=float(f"{device.first_depth_sensor().get_depth_scale():.6g}"),
            fps=video.fps(),
            live=not recorded,
            replugs=not recorded,
        )
    finally:
        with suppress(RuntimeError):  # It is already gone if it was unplugged.
            pipeline.stop()


def _frames(rs: Any, pipeline: Any, playback: Any) -> Iterator[Stored]:
    patience_s = _START_S
    while patience_s > 0:
        ended = playback and playback.current_status() == rs.playback_status.stopped
        arrived, frames = pipeline.try_wait_for_frames(_POLL_MS)
        if arrived and (frame := frames.get_depth_frame()):
            patience_s = SILENCE_S
            # Copied, because the SDK's pool of frames is small.
            yield np.array(frame.get_data()), frame.get_timestamp() / 1000
        elif ended:
            return
        else:
            patience_s -= _POLL_MS / 1000
    raise TimeoutError("no frame came in time")
