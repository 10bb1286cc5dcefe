"""Registers the components with mmpose: `custom_imports = dict(imports=["mmpose_diffusion.plugin"])`."""

from pathlib import Path

from . import compat

compat.activate()

from ..inference.weights import SHIPPED  # noqa: E402
from . import checkpoints, datasets, estimators, heads, hooks, metrics, output_hooks, post_processors  # noqa: E402, F401
from .demos import TrackingPose3DInferencer  # noqa: E402

SHIPPED_CONFIG = str(Path(__file__).parents[1] / "configs" / "shipped_lifter.py")
SHIPPED_WEIGHTS = str(SHIPPED["lifter"])

__all__ = ["SHIPPED_CONFIG", "SHIPPED_WEIGHTS", "TrackingPose3DInferencer"]
