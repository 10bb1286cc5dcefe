"""Jittery 3D motion to smooth, more accurate motion."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..diffusion.sampler import Sampler
from ..geometry.resampling import frames_at_rate, interpolate, pool
from ..geometry.skeletons import H36M, get_skeleton
from ..geometry.smoothing import fill_gaps, smooth
from ..limits import MAX_FRAMES, check_fps, check_limit
from ..motion import Motion, Scene
from .weights import load_model

# How far a person's farthest joint usually is from the pelvis.
_REACH_METRES = (0.15, 3.0)
_BRIDGED_SECONDS = 0.6


class Refiner:
    """Refines with the shipped weights, or with a file that `mmpose-diffusion convert` made; see `Lifter`."""

    def __init__(
        self,
        weights: str | Path | None = None,
        *,
        steps: int | None = None,
        precision: str = "auto",
        device: str | torch.device | None = None,
        seed: int = 0,
    ):
        self.spec, self.network = load_model(weights, "refiner", precision, device)
        self.sampler = Sampler(**{**self.spec.sampler, **({} if steps is None else {"steps": steps})})
        self.seed = seed
        self._order = H36M.indices(*get_skeleton(self.spec.input_skeleton).joints)

    @torch.inference_mode()
    def refine(self, joints: Any, *, fps: float) -> np.ndarray:
        """(frames, 17, 3) metres in Human3.6M order, to the same shape, axes and root path. NaN gaps are filled."""
        check_fps(fps)
        given = _checked(joints)
        roots = given[:, 0].nan_to_num()
        poses = (given - given[:, :1]).float()
        seen = poses.isfinite().all(-1)
        poses = poses.where(seen[..., None], 0)
        reach = poses.norm(dim=-1).amax(1)
        seen &= (reach > 0)[:, None]
        if absent := [joint for joint, ever in zip(H36M.joints, seen.any(0), strict=True) if not ever]:
            raise ValueError(f"no frame has {'a pose' if len(absent) == len(H36M) else ', '.join(absent)} to refine")
        if not _REACH_METRES[0] <= (usual := float(reach[reach > 0].median())) <= _REACH_METRES[1]:
            raise ValueError(
                f"joints lie {usual:.4g} from the pelvis, which is not a person in metres; divide millimetres by 1000"
            )
        seen &= poses.norm(dim=-1) < 5 * usual

        refined = torch.empty_like(poses)
        refined[:, self._order] = self._refine_poses(poses[:, self._order], seen[:, self._order], fps)
        placed = seen[:, 0]
        if not placed.all():
            roots = roots.where(placed[:, None], smooth(roots, placed, (0.06 * fps) ** 4, 1e-5 * fps**2))
        dtype = np.float64 if np.asarray(joints).dtype == np.float64 else np.float32
        return (refined - refined[:, :1] + roots[:, None]).numpy().astype(dtype)

    def refine_scene(self, scene: Scene) -> Scene:
        """The error radii and hypotheses would no longer hold, so they are dropped."""
        motions = [Motion(self.refine(p.motion.joints, fps=scene.fps), scene.fps, up=p.motion.up) for p in scene.people]
        return replace(scene, people=tuple(replace(p, motion=m) for p, m in zip(scene.people, motions, strict=True)))

    def _refine_poses(self, poses: torch.Tensor, seen: torch.Tensor, fps: float) -> torch.Tensor:
        steps = frames_at_rate(len(poses), fps, self.spec.fps)
        check_limit("frames at the refiner's rate", steps, MAX_FRAMES)
        filled = torch.cat([fill_gaps(poses, seen), seen[..., None]], -1)
        if steps < len(poses):
            pooled = pool(filled, steps)
            condition = pooled if (pooled[..., 3] > 0).any(0).all() else interpolate(filled, steps)
        else:
            condition = interpolate(filled, steps)
        seen = condition[..., 3] > 0.5
        # The shipped network fills short gaps itself. The middle of a long one stays a straight line.
        reach = int(_BRIDGED_SECONDS * self.spec.fps)
        near = torch.nn.functional.max_pool1d(seen.T.float(), 2 * reach + 1, 1, reach).T > 0
        condition = torch.cat([fill_gaps(condition[..., :3], seen), (seen | ~near)[..., None]], -1)
        sampler = None if self.network.predicts_mean else self.sampler
        return interpolate(self.network.run(condition, sampler, self.seed)["mean"], len(poses))


def _checked(joints: Any) -> torch.Tensor:
    shape = np.shape(joints)
    if len(shape) != 3 or shape[-1] != 3 or not shape[0]:
        raise ValueError(f"the joints must have the shape (frames, 17, 3), not {shape}")
    if shape[1] != len(H36M):
        raise ValueError(f"the refiner takes the 17 joints of Human3.6M, not {shape[1]} joints")
    check_limit("frames", shape[0], MAX_FRAMES)
    given = torch.from_numpy(np.asarray(joints).astype(np.float64))
    if given.isinf().any():
        raise ValueError("the joints hold infinities; mark gaps with NaN")
    return given
