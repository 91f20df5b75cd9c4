"""Things that are not furniture, many of them about as large or as round as a person.

Each stands on y = 0 over the origin. Sizes are in metres.
"""

import math

import numpy as np
from numpy.random import Generator

from depthforest.synthetic.mesh import Mesh, box, ellipsoid, turn
from depthforest.synthetic.rooms.shapes import crumple, cushion, lathe, leaves, lump, rod


def plant(rng: Generator, height: float | None = None) -> list[Mesh]:
    height = height or rng.uniform(0.6, 2.1)
    pot, spread = height * rng.uniform(0.15, 0.3), rng.uniform(0.06, 0.12) + 0.07 * height
    parts = [lathe((0, pot, pot), np.array((0.7, 1, 0)) * (0.05 + pot / 3), 8)]
    tips = rng.normal(0, spread, (rng.integers(1, 7), 3))
    tips[:, 1] = height * rng.uniform(0.6, 1, len(tips))
    parts += [rod((0, pot, 0), tip, rng.uniform(0.008, 0.025)) for tip in tips]
    if rng.random() < 0.15:
        return [*parts, lump(rng, tips[0], rng.uniform(2, 3.5, 3) * spread)]
    count, length = rng.integers(15, 140), rng.uniform(0.1, 0.38)
    along = rng.uniform(rng.uniform(0.2, 0.8), 1, (count, 1))
    stalks = tips[rng.integers(len(tips), size=count)] * along + rng.normal(0, 0.05, (count, 3))
    return [*parts, leaves(rng, stalks, length, rng.uniform(0.04, 0.16))]


def coat(rng: Generator) -> list[Mesh]:
    """Hangs down from the origin."""
    length, width, thick = rng.uniform((0.6, 0.14, 0.35), (1.3, 0.27, 0.7))
    heights = np.array((0, -0.03, -rng.uniform(0.08, 0.3), -length * 0.6, -length, -length))
    radii = np.array((0, 0.25, 0.9, 1, rng.uniform(0.8, 1.2), 0)) * width
    parts = [lathe(heights, radii, 14).moved(np.diag((1, 1, thick)))]
    for side in (-1, 1) if rng.random() < 0.6 else ():
        cuff = (side * width * rng.uniform(0.7, 1.2), -0.72, rng.normal(0, 0.05))
        parts.append(rod((side * width * 0.75, heights[2], 0), cuff, 0.05))
    return [crumple(part, rng, rng.uniform(0.01, 0.03), 0.2) for part in parts]


def coat_stand(rng: Generator) -> list[Mesh]:
    top = rng.uniform(1.5, 1.9)
    parts = [lathe((0, 0.04, 0.05, top, top), (0.2, 0.2, 0.02, 0.02, 0), 8)]
    for angle in rng.uniform(0, 360, rng.integers(1, 4)):
        hook, facing = (0, top - rng.uniform(0.05, 0.25), 0.1), turn("y", angle)
        parts += [part.moved(None, hook).moved(facing) for part in coat(rng)]
    return parts


def pillar(rng: Generator) -> list[Mesh]:
    """A column, a punching bag or a water heater."""
    radius = rng.uniform(0.08, 0.32)
    top = 3.5 if rng.random() < 0.5 else rng.uniform(0.9, 2.0)
    if rng.random() < 0.3:
        return [box((0, top / 2, 0), (2 * radius, top, rng.uniform(0.15, 0.6)))]
    bottom = rng.choice((0, 0, 0.3)) * min(top, 2)
    heights = (bottom, bottom, top - radius * rng.random(), top, top)
    return [lathe(heights, np.array((0, 1, 1, 0.6, 0)) * radius, 16)]


def stand(rng: Generator) -> list[Mesh]:
    """A lamp, fan, speaker, easel or camera, on a pole or a tripod."""
    top, spread = rng.uniform((0.8, 0.15), (1.8, 0.45))
    hub = top * rng.choice((0.03, 0.35, 0.9))
    parts = [rod((0, hub, 0), (0, top, 0), rng.uniform(0.012, 0.035))]
    for angle in np.arange(3) * math.tau / 3:
        foot = (spread * math.sin(angle), 0, spread * math.cos(angle))
        parts.append(rod((0, hub, 0), foot, 0.02))
    size, kind = rng.uniform((0.12, 0.12, 0.05), (0.55, 0.5, 0.35)), rng.integers(4)
    if kind == 0:
        radii = size[0] / 2, size[0] * rng.uniform(0.15, 0.5)
        return [*parts, lathe((top, top + size[1]), radii)]
    if kind == 1:
        return [*parts, box((0, top, 0), size * (2, 2, 0.2))]
    return [*parts, cushion((0, top, 0), size, rng.uniform(0.1, 1))]


def vase(rng: Generator, height: float | None = None) -> list[Mesh]:
    """Anything turned on a lathe: also a bin, a bottle or a table lamp."""
    height = height or rng.uniform(0.3, 1.3)
    radii = rng.uniform(0.25, 1, 6) * (0.03 + height * rng.uniform(0.1, 0.3))
    return [lathe(np.r_[np.linspace(0, height, 6), height], np.r_[radii, 0], 10)]


def soft_toy(rng: Generator, height: float | None = None) -> list[Mesh]:
    """A sitting bear: a head far too large for a person, and stubby limbs."""
    height = height or rng.uniform(0.3, 0.95)
    head = rng.uniform(0.36, 0.48)
    parts = [
        ellipsoid((0, 0.32, 0), (rng.uniform(0.45, 0.65), 0.68, 0.45)),
        ellipsoid((0, 1 - head / 2, 0.03), (head * 1.1, head, head)),
        ellipsoid((0, 0.75, head / 2), (0.17, 0.14, 0.17)),
    ]
    for side in (-1, 1):
        parts.append(ellipsoid((side * head * 0.45, 0.97, 0), (0.14, 0.14, 0.06)))
        parts.append(ellipsoid((side * 0.3, 0.42, 0.08), rng.uniform(0.17, 0.36, 3)))
        parts.append(ellipsoid((side * 0.2, 0.1, 0.27), (0.2, 0.2, 0.45)))
    return [part.moved(np.eye(3) * height) for part in parts]


def heap(rng: Generator) -> list[Mesh]:
    """Bags, boxes, bean bags or laundry, piled up."""
    parts, top = [], 0.0
    for size in rng.uniform(0.18, rng.uniform(0.4, 0.9), (rng.integers(1, 5), 3)):
        centre = (rng.normal(0, 0.1), top + size[1] / 2, rng.normal(0, 0.1))
        part = box(centre, size) if rng.random() < 0.4 else lump(rng, centre, size)
        parts.append(part.moved(turn("y", rng.uniform(0, 360))))
        top += size[1] * rng.uniform(0.3, 1)
    return parts


def contraption(rng: Generator) -> list[Mesh]:
    """Tubes and pads joined at random: stands in for bicycles, ladders, prams and machines."""
    reach = rng.uniform((0.15, 0.6, 0.15), (0.7, 1.9, 0.4))
    corners = rng.uniform((-1, 0, -1), (1, 1, 1), (rng.integers(4, 10), 3)) * reach
    corners[:2, 1] = 0
    parts = []
    for index, corner in enumerate(corners[1:], 1):
        parts.append(rod(corner, corners[rng.integers(index)], rng.uniform(0.012, 0.06)))
        if rng.random() < 0.4:
            parts.append(cushion(corner, rng.uniform(0.05, 0.45, 3), rng.uniform(0.1, 1)))
    return parts


def small_thing(rng: Generator) -> list[Mesh]:
    """Something to put on a table."""
    kind, height = rng.integers(10), rng.uniform(0.1, 0.6)
    if kind < 2:
        screen = box((0, 0.12 + height / 2, 0), (height * rng.uniform(1.2, 1.8), height, 0.05))
        return [screen, box((0, 0.1, -0.03), (0.1, 0.2, 0.06))]
    if kind < 4:
        return vase(rng, height)
    if kind == 4:
        return plant(rng, height + 0.2)
    if kind == 5:
        return soft_toy(rng, height + 0.1)
    size = rng.uniform(0.08, 0.42, 3)
    centre = (0, size[1] / 2, 0)
    return [box(centre, size) if kind < 8 else lump(rng, centre, size)]
