"""The models that mmengine's Runner trains and tests."""

from typing import Any

import torch
from mmengine.config import ConfigDict
from mmpose.models import PoseLifter
from mmpose.registry import MODELS
from torch import Tensor

from ..diffusion.sampler import StepCallback, gaussian_noise
from ..evaluation.protocols import Prediction
from ..geometry.skeletons import get_skeleton
from ..networks.conditions import make_condition
from ..networks.precision import autocast

Samples = dict[str, Any]


@MODELS.register_module()
class DiffusionPoseEstimator(PoseLifter):
    """A lifter or a refiner, as its backbone decides.

    It trains on batches of windows, and predicts one whole video at a time. `post_processors` maps each name
    under which results are reported to an aggregator.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        head: dict[str, Any],
        post_processors: dict[str, dict[str, Any]] | None = None,
        precision: str = "auto",
        **kwargs: Any,
    ):
        super().__init__(backbone=backbone, head=ConfigDict(head).to_dict(), **kwargs)
        self.backbone: Any = self.head.wrap(self.backbone, ConfigDict(backbone).to_dict())
        post_processors = post_processors or {"P-Agg": {"type": "MeanPose"}}
        self.post_processors = {name: MODELS.build(config) for name, config in post_processors.items()}
        self.precision = precision
        self.seed = 0
        self.step_callback: StepCallback | None = None

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = "predict") -> Any:
        if mode not in ("loss", "predict"):
            raise ValueError(f"unknown mode {mode!r}; choose loss or predict")
        return self.loss(inputs, data_samples) if mode == "loss" else self.predict(inputs, data_samples)

    def loss(self, inputs: Tensor, data_samples: Samples) -> dict[str, Tensor]:
        with autocast(inputs.device, self.precision):
            return self.head.diffusion.losses(self._condition(inputs, data_samples), data_samples)

    def predict(self, inputs: Tensor, data_samples: Samples) -> list[Prediction]:
        """`inputs` is one video: (1, frames, joints, coordinates and a score)."""
        if len(inputs) != 1:
            raise ValueError("a test item is a whole video, so the batch size must be 1")
        indices = self.head.windowing.cut(inputs.shape[1])
        # Seeded by the video, so that results do not depend on order or on the number of processes.
        generator = torch.Generator(inputs.device).manual_seed(hash((self.seed, int(data_samples["index"]))))
        condition = self._condition(inputs, data_samples)[0, indices]
        noise = gaussian_noise(generator, inputs.device)
        with autocast(inputs.device, self.precision):
            hypotheses, _ = self.head.diffusion.sample(condition, self.head.sampler, noise, self.step_callback)
        hypotheses[..., get_skeleton(self.head.spec.output_skeleton).root, :] = 0
        observed, camera, roots = inputs[0, indices], data_samples["camera"][0], data_samples["roots"][0, indices]
        shares = {
            name: aggregate(hypotheses, observed, camera, roots if aggregate.needs_true_root else None)
            for name, aggregate in self.post_processors.items()
        }
        return [Prediction(hypotheses, shares, indices, self.head.windowing)]

    def _condition(self, inputs: Tensor, samples: Samples) -> Tensor:
        view = (samples.get(key) for key in ("camera", "image_size", "lens"))
        return make_condition(self.backbone.takes, inputs, *view)
