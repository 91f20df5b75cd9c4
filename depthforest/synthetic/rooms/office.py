"""Desks, screens and draped chairs: the things most often mistaken for someone sitting down."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from depthforest.synthetic.mesh import Mesh, box, turn
from depthforest.synthetic.rooms import clutter, furniture
from depthforest.synthetic.rooms.shapes import cushion, join, lump, rod


def monitor(rng: Generator) -> list[Mesh]:
    """A flat screen, a tube or a laptop, facing -z. Glossy screens give few readings."""
    kind, gloss = rng.random(), rng.choice((0.0, 0.6, 4.0))
    if kind < 0.2:
        lid = box((0, 0.12, 0), (0.34, 0.24, 0.01)).moved(turn("x", rng.uniform(5, 30)))
        return [replace(lid, darkness=gloss), box((0, 0.01, -0.12), (0.34, 0.02, 0.24))]
    width, height, foot = rng.uniform((0.33, 0.26, 0.04), (0.65, 0.4, 0.2))
    thick = rng.uniform(0.25, 0.4) if kind < 0.35 else rng.uniform(0.03, 0.08)
    case = cushion((0, foot + height / 2, 0), (width, height, thick), rng.uniform(0.05, 0.4))
    glass = box((0, foot + height / 2, -thick / 2), (width - 0.04, height - 0.04, 0.01))
    return [
        replace(case, darkness=gloss * rng.integers(2)),
        replace(glass, darkness=gloss),
        box((0, foot, 0.03), (0.08, 2 * foot, 0.05)),
        box((0, 0.015, -0.25), (0.44, 0.03, 0.15)),
    ]


def desk(rng: Generator, top: float = 0.74, width: float | None = None) -> list[Mesh]:
    """Its user's edge is at z = 0, and it extends towards +z."""
    width, depth = width or rng.uniform(0.9, 1.9), rng.uniform(0.5, 0.85)
    shine = rng.uniform(0.3, 3) * (rng.random() < 0.15)
    parts = [replace(box((0, top - 0.02, depth / 2), (width, 0.04, depth)), darkness=shine)]
    panels = rng.random() < 0.35
    for x in (0.03 - width / 2, width / 2 - 0.03):
        for z in (depth / 2,) if panels else (0.03, depth - 0.03):
            parts.append(box((x, top / 2, z), (0.04, top - 0.02, depth if panels else 0.04)))
    if rng.random() < 0.4:
        drop = rng.uniform(0.25, top)
        parts.append(box((0, top - drop / 2, depth - 0.04), (width, drop - 0.01, 0.02)))
    if rng.random() < 0.4:  # A computer or drawers, on the desk or under it.
        x, y = rng.choice((-1, 1)) * (width / 2 - 0.15), 0.22 + top * rng.integers(2)
        tower = box((x, y, depth / 2), (0.2, 0.44, 0.44))
        parts.append(replace(tower, darkness=2.0 * (rng.random() < 0.3)))
    for _ in range(rng.choice(3, p=(0.3, 0.55, 0.15))):
        place = (rng.uniform(-0.33, 0.33) * width, top, depth - 0.15)
        parts.append(join(monitor(rng)).moved(turn("y", rng.normal(0, 20)), place))
    for _ in range(rng.integers(4)):
        place = (rng.choice((-1, 1)) * rng.uniform(0.25, 0.45) * width, top, rng.random() * depth)
        parts.append(join(clutter.small_thing(rng)).moved(turn("y", rng.uniform(0, 360)), place))
    return parts


def desk_chair(rng: Generator, seat: float = 0.46) -> list[Mesh]:
    return (furniture.chair, furniture.office_chair)[rng.integers(2)](rng, seat)


def draped_chair(rng: Generator) -> list[Mesh]:
    """A chair with a coat over its back, and perhaps a bag on its seat."""
    parts = desk_chair(rng)
    back = np.concatenate([part.vertices for part in parts])
    _, top, z = back[back[:, 1].argmax()]
    stretch = np.diag((rng.uniform(1.1, 1.5), rng.uniform(0.6, 0.85), rng.uniform(0.8, 1.3)))
    parts.append(join(clutter.coat(rng)).moved(stretch, (0, top + rng.uniform(0.05, 0.15), z)))
    if rng.random() < 0.3:  # Its hood or collar.
        parts.append(lump(rng, (0, top + 0.03, z - 0.05), rng.uniform(0.14, 0.28, 3)))
    if rng.random() < 0.4:
        size = rng.uniform((0.25, 0.2, 0.15), (0.42, 0.55, 0.35))
        parts.append(lump(rng, (0, 0.46 + size[1] / 2, 0.18), size))
    return parts


def workplace(rng: Generator) -> list[Mesh]:
    """A desk, and an empty chair pushed more or less under it."""
    chair = join(draped_chair(rng) if rng.random() < 0.3 else desk_chair(rng))
    place = (rng.normal(0, 0.15), 0, -rng.uniform(0.15, 0.7))
    return [*desk(rng), chair.moved(turn("y", rng.normal(0, 30)), place)]


def hanging_lamp(rng: Generator) -> list[Mesh]:
    height, size = rng.uniform(1.5, 2.2), rng.uniform(0.15, 0.45)
    shade = cushion((0, height, 0), (size, size * rng.uniform(0.5, 1.2), size), rng.uniform(0.4, 1))
    return [shade, rod((0, height, 0), (0, 3.6, 0), 0.008)]
