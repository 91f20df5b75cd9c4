"""How a forest over patches is grown."""

from pydantic import Field

from depthforest.config import Section


class TreeConfig(Section):
    """The keys are described in docs/training.md."""

    trees: int = Field(3, ge=1, le=64)
    depth: int = Field(24, ge=1, le=40)
    leaves: int = Field(20_000, ge=2, le=1_000_000)
    min_leaf: int = Field(12, ge=1)
    candidates: int = Field(256, ge=1, le=4096)
    thresholds: int = Field(6, ge=1, le=64)
    node_samples: int = Field(512, ge=8, le=20_000)
    reach_px: float = Field(30.0, ge=1, le=100)
    context_share: float = Field(0.25, ge=0, le=1)
    vote_split_share: float = Field(0.5, ge=0, le=1)
    vote_reach: float = Field(30.0, gt=0)


class ForestConfig(TreeConfig):
    """For trees whose leaves each hold votes of their own."""

    leaf_samples: int = Field(96, ge=8, le=4096)
    votes: int = Field(8, ge=0, le=64)
    vote_radius: float = Field(10.0, gt=0, le=127)
