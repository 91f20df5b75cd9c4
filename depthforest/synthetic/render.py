"""Render meshes through a sensor model into a depth frame with ground-truth labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from depthforest.camera import Camera, Floor
from depthforest.skeleton import JOINT_COUNT
from depthforest.synthetic.mesh import Figure, Mesh
from depthforest.synthetic.raster import rasterise
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    """A depth frame with its ground truth. Labels are 0 wherever there is no reading."""

    camera: Camera
    depth_mm: np.ndarray
    """(H, W) uint16."""
    parts: np.ndarray
    """(H, W) uint8 indexes of `PART_NAMES`; 0 also for clutter in a person's mask."""
    owners: np.ndarray
    """(H, W) uint8 instance mask: 0 is not a person, and k is the person with `joints[k - 1]`."""
    joints: np.ndarray
    """(P, 20, 3) float32, in the camera frame."""
    floor: Floor


def render(
    meshes: Sequence[Mesh | Figure], view: View, sensor: Sensor, rng: np.random.Generator
) -> LabelledFrame:
    """Render one frame. The k-th `Figure` among `meshes` is person k."""
    camera = view.camera
    joints: list[np.ndarray] = []
    surfaces = []
    for item in meshes:
        if isinstance(item, Figure):
            joints.append(view.to_camera(item.joints))
            item = replace(item.mesh, owner=len(joints))
        surfaces.append(item)

    # Each table has an extra last entry of 0, which index -1 (no reading) selects.
    count = sum(len(mesh.triangles) for mesh in surfaces)
    parts, owners = np.zeros((2, count + 1), np.uint8)
    darkness = np.zeros(count + 1, np.float32)
    triangles = np.empty((count, 3), np.int32)
    points = np.empty((sum(len(mesh.vertices) for mesh in surfaces), 3), np.float32)
    first_triangle = first_point = 0
    for mesh in surfaces:
        own = slice(first_triangle, first_triangle + len(mesh.triangles))
        parts[own], owners[own], darkness[own] = mesh.parts, mesh.owner, mesh.darkness
        np.add(mesh.triangles, first_point, out=triangles[own])
        points[first_point : first_point + len(mesh.vertices)] = mesh.vertices
        first_triangle, first_point = own.stop, first_point + len(mesh.vertices)

    surface = rasterise(view.to_camera(points), triangles, camera, sensor.margin(camera.fx))
    depth_mm, source = sensor.measure(surface, darkness, camera.fx, rng)

    def full_size(window: np.ndarray) -> np.ndarray:
        picture = np.zeros((camera.height, camera.width), window.dtype)
        picture[surface.top :, surface.left :][: window.shape[0], : window.shape[1]] = window
        return picture

    pictures = full_size(depth_mm), full_size(parts.take(source)), full_size(owners.take(source))
    stacked = np.array(joints, np.float32).reshape(-1, JOINT_COUNT, 3)
    return LabelledFrame(camera, *pictures, stacked, view.floor)
