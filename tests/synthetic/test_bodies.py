import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from depthforest.skeleton import JOINT, MIRRORED_JOINTS, MIRRORED_PARTS, PART, PART_COUNT
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.people import gestures, motion, rig
from depthforest.synthetic.people.body import shape_model
from depthforest.synthetic.people.exercises import EXERCISES, exercise
from depthforest.synthetic.people.figure import random_body, random_figure, random_pose, shapes_of
from depthforest.synthetic.people.library import POSTURES, joints_of, pose_prior, postures_of
from depthforest.synthetic.people.stances import stance

ADULTS = DataConfig(child_share=0, stature_m=(1.6, 1.9), bodies=20)
MIRROR = np.array([-1, 1, 1])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_all_parts_exist_and_left_mirrors_right():
    skin, vertices = shape_model().skin, shape_model().typical()[0]
    assert set(skin.parts) == set(range(1, PART_COUNT + 1))
    middles = vertices[skin.triangles].mean(1)
    gap, twin = KDTree(middles).query(middles * MIRROR)
    assert gap.max() < 1e-4
    np.testing.assert_array_equal(skin.parts[twin], MIRRORED_PARTS[skin.parts])
    assert middles[skin.parts == PART["left_hand"], 0].min() > 0.6


@pytest.mark.parametrize("name", ["shoulder", "elbow", "wrist", "hand", "knee", "ankle"])
def test_a_joint_is_in_the_middle_of_its_part(name):
    skin, (vertices, _, joints) = shape_model().skin, shape_model().typical()
    part = vertices[skin.triangles[skin.parts == PART[f"left_{name}"]]].reshape(-1, 3)
    middle = (part.min(0) + part.max(0)) / 2
    assert np.linalg.norm(middle - joints[JOINT[f"left_{name}"]]) < 0.04


def plain_skin(points, bone, pivots, pose):
    """Points that follow one bone, by rotation matrices."""
    turns, places = [Rotation.from_rotvec(pose[0])], [pivots[0]]
    for child in range(1, rig.BONE_COUNT):
        local, parent = pose[child], rig.PARENTS[child]
        if child in (rig.COLLAR, rig.COLLAR + rig.RIGHT):
            side = 1 if child == rig.COLLAR else -1
            arm = Rotation.from_rotvec(pose[child + 1]).apply((side, 0, 0))
            local = local + side * np.array((0, -0.2 * arm[2], 0.33 * max(arm[1] + 0.3, 0)))
        turns.append(turns[rig.ROTATION_PARENTS[child]] * Rotation.from_rotvec(local))
        places.append(places[parent] + turns[parent].apply(pivots[child] - pivots[parent]))
    return places[bone] + turns[bone].apply(points - pivots[bone])


def test_skinning_matches_matrices_and_keeps_a_twisted_limb_full(rng):
    pivots, pose = shape_model().typical()[1], rng.normal(0, 0.6, (rig.BONE_COUNT, 3))
    points, ties = rng.normal(size=(5, 3)).astype(np.float32), np.eye(rig.BONE_COUNT)
    for bone in range(rig.BONE_COUNT):
        posed = rig.skin(points, *rig.top_four_weights(ties[[bone] * 5]), pivots, pose)
        np.testing.assert_allclose(posed, plain_skin(points, bone, pivots, pose), atol=1e-5)
    pose[rig.HAND] = (2.4, 0, 0)
    shared = rig.top_four_weights(ties[[rig.FOREARM] * 5] + ties[[rig.HAND] * 5])
    posed = rig.skin(points, *shared, pivots, pose)
    pose[rig.HAND] /= 2
    np.testing.assert_allclose(posed, plain_skin(points, rig.HAND, pivots, pose), atol=1e-5)


def test_a_mirrored_pose_gives_mirrored_joints(rng):
    poses = rng.normal(0, 0.6, (5, rig.BONE_COUNT, 3))
    mirrored = joints_of(rig.mirror(poses))[:, MIRRORED_JOINTS] * MIRROR
    np.testing.assert_allclose(mirrored, joints_of(poses), atol=2e-3)


def test_reach_puts_the_wrist_on_target_and_the_elbow_towards_the_pole(rng):
    for _ in range(50):
        target, pole = rng.normal(size=(2, 3))
        target *= rng.uniform(0.2, 0.54) / np.linalg.norm(target)
        upper, fore = Rotation.from_rotvec(rig.reach(tuple(target), tuple(pole), 0.3, 0.25))
        elbow = upper.apply((0.3, 0, 0))
        np.testing.assert_allclose(elbow + (upper * fore).apply((0.25, 0, 0)), target, atol=1e-9)
        assert np.cross(target, elbow) @ np.cross(target, pole) > 0


def test_an_arm_inside_the_trunk_is_swung_out(rng):
    body, pose = random_body(ADULTS, rng), np.zeros((rig.BONE_COUNT, 3))
    pose[rig.UPPER_ARM, 2] = np.radians(-105)
    assert body.posed(pose).joints[JOINT["left_wrist"], 0] > 0.7 * body.trunk[1, 1]


@pytest.mark.parametrize(
    ("gesture", "near", "within"),
    [(gestures.on_head, "head", 0.28), (gestures.on_hip, "left_hip", 0.28)],
)
def test_gestures_reach_their_places(gesture, near, within, rng):
    for _ in range(10):
        body, pose = random_body(ADULTS, rng), stance("plain", rng)
        arm = gestures.Arm(body, rng)
        gestures.set_arm(pose, False, arm.solve(*gesture(arm)))
        joints = body.posed(pose).joints
        assert np.linalg.norm(joints[JOINT["left_wrist"]] - joints[JOINT[near]]) < within


@pytest.mark.parametrize("posture", POSTURES)
def test_the_prior_and_the_procedures_give_the_posture_asked_for(posture, rng):
    for draw in (pose_prior()[posture].draw, lambda rng: stance(posture, rng)):
        found = postures_of(np.array([draw(rng) for _ in range(100)]))
        assert (found == POSTURES.index(posture)).mean() > 0.6


@pytest.mark.parametrize("posture", EXERCISES)
def test_exercises_keep_a_foot_down_and_reach_further_than_stances(posture, rng):
    moves, stances = (
        joints_of(np.array([draw(posture, rng) for _ in range(300)])) for draw in (exercise, stance)
    )
    assert (moves[:, [JOINT["left_ankle"], JOINT["right_ankle"]], 1].min(1) < 0.2).mean() > 0.97
    sway = [np.abs(j[:, JOINT["head"], 0] - j[:, 0, 0]).mean() for j in (moves, stances)]
    assert sway[0] > 1.3 * sway[1]


def test_figures_stand_on_the_floor_facing_z(rng):
    for _ in range(20):
        figure = random_figure(ADULTS, rng, "plain")
        assert figure.mesh.vertices[:, 1].min() == pytest.approx(0, abs=0.01)
        assert figure.joints[JOINT["pelvis"], ::2] == pytest.approx(0, abs=1e-3)
        assert figure.joints[JOINT["left_hip"], 0] > 0.06 and figure.joints[JOINT["head"], 1] > 1.3


def test_stature_follows_the_config(rng):
    for span in (1.0, 1.2), (1.9, 2.0):
        for _ in range(5):
            top = random_body(DataConfig(stature_m=span), rng).points[:, 1].max()
            assert span[0] <= top <= span[1] + 0.08


def test_splits_share_no_shapes_and_held_out_splits_avoid_the_prior(rng, monkeypatch):
    assert (sum(shapes_of(split) for split in ("train", "validation", "test")) == 1).all()
    monkeypatch.setattr("depthforest.synthetic.people.figure.pose_prior", None)
    body, only_prior = random_body(ADULTS, rng), {"pose_sources": {"prior": 1}}
    for split in ("validation", "test"):
        random_pose(DataConfig(split=split, **only_prior), body, "active", rng)
    with pytest.raises(TypeError):
        random_pose(DataConfig(**only_prior), body, "active", rng)


def test_walking_is_smooth_and_waving_lifts_the_right_hand(rng):
    body = random_body(ADULTS, rng)
    poses = [motion.wave(t, motion.walk(t), min(t, 1)) for t in np.arange(60) / 30]
    joints = np.array([body.posed(pose).joints for pose in poses])
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() < 0.12
    assert np.ptp(joints[:, JOINT["left_ankle"], 2]) > 0.4
    assert (joints[30:, JOINT["right_hand"], 1] > joints[30:, JOINT["neck"], 1]).all()
