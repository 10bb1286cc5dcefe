"""What mmpose's 3D demo and inferencers need: they ask for one frame at a time, with no future and no camera."""

from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData
from mmpose.apis.inferencers import Pose3DInferencer
from mmpose.registry import INFERENCERS, TRANSFORMS
from mmpose.structures import PoseDataSample
from torch import Tensor

from ..diffusion.sampler import Sampler
from ..geometry.camera import Camera
from ..geometry.resampling import frames_at_rate, pool
from ..geometry.skeletons import H36M, get_skeleton
from ..inference.sequences import SequenceModel
from ..limits import ASSUMED_FPS
from ..networks.conditions import Lens, make_condition
from ..networks.ray_lifter import BOX_SIDE_RADIANS
from ..networks.spec import ModelSpec

# A usual person in Human3.6M's images, where a model that reads screen positions expects to find one.
_IMAGE_SIDE, _PELVIS_PIXEL, _BOX_PIXELS = 1000.0, (528.0, 427.0), 400.0


@TRANSFORMS.register_module()
class PackKeypointWindow:
    """The whole pipeline of a config's `test_dataloader.dataset`, for mmpose's demos."""

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        sample = PoseDataSample(gt_instances=InstanceData())
        return {"inputs": torch.from_numpy(results["keypoints"].astype(np.float32)), "data_samples": sample}


def lift_newest_frame(network: SequenceModel, spec: ModelSpec, sampler: Sampler, window: Tensor) -> InstanceData:
    """The last pose of `window` (frames, 17, 2), which mmpose may or may not have normalised by boxes.

    Each frame is normalised by its own keypoints, so that both look alike.
    """
    takes = network.model.denoiser.takes
    if takes == "poses" or not set(get_skeleton(spec.input_skeleton).joints) <= set(H36M.joints):
        raise ValueError("mmpose's demos give Human3.6M keypoints, which this model does not take")
    side = (window.amax(1) - window.amin(1)).amax(1)[:, None, None]
    pixels = (window - window[:, :1]) / side.clamp_min(1e-6) * _BOX_PIXELS + torch.tensor(_PELVIS_PIXEL)
    observed = torch.cat([pixels, (side > 0).expand(-1, len(H36M), 1)], -1)
    observed = observed[:, H36M.indices(*get_skeleton(spec.input_skeleton).joints)]
    if takes == "rays":
        # Before a track has any history, mmpose repeats its first frame.
        changed = (window != window[:1]).flatten(1).any(1).nonzero()
        observed = observed[int(changed[0]) - 1 if len(changed) else -1 :]
        observed = pool(observed, frames_at_rate(len(observed), ASSUMED_FPS, min(spec.fps, ASSUMED_FPS)))
    else:
        observed = observed[torch.arange(-network.windowing.length, 0).clamp(min=-len(observed))]
    camera = Camera(_BOX_PIXELS / BOX_SIDE_RADIANS, _BOX_PIXELS / BOX_SIDE_RADIANS, *_PELVIS_PIXEL).to_tensor()
    view = camera[None], torch.full((1, 2), _IMAGE_SIDE), torch.tensor([Lens.BOXED])
    condition = make_condition(takes, observed[None], *view)[0]
    pose = network.run(condition, None if network.predicts_mean else sampler)["mean"][-1]
    pose = pose[get_skeleton(spec.output_skeleton).indices(*H36M.joints)]
    return InstanceData(keypoints=(pose - pose[:1])[None].numpy(), keypoint_scores=np.ones((1, len(H36M)), np.float32))


@INFERENCERS.register_module()
class TrackingPose3DInferencer(Pose3DInferencer):
    """mmpose's own forgets its tracks after each frame, so a lifter sees no history; and keeps them between videos."""

    def preprocess_single(self, input: Any, index: int, **kwargs: Any) -> list[dict[str, Any]]:
        if index == 0:
            self._buffer.clear()
        inputs = super().preprocess_single(input, index, **kwargs)
        history = self._buffer["pose_est_results_list"]
        self._buffer["results_pose2d_last"] = list(history[-1])
        return inputs
