"""The PCA model of body shapes, and a dressed body that can be posed."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from depthforest.archive import ASSETS, read_archive
from depthforest.skeleton import JOINT_COUNT
from depthforest.synthetic.mesh import Figure, Mesh
from depthforest.synthetic.people import rig

SHAPES = (ASSETS / "body.shapes", "body shape model", 1)

_LEFT_CARRIERS = (rig.UPPER_ARM, rig.FOREARM, rig.HAND, rig.HAND, rig.THIGH, rig.SHIN)
JOINT_BONES = np.array(
    [
        *(rig.PELVIS, rig.BELLY, rig.CHEST, rig.HEAD),
        *(bone + side for side in (0, rig.RIGHT) for bone in (*_LEFT_CARRIERS, rig.FOOT, rig.FOOT)),
    ],
    np.uint8,
)
"""The bone that each joint is attached to."""


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    a, b, c = vertices[triangles.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Skin:
    """What all bodies share: triangles, their body parts, and (N, 4) skinning bones and weights."""

    triangles: np.ndarray
    parts: np.ndarray
    bones: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """Principal components of bodies 1 m tall, and the scores of some thousands of people."""

    skin: Skin
    mean: np.ndarray
    components: np.ndarray
    scores: np.ndarray
    statures: np.ndarray
    child: np.ndarray

    def shape(self, scores: np.ndarray) -> np.ndarray:
        """(V + 20 + 20, 3) vertices, then pivots, then joints."""
        return (self.mean + np.einsum("k,kv->v", scores, self.components)).reshape(-1, 3)

    def typical(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The vertices, pivots and joints of an average adult."""
        return split(1.72 * self.shape(self.scores[~self.child].mean(0)))


def split(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A shape's vertices, pivots and joints."""
    marks = rig.BONE_COUNT + JOINT_COUNT
    return shape[:-marks], shape[-marks:-JOINT_COUNT], shape[-JOINT_COUNT:]


@cache
def shape_model() -> ShapeModel:
    with read_archive(*SHAPES) as (_, arrays):
        skin = Skin(*(arrays[name] for name in ("triangles", "parts", "bones", "weights")))
        numbers = ("mean", "components", "scores", "statures")
        mean, components, scores, statures = (arrays[name].astype(np.float32) for name in numbers)
        return ShapeModel(skin, mean, components, scores, statures, arrays["child"])


@dataclass(frozen=True, eq=False)
class Body:
    """One dressed person, ready to be posed."""

    skin: Skin
    points: np.ndarray
    """(V + 20, 3) float32 vertices, then joints."""
    pivots: np.ndarray
    """(20, 3) float32: where each bone starts."""
    trunk: np.ndarray
    """(5, 4) sections from thighs to chest; see `rig.keep_arms_out`."""
    darkness: np.ndarray
    """(T,) for `Mesh.darkness`."""
    stature_m: float

    def posed(self, pose: np.ndarray) -> Figure:
        """The body in a pose, with its lowest point on y = 0 and its pelvis over the origin."""
        pose = np.array(pose, np.float64, order="C")
        if pose.shape != (rig.BONE_COUNT, 3):
            raise ValueError(f"a pose has shape ({rig.BONE_COUNT}, 3), not {pose.shape}")
        rig.keep_arms_out(pose, self.pivots, self.trunk)
        points = rig.skin(self.points, self.skin.bones, self.skin.weights, self.pivots, pose)
        points[:, 1] -= points[:, 1].min()
        mesh = Mesh(points[:-JOINT_COUNT], self.skin.triangles, self.skin.parts, 1, self.darkness)
        return Figure(mesh, points[-JOINT_COUNT:])
