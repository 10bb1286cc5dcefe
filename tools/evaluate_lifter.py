"""Print the shipped lifter's accuracy table, with default settings through `Lifter.lift`."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from mmpose_diffusion import Lifter, Motion
from mmpose_diffusion.evaluation.benchmarks import LIMBS, Clip, pooled_errors, read_balance, read_cmu_benchmark
from mmpose_diffusion.geometry.body import STANDARD_HEIGHT, bone_lengths
from mmpose_diffusion.geometry.resampling import frames_at_rate, interpolate
from mmpose_diffusion.geometry.skeletons import H36M
from mmpose_diffusion.inference.aggregation import AGGREGATORS

LEGS = H36M.indices("left_knee", "left_ankle", "right_knee", "right_ankle")


def hide(clip: Clip, mask: np.ndarray | list[int] | None) -> Clip:
    keypoints = clip.keypoints.copy()
    keypoints[mask if isinstance(mask, np.ndarray) else (slice(None), mask)] = np.nan
    return replace(clip, keypoints=keypoints)


def rolled(clip: Clip) -> Clip:
    assert clip.camera is not None
    turn = Rotation.from_euler("z", 30, degrees=True).as_matrix().astype(np.float32)
    fx, fy, cx, cy = clip.camera.intrinsics
    keypoints = (clip.keypoints - (cx, cy)) / (fx, fy) @ turn[:2, :2].T * (fx, fy) + (cx, cy)
    return replace(clip, keypoints=keypoints, joints=clip.joints @ turn.T, up=turn @ clip.up)


def resampled(clip: Clip, fps: float) -> Clip:
    def convert(values: np.ndarray) -> np.ndarray:
        if fps < clip.fps:
            return values[:: round(clip.fps / fps)]
        return interpolate(torch.from_numpy(values), frames_at_rate(len(values), clip.fps, fps)).numpy()

    return replace(clip, keypoints=convert(clip.keypoints), joints=convert(clip.joints), fps=fps)


def row(
    title: str, motions: list[Motion], clips: list[Clip], joints: list[int] | None = None, hips: bool = False
) -> None:
    origin = ("left_hip", "right_hip") if hips else ("pelvis",)
    errors = pooled_errors([motion.joints for motion in motions], clips, joints, origin)
    cells = [f"{values.mean():.1f}" for values in errors.values()] + ["", "", ""]
    if motions[0].radius90 is not None:
        # The pelvis is the origin, so it would count as a free hit.
        counted = slice(0 if hips else 1, None)
        radii = 1000 * np.concatenate([m.radius90 for m in motions])[:, joints or slice(None)][:, counted].ravel()
        distances = errors["MPJPE"][:, counted].ravel()
        fifths = np.array_split(distances[radii.argsort()], 5)
        cells[3:5] = f"{100 * np.mean(distances <= radii):.0f}%", f"{fifths[-1].mean() / fifths[0].mean():.1f}"
    if motions[0].up is not None:
        cosines = [motion.up @ clip.up for motion, clip in zip(motions, clips, strict=True)]
        cells[5] = f"{np.degrees(np.arccos(np.clip(cosines, -1, 1))).mean():.1f}°"
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def live(lifter: Lifter, clip: Clip) -> Motion:
    stream = lifter.stream(**{name: value for name, value in clip.arguments.items() if name != "scores"})
    poses = [pose for keypoints in clip.keypoints if (pose := stream.push(keypoints))]
    radii = None if poses[0].radius90 is None else np.array([pose.radius90 for pose in poses])
    return Motion(np.array([pose.joints for pose in poses]), clip.fps, radius90=radii)


def through_mmpose(weights: Path | None) -> Callable[[Clip], Motion]:
    """As body3d_pose_lifter_demo.py does: normalised by a box that jitters by 2%, and with the sizes swapped."""
    from mmpose_diffusion.plugin import SHIPPED_CONFIG

    # isort: split
    from mmengine.structures import InstanceData
    from mmpose.apis import extract_pose_sequence, inference_pose_lifter_model, init_model
    from mmpose.structures import PoseDataSample

    model = init_model(SHIPPED_CONFIG, device="cpu", cfg_options={"model.backbone.weights": weights and str(weights)})
    rng = np.random.default_rng(0)

    def lift(clip: Clip) -> Motion:
        history, poses = [], []
        for frame, keypoints in enumerate(clip.keypoints):
            low, high = keypoints.min(0), keypoints.max(0)
            box = np.concatenate([low, high]) + np.tile(high - low, 2) * rng.normal([-0.1, -0.1, 0.1, 0.1], 0.02)
            instances = InstanceData(keypoints=keypoints[None], bboxes=box[None])
            history.append([PoseDataSample(pred_instances=instances, gt_instances=InstanceData(), track_id=0)])
            window = extract_pose_sequence(history, frame, True, model.cfg.test_dataloader.dataset.seq_len)
            (result,) = inference_pose_lifter_model(model, window, True, clip.image_size[::-1], norm_pose_2d=True)
            poses.append(result.pred_instances.keypoints[0])
        return Motion(np.array(poses), clip.fps)

    return lift


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", type=Path, default=Path("data"), help="holds cmu/ and pose2sim/")
    parser.add_argument("--split", choices=["val", "test"], default="test", help="tune on val, which omits Pose2Sim")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--live", action="store_true", help="also the stream and mmpose's demo path: some minutes")
    args = parser.parse_args()
    lifter = Lifter(args.weights)
    measured = read_cmu_benchmark(args.data_root, args.split)
    noisy = [replace(clip, height=None) for clip in measured]

    def lift(clips: list[Clip], lifter: Lifter = lifter) -> list[Motion]:
        return [lifter.lift(clip.keypoints, **clip.arguments) for clip in clips]

    print("| Input | MPJPE | P-MPJPE | MPJAE | Inside `radius90` | Widest / narrowest fifth | Up |")
    print("|---" * 7 + "|")
    conditions = {
        "Clean": [clip.projected() for clip in noisy],
        "Clean, height given": [clip.projected() for clip in measured],
        "Noisy": noisy,
        "Noisy, height given": measured,
        "Noisy, no intrinsics": [replace(clip, camera=None) for clip in noisy],
        "Noisy, rolled by 30°": [rolled(clip) for clip in noisy],
        "Noisy, 10 fps": [resampled(clip, 10) for clip in noisy],
        "Noisy, 120 fps": [resampled(clip, 120) for clip in noisy],
        "Noisy, 20% of joints missing": [hide(clip, clip.missing) for clip in noisy],
        "Noisy, COCO's limbs and nose": [hide(c, H36M.indices("pelvis", "spine", "thorax", "head")) for c in noisy],
    }
    for title, clips in conditions.items():
        row(title, lift(clips), clips)
    sized = [Motion(clip.joints * STANDARD_HEIGHT / (clip.height or STANDARD_HEIGHT), clip.fps) for clip in measured]
    row(f"**Oracle:** the true poses, at {STANDARD_HEIGHT} m", sized, measured)
    rest = [joint for joint in range(len(H36M)) if joint not in LEGS]
    row("Noisy, scored without knees and ankles", lift(noisy), noisy, rest)
    row("The same, with those joints hidden", lift([hide(clip, LEGS) for clip in noisy]), noisy, rest)
    for name in sorted(AGGREGATORS.keys() - {lifter.aggregator}):
        row(f"Noisy, aggregator `{name}`", lift(noisy, Lifter(args.weights, aggregator=name)), noisy)
    if args.split == "test":
        balance = read_balance(args.data_root)
        row("Pose2Sim balance (12 limb joints)", lift(balance), balance, LIMBS, hips=True)
    if args.live:
        row("Noisy, live through `Lifter.stream`", [live(lifter, clip) for clip in noisy], noisy)
        row("Noisy, through mmpose's demo path", list(map(through_mmpose(args.weights), noisy)), noisy)

    motions = lift(measured)
    found, true = (np.concatenate([item.joints[:, 0] for item in items]) for items in (motions, measured))
    share = np.mean(np.linalg.norm(found - true, axis=1) / np.linalg.norm(true, axis=1))
    lengths = [bone_lengths(torch.from_numpy(motion.joints))[:, 1:] for motion in motions]
    deviation = np.mean([float((bones.std(0) / bones.mean(0)).mean()) for bones in lengths])
    print(f"\nNoisy, height given: the root is off by {100 * share:.1f}% of its distance.")
    print(f"A bone's length deviates by {100 * deviation:.2f}% over a clip.")


if __name__ == "__main__":
    main()
