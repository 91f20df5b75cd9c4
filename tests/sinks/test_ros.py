"""rosbags checks the container that mcap wrote, and mcap's decoder the messages of rosbags."""

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from depthforest.skeleton import JOINT_NAMES
from tests.sinks.takes import CAST, in_camera, script, standing, write


def read_with_rosbags(path, topic):
    with AnyReader([path]) as bag:
        return [
            (time, bag.deserialize(data, connection.msgtype))
            for connection, time, data in bag.messages()
            if connection.topic == topic
        ]


def read_with_mcap(path, topic):
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        return [(m.log_time, decoded) for *_, m, decoded in reader.iter_decoded_messages([topic])]


def xyz(value):
    return [value.x, value.y, value.z]


def turn(transform):
    return Rotation.from_quat([*xyz(transform.rotation), transform.rotation.w])


def ahead_left_up(joints):
    return np.c_[-joints[:, 2], -joints[:, 0], joints[:, 1]]


@pytest.mark.parametrize("read", [read_with_rosbags, read_with_mcap])
@pytest.mark.parametrize("coordinates", ["camera", "floor"])
def test_markers_and_transforms_are_in_metres_with_z_up(tmp_path, read, coordinates):
    path = write(tmp_path / "a.mcap", script(coordinates, 0), coordinates=coordinates)
    frames = zip(CAST, read(path, "/depthforest/markers"), read(path, "/tf"), strict=True)
    for index, (cast, (time, array), (_, tf)) in enumerate(frames):
        assert time == round(index / 30 * 1e9) == array.markers[0].header.stamp.nanosec
        assert [marker.action for marker in array.markers] == [3] + [0, 0] * len(cast)
        assert {t.header.frame_id for t in tf.transforms} == {"depthforest_floor"}
        markers = {(marker.ns, marker.id): marker for marker in array.markers}
        transforms = {t.child_frame_id: t.transform for t in tf.transforms}
        lens = transforms["depthforest_optical_frame"]
        for who in cast:
            truth = standing(who, index, 0)
            points = [xyz(point) for point in markers["joints", who].points]
            np.testing.assert_allclose(points, ahead_left_up(truth), atol=1e-5)
            assert len(markers["bones", who].points) == 38
            places = [xyz(transforms[f"person_{who}_{name}"].translation) for name in JOINT_NAMES]
            seen = turn(lens).inv().apply(np.subtract(places, xyz(lens.translation)))
            np.testing.assert_allclose(seen, in_camera(truth), atol=1e-5)
            # Facing the camera, the body's x points back at it and its z up.
            axes = turn(transforms[f"person_{who}_pelvis"]).as_matrix()
            np.testing.assert_allclose(axes, np.diag([-1, -1, 1]), atol=1e-3)


def test_guessed_depth_and_the_version_are_metadata(tmp_path):
    with write(tmp_path / "a.mcap", script(), guessed_depth=True).open("rb") as file:
        (record,) = make_reader(file).iter_metadata()
    assert record.metadata == {"version": "1", "guessed_depth": "true"}
