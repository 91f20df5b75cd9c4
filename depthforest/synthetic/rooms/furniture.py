"""Random furniture. Sizes are in metres.

A piece stands on y = 0 and faces +z. A seat's backrest touches the plane z = 0, so that a sitter
can be put against it; other pieces are centred.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from depthforest.synthetic.mesh import Mesh, box, turn
from depthforest.synthetic.rooms.clutter import coat, small_thing
from depthforest.synthetic.rooms.shapes import cushion, drape, lathe, lump, rod


def _legs(width: float, near: float, far: float, height: float, thick: float) -> list[Mesh]:
    sides = (thick - width) / 2, (width - thick) / 2
    return [box((x, height / 2, z), (thick, height, thick)) for x in sides for z in (near, far)]


def _leaning(back: list[Mesh], rng: Generator, seat: float) -> list[Mesh]:
    lean = turn("x", -rng.uniform(0, 18))
    return [part.moved(lean, (0, seat, 0)) for part in back]


def chair(rng: Generator, seat: float = 0.45) -> list[Mesh]:
    width, depth, tall = rng.uniform((0.38, 0.38, 0.3), (0.52, 0.48, 0.68))
    thick = rng.uniform(0.02, 0.05)
    back = [box((x * width / 2, tall / 2, -0.02), (thick, tall, thick)) for x in (-1, 1)]
    if rng.random() < 0.5:
        panel = tall * rng.uniform(0.35, 1)
        size = (width + thick, panel, rng.uniform(0.03, 0.09))
        back.append(cushion((0, tall - panel / 2, -0.03), size, rng.uniform(0.1, 0.7)))
    else:
        for y in np.linspace(tall, 0.1, rng.integers(1, 5)):
            back.append(box((0, y, -0.02), (width, rng.uniform(0.03, 0.1), 0.02)))
        for x in np.linspace(-width / 2, width / 2, rng.integers(2, 7))[1:-1]:
            back.append(box((x, tall / 2, -0.02), (thick, tall, 0.02)))
    if rng.random() < 0.12:
        jacket = (width + 0.12, rng.uniform(0.5, 0.8), 0.16)
        back.append(lump(rng, (0, tall + 0.04 - jacket[1] / 2, -0.07), jacket))
    pad = cushion((0, seat - 0.03, depth / 2), (width, 0.06, depth), rng.uniform(0.1, 0.5))
    return [pad, *_legs(width, 0, depth - 0.03, seat - 0.03, thick), *_leaning(back, rng, seat)]


def office_chair(rng: Generator, seat: float = 0.48) -> list[Mesh]:
    width, tall, gap, soft = rng.uniform((0.4, 0.4, 0, 0.25), (0.55, 0.8, 0.2, 0.85))
    back = [
        cushion((0, (tall + gap) / 2, -0.05), (width, tall - gap, rng.uniform(0.05, 0.14)), soft),
        box((0, tall / 3, -0.1), (0.06, tall * 0.8, 0.03)),
    ]
    if rng.random() < 0.3:
        back.append(cushion((0, tall + 0.09, -0.04), (rng.uniform(0.22, 0.34), 0.18, 0.08), soft))
    parts = [
        cushion((0, seat - 0.045, 0.23), (width + 0.03, 0.09, 0.48), soft),
        rod((0, 0.08, 0.2), (0, seat - 0.05, 0.2), 0.03),
    ]
    for angle in np.arange(5) * math.tau / 5 + rng.random():
        foot = (0.32 * math.sin(angle), 0.05, 0.2 + 0.32 * math.cos(angle))
        parts.append(rod((0, 0.12, 0.2), foot, 0.025))
    for x in (-width / 2 - 0.04, width / 2 + 0.04) if rng.random() < 0.6 else ():
        parts.append(cushion((x, seat + 0.21, 0.18), (0.07, 0.04, 0.3), 0.5))
        parts.append(rod((x, seat - 0.05, 0.15), (x, seat + 0.2, 0.15), 0.02))
    return parts + _leaning(back, rng, seat)


def stool(rng: Generator, seat: float = 0.5) -> list[Mesh]:
    if rng.random() < 0.3:
        size = (rng.uniform(0.35, 1.4), seat, 0.4)
        return [cushion((0, seat / 2, 0.18), size, rng.uniform(0.1, 0.5))]
    top = lathe((seat - 0.05, seat, seat), (0.18, 0.18, 0)).moved(None, (0, 0, 0.17))
    return [top, *_legs(0.3, 0.04, 0.3, seat - 0.03, 0.03)]


def _upholstered(rng: Generator, seat: float, width: float, tall: float) -> list[Mesh]:
    depth, soft, arm, legs = rng.uniform((0.45, 0.1, 0.08, -0.1), (0.62, 0.6, 0.28, 0.2))
    legs = min(max(legs, 0.0), seat / 2)
    places = max(1, round(width / rng.uniform(0.55, 1.2)))
    parts = [box((0, (seat - 0.1 + legs) / 2, depth / 2 - 0.1), (width, seat - 0.1 - legs, depth))]
    back = [cushion((0, tall / 2 - 0.15, -0.15), (width + arm, tall + 0.25, 0.2), soft)]
    for x in (np.arange(places) + 0.5) * width / places - width / 2:
        parts.append(
            cushion((x, seat - 0.09, depth / 2), (width / places, 0.2, depth + 0.06), soft)
        )
        back.append(cushion((x, tall / 2, -0.07), (width / places, tall, 0.2), soft * 1.3))
    top = seat + rng.uniform(0.08, 0.28)
    for x in (-(width + arm) / 2, (width + arm) / 2) if rng.random() < 0.85 else ():
        parts.append(cushion((x, (top + legs) / 2, depth / 2 - 0.1), (arm, top - legs, 0.75), soft))
    for x in (-width / 2, width / 2) if tall > 0.65 and rng.random() < 0.5 else ():
        back.append(cushion((x, tall * 0.65, 0.02), (0.1, tall * 0.7, 0.28), 0.7))
    for _ in range(rng.integers(4) if width > 1 else 0):
        x = rng.choice((-1, 1)) * rng.uniform(0.25, 0.45) * width
        back.append(lump(rng, (x, 0.18, 0.06), rng.uniform((0.3, 0.3, 0.12), (0.5, 0.5, 0.22))))
    return parts + _legs(width, -0.15, depth - 0.15, legs + 0.01, 0.05) + _leaning(back, rng, seat)


def armchair(rng: Generator, seat: float = 0.43) -> list[Mesh]:
    return _upholstered(rng, seat, rng.uniform(0.48, 0.7), rng.uniform(0.35, 0.85))


def sofa(rng: Generator, seat: float = 0.43) -> list[Mesh]:
    return _upholstered(rng, seat, rng.uniform(1.3, 2.2), rng.uniform(0.33, 0.6))


def bed(rng: Generator, top: float = 0.5) -> list[Mesh]:
    """Long in x."""
    width, head = rng.uniform((0.75, 0.0), (1.7, 0.5))
    parts = [cushion((0, top - 0.1, 0), (2.1, 0.2, width), 0.15)]
    parts.append(box((-1.07, (top + head) / 2, 0), (0.05, top + head, width)))
    for _ in range(rng.integers(3)):
        centre = (rng.uniform(-0.9, 0.8), top, rng.uniform(-0.3, 0.3) * width)
        parts.append(lump(rng, centre, (rng.uniform(0.3, 0.6), 0.15, 0.55)))
    return parts + _legs(2.0, 0.05 - width / 2, width / 2 - 0.05, top - 0.1, 0.07)


def _things_on(rng: Generator, most: int, width: float, top: float, depth: float) -> list[Mesh]:
    places = rng.uniform(-0.42, 0.42, (rng.integers(most + 1), 3)) * (width, 0, depth) + (0, top, 0)
    return [
        part.moved(facing, place)
        for place, facing in ((place, turn("y", rng.normal(0, 50))) for place in places)
        for part in small_thing(rng)
    ]


def table(rng: Generator) -> list[Mesh]:
    width, depth = rng.uniform((0.5, 0.5), (2.0, 1.0))
    top = rng.choice((0.42, 0.74, 0.74, 0.74, 0.95)) + rng.normal(0, 0.02)
    if rng.random() < 0.2:
        width = depth
        heights, radii = (0, 0.04, top - 0.04, top - 0.04, top, top), (0.25, 0.04, 0.04)
        parts = [lathe(heights, (*radii, depth * 0.6, depth * 0.6, 0), 16)]
    else:
        thick = rng.uniform(0.02, 0.12)
        parts = [box((0, top - thick / 2, 0), (width, thick, depth))]
        parts += _legs(width, 0.05 - depth / 2, depth / 2 - 0.05, top, rng.uniform(0.03, 0.08))
        if rng.random() < 0.3:
            parts.append(box((width / 2 - 0.2, top / 2, 0), (0.4, top - 0.01, depth - 0.04)))
    return parts + _things_on(rng, 5, width, top, depth)


def cupboard(rng: Generator) -> list[Mesh]:
    width, height, depth = rng.uniform((0.3, 0.4, 0.3), (1.8, 2.1, 0.7))
    parts = [cushion((0, height / 2, 0), (width, height, depth), rng.uniform(0.02, 0.2))]
    return parts + _things_on(rng, 3, width, height, depth)


def shelves(rng: Generator) -> list[Mesh]:
    width, height, depth = rng.uniform((0.5, 0.8, 0.25), (1.8, 2.3, 0.5))
    parts = [box((x * width / 2, height / 2, 0), (0.03, height, depth)) for x in (-1, 1)]
    for y in np.arange(height, 0, -rng.uniform(0.3, 0.55)):
        parts.append(box((0, y, 0), (width, 0.03, depth)))
        for size in rng.uniform((0.05, 0.1, 0.15), (0.45, 0.3, depth + 0.1), (rng.integers(4), 3)):
            centre = (rng.uniform(-0.4, 0.4) * width, y + size[1] / 2, rng.normal(0, 0.04))
            parts.append(box(centre, size) if rng.random() < 0.7 else lump(rng, centre, size))
    return parts


def stairs(rng: Generator) -> list[Mesh]:
    width, rise, run = rng.uniform((0.7, 0.16, 0.18), (1.3, 0.22, 0.28))
    steps, solid = rng.integers(3, 12), rng.random() < 0.5
    parts = []
    for step in range(steps):
        top, z = (step + 1) * rise, (steps / 2 - step) * run
        thick = top if solid else 0.05
        parts.append(box((0, top - thick / 2, z), (width, thick, run)))
        parts.append(rod((width / 2, top, z), (width / 2, top + 0.9, z), 0.015))
    low, high = (width / 2, rise + 0.9, steps / 2 * run), (width / 2, top + 0.9, z)
    return [*parts, rod(low, high, 0.03)]


def curtain(rng: Generator) -> list[Mesh]:
    cloth = drape(rng, rng.uniform(0.4, 2.2), rng.uniform(1.3, 2.4), rng.uniform(0.02, 0.09))
    return [cloth.moved(None, (0, rng.uniform(0, 0.5), 0))]


def hooks(rng: Generator) -> list[Mesh]:
    """Coats in a row, as on a wall or a rail."""
    top, gap = rng.uniform((1.4, 0.2), (1.9, 0.5))
    return [
        part.moved(facing, (index * gap, top, 0))
        for index, facing in enumerate(
            turn("y", rng.normal(0, 30)) for _ in range(rng.integers(1, 4))
        )
        for part in coat(rng)
    ]


def wall_panel(rng: Generator) -> list[Mesh]:
    """A picture, screen, radiator, door or wall cupboard."""
    size = rng.uniform((0.3, 0.3, 0.02), (1.6, 1.6, 0.12 if rng.random() < 0.7 else 0.4))
    return [box((0, size[1] / 2 + rng.uniform(0, 1.4), 0), size)]


def partition(rng: Generator) -> list[Mesh]:
    """The end of a wall, or an open door in its frame."""
    width, thick = rng.uniform((0.2, 0.04), (1.4, 0.4))
    if rng.random() < 0.6:
        return [box((0, 1.8, 0), (thick, 3.6, width))]
    frame = [box((x, 1.02, 0), (0.08, 2.04, thick)) for x in (0, 0.9)]
    door = box((0.42, 1.0, 0), (0.82, 2.0, 0.04)).moved(turn("y", -rng.uniform(0, 120)))
    return [*frame, box((0.45, 2.08, 0), (0.98, 0.08, thick)), door]


def slats(rng: Generator) -> list[Mesh]:
    """Bars in rows, level or sloping: a railing, a rack, a ladder or the underside of a stair."""
    width, height, gap, slope = rng.uniform((0.3, 0.7, 0.1, -0.8), (1.6, 2.8, 0.4, 0.8))
    bar, post, lean = rng.uniform(0.02, 0.7 * gap), rng.uniform(0.03, 0.2), rng.normal(0, 0.4)
    depth, ribbed = rng.uniform(0.02, 0.3), rng.random() < 0.3
    parts = [box((0, y, 0), (width, bar, depth)) for y in np.arange(gap, height, gap)]
    for x in np.linspace(-width / 2, width / 2, int(width / gap) + 2 if ribbed else 2):
        parts.append(box((x, height / 2, 0), (bar if ribbed else post, height, depth)))
    shear = np.array(((1, 0, 0), (slope * rng.integers(2), 1, 0), (0, lean * rng.integers(2), 1)))
    return [part.moved(shear) for part in parts]


SEATS: tuple[Callable[..., list[Mesh]], ...] = (
    chair,
    chair,
    office_chair,
    stool,
    armchair,
    sofa,
    sofa,
)
