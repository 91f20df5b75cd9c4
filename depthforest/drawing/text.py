"""Text on pictures, in the font that Pillow ships."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from depthforest.drawing.colours import Colour

_font = lru_cache(maxsize=8)(ImageFont.load_default)


@lru_cache(maxsize=512)
def _word(word: str, size: int) -> np.ndarray:
    """Coverage in 0..1. Words recur from frame to frame, where whole captions do not."""
    font = _font(size)
    image = Image.new("L", (round(font.getlength(word) + 0.3 * size), round(1.3 * size)))
    ImageDraw.Draw(image).text((0, 0.62 * size), word, fill=255, font=font, anchor="lm")
    return np.asarray(image, np.float32) / 255


def text_width(text: str, size: int) -> int:
    """In pixels."""
    return sum(_word(word, size).shape[1] for word in text.split(" ")) - round(0.3 * size)


def put_text(
    picture: np.ndarray, text: str, left: int, middle: int, size: int, colour: Colour
) -> None:
    """Write one line from column `left`, centred on row `middle`; what does not fit is cut."""
    cover = np.hstack([_word(word, size) for word in text.split(" ")])
    top = middle - len(cover) // 2
    cover = cover[max(-top, 0) :, max(-left, 0) :]
    area = picture[max(top, 0) :, max(left, 0) :][: cover.shape[0], : cover.shape[1]]
    cover = cover[: area.shape[0], : area.shape[1], None]
    area[:] = area + cover * (np.array(colour, np.float32) - area)
