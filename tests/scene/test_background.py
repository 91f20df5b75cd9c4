import numpy as np

from depthforest.camera import Camera
from depthforest.scene.background import Background, empty_room
from depthforest.scene.grid import Grid

GRID = Grid(Camera(160, 120, 140.0, 140.0, 80.0, 60.0))
WALL = np.full(GRID.shape, 4000, np.uint16)
BOX = np.s_[40:80, 100:120]
ON_THE_BOX = np.array([(0.5, -0.2, 2.5), (0.6, 0.2, 2.5)])


def with_box(depth_mm=2500):
    cells = WALL.copy()
    cells[BOX] = depth_mm
    return cells


def watch(background, cells, seconds, people=()):
    return [background.learn(cells, people, 0.1) for _ in range(round(10 * seconds))]


def started(cells=WALL):
    background = Background(GRID)
    background.start(cells)
    return background


def test_noise_and_holes_are_no_change():
    background, rng = started(), np.random.default_rng(0)
    for _ in range(30):
        noisy = rng.normal(4000, 40, GRID.shape) * (rng.random(GRID.shape) > 0.15)
        assert background.learn(noisy.astype(np.uint16), [], 0.1)[1] == 0


def test_something_new_is_a_change_until_it_has_stayed():
    background = started()
    watch(background, WALL, 2)
    regions = watch(background, with_box(), 3)
    searched = np.zeros(GRID.shape, bool)
    searched[regions[0][0]] = True
    assert searched[BOX].all()
    assert not searched[:, :50].any()
    assert regions[-1][1] == 0
    assert (background.settled_mm == with_box()).all()


def test_a_person_is_no_change_and_never_becomes_background():
    background = started()
    watch(background, WALL, 2)
    assert not any(area for _, area in watch(background, with_box(), 10, [(BOX, 2200, 2800)]))
    assert (background.settled_mm == WALL).all()
    assert background.compare(ON_THE_BOX) == (0, 1)


def test_someone_found_late_is_taken_out_of_the_background():
    background = started(with_box())
    watch(background, with_box(), 2)
    assert background.compare(ON_THE_BOX) == (1, 0)
    background.forget((BOX, 2200, 2800))
    assert background.compare(ON_THE_BOX) == (0, 0)


def test_a_moved_camera_starts_afresh():
    background = started()
    watch(background, WALL, 2)
    assert watch(background, WALL + 1000, 0.1) == [(np.s_[:, :], np.inf)]
    assert not background.is_known


def test_an_empty_room_is_the_median_of_the_readings():
    rng = np.random.default_rng(0)
    frames = rng.integers(1000, 4000, (5, *GRID.shape)).astype(np.uint16)
    frames[:2, :10], frames[:, -1] = 0, 0
    room = empty_room(GRID, frames)
    assert (room[20:-1] == np.median(frames[:, 20:-1], axis=0)).all()
    assert (room[:9] == np.median(frames[2:, :9], axis=0)).all()
    assert not room[-1].any()
