"""Plain OSC and VMC, received on loopback and parsed by python-osc."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from depthforest.errors import DepthforestError
from depthforest.skeleton import JOINT, JOINT_NAMES, REST_POSE
from tests.sinks.takes import Listener, frame, opened, person, script, standing, write

UNITY = {"Hips": (None, "pelvis"), "Spine": ("Hips", None), "Chest": ("Spine", "spine")}
UNITY |= {"Neck": ("Chest", "neck"), "Head": ("Neck", None)}
for S, s in (("Left", "left_"), ("Right", "right_")):
    UNITY |= {
        S + "Shoulder": ("Chest", None),
        S + "UpperArm": (S + "Shoulder", s + "shoulder"),
        S + "LowerArm": (S + "UpperArm", s + "elbow"),
        S + "Hand": (S + "LowerArm", s + "wrist"),
        S + "UpperLeg": ("Hips", s + "hip"),
        S + "LowerLeg": (S + "UpperLeg", s + "knee"),
        S + "Foot": (S + "LowerLeg", s + "ankle"),
        S + "Toes": (S + "Foot", s + "foot"),
    }


def test_people_keep_their_slots_and_free_them():
    slots = [[], [1], [1, 2], [1, 2], [0, 2], [0, 0], [3, 0]]
    with Listener() as listener:
        with opened(f"osc://{listener.address}") as sinks:
            for each, ids in zip(script(), slots, strict=True):
                sinks.write(each)
                values = listener.frame()
                assert values["/depthforest/frame"] == pytest.approx([each.index, each.time])
                assert values["/depthforest/count"] == [len(each.people)]
                assert values["/depthforest/guessed_depth"] == [0]
                assert [values[f"/depthforest/{n + 1}/id"][0] for n in range(len(ids))] == ids
                for p in each.people:
                    rows = [values[f"/depthforest/{ids.index(p.id) + 1}/{j}"] for j in JOINT_NAMES]
                    np.testing.assert_array_equal(rows, np.c_[p.joints, p.confidence, p.rotations])
        assert set(map(tuple, listener.frame().values())) == {(0,)}


def vmc_bones(tracked, **facts):
    with Listener() as listener:
        write(f"vmc://{listener.address}", [tracked], **facts)
        messages = listener.bundle()
        assert listener.bundle() == [("/VMC/Ext/OK", [0])]
    assert dict(messages)["/VMC/Ext/OK"] == [1]
    assert dict(messages)["/VMC/Ext/Root/Pos"] == ["root", 0, 0, 0, 0, 0, 0, 1]
    return {values[0]: values[1:] for address, values in messages if "Bone" in address}


@pytest.mark.parametrize("coordinates", ["camera", "floor"])
def test_vmc_bones_compose_to_the_joints_in_unitys_axes(coordinates):
    bones = vmc_bones(frame(0, [person(1, 0, coordinates)]), coordinates=coordinates)
    truth = standing(1, 0)
    truth = (truth - truth[0] * (1, 0, 1)) * (-1, 1, 1)
    world = {None: (np.zeros(3), Rotation.identity())}
    assert set(bones) == set(UNITY)
    for name, (parent, joint) in UNITY.items():
        place, turn = world[parent]
        world[name] = (
            place + turn.apply(bones[name][:3]),
            turn * Rotation.from_quat(bones[name][3:]),
        )
        if joint:
            np.testing.assert_allclose(world[name][0], truth[JOINT[joint]], atol=1e-4)
    # An avatar takes only the rotations: they must point its own bones the same way.
    for name, end in (("LeftUpperArm", "left_elbow"), ("RightLowerLeg", "right_ankle")):
        start, end = JOINT[UNITY[name][1]], JOINT[end]
        rest = (REST_POSE[end] - REST_POSE[start]) * (-1, 1, 1)
        np.testing.assert_allclose(world[name][1].apply(rest), truth[end] - truth[start], atol=1e-4)


def test_vmc_t_pose_has_no_rotations():
    bones = vmc_bones(frame(0, [person(1, 0, bend=0)]))
    np.testing.assert_allclose([abs(values[6]) for values in bones.values()], 1, atol=1e-4)


def test_a_receiver_that_has_gone_stops_nothing(tmp_path):
    with Listener() as listener:
        pass
    with opened(f"osc://{listener.address}", tmp_path / "a.jsonl") as sinks:
        for each in script():
            sinks.write(each)
    assert len((tmp_path / "a.jsonl").read_text().splitlines()) == 7


@pytest.mark.parametrize("rest", ["127.0.0.1:99999", "127.0.0.1:x", ":0", "9000", ":9000/a"])
def test_a_bad_address_says_how_to_write_one(rest):
    with pytest.raises(DepthforestError, match=r"like osc://127\.0\.0\.1:9000"):
        opened(f"osc://{rest}")
