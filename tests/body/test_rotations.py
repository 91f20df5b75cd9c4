import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from depthforest.body.rotations import joint_rotations
from depthforest.skeleton import BONES, JOINT, REST_POSE


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_t_pose_has_that_turn_at_every_joint(seed):
    turn = Rotation.random(random_state=seed)
    rotations = Rotation.from_quat(joint_rotations(turn.apply(REST_POSE).astype(np.float32)))
    assert (rotations * turn.inv()).magnitude().max() < 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_rotations_carry_rest_bones_onto_measured_ones(seed):
    joints = np.random.default_rng(seed).normal(size=(20, 3)).astype(np.float32)
    rotations = Rotation.from_quat(joint_rotations(joints))
    for parent, child in BONES:
        if child not in (4, 8, 12, 16):  # shoulders and hips ride on the torso
            turned = rotations[parent].apply(REST_POSE[child] - REST_POSE[parent])
            bone = joints[child] - joints[parent]
            assert turned @ bone / np.linalg.norm(turned) / np.linalg.norm(bone) > 0.9999


def test_elbows_and_knees_bend_about_their_hinges():
    joints = REST_POSE.astype(np.float32)
    for name, bend in {"left_elbow": [0, -90, 0], "right_knee": [90, 0, 0]}.items():
        at = JOINT[name]
        turn = Rotation.from_rotvec(bend, degrees=True)
        joints[at + 1 : at + 3] = joints[at] + turn.apply(joints[at + 1 : at + 3] - joints[at])
        rotations = Rotation.from_quat(joint_rotations(joints))
        assert rotations[at - 1].magnitude() < 1e-3
        assert (rotations[at : at + 3] * turn.inv()).magnitude().max() < 1e-3


def test_a_collapsed_skeleton_still_has_unit_quaternions():
    rotations = joint_rotations(np.zeros((20, 3), np.float32))
    np.testing.assert_allclose(np.linalg.norm(rotations, axis=1), 1, atol=1e-5)
