"""All that is needed to build a model and run it. Configs state it, and weights files carry it."""

from dataclasses import dataclass, field
from typing import Any

from ..diffusion.schedule import Schedule
from ..geometry.skeletons import get_skeleton
from .base import Denoiser
from .joint_time_transformer import JointTimeTransformer
from .mixste import MixSTE
from .motion_refiner import MotionRefiner
from .normalisers import ResidualNormaliser, ScaleNormaliser
from .pose_diffusion import PoseDiffusion
from .ray_lifter import RayLifter

DENOISERS: dict[str, type[Denoiser]] = {
    kind.__name__: kind for kind in (MixSTE, RayLifter, JointTimeTransformer, MotionRefiner)
}
NORMALISERS: dict[str, type] = {kind.__name__: kind for kind in (ScaleNormaliser, ResidualNormaliser)}


@dataclass(frozen=True)
class ModelSpec:
    denoiser: dict[str, Any]
    """A `type` from `DENOISERS`, and its arguments."""
    windows: dict[str, Any]
    """Arguments of `Windowing`."""
    fps: float
    """The frame rate of the training windows."""
    input_skeleton: str = "h36m"
    output_skeleton: str = "h36m"
    units: str = "metres"
    normaliser: dict[str, Any] = field(default_factory=lambda: {"type": "ScaleNormaliser"})
    schedule: dict[str, Any] = field(default_factory=dict)
    prediction: str = "clean"
    loss: str = "half_squared_mpjpe"
    sampler: dict[str, Any] = field(default_factory=dict)
    """Default arguments of `Sampler`."""
    aggregator: str = "mean"
    radius_scale: float | None = None
    """What makes the network's `radius90` hold on held-out data. Without it, no radius is reported."""

    def build(self, denoiser: Denoiser | None = None) -> PoseDiffusion:
        return PoseDiffusion(
            denoiser or _build(self.denoiser, DENOISERS),
            _build(self.normaliser, NORMALISERS),
            Schedule(**self.schedule),
            get_skeleton(self.input_skeleton).mirror,
            get_skeleton(self.output_skeleton).mirror,
            self.prediction,
            self.loss,
        )


def _build(description: dict[str, Any], kinds: dict[str, Any]) -> Any:
    arguments = dict(description)
    kind = arguments.pop("type")
    if kind not in kinds:
        raise ValueError(f"{kind} runs only through the mmpose plug-in; the core has {', '.join(kinds)}")
    return kinds[kind](**arguments)
