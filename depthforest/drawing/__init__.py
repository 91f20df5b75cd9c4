"""Pictures: the annotated frame, its colours, and video files of it."""

from depthforest.drawing.colours import PART_COLOURS, person_colour
from depthforest.drawing.picture import Overlay, annotate
from depthforest.drawing.video import VIDEO_SUFFIXES, open_video

__all__ = ["PART_COLOURS", "VIDEO_SUFFIXES", "Overlay", "annotate", "open_video", "person_colour"]
