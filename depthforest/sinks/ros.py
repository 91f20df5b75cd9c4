"""MCAP for ROS 2: a marker array for RViz, and a transform for every joint."""

import struct
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from depthforest.drawing.colours import person_colour
from depthforest.errors import import_extra
from depthforest.growing_file import StagedFile
from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.sinks.upright import Y_UP_TO_Z_UP, upright
from depthforest.skeleton import BONES, JOINT_NAMES, Person

mcap = import_extra("mcap.writer", "ros")
typesys = import_extra("rosbags.typesys", "ros")

VERSION = 1
_FLOOR, _CAMERA = "depthforest_floor", "depthforest_optical_frame"
_TOPICS = {
    "/depthforest/markers": "visualization_msgs/msg/MarkerArray",
    "/tf": "tf2_msgs/msg/TFMessage",
}
_STORE = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
_TYPES = {name.rpartition("/")[2]: kind for name, kind in _STORE.types.items()}
_TO_ROS = Rotation.from_matrix(Y_UP_TO_Z_UP)
# A joint's frame has x forward, y left and z up in the T-pose, as ROS has it for any body.
_FROM_ROS_BODY = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
# The records DataEnd and Footer (with no summary), and the magic bytes. With these after every
# chunk, the file is always a valid MCAP; it only lacks the index until it is closed.
_UNINDEXED_END = struct.pack("<BQIBQQQI", 0x0F, 4, 0, 0x02, 20, 0, 0, 0) + mcap.MCAP0_MAGIC


def _new(type_name: str, *fields: Any, **named: Any) -> Any:
    return _TYPES[type_name](*fields, **named)


def _transform(header: Any, child: str, place: list[float], turn: list[float]) -> Any:
    transform = _new("Transform", _new("Vector3", *place), _new("Quaternion", *turn))
    return _new("TransformStamped", header, child, transform)


def _marker(header: Any, name: str, identity: int, shape: str, size: float, points: list) -> Any:
    marker, nothing = _TYPES["Marker"], np.zeros(0, np.uint8)
    return marker(
        *(header, name, identity, getattr(marker, shape)),
        action=marker.ADD if points else marker.DELETEALL,
        pose=_new("Pose", _new("Point", 0, 0, 0), _new("Quaternion", 0, 0, 0, 1)),
        scale=_new("Vector3", size, size, size),
        color=_new("ColorRGBA", *(value / 255 for value in person_colour(identity)), 1),
        lifetime=_new("Duration", 0, 0),
        points=points,
        texture=_new("CompressedImage", header, "", nothing),
        mesh_file=_new("MeshFile", "", nothing),
        **{"frame_locked": False, "colors": [], "texture_resource": "", "uv_coordinates": []},
        **{"text": "", "mesh_resource": "", "mesh_use_embedded_materials": False},
    )


def _person(header: Any, person: Person) -> tuple[list, list]:
    places = (person.joints @ Y_UP_TO_Z_UP.T).tolist()
    turns = (_TO_ROS * Rotation.from_quat(person.rotations) * _FROM_ROS_BODY).as_quat().tolist()
    points = [_new("Point", *place) for place in places]
    ends = [points[joint] for bone in BONES for joint in bone]
    markers = [
        _marker(header, "joints", person.id, "SPHERE_LIST", 0.06, points),
        _marker(header, "bones", person.id, "LINE_LIST", 0.02, ends),
    ]
    names = (f"person_{person.id}_{name}" for name in JOINT_NAMES)
    return markers, [_transform(header, *row) for row in zip(names, places, turns, strict=True)]


class McapSink(Sink):
    def __init__(self, path: Path, take: Take) -> None:
        self._take, self._file = take, StagedFile(path)
        self._writer = mcap.Writer(self._file)
        self._writer.start(profile="ros2", library="depthforest")
        facts = {"version": str(VERSION), "guessed_depth": str(take.guessed_depth).lower()}
        self._writer.add_metadata("depthforest", facts)
        self._channels = []
        for topic, kind in _TOPICS.items():
            definition = _STORE.generate_msgdef(kind, ros_version=2)[0]
            schema = self._writer.register_schema(kind, "ros2msg", definition.encode())
            channel = self._writer.register_channel(
                topic, "cdr", schema, {"offered_qos_profiles": ""}
            )
            self._channels.append((channel, kind))

    def write(self, frame: TrackedFrame) -> None:
        nanoseconds = max(0, round(frame.time * 1e9))
        header = _new("Header", _new("Time", *divmod(nanoseconds, 10**9)), _FLOOR)
        lens = Rotation.from_matrix(Y_UP_TO_Z_UP @ frame.floor.rotation).as_quat().tolist()
        # The first marker clears the last frame's, so that nobody lingers after leaving.
        markers = [_marker(header, "", 0, "ARROW", 0, [])]
        transforms = [_transform(header, _CAMERA, [0, 0, frame.floor.height_m], lens)]
        for person in frame.people:
            shapes, joints = _person(header, upright(person, frame, self._take))
            markers += shapes
            transforms += joints
        for (channel, kind), items in zip(self._channels, (markers, transforms), strict=True):
            data = bytes(_STORE.serialize_cdr(_STORE.types[kind](items), kind))
            self._writer.add_message(channel, nanoseconds, data, nanoseconds)

    def flush(self) -> None:
        self._writer.flush()
        self._file.commit(_UNINDEXED_END)

    def close(self) -> None:
        with closing(self._file):
            self.flush()
            self._writer.finish()
            self._file.commit()
