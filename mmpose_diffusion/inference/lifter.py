"""2D keypoints to 3D motion."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..diffusion.sampler import Sampler
from ..geometry.body import STANDARD_HEIGHT, estimate_stature, with_bone_lengths
from ..geometry.camera import Camera, pixels_to_rays
from ..geometry.jitter import calm_jitter
from ..geometry.resampling import frames_at_rate, interpolate, pool
from ..geometry.rigidity import settle_bones
from ..geometry.root import misses_of, solve_root_path
from ..geometry.skeletons import H36M, convert_joints, get_skeleton
from ..geometry.smoothing import fill_gaps
from ..io.mmpose_results import detections_from_results
from ..limits import MAX_HYPOTHESIS_FRAMES, check_limit
from ..motion import Motion, Person, Scene
from ..networks.base import Features
from ..networks.conditions import Lens, make_condition
from ..tracks import Track, with_heights
from .aggregation import AGGREGATORS, combine, reprojection_errors
from .keypoints import Footage
from .stream import Stream
from .tracking import track_people
from .weights import load_model

# A wrong size puts each joint off by a share of its distance from the pelvis, and even a height leaves some of that.
# Calibrated on the validation benchmark, with heights drawn from the training performers'.
_SIZE_DOUBT, _SIZE_DOUBT_WITH_HEIGHT = 0.1, 0.04
# The network bridges a gap from both sides for this long; beyond it, poses are only joined up.
_BRIDGED_SECONDS = 0.5
_UNKNOWN_RADIUS_PER_METRE = 1.2
# A longer past costs a stream more time than it gains in accuracy.
_LIVE_STEPS = 32


class Lifter:
    """Lifts keypoints with the shipped weights, or with a file that `mmpose-diffusion convert` made.

    `hypotheses`, `steps` and `aggregator` default to what the weights file states. `precision` is "auto",
    "float32", "bfloat16", "float16" or "fast" (int8 products on a CPU, and alternating flips).
    `device` defaults to CUDA where there is one.
    """

    def __init__(
        self,
        weights: str | Path | None = None,
        *,
        hypotheses: int | None = None,
        steps: int | None = None,
        aggregator: str | None = None,
        precision: str = "auto",
        device: str | torch.device | None = None,
        seed: int = 0,
    ):
        self.spec, self.network = load_model(weights, "lifter", precision, device)
        chosen = {
            name: value for name, value in {"hypotheses": hypotheses, "steps": steps}.items() if value is not None
        }
        self.sampler = Sampler(**{**self.spec.sampler, **chosen}).for_precision(precision)
        self.aggregator = aggregator or self.spec.aggregator
        if self.aggregator not in AGGREGATORS:
            raise ValueError(f"unknown aggregator {aggregator!r}; choose from {', '.join(AGGREGATORS)}")
        self.seed = seed
        self._takes = self.network.model.denoiser.takes
        self._input, self._output = get_skeleton(self.spec.input_skeleton), get_skeleton(self.spec.output_skeleton)

    def lift(
        self,
        keypoints: Any,
        *,
        skeleton: str,
        fps: float,
        image_size: tuple[int, int],
        scores: Any = None,
        camera: Camera | None = None,
        height: float | None = None,
    ) -> Motion:
        """One person's `keypoints` (frames, joints, 2) in pixels; NaN, (0, 0) or a score of 0 means not seen.

        `image_size` is (width, height), and `height` the person's in metres.
        """
        footage = Footage(get_skeleton(skeleton), fps, image_size, camera, height)
        observed = self.observe(footage, keypoints, scores)
        if not observed.any():
            raise ValueError("nobody is seen: no frame has three joints at different places in the image")
        return self.estimate(observed, footage, keep_hypotheses=True)

    def lift_results(
        self,
        results: Iterable[Mapping[str, Any]],
        *,
        skeleton: str,
        fps: float,
        image_size: tuple[int, int],
        camera: Camera | None = None,
        height: float | None = None,
        heights: Mapping[int, float] | None = None,
    ) -> Scene:
        """Track and lift everyone in what a 2D `MMPoseInferencer` yields for a video.

        `heights` maps track ids to metres, and `height` stands for everyone else.
        """
        footage = Footage(get_skeleton(skeleton), fps, image_size, camera, height)
        detections = detections_from_results(results)
        tracks, _ = track_people(detections, footage.skeleton, fps, image_size)
        tracks = with_heights(tracks, heights or {})
        return self.lift_tracks(tracks, detections.frame_count, footage, keep_hypotheses=True)

    def lift_tracks(self, tracks: Iterable[Track], frame_count: int, footage: Footage, keep_hypotheses: bool) -> Scene:
        people = []
        for track in tracks:
            own = footage if track.height is None else replace(footage, height=track.height)
            observed = self.observe(own, track.keypoints, track.scores)
            if observed.any():
                people.append(Person(track.track_id, track.start, self.estimate(observed, own, keep_hypotheses)))
        if not people:
            raise ValueError("nobody is seen: no frame has three joints at different places in the image")
        ups = [person.motion.up * len(person.motion.joints) for person in people if person.motion.up is not None]
        up = np.sum(ups, 0) / np.linalg.norm(np.sum(ups, 0)) if ups else None
        camera = footage.camera or Camera.guess(footage.image_size)
        return Scene(tuple(people), frame_count, footage.fps, up, camera, footage.image_size)

    def stream(
        self,
        *,
        skeleton: str,
        fps: float,
        image_size: tuple[int, int],
        camera: Camera | None = None,
        height: float | None = None,
    ) -> Stream:
        """A live session for one person, whose `push` takes a frame at a time."""
        footage = Footage(get_skeleton(skeleton), fps, image_size, camera, height)
        return Stream(
            lambda keypoints, scores: self.observe(footage, keypoints, scores),
            lambda observed: self.estimate(observed, footage, keep_hypotheses=False, live=True),
            self.history_frames(fps),
            patience=int(_BRIDGED_SECONDS * fps) + 1,
            fps=fps,
        )

    def history_frames(self, fps: float) -> int:
        """How many of the latest frames a live pose is lifted from."""
        length = self.network.windowing.length
        steps = (length if self.network.windowing.pad else min(length, _LIVE_STEPS)) - 1
        return round(steps * max(fps / self.spec.fps, 1)) + 1

    def observe(self, footage: Footage, keypoints: Any, scores: Any) -> Tensor:
        return footage.observe(keypoints, scores, self._input, approximate=self._takes == "screen")

    @torch.inference_mode()
    def estimate(self, observed: Tensor, footage: Footage, keep_hypotheses: bool, live: bool = False) -> Motion:
        """The motion for what `observe` gave. With `live`, only its last frame is meant to be read."""
        frames, choose = len(observed), AGGREGATORS[self.aggregator]
        sampled = keep_hypotheses or choose is not None or not self.network.predicts_mean
        if sampled:
            check_limit("hypotheses times frames", frames * self.sampler.hypotheses, MAX_HYPOTHESIS_FRAMES)
        # The network runs at its own rate, or at the footage's if that is lower.
        rate = min(footage.fps, self.spec.fps)
        pooled = pool(observed, frames_at_rate(frames, footage.fps, rate))
        if not pooled.any():
            pooled, rate = observed, footage.fps
        if live and choose is None:
            frames = len(pooled)
        camera = (footage.camera or Camera.guess(footage.image_size)).to_tensor()
        results = self._run(pooled, footage, camera, rate, sampled)
        poses, radius = self._size_body(results, footage.height)

        pixels, scores = self._as_h36m(pooled)
        rays = pixels_to_rays(pixels, camera)
        seen = (scores > 0) & rays[..., 0].isfinite()
        if not seen.any():
            raise ValueError("the camera's lens distortion cannot be undone at any keypoint; check the calibration")
        rays = rays.nan_to_num()
        roots = solve_root_path(poses, rays, seen.float(), rate)[:, None]
        if self.network.predicts_mean:
            misses = misses_of(poses + roots, rays)
            poses, lengths = settle_bones(poses, roots, misses, seen, rate)
            poses = poses if live else calm_jitter(poses, misses, seen)  # At the newest frame it would lag.
            joints = with_bone_lengths(interpolate(poses, frames), lengths)
        else:
            joints = interpolate(poses, frames)  # A paper's model keeps its poses as published.
        roots, hypotheses = interpolate(roots, frames), None
        if sampled:
            hypotheses = interpolate(results["hypotheses"], frames).add_((joints + roots)[:, None]).transpose(0, 1)
        if choose and hypotheses is not None:
            pixels, scores = self._as_h36m(observed)
            errors = reprojection_errors(
                hypotheses, torch.cat([pixels, scores[..., None]], -1), camera, roots[:, 0] * 0
            )
            joints = combine(hypotheses, choose(errors, footage.fps)) - roots
        up = results.get("up")
        return Motion(
            (joints + roots).numpy(),
            footage.fps,
            hypotheses.numpy() if keep_hypotheses and hypotheses is not None else None,
            None if radius is None else interpolate(radius.log(), frames).exp().numpy(),
            None if up is None else torch.nn.functional.normalize(seen.sum(1).float() @ up, dim=0).numpy(),
        )

    def _run(self, observed: Tensor, footage: Footage, camera: Tensor, rate: float, sampled: bool) -> Features:
        """The network's results in Human3.6M order, pelvis-relative, with hypotheses as offsets from the mean."""
        seen, network = observed[..., 2] > 0, self.network
        if self._takes == "screen":
            if absent := [joint for joint, ever in zip(self._input.joints, seen.any(0), strict=True) if not ever]:
                raise ValueError(f"these weights need every joint, and {', '.join(absent)} is never seen")
            observed = fill_gaps(observed, seen)
        elif rate < self.spec.fps / 2:
            # Frames this far apart say more by themselves than as a motion.
            network = replace(network, windowing=replace(network.windowing, length=1, stride=1))
        lens = torch.tensor([Lens.CALIBRATED if footage.camera else Lens.GUESSED])
        size = torch.tensor([[float(side) for side in footage.image_size]])
        condition = make_condition(self._takes, observed[None], camera[None], size, lens)[0]
        results = network.run(condition, self.sampler if sampled else None, self.seed)

        order = self._output.indices(*H36M.joints)
        poses = results["mean"] - results["mean"][:, self._output.root, None]
        if sampled:
            offsets = results["hypotheses"].sub_(results["mean"][:, None])
            offsets[:, :, self._output.root] = 0
            results["hypotheses"] = offsets if self._output == H36M else offsets[:, :, order]
        results["mean"] = poses[:, order]
        reach = int(_BRIDGED_SECONDS * rate) if network.windowing.length > 1 else 0
        known = torch.nn.functional.max_pool1d(seen.any(1).float()[None], 2 * reach + 1, 1, reach)[0] > 0
        if not known.all():
            results["mean"] = fill_gaps(results["mean"], known[:, None].expand(-1, len(H36M)))
            if "radius90" in results:
                unknown = _UNKNOWN_RADIUS_PER_METRE * results["mean"].norm(dim=-1) + 1e-3
                results["radius90"] = results["radius90"].where(known[:, None], unknown)
        return results

    def _size_body(self, results: Features, height: float | None) -> tuple[Tensor, Tensor | None]:
        """Poses and radii for a person of `height`. The hypotheses are scaled in place."""
        stature = STANDARD_HEIGHT if self._takes == "rays" else estimate_stature(results["mean"])
        scale = height / stature if height else 1.0
        poses = results["mean"] * scale
        if "hypotheses" in results:
            results["hypotheses"] *= scale
        if self.spec.radius_scale is None:
            return poses, None
        radius = results["radius90"] * (scale * self.spec.radius_scale)
        return poses, torch.hypot(radius, (_SIZE_DOUBT_WITH_HEIGHT if height else _SIZE_DOUBT) * poses.norm(dim=-1))

    def _as_h36m(self, observed: Tensor) -> tuple[Tensor, Tensor]:
        if self._input == H36M:
            return observed[..., :2], observed[..., 2]
        pixels, scores = convert_joints(observed[..., :2].numpy(), observed[..., 2].numpy(), self._input, H36M)
        return torch.from_numpy(pixels), torch.from_numpy(scores)
