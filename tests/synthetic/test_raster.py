import numpy as np
import pytest

from depthforest.camera import Camera
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import Mesh, box
from depthforest.synthetic.people.figure import random_figure
from depthforest.synthetic.raster import NEAR_M, rasterise
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

CAMERA = Camera(64, 48, 50.0, 55.0, 30.2, 24.9)
WHOLE = 10_000


def plain_ray_cast(points, triangles, camera):
    """Depth and triangle of each pixel, by solving for every ray and every triangle."""
    rays = camera.unproject(np.ones((camera.height, camera.width)))
    depths = []
    for corners in points[triangles].astype(float):
        mix = rays @ np.linalg.inv(corners)
        z = 1 / mix.sum(-1)
        depths.append(np.where((mix >= 0).all(-1) & (z >= NEAR_M), z, np.inf))
    return np.min(depths, 0), np.where(np.isinf(depths).all(0), -1, np.argmin(depths, 0))


@pytest.mark.parametrize("seed", range(8))
def test_matches_a_plain_ray_caster_even_behind_the_camera(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0.05, 0.3, 2.0], (30, 1, 1), p=[0.45, 0.45, 0.1])
    corners = rng.normal((0, 0, 1.5), 0.8, (30, 1, 3)) + sizes * rng.normal(size=(30, 3, 3))
    points, triangles = corners.reshape(-1, 3).astype(np.float32), np.arange(90).reshape(-1, 3)
    surface = rasterise(points, triangles, CAMERA, WHOLE)
    depth, nearest = plain_ray_cast(points, triangles, CAMERA)
    assert (nearest >= 0).any()
    np.testing.assert_array_equal(surface.triangle, nearest)
    np.testing.assert_allclose(surface.depth_m, depth, rtol=1e-5)


def test_a_person_matches_open3d():
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    camera = Camera(320, 240, 280.0, 280.0, 159.5, 119.5)
    view = View(camera, aim(12, 8, 3), (0.2, 1.5, 2.6))
    for seed in range(3):
        mesh = random_figure(DataConfig(), np.random.default_rng(seed)).mesh
        points = view.to_camera(mesh.vertices)
        scene = open3d.t.geometry.RaycastingScene()
        scene.add_triangles(points, mesh.triangles.astype(np.uint32))
        rays = camera.unproject(np.ones((240, 320)))
        hits = scene.cast_rays(np.concatenate([0 * rays, rays], -1).astype(np.float32))
        theirs, ours = hits["t_hit"].numpy(), rasterise(points, mesh.triangles, camera, WHOLE)
        hit = np.isfinite(theirs)
        assert hit.sum() > 1000
        np.testing.assert_array_equal(ours.triangle >= 0, hit)
        np.testing.assert_allclose(ours.depth_m[hit], theirs[hit], atol=1e-4)
        cosines = (hits["primitive_normals"].numpy() * rays).sum(-1) / np.linalg.norm(rays, axis=-1)
        assert np.quantile(abs(abs(cosines) - ours.facing)[hit], 0.999) < 1e-3


def test_the_floor_is_where_the_view_says():
    view = View(CAMERA, aim(35, 50, -20), (1.0, 2.2, 3.0))
    frame = render([box((0, -0.5, 0), (30, 1, 30))], view, Sensor(), np.random.default_rng(0))
    assert (frame.floor.tilt_deg, frame.floor.roll_deg) == pytest.approx((35, -20))
    points = CAMERA.unproject(frame.depth_mm / 1000)[frame.depth_mm > 0]
    assert len(points) > 2500
    assert abs(frame.floor.transform(points)[:, 1]).max() < 0.001


def test_people_are_numbered_in_order_and_the_nearest_wins():
    figure = random_figure(DataConfig(), np.random.default_rng(0), "plain")
    meshes = [figure.moved(None, (-0.8, 0, 0)), box((0, 1, -1), (9, 9, 0.1)), figure]
    frame = render(meshes, View(CAMERA, aim(), (0, 1, 3)), Sensor(), np.random.default_rng(0))
    assert np.nonzero(frame.owners == 1)[1].mean() < np.nonzero(frame.owners == 2)[1].mean()
    assert frame.joints[:, 0, 0] == pytest.approx([-0.8, 0], abs=1e-5)
    assert (frame.depth_mm[frame.owners == 0] == 3950).all()


@pytest.mark.parametrize("meshes", [[], [box((50, 1, 0), (1, 1, 1))], [box((0, 1, 9), (1, 1, 1))]])
def test_nothing_in_view_gives_an_empty_frame(meshes):
    view = View(CAMERA, aim(), (0, 1, 3))
    frame = render(meshes, view, Sensor("stereo"), np.random.default_rng(0))
    assert frame.depth_mm.shape == (48, 64) and not frame.depth_mm.any()


@pytest.mark.parametrize(
    "mesh",
    [Mesh(np.eye(3), np.array([[0, 1, 3]])), Mesh(np.eye(3) * np.nan, np.array([[0, 1, 2]]))],
)
def test_a_broken_mesh_is_refused(mesh):
    with pytest.raises(ValueError, match="vertex"):
        rasterise(mesh.vertices, mesh.triangles, CAMERA, 0)
