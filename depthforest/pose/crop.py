"""One person, resampled to the picture that the forest reads.

A virtual camera at the real one's place looks straight at the person, upright, and zoomed so
that a cell is `CELL_CM` wide at the person's centre. Depth is stored in centimetres from that
centre. This takes distance, resolution, field of view and roll out of the problem: a probe
offset in metres becomes a fixed number of cells, and a person fits in the first-level cache.

Crop coordinates are the virtual camera's axes, in centimetres from the centre.
"""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.vectors import trailing_zeros
from depthforest.camera import Camera
from depthforest.forest.image.canvas import FAR, SIDE, Canvas

CELL_CM = 2.0
MIDDLE = SIDE // 2
REACH = 72
"""Cells from the centre to the crop's edge: enough for a tall adult's raised hands."""
MAX_CELLS = 8192
"""Four times a large adult. Larger masks are no people, and are cut short."""
CENTRE_DEPTH, MAX_DEPTH = 115, 240
ROW_WIDTH = 80

LIMB_CELLS, LIMB_STEP_CM, LIMB_WEIGHT = 5, 6, 3.0
"""A cell on something narrower than this, and standing out by this, is sampled more often."""

Lottery = tuple[np.ndarray, np.ndarray, int, float, float]
_rows, _columns = np.mgrid[:SIDE, :SIDE]
DITHER = ((0.7548776662 * _columns + 0.5698402910 * _rows) % 1).astype(np.float32).ravel()
"""The R2 sequence: the cells below any threshold are spread evenly, and the same in each frame."""


class Crop:
    """Reusable buffers for a person's crop and its mirror image."""

    def __init__(self) -> None:
        self.canvases = Canvas(MAX_CELLS, ROW_WIDTH), Canvas(MAX_CELLS, ROW_WIDTH)
        self.patch, self.corner = np.zeros((0, 0), np.uint8), (0, 0)
        """The part of the image that holds the person, and its top row and left column."""
        self.count = 0
        """Cells on the person. The next four arrays hold that many entries."""
        self.positions = np.zeros(MAX_CELLS, np.uint16)
        self.points = np.zeros((3, MAX_CELLS), np.float32)
        self.sources = np.zeros(MAX_CELLS, np.int32)
        """The flat index of the frame's pixel that each cell shows."""
        self.weights = np.zeros(MAX_CELLS, np.float32)
        """How much each cell is worth sampling."""
        self._luck, self._total_weight = np.zeros(MAX_CELLS, np.float32), 0.0
        self.axes = np.eye(3)
        """Rows are the crop's axes in the camera frame; the last points at the centre."""
        self.up = (0.0, -1.0, 0.0)
        """Against gravity, in the camera frame."""
        self.view = np.zeros(4)
        """The centre's distance, then its height, the tilt's sine and 1 (0, 0, 0 with no floor)."""

    def cut(
        self,
        depth_mm: np.ndarray,
        owners: np.ndarray,
        owner: int,
        box: tuple[int, int, int, int],
        camera: Camera,
        up: tuple[float, float, float],
        camera_height_m: float | None,
    ) -> None:
        """Take the pixels in `box` (top, left, bottom, right) where `owners == owner`."""
        self._pixels, self._box, self._lens = (depth_mm, owners, owner), box, camera.intrinsics
        self.up = up
        self._height_cm = math.nan if camera_height_m is None else 100 * camera_height_m
        self.turn(None)

    def turn(self, top: np.ndarray | None) -> None:
        """Cut the same pixels with this direction at the top and no floor, or upright again."""
        way = (self.up, self._height_cm) if top is None else (tuple(top.tolist()), math.nan)
        window = _aim(*self._pixels, self._box, self._lens, *way, self.axes, self.view)
        patch, sources = _resample(*self._pixels, self._lens, self.axes, self.view[0], window)
        self.patch, self.corner, self.sources = patch, window[:2], sources
        self._spread()

    def restore(self, patch: np.ndarray, corner: tuple[int, int], view: np.ndarray) -> None:
        """Take up a crop that was cut earlier."""
        self.patch, self.corner, self.view[:] = patch, corner, view
        self._spread()

    def _spread(self) -> None:
        images = self.canvases[0].image, self.canvases[1].image
        _wipe(self.positions[: self.count], *images)
        cells = self.positions, self.points
        self.count = _paste(self.patch, *self.corner, self.view[0], *images, *cells)
        positions = self.positions[: self.count]
        self._total_weight = _weigh(images[0], positions, DITHER, self.weights, self._luck)

    def sample(self, wanted: int, phase: float) -> np.ndarray:
        """Indexes of about `wanted` cells, evenly spread. Each phase in [0, 1) gives others."""
        return pick_cells(*self.lottery(wanted, phase))

    def lottery(self, wanted: int, phase: float) -> Lottery:
        """The arguments of `pick_cells`, for a kernel that does its own sampling."""
        return self._luck, self.weights, self.count, wanted / self._total_weight, phase

    def to_camera(self, points_cm: np.ndarray) -> np.ndarray:
        """Crop coordinates, in the first three columns, to (N, 3) metres in the camera frame."""
        return _to_camera(points_cm, self.axes, self.view)

    def from_camera(self, points_m: np.ndarray) -> np.ndarray:
        return _from_camera(points_m, self.axes, self.view)

    def sees(self, points_cm: np.ndarray) -> np.ndarray:
        """Whether each of (N, 3) points lies just under the visible surface, as a joint does."""
        return _sees(self.canvases[0].image, self.view[0], points_cm)

    def cells_of(
        self, depth_mm: np.ndarray, pixels: np.ndarray, camera: Camera, cells: np.ndarray
    ) -> np.ndarray:
        """Which of `cells` stands for each of the frame's (N, 2) pixels."""
        places = self.positions.take(cells), self.points[2].take(cells)
        return _cells_of(depth_mm, pixels, camera.intrinsics, self.axes, self.view[0], *places)


@kernel
def mirror(position: int) -> int:
    return position + 2 * (MIDDLE - position % SIDE)


@kernel
def _to_camera(points: np.ndarray, axes: np.ndarray, view: np.ndarray) -> np.ndarray:
    out = np.empty((len(points), 3))
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2] + view[0]
        for i in range(3):
            out[n, i] = (x * axes[0, i] + y * axes[1, i] + z * axes[2, i]) / 100
    return out


@kernel
def _from_camera(points: np.ndarray, axes: np.ndarray, view: np.ndarray) -> np.ndarray:
    out = np.empty((len(points), 3))
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        for i in range(3):
            out[n, i] = 100 * (x * axes[i, 0] + y * axes[i, 1] + z * axes[i, 2])
        out[n, 2] -= view[0]
    return out


@kernel
def _wipe(positions: np.ndarray, image: np.ndarray, mirrored: np.ndarray) -> None:
    for position in positions:
        row, column = position // SIDE, position % SIDE
        image[row, column] = mirrored[row, SIDE - column] = FAR


@kernel
def _locate(axes: np.ndarray, distance: float, x: float, y: float) -> tuple[float, float, float]:
    """Where the camera's ray (x, y, 1) meets the crop: row, column, and depth per unit of z."""
    ahead = max(axes[2, 0] * x + axes[2, 1] * y + axes[2, 2], 1e-3)
    scale = distance / CELL_CM / ahead
    row = MIDDLE + (axes[1, 0] * x + axes[1, 1] * y + axes[1, 2]) * scale
    column = MIDDLE + (axes[0, 0] * x + axes[0, 1] * y + axes[0, 2]) * scale
    low, high = float(MIDDLE - REACH), float(MIDDLE + REACH)
    return min(max(row, low), high), min(max(column, low), high), ahead


@kernel
def _aim(
    depth_mm: np.ndarray,
    owners: np.ndarray,
    owner: int,
    box: tuple[int, int, int, int],
    lens: tuple[float, float, float, float],
    up: tuple[float, float, float],
    camera_height_cm: float,
    axes: np.ndarray,
    view: np.ndarray,
) -> tuple[int, int, int, int]:
    """Point the virtual camera at the person's centre of area; give the cells that `box` spans."""
    fx, fy, cx, cy = lens
    top, left = max(box[0], 0), max(box[1], 0)
    bottom, right = min(box[2], owners.shape[0]), min(box[3], owners.shape[1])
    step = 1 + int(math.sqrt(max((bottom - top) * (right - left), 0)) / 70)
    x = y = z = area = 0.0
    for row in range(top, bottom, step):
        for column in range(left, right, step):
            d = depth_mm[row, column] * 0.1 * (owners[row, column] == owner)
            moment = d * d * d
            x, y, z, area = x + moment * column, y + moment * row, z + moment, area + d * d
    if area == 0:
        view[0] = 1
        return 0, 0, 0, 0
    x, y, z = (x - cx * z) / fx / area, (y - cy * z) / fy / area, z / area
    distance = math.sqrt(x * x + y * y + z * z)
    axes[2, 0], axes[2, 1], axes[2, 2] = x / distance, y / distance, z / distance

    rise = up[0] * axes[2, 0] + up[1] * axes[2, 1] + up[2] * axes[2, 2]
    view[0], view[1], view[2], view[3] = distance, camera_height_cm + rise * distance, -rise, 1
    if math.isnan(camera_height_cm):
        view[1] = view[2] = view[3] = 0
    if abs(rise) > 0.9999:  # straight below the camera, any way round is upright
        up, rise = (0.0, -1.0, 0.0), -axes[2, 1]
    for i in range(3):
        axes[1, i] = (rise * axes[2, i] - up[i]) / math.sqrt(max(1 - rise * rise, 1e-12))
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        axes[0, i] = axes[1, j] * axes[2, k] - axes[1, k] * axes[2, j]

    first_row = first_column = SIDE
    last_row = last_column = 0
    for corner_y in (top - 0.5, bottom - 0.5):
        for corner_x in (left - 0.5, right - 0.5):
            r, c, _ = _locate(axes, distance, (corner_x - cx) / fx, (corner_y - cy) / fy)
            first_row, last_row = min(first_row, int(r)), max(last_row, int(r))
            first_column, last_column = min(first_column, int(c)), max(last_column, int(c))
    return first_row, first_column, last_row + 1, last_column + 1


@kernel
def _resample(
    depth_mm: np.ndarray,
    owners: np.ndarray,
    owner: int,
    lens: tuple[float, float, float, float],
    axes: np.ndarray,
    distance: float,
    window: tuple[int, int, int, int],
) -> tuple[np.ndarray, np.ndarray]:
    fx, fy, cx, cy = lens
    height, width = depth_mm.shape
    top, left, bottom, right = window
    patch = np.full((bottom - top, right - left), FAR, np.uint8)
    sources, count = np.empty(MAX_CELLS, np.int32), 0
    pixels, stretches = np.empty(right - left, np.int32), np.empty(right - left)
    owned, depths = owners.ravel(), depth_mm.ravel()
    pitch, dx, dy, dz = CELL_CM / distance, axes[0, 0], axes[0, 1], axes[0, 2]
    for row in range(top, bottom):
        b = (row - MIDDLE) * pitch
        x0, y0 = axes[2, 0] + b * axes[1, 0], axes[2, 1] + b * axes[1, 1]
        z0 = axes[2, 2] + b * axes[1, 2]
        for k in range(len(pixels)):  # This loop vectorises, and the next is short.
            a = (left + k - MIDDLE) * pitch
            stretches[k] = stretch = 1 / (z0 + a * dz)
            u = (x0 + a * dx) * stretch * fx + cx + 0.5
            v = (y0 + a * dy) * stretch * fy + cy + 0.5
            inside = (stretch > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
            pixels[k] = np.int32(v) * width + np.int32(u) if inside else -1
        for k, pixel in enumerate(pixels):
            at = np.uint32(pixel if pixel >= 0 else 0)
            if owned[at] == owner and pixel >= 0 and depths[at] and count < MAX_CELLS:
                level = depths[at] * 0.1 * stretches[k] - distance + CENTRE_DEPTH + 0.5
                patch[row - top, k] = int(min(max(level, 0), MAX_DEPTH))
                sources[count] = pixel
                count += 1
    return patch, sources[:count]


@kernel
def _paste(
    patch: np.ndarray,
    top: int,
    left: int,
    distance: float,
    image: np.ndarray,
    mirrored: np.ndarray,
    positions: np.ndarray,
    points: np.ndarray,
) -> int:
    count = 0
    for row in range(top, top + patch.shape[0]):
        for column in range(left, left + patch.shape[1]):
            level = patch[np.uint32(row - top), np.uint32(column - left)]
            if level != FAR:
                r, c = np.uint32(row), np.uint32(column)
                image[r, c] = mirrored[r, np.uint32(SIDE - column)] = level
                z = np.int64(level) - CENTRE_DEPTH
                width = CELL_CM + z * (CELL_CM / distance)
                positions[count], points[2, count] = row * SIDE + column, z
                points[0, count], points[1, count] = (
                    (column - MIDDLE) * width,
                    (row - MIDDLE) * width,
                )
                count += 1
    return count


@kernel
def _weigh(
    image: np.ndarray,
    positions: np.ndarray,
    dither: np.ndarray,
    weights: np.ndarray,
    luck: np.ndarray,
) -> float:
    """Fill each cell's weight and place in the dither, and give the total weight."""
    flat, total = image.reshape(-1), 0.0
    for i, position in enumerate(positions):
        behind = flat[position] + LIMB_STEP_CM
        is_limb = False
        for step in (LIMB_CELLS, LIMB_CELLS * SIDE):
            before, after = flat[np.uint32(position - step)], flat[np.uint32(position + step)]
            is_limb |= min(before, after) > behind
        # Legs are narrow too, but easy.
        is_limb &= position // SIDE < MIDDLE + 12
        weights[i], luck[i] = 1 + (LIMB_WEIGHT - 1) * is_limb, dither[position]
        total += weights[i]
    return total


@kernel
def pick_cells(
    luck: np.ndarray, weights: np.ndarray, cells: int, share: float, phase: float
) -> np.ndarray:
    flags = np.zeros(-(-cells // 8) * 8, np.uint8)
    for i in range(cells):
        shifted = luck[i] + phase
        flags[i] = shifted - (shifted >= 1) < share * weights[i]
    # Few are set, so look at eight flags at a time.
    chosen, count = np.zeros(cells, np.int32), 0
    for group, eight in enumerate(flags.view(np.uint64)):
        while eight:
            chosen[count] = 8 * group + trailing_zeros(eight) // np.uint64(8)
            eight &= eight - np.uint64(1)
            count += 1
    return chosen[: max(count, 1)]


@kernel
def _sees(image: np.ndarray, distance: float, points: np.ndarray) -> np.ndarray:
    seen = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        scale = distance / CELL_CM / max(distance + points[i, 2], 1.0)
        row, column = MIDDLE + points[i, 1] * scale, MIDDLE + points[i, 0] * scale
        if abs(row - MIDDLE) < REACH and abs(column - MIDDLE) < REACH:
            for r in range(int(row) - 1, int(row) + 3):
                for c in range(int(column) - 1, int(column) + 3):
                    under = points[i, 2] + CENTRE_DEPTH - image[r, c]
                    seen[i] |= image[r, c] != FAR and -5 < under < 20
    return seen


@kernel
def _cells_of(
    depth_mm: np.ndarray,
    pixels: np.ndarray,
    lens: tuple[float, float, float, float],
    axes: np.ndarray,
    distance: float,
    positions: np.ndarray,
    depths: np.ndarray,
) -> np.ndarray:
    """A pixel's own cell if that shows its surface, or else the nearest in space."""
    fx, fy, cx, cy = lens
    numbers = np.full((2 * REACH + 3, 2 * REACH + 3), -1, np.int16)
    origin = MIDDLE - REACH - 1
    for i, position in enumerate(positions):
        numbers[position // SIDE - origin, position % SIDE - origin] = i
    cells = np.empty(len(pixels), np.int32)
    for i in range(len(pixels)):
        v, u = pixels[i, 0], pixels[i, 1]
        row, column, ahead = _locate(axes, distance, (u - cx) / fx, (v - cy) / fy)
        z = depth_mm[v, u] * 0.1 * ahead - distance
        r, c = int(row + 0.5) - origin, int(column + 0.5) - origin
        best = int(numbers[r, c])
        if best < 0 or abs(depths[best] - z) > 4:
            best, least = -1, math.inf
            for near_r in range(r - 1, r + 2):
                for near_c in range(c - 1, c + 2):
                    cell = numbers[near_r, near_c]
                    gap = (near_r + origin - row) ** 2 + (near_c + origin - column) ** 2
                    gap = CELL_CM**2 * gap + (depths[cell] - z) ** 2
                    if cell >= 0 and gap < least:
                        best, least = cell, gap
            if best < 0:  # a speck that fell between the cells
                for cell in range(0, len(positions), 4):
                    gap = (positions[cell] // SIDE - row) ** 2
                    gap += (positions[cell] % SIDE - column) ** 2
                    if gap < least:
                        best, least = cell, gap
        cells[i] = best
    return cells
