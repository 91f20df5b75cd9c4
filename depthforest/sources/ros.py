"""Depth in ROS 1 bags, ROS 2 bags and MCAP files, which include RealSense's own recordings."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from depthforest.camera import Camera
from depthforest.errors import DepthforestError, import_extra
from depthforest.sources.bags import Bag, Message, open_bag, unpack
from depthforest.sources.calibration import cropped_and_binned, with_distortion
from depthforest.sources.images import decode_png
from depthforest.sources.stream import (
    Calibration,
    Options,
    Stored,
    Stream,
    check_size,
    choose,
    lost_metres,
)
from depthforest.sources.times import RATE_FRAMES, usual_rate

_PACKAGES = {
    "Image": "sensor_msgs",
    "CompressedImage": "sensor_msgs",
    "CameraInfo": "sensor_msgs",
    "Float32": "std_msgs",
    "String": "std_msgs",
}
# Type and unit of each encoding, by REP 118.
_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_PNG, _ZSTD = b"\x89PNG", b"\x28\xb5\x2f\xfd"
_REALSENSE_TOPIC = re.compile(r"(/device_\d+/sensor_\d+)(/Depth_\d+)/image/data")


class _Decoder:
    """Uses the stock message types: `rosbags` would compile a bag's own into code."""

    def __init__(self, ros1: bool) -> None:
        types = import_extra("rosbags.typesys", "ros")
        self._ros1 = ros1
        self._store = types.get_typestore(types.Stores.ROS1_NOETIC if ros1 else types.Stores.LATEST)

    def __call__(self, message: Message) -> Any:
        name, data = f"{_PACKAGES[message.type]}/msg/{message.type}", message.data
        if not self._ros1:
            if data[:4] == _ZSTD:
                data = unpack(data, "zstd")
            return self._store.deserialize_cdr(data, name)
        try:
            return self._store.deserialize_ros1(data, name)
        except Exception:
            if not _REALSENSE_TOPIC.match(message.topic):
                raise
            # Later RealSense SDKs append a float, `depth_units`, to the standard image.
            return self._store.deserialize_ros1(data[:-4], name)


@contextmanager
def open_stream(name: str, options: Options) -> Iterator[Stream]:
    with open_bag(Path(name), set(_PACKAGES)) as bag:
        decode = _Decoder(bag.ros1)
        images = {t: decode(m) for t, m in bag.firsts.items() if m.type.endswith("Image")}
        topic = _choose_topic(images, options.stream)
        stream = Stream(f"ROS {1 if bag.ros1 else 2} bag, topic {topic}", iter(()))
        stream.frames, stream.frame_count = _frames(bag, topic, decode), bag.counts[topic]
        stream.unit_m = _ENCODINGS[_encoding(images[topic])][1]
        with suppress(Exception):  # A bag that breaks this early says so when it is read.
            stream.fps = usual_rate(
                [t for _, t in islice(_images(bag, topic, decode), RATE_FRAMES)]
            )
        if options.camera is None:
            stream.calibration = _calibration(bag, topic, images[topic].header.frame_id, decode)
        if match := _REALSENSE_TOPIC.match(topic):
            _add_realsense(stream, bag, topic, match, decode)
        yield stream


def _encoding(image: Any) -> str:
    return image.encoding if hasattr(image, "encoding") else image.format.partition(";")[0]


def _choose_topic(images: dict[str, Any], wanted: str | None) -> str:
    if not images:
        raise DepthforestError(
            "it has no Image or CompressedImage messages; record the camera's depth image topic"
        )
    deep = [topic for topic, image in images.items() if _encoding(image) in _ENCODINGS]
    if wanted or not deep:
        topic = choose(list(images), wanted, "image topic") if wanted else next(iter(images))
        if topic not in deep:
            raise lost_metres(f"{topic} is {_encoding(images[topic])}, not 16UC1 or 32FC1")
        return topic
    # A compressed copy of a topic is no second camera.
    return choose([t for t in deep if t.rpartition("/")[0] not in deep], None, "topic")


def _calibration(bag: Bag, topic: str, frame_id: str, decode: _Decoder) -> Calibration | None:
    """From the `CameraInfo` in the nearest namespace above the image, or else of its frame."""
    ranked = []
    for name, message in bag.firsts.items():
        if message.type == "CameraInfo":
            info, folder = decode(message), PurePosixPath(name.replace("/info/", "/")).parent
            above = folder in PurePosixPath(topic).parents
            if above or (frame_id and info.header.frame_id == frame_id):
                ranked.append((above * len(folder.parts), name, info))
    if not ranked:
        return None
    info = max(ranked)[2]
    k, p, d = (info.K, info.P, info.D) if bag.ros1 else (info.k, info.p, info.d)
    if not k[0]:  # How a driver says that it is not calibrated.
        return None
    if "rect" in PurePosixPath(topic.removesuffix("/compressedDepth")).name:
        k, d = p.reshape(3, 4)[:, :3].ravel() if p[0] else k, []
    camera = Camera(info.width, info.height, k[0], k[4], k[2], k[5])
    calibration = with_distortion(camera, info.distortion_model if len(d) else "", d)
    region = info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height
    return cropped_and_binned(calibration, region, (info.binning_x, info.binning_y))


def _add_realsense(stream: Stream, bag: Bag, topic: str, match: re.Match, decode: _Decoder) -> None:
    """The SDK keeps the unit and rate in topics of its own, and in `.db3` files the times too."""
    sensor, folder = match[1], match[1] + match[2]

    def table(message: Message) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in decode(message).data.split(";"))

    stream.kind, stream.unit_m = "RealSense recording", None
    for name in ("Depth Units", "Depth_Units"):
        if message := bag.firsts.get(f"{sensor}/option/{name}/value"):
            stream.unit_m = float(f"{float(decode(message).data):.6g}")
    if bag.ros1:
        # realsense_msgs/StreamInfo starts with the frame rate.
        for message in bag.read({f"{folder}/info"}):
            stream.fps = struct.unpack_from("<I", message.data)[0] or None
            break
        return
    if message := bag.firsts.get(f"{folder}/info"):
        stream.fps = float(table(message)["fps"]) or None
    if stream.calibration is None and (message := bag.firsts.get(f"{folder}/camera_info")):
        info = table(message)
        numbers = (float(info[key]) for key in ("fx", "fy", "ppx", "ppy"))
        stream.calibration = Calibration(Camera(int(info["width"]), int(info["height"]), *numbers))
    if (metadata := f"{folder}/image/metadata") in bag.firsts:
        times = (float(table(message)["timestamp"]) / 1000 for message in bag.read({metadata}))
        stream.frames = ((v, stamp) for (v, _), stamp in zip(stream.frames, times, strict=True))


def _frames(bag: Bag, topic: str, decode: _Decoder) -> Iterator[Stored]:
    for image, time_s in _images(bag, topic, decode):
        yield (_plain if hasattr(image, "encoding") else _compressed)(image), time_s


def _images(bag: Bag, topic: str, decode: _Decoder) -> Iterator[tuple[Any, float]]:
    origin_ns = None
    for message in bag.read({topic}):
        image = decode(message)
        if not len(image.data):
            continue
        stamp = image.header.stamp
        time_ns = stamp.sec * 10**9 + stamp.nanosec
        if origin_ns is None:
            origin_ns, received_origin_ns = time_ns, message.received_ns
        # Some drivers leave the stamp at 0; the time of recording is the next best.
        elapsed_ns = time_ns - origin_ns if time_ns else message.received_ns - received_origin_ns
        yield image, elapsed_ns / 1e9


def _plain(image: Any) -> np.ndarray:
    check_size(image.width, image.height)
    dtype = np.dtype((">" if image.is_bigendian else "<") + _ENCODINGS[image.encoding][0])
    rows = image.data.reshape(image.height, image.step)[:, : image.width * dtype.itemsize]
    return np.ascontiguousarray(rows).view(dtype).reshape(image.height, image.width)


def _compressed(image: Any) -> np.ndarray:
    """`compressedDepth` puts 12 bytes before its PNG, and stores floats as inverse depth."""
    data = image.data.tobytes()
    if "rvl" in image.format:
        raise DepthforestError(
            "its depth is compressed with RVL; record with the transport's format set to png"
        )
    if data.startswith(_PNG):
        return decode_png(data)
    if not data[12:].startswith(_PNG):
        raise lost_metres(f"the images are {image.format!r}")
    values = decode_png(data[12:])
    if _encoding(image) != "32FC1":
        return values
    _, scale, offset = struct.unpack_from("<iff", data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values - np.float32(offset)), 0)
