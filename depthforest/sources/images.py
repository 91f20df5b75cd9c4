"""One 16-bit or floating-point PNG or TIFF, or a folder of them."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageSequence

from depthforest.errors import DepthforestError
from depthforest.sources.intrinsics import read_lens
from depthforest.sources.stream import (
    Options,
    Stored,
    Stream,
    check_size,
    choose,
    log,
    lost_metres,
    usual_rate,
)

_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg")
_LENS_FILES = ("intrinsics.json", "intrinsic.json", "camera_intrinsic.json", "camera_info.yaml")
_DEPTH_MODES = ("I;16", "I;16L", "I;16B", "I", "F")


@contextmanager
def open_stream(name: str, options: Options) -> Iterator[Stream]:
    path = Path(name)
    files = [path] if path.is_file() else _series(path, options)
    with open_image(files[0]) as first:
        size, pages = first.size, getattr(first, "n_frames", 1)
        if not options.colour and first.mode not in _DEPTH_MODES:
            raise lost_metres(f"{files[0].name} is an 8-bit or colour picture", may_be_colour=True)
    stream = Stream("image folder" if path.is_dir() else "image", _frames(files, options.colour))
    stream.frame_count, stream.colour = len(files) if pages == 1 else None, options.colour
    stream.fps = usual_rate([time_in_name(file) or 0 for file in files])
    beside = [folder / file for folder in (files[0].parent, path) for file in _LENS_FILES]
    if options.camera is None and (found := next(filter(Path.is_file, beside), None)):
        stream.lens = read_lens(found, *size)
        stream.kind += f" with {found.name}"
    yield stream


def open_image(file: Path | IO[bytes]) -> Image.Image:
    """Read a picture's header, and refuse a huge one before it is unpacked."""
    with warnings.catch_warnings(action="ignore"):
        image = Image.open(file, formats=["PNG", "TIFF", "JPEG"])
    try:
        check_size(*image.size)
    except DepthforestError:
        image.close()
        raise
    return image


def decode_png(data: bytes) -> np.ndarray:
    with open_image(io.BytesIO(data)) as image:
        return np.asarray(image)


def in_order(files: Iterable[Path]) -> list[Path]:
    """Visible files, with numbers compared by value: frame9 comes before frame10."""

    def key(file: Path) -> tuple[float, list[str | int]]:
        pieces = re.split(r"(\d+)", str(file).lower())
        return time_in_name(file) or 0, [int(p) if i % 2 else p for i, p in enumerate(pieces)]

    return sorted((file for file in files if not file.name.startswith(".")), key=key)


def time_in_name(file: Path) -> float | None:
    """Seconds, from a name like TUM's `1305031102.160407.png`."""
    return float(file.stem) if re.fullmatch(r"\d+\.\d+", file.stem) else None


def _series(folder: Path, options: Options) -> list[Path]:
    """The depth pictures of a folder that may also hold colour or infrared ones."""
    if not (options.stream or options.colour) and (folder / "depth").is_dir():
        folder /= "depth"
    files = in_order(f for f in folder.glob(options.stream or "*") if f.suffix.lower() in _SUFFIXES)
    if not files:
        raise DepthforestError(
            f"no PNG or TIFF pictures match {options.stream or '*'!r}; give the folder of frames"
        )
    series = defaultdict(list)
    for file in files:
        if _may_be_depth(file) != options.colour:
            series[re.sub(r"\d+(\.\d+)?", "*", file.stem) + file.suffix].append(file)
    if not series:
        return files
    if options.stream:
        return in_order(file for group in series.values() for file in group)
    if all(len(group) == 1 for group in series.values()):
        named = [group[0] for key, group in series.items() if "depth" in key.lower()]
        kept = named or [group[0] for group in series.values()]
    else:
        kept = series[choose(list(series), None, "series of pictures")]
    if len(kept) < len(files):
        log.warning("%s: skipping %d pictures of another kind", folder, len(files) - len(kept))
    return kept


def _may_be_depth(file: Path) -> bool:
    try:
        with open_image(file) as image:
            return image.mode in _DEPTH_MODES
    except (OSError, Image.DecompressionBombError):
        # Kept in the series, so that the damage is reported when its turn comes.
        return file.suffix.lower() not in (".jpg", ".jpeg")


def _frames(files: list[Path], colour: bool) -> Iterator[Stored]:
    timed = None not in map(time_in_name, files)
    for file in files:
        try:
            with open_image(file) as image:
                for page in ImageSequence.Iterator(image):
                    check_size(*page.size)
                    values = (
                        np.asarray(page.convert("RGB"))[..., ::-1] if colour else np.asarray(page)
                    )
                    yield values, time_in_name(file) if timed else None
        except OSError as error:
            raise OSError(f"{file.name}: {error}") from error
