"""How the package reports bad input and missing extras."""

from importlib import import_module
from typing import Any


class DepthforestError(ValueError):
    """Bad input. The message is one line that names the cause and the cure."""


def import_extra(module: str, extra: str) -> Any:
    """Import an optional library, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise DepthforestError(
            f"cannot import {module} ({error}); "
            f'in the depthforest checkout, run: pip install ".[{extra}]"'
        ) from error
