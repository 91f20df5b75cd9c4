"""What the finder carries from frame to frame, and the head patch's sums."""

import numpy as np

from depthforest.camera import Camera
from depthforest.forest.image.canvas import Canvas
from depthforest.scene import background, pixels, head_patches
from depthforest.scene.alone import REACH_M, Loner
from depthforest.scene.finder import PeopleFinder
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import box
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.people.motion import wave
from depthforest.synthetic.render import render
from depthforest.synthetic.scenes.rooms import CAMERA
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

LENS = np.array([140.0, 140.0, 80.0, 60.0])


def slab(left=70, width=18):
    cells = np.zeros((120, 160), np.uint16)
    cells[25:100, left : left + width] = 3000
    return cells


def test_a_loner_is_followed_until_something_changes():
    loner = Loner.of(slab(), LENS, slab() > 0, (0.0, -0.3, 3.0), 5.0)
    moved = loner.follow(slab(77), LENS)
    np.testing.assert_allclose(moved.chest, (0.15, -0.3, 3.0), atol=1e-6)
    for changed in (slab(width=30), slab() + slab(2, 5), slab(100), slab(width=0)):
        assert loner.follow(changed, LENS) is None


def test_a_loner_owns_every_pixel_within_reach():
    camera, rng = Camera(160, 120, *LENS), np.random.default_rng(0)
    depth = (rng.integers(1, 6000, (120, 160)) * (rng.random((120, 160)) < 0.02)).astype(np.uint16)
    owners, found_box = Loner((0.4, -0.2, 4.0), 0.6, (0, 0, 3), 5.0).outline(depth, camera)
    rows, columns = np.mgrid[:120, :160]
    points = np.stack([columns - 80, rows - 60, 0 * rows + 140], -1) / 140 * depth[..., None] / 1000
    near = np.linalg.norm(points - (0.4, -0.2, 4.0), axis=-1) < REACH_M
    assert np.array_equal(owners, near)
    assert found_box == (*np.argwhere(near).min(0), *np.argwhere(near).max(0) + 1)


def test_someone_beside_a_thing_that_is_not_theirs_is_not_alone():
    assert Loner.of(slab() + slab(95, 8), LENS, slab() > 0, (0.0, -0.3, 3.0), 5.0) is None


def test_a_newcomer_is_found_at_once_in_a_learned_room_or_beside_a_loner():
    rng, view = np.random.default_rng(0), View(CAMERA, aim(8), (0, 1.3, 0))
    data = DataConfig(split="test", bodies=8, child_share=0.0)
    people = [random_body(data, rng).posed(wave(0.0)).moved(None, (x, 0, -3)) for x in (-0.6, 0.6)]
    for room in ([], [box((0, 1.6, -1.5), (6, 3.2, 7))]):
        finder = PeopleFinder(CAMERA)
        one, two = (render(people[:n] + room, view, Sensor(), rng).depth_mm for n in (1, 2))
        ids = [[body.id for body in finder.update(depth).bodies] for depth in [one] * 42 + [two]]
        assert ids == [[1]] * 42 + [[1, 2]]


def test_clutter_is_recalled_while_its_depth_holds_but_for_its_turn():
    rng, clutter = np.random.default_rng(0), np.zeros((900, 2), np.float32)
    cells, logits = rng.permutation(900)[:300].astype(np.int32), rng.normal(-2, 2, 300).astype("f4")
    points, moved = rng.uniform(1, 5, (3, 300)).astype("f4"), rng.random(300) < 0.3
    background._note(clutter, cells, points, logits)
    points[2] += np.where(moved, 0.06, 0.04)
    recalled = np.array([background._recall(clutter, cells, points, turn) for turn in range(5)])
    plain = logits * (logits < background.CLUTTER_LOGIT) * ~moved
    np.testing.assert_allclose(recalled.sum(axis=0), 4 * plain, rtol=1e-6)


def test_segment_sums_match_plain_ones():
    rng = np.random.default_rng(0)
    segments, probabilities = rng.integers(1, 9, 200, np.int32), rng.random(150, np.float32)
    plain = np.bincount(segments), np.bincount(segments[:150], probabilities)
    np.testing.assert_allclose(pixels._sum_segments(segments, probabilities), plain)


def test_portrait_sums_match_plain_ones():
    canvas, rng = Canvas(1, 1), np.random.default_rng(0)
    picture = rng.choice((0, 120, 140, 255), (8, 8)).repeat(7, 0).repeat(7, 1)
    canvas.image[:56, :56] = picture + (picture == 120) * rng.integers(3, size=(56, 56))
    blocks = np.zeros(head_patches.BLOCKS, np.uint64)
    head_patches.pool_head_patch(canvas.data, blocks)

    levels = canvas.image.astype(int).clip(head_patches.NEAREST, head_patches.FARTHEST)

    def at(dy, dx):
        return levels[4 + dy : 52 + dy, 4 + dx : 52 + dx]

    v, gx, gy = at(0, 0), at(0, 1) - at(0, -1), at(1, 0) - at(-1, 0)
    body, edge = (v > head_patches.NEAREST) & (v <= head_patches.BEHIND), abs(gx) + abs(gy) > 8
    upright, level = abs(gx) > 2 * abs(gy), abs(gy) > 2 * abs(gx)
    slanted, convex, flat = edge & ~upright & ~level, body.copy(), body.copy()
    for y, x in ((0, 1), (1, 0)):
        convex &= (at(2 * y, 2 * x) - v).clip(max=5) + (at(-2 * y, -2 * x) - v).clip(max=5) >= 1
        flat &= abs(at(3 * y, 3 * x) + at(-3 * y, -3 * x) - 2 * v) <= 1
    edges = edge & upright, edge & level, slanted & (gx * gy > 0), slanted & (gx * gy < 0)
    channels = np.stack([body, v > head_patches.BEHIND, *edges, convex, flat], axis=-1)
    fine = channels.reshape(12, 4, 12, 4, 8).sum((1, 3))[1:9, 2:10]
    middling = channels.reshape(6, 8, 6, 8, 8).sum((1, 3))
    coarse = channels[1::2].reshape(3, 8, 3, 16, 8).sum((1, 3))
    expected = np.concatenate([fine.ravel(), middling.ravel(), coarse.ravel()])
    assert np.array_equal(blocks.view(np.uint8), expected)
