"""The measures, on skeletons whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from depthforest.analysis.angles import ANGLE_NAMES, joint_angles
from depthforest.analysis.measures import measure
from depthforest.analysis.motion import Motion
from depthforest.analysis.repetitions import find_repetitions
from depthforest.skeleton import JOINT, MIRRORED_JOINTS, PARENTS, REST_POSE, other_side
from scripts.rendered_exercises import EXERCISES, FPS, perform


def motion_of(joints, fps=30):
    count = len(joints)
    sure = np.ones((count, 20)), np.ones(count, bool)
    return Motion(1, np.arange(count) / fps, np.array(joints, float), *sure, 1 / fps)


def turned(joints, joint, axis, degrees):
    """Everything beyond `joint`, turned about it."""
    beyond = [JOINT[joint]]
    for child, parent in enumerate(PARENTS):
        beyond += [child] * int(parent in beyond)
    joints, centre = joints.copy(), joints[JOINT[joint]].copy()
    joints[beyond] = centre + Rotation.from_euler(axis, degrees, True).apply(
        joints[beyond] - centre
    )
    return joints


STANDING = turned(turned(REST_POSE, "left_shoulder", "z", -90), "right_shoulder", "z", 90)


@pytest.mark.parametrize(
    ("joint", "axis", "degrees", "expected"),
    [
        ("left_knee", "x", 70, {"left_knee_flexion": 70}),
        ("left_elbow", "x", -120, {"left_elbow_flexion": 120}),
        ("left_hip", "x", -100, {"left_hip_flexion": 100}),
        ("left_hip", "x", 20, {"left_hip_flexion": -20}),
        ("left_hip", "z", 35, {"left_hip_abduction": 35}),
        (
            "left_shoulder",
            "x",
            -175,
            {"left_shoulder_flexion": 175, "left_shoulder_elevation": 175},
        ),
        ("left_shoulder", "x", 40, {"left_shoulder_flexion": -40, "left_shoulder_elevation": 40}),
        ("left_shoulder", "z", 90, {"left_shoulder_abduction": 90, "left_shoulder_elevation": 90}),
        ("pelvis", "x", 30, {"trunk_flexion": 30}),
        ("pelvis", "z", 25, {"trunk_lateral_flexion": 25}),
    ],
)
def test_each_movement_changes_only_its_own_angle(joint, axis, degrees, expected):
    """On either side, and whichever way the person faces."""
    path = np.array([turned(STANDING, joint, axis, a) for a in np.linspace(0, degrees, 40)])
    path = np.concatenate([path, [path[-1]] * 10]) @ Rotation.from_euler("y", degrees).as_matrix()
    mirrored = {other_side(n): -a if "lateral" in n else a for n, a in expected.items()}
    for joints, wanted in ((path, expected), (path[:, MIRRORED_JOINTS] * (-1, 1, 1), mirrored)):
        found = {name: a.degrees[-1] for name, a in joint_angles(motion_of(joints)).items()}
        assert found == pytest.approx(dict.fromkeys(ANGLE_NAMES, 0) | wanted, abs=0.01)


def test_repetitions_survive_noise_pauses_and_uneven_sizes():
    rng = np.random.default_rng(0)
    for _ in range(100):
        count, sign, parts = rng.integers(0, 12), rng.choice((-1, 1)), [np.zeros(5)]
        for size in rng.uniform(60, 90, count):
            parts += [size * np.hanning(rng.integers(20, 90)), np.zeros(rng.integers(30))]
        parts.append(70 * np.hanning(60)[: rng.choice((0, 30))])  # Half a repetition is none.
        degrees = sign * np.concatenate(parts)
        degrees += rng.normal(0, 2, len(degrees))
        found = find_repetitions(np.arange(len(degrees)) / 30, degrees)
        assert len(found) == count
        assert all(
            each.max - each.min > 55 and 0.3 < each.end_s - each.start_s < 3.5 for each in found
        )


def knee_bends():
    angles = 45 - 45 * np.cos(np.arange(181) / 60 * 2 * np.pi)
    return motion_of([turned(STANDING, "right_knee", "x", angle) for angle in angles])


def test_a_wild_frame_and_a_doubtful_stretch_are_not_measured():
    motion = knee_bends()
    for frames in (slice(10, 11), slice(112, 128)):
        motion.joints[frames] = turned(STANDING, "right_knee", "x", 150)
    motion.confidence[108:132, JOINT["right_ankle"]] = 0.2
    angles = measure(motion)["angles"]
    knee = angles["right_knee_flexion"]
    assert (knee["min"], knee["max"], knee["repetitions"]) == pytest.approx((0, 90, 3), abs=1)
    np.testing.assert_allclose(knee["doubtful_s"], [(3.6, 4.37)], atol=0.05)
    assert np.isnan(knee["degrees"][110:130]).all()
    assert knee["range_is_lower_bound"]
    symmetry = measure(motion)["symmetry"]
    assert symmetry["knee_flexion"]["index_percent"] == pytest.approx(200)
    assert np.isnan(symmetry["elbow_flexion"]["index_percent"])
    assert angles["right_hip_flexion"]["measured_share"] == 1


def test_an_unseen_joint_has_no_figures():
    motion = knee_bends()
    motion.confidence[:, JOINT["right_knee"]] = 0
    measures = measure(motion)
    knee = measures["angles"]["right_knee_flexion"]
    assert np.isnan([knee["max"], measures["symmetry"]["knee_flexion"]["difference"]]).all()
    assert knee["repetitions"] is None


@pytest.mark.parametrize("name", EXERCISES)
def test_exercises_are_told_apart_and_counted(name):
    for seed in range(3):
        figures, angles, truth, _ = perform(name, seed)
        found = measure(motion_of([figure.joints for figure in figures], FPS))
        assert all(found["angles"][a]["repetitions"] == truth["repetitions"] for a in angles)
        assert found["sit_to_stand"]["count"] == truth.get("stands", 0)
        assert bool(found["gait"]["steps"]) == (name == "walking")
        for key in truth.keys() & found["gait"].keys():
            assert found["gait"][key] == pytest.approx(truth[key], rel=0.02)


def test_five_stands_are_timed():
    """The pelvis rises for 1 s and sinks for 2 s, each at a steady speed, every 4 s."""
    shares = np.interp(np.arange(540) / 30 % 4, (0.5, 1.5, 2, 4), (0, 1, 1, 0))
    path = []
    for degrees in np.degrees(np.arccos(shares)):
        joints = STANDING
        for side in ("left", "right"):
            joints = turned(
                turned(joints, f"{side}_hip", "x", -degrees), f"{side}_knee", "x", degrees
            )
        path.append(joints - joints[JOINT["left_ankle"]])
    motion = motion_of(path)
    found = measure(motion)["sit_to_stand"]
    times = [found[key] for key in ("count", "rise_s", "descent_s", "five_times_s")]
    assert times == pytest.approx([5, 0.8, 1.6, 16.8], rel=0.1)
    motion.confidence[20:40] = 0
    doubted = measure(motion)["sit_to_stand"]
    assert np.isnan(doubted["transfers"][0]["duration_s"])
    assert (doubted["count"], doubted["five_times_s"]) == (5, None)


def test_a_limp_shows_as_unequal_steps():
    """There and back. The left foot lands 0.6 m ahead of the right, and the right 0.4 m ahead."""
    times = np.arange(150) / 30
    path = np.array([STANDING] * len(times)) + times[:, None, None] * (0, 0, 1)
    for name, ahead, phase in (("left_ankle", 0.05, 1), ("right_ankle", -0.05, -1)):
        path[:, JOINT[name], 2] += ahead + 0.25 * phase * np.sin(2 * np.pi * times)
    motion = motion_of(np.concatenate([path, [path[-1]] * 80, path * (-1, 1, -1)]))
    gait = measure(replace(motion, present=abs(np.arange(380) - 190) > 40))["gait"]
    assert gait["steps"] == 20
    assert (gait["speed_m_s"], gait["cadence_per_min"]) == pytest.approx((1, 120), rel=0.01)
    sides = gait["step_length_by_side_m"]
    assert [sides[key] for key in sides] == pytest.approx([0.6, 0.4, -0.2, -40], rel=0.03)
