"""Text on pictures, in the font that Pillow ships."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from depthforest.drawing.colours import Colour

_font = lru_cache(maxsize=8)(ImageFont.load_default)


@lru_cache(maxsize=512)
def _word(word: str, size: int) -> np.ndarray:
    """A word's alpha mask. Words are cached because captions change on every frame."""
    font = _font(size)
    image = Image.new("L", (round(font.getlength(word) + 0.3 * size), round(1.3 * size)))
    ImageDraw.Draw(image).text((0, 0.62 * size), word, fill=255, font=font, anchor="lm")
    return np.asarray(image, np.float32) / 255


def text_width(text: str, size: int) -> int:
    """The width in pixels of a line of text."""
    return sum(_word(word, size).shape[1] for word in text.split(" ")) - round(0.3 * size)


def put_text(
    picture: np.ndarray, text: str, left: int, middle: int, size: int, colour: Colour
) -> None:
    """Write one line from column `left`, centred on row `middle`; what does not fit is cut."""
    alpha = np.hstack([_word(word, size) for word in text.split(" ")])
    top = middle - len(alpha) // 2
    alpha = alpha[max(-top, 0) :, max(-left, 0) :]
    area = picture[max(top, 0) :, max(left, 0) :][: alpha.shape[0], : alpha.shape[1]]
    alpha = alpha[: area.shape[0], : area.shape[1], None]
    area[:] = area + alpha * (np.array(colour, np.float32) - area)
