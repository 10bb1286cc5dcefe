"""Registers the components with mmpose: `custom_imports = dict(imports=["mmpose_diffusion.plugin"])`."""

from . import compat

compat.activate()

from . import checkpoints, datasets, estimators, heads, hooks, metrics, post_processors  # noqa: E402

__all__ = ["checkpoints", "datasets", "estimators", "heads", "hooks", "metrics", "post_processors"]
