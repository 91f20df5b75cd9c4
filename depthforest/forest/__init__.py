"""Random forests over image patches and over tables. Nothing here knows of bodies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from depthforest.errors import import_extra

if TYPE_CHECKING:
    from depthforest.forest.tables.estimators import RandomForestClassifier, RandomForestRegressor

__all__ = ["RandomForestClassifier", "RandomForestRegressor"]


def __getattr__(name: str) -> Any:
    """Import on first use: the estimators need scikit-learn, and tracking does not."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_extra("sklearn", "tables")
    return getattr(import_module(f"{__name__}.tables.estimators"), name)
