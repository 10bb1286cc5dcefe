"""Registered aggregators. Each maps a video's windows to the share of each hypothesis."""

from collections.abc import Callable

from mmpose.registry import MODELS
from torch import Tensor

from ..inference.aggregation import best_joints, best_poses, equal_shares, reprojection_errors


@MODELS.register_module()
class MeanPose:
    needs_true_root = False

    def __call__(self, hypotheses: Tensor, observed: Tensor, camera: Tensor, roots: Tensor | None) -> Tensor:
        return equal_shares(hypotheses)


@MODELS.register_module()
class JPMA:
    """For each joint, the hypothesis that reprojects nearest its keypoint.

    `root="estimated"` solves for the root. `root="true"` reads it from the labels, as the paper does.
    """

    _choose: Callable[[Tensor], Tensor] = staticmethod(best_joints)

    def __init__(self, root: str | bool = "estimated"):
        # --cfg-options reads "true" as a boolean.
        if root not in ("estimated", "true", True):
            raise ValueError(f"unknown root {root!r}; choose estimated or true")
        self.needs_true_root = root != "estimated"

    def __call__(self, hypotheses: Tensor, observed: Tensor, camera: Tensor, roots: Tensor | None) -> Tensor:
        return self._choose(reprojection_errors(hypotheses, observed, camera, roots))


@MODELS.register_module()
class PoseLevelJPMA(JPMA):
    """For each frame, the whole hypothesis that reprojects nearest the keypoints."""

    _choose = staticmethod(best_poses)
