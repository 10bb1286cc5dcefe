"""The models that mmengine's Runner trains and tests."""

from copy import deepcopy
from dataclasses import asdict
from typing import Any

import torch
from mmengine.config import ConfigDict
from mmpose.models import PoseLifter
from mmpose.registry import MODELS
from mmpose.structures import PoseDataSample
from torch import Tensor

from ..diffusion.sampler import StepCallback, gaussian_noise
from ..evaluation.protocols import Prediction
from ..geometry.skeletons import H36M, get_skeleton
from ..inference.refiner import Refiner
from ..inference.sequences import SequenceModel
from ..inference.weights import SHIPPED, read_weights
from ..inference.windows import Windowing
from ..networks.conditions import make_condition
from ..networks.pose_diffusion import PoseDiffusion
from ..networks.precision import autocast, store_products_in
from .demos import lift_newest_frame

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
        if isinstance(data_samples, list):
            return self._answer_demo(inputs, data_samples)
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
        model, sampler = self._for_inference(inputs.device), self.head.sampler.for_precision(self.precision)
        with autocast(inputs.device, self.precision):
            hypotheses, _ = model.sample(condition, sampler, noise, self.step_callback)
        hypotheses[..., get_skeleton(self.head.spec.output_skeleton).root, :] = 0
        observed, camera, roots = inputs[0, indices], data_samples["camera"][0], data_samples["roots"][0, indices]
        shares = {
            name: aggregate(hypotheses, observed, camera, roots if aggregate.needs_true_root else None)
            for name, aggregate in self.post_processors.items()
        }
        return [Prediction(hypotheses, shares, indices, self.head.windowing)]

    def _for_inference(self, device: torch.device) -> PoseDiffusion:
        """A CPU's converted copy is made for each video, since training may have changed the weights since the last."""
        if device.type != "cpu":
            return self.head.diffusion
        model = deepcopy(self.head.diffusion)
        store_products_in(model, self.precision, device, drafts=False)  # Each step's error may be reported.
        return model

    def _answer_demo(self, windows: list[Tensor], samples: list[PoseDataSample]) -> list[PoseDataSample]:
        network = SequenceModel(self.head.diffusion, self.head.windowing, self.precision)
        for window, sample in zip(windows, samples, strict=True):
            sample.pred_instances = lift_newest_frame(network, self.head.spec, self.head.sampler, window.cpu())
        return samples

    def _load_state_dict_pre_hook(self, state_dict: dict[str, Tensor], prefix: str, *args: Any, **kwargs: Any) -> None:
        """mmengine only warns of weights that do not fit, and then runs a random network."""
        for name, tensor in self.state_dict().items():
            if (given := state_dict.get(prefix + name)) is None or given.shape != tensor.shape:
                raise ValueError(f"the weights do not fit this config's model, starting with {name}")

    def _condition(self, inputs: Tensor, samples: Samples) -> Tensor:
        view: list[Any] = [samples.get(key) for key in ("camera", "image_size", "lens")]
        return make_condition(self.backbone.takes, inputs, *view)


@MODELS.register_module()
class SavedLifter(DiffusionPoseEstimator):
    """The model that the weights file `backbone["weights"]` describes; by default, the shipped lifter."""

    def __init__(self, backbone: dict[str, Any], **kwargs: Any):
        spec, tensors = read_weights(backbone["weights"] or SHIPPED["lifter"])
        fields = asdict(spec)
        super().__init__(fields.pop("denoiser"), {"type": "DiffusionHead", **fields}, **kwargs)
        self.backbone.load_state_dict(tensors)


@MODELS.register_module()
class RefinedLifter(DiffusionPoseEstimator):
    """A lifter, then `Refiner(**refiner)` on its last post-processor's poses. Reports "Lifted" and "Refined"."""

    def __init__(self, refiner: dict[str, Any], **kwargs: Any):
        super().__init__(**kwargs)
        if get_skeleton(self.head.spec.output_skeleton) != H36M:
            raise ValueError("the refiner takes Human3.6M joints, which this lifter does not give")
        self.refiner = Refiner(**refiner)

    def predict(self, inputs: Tensor, data_samples: Samples) -> list[Prediction]:
        lifted = super().predict(inputs, data_samples)[0].poses()
        refined = torch.from_numpy(self.refiner.refine(lifted.cpu().numpy(), fps=float(data_samples["fps"])))
        both, whole = torch.stack([lifted, refined.to(lifted)])[None], Windowing(len(lifted))
        choices = torch.eye(2).to(both)[:, None, :, None, None].expand(-1, *both.shape[:-1])
        shares = dict(zip(("Lifted", "Refined"), choices, strict=True))
        return [Prediction(both, shares, whole.cut(len(lifted)), whole, sampled=False)]
