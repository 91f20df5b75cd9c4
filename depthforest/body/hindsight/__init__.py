"""Clean a whole recorded take, where each frame can draw on the ones after it."""

from depthforest.body.hindsight.take import Hindsight

__all__ = ["Hindsight"]
