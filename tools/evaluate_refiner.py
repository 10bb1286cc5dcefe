"""Print the shipped refiner's table: against tuned filters and a SmoothNet, on a single-frame lifter's output."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy.interpolate import CubicSpline

from mmpose_diffusion import Lifter, Refiner
from mmpose_diffusion.data.predictions import read_predictions
from mmpose_diffusion.data.refining_batches import ErrorLibrary
from mmpose_diffusion.evaluation.benchmarks import Clip, pooled_errors, read_cmu_benchmark
from mmpose_diffusion.evaluation.smoothers import FILTERS, FPS, Smoother, SmoothNet

GAP_FRAMES, GAP_EVERY = FPS // 2, 2 * FPS


def lifted(lifter: Lifter, clips: list[Clip]) -> list[np.ndarray]:
    joints = [lifter.lift(clip.keypoints, **replace(clip, height=None).arguments).joints for clip in clips]
    return [poses - poses[:, :1] for poses in joints]


def mpjpe(results: list[np.ndarray], clips: list[Clip]) -> float:
    return float(pooled_errors(results, clips, measures=["MPJPE"])["MPJPE"].mean())


def row(title: str, results: list[np.ndarray], clips: list[Clip]) -> None:
    fast = [index for index, clip in enumerate(clips) if clip.full_rate]
    mpjae = pooled_errors([results[i] for i in fast], [clips[i] for i in fast], measures=["MPJAE"])["MPJAE"].mean()
    print(f"| {title} | {mpjpe(results, clips):.1f} | {mpjae:.2f} |", flush=True)


def smoothnet(weights: Path, predictions: Path) -> Smoother:
    torch.manual_seed(0)
    network = SmoothNet()
    if weights.is_file():
        network.load_state_dict(load_file(weights))
    else:
        videos = [video for folder in sorted(predictions.glob("train*")) for video in read_predictions(folder, 0, FPS)]
        network.fit(ErrorLibrary(videos), steps=3000)
        weights.parent.mkdir(parents=True, exist_ok=True)
        save_file(network.state_dict(), weights)
    return network.smooth


def gap_errors(refine: Smoother, inputs: list[np.ndarray], truths: list[np.ndarray]) -> str:
    ours, cubic = [], []
    for poses, truth in zip(inputs, truths, strict=True):
        time = np.arange(len(poses))
        gap = (
            ((time - FPS) % GAP_EVERY < GAP_FRAMES)
            & (time >= FPS)
            & ((time - FPS) // GAP_EVERY * GAP_EVERY + 2 * FPS < len(poses))
        )
        ours.append((refine(np.where(gap[:, None, None], np.nan, poses)) - truth)[gap])
        cubic.append(CubicSpline(time[~gap], poses[~gap])(time[gap]) - truth[gap])
    errors = [1000 * np.linalg.norm(np.concatenate(misses), axis=-1).mean() for misses in (ours, cubic)]
    return "{:.1f} mm, against {:.1f} for a cubic spline".format(*errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lifter", type=Path, help="the converted weights of configs/frame_mixste_cmu.py")
    parser.add_argument("--data-root", type=Path, default=Path("data"), help="holds cmu/")
    parser.add_argument("--predictions", type=Path, default=Path("data/predictions"), help="to train the SmoothNet on")
    parser.add_argument(
        "--smoothnet", type=Path, default=Path("work_dirs/smoothnet.safetensors"), help="made if absent"
    )
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--weights", type=Path)
    args = parser.parse_args()
    refine, lifter = partial(Refiner(args.weights).refine, fps=FPS), Lifter(args.lifter)
    val, clips = (read_cmu_benchmark(args.data_root, split) for split in ("val", args.split))
    val_inputs, inputs = lifted(lifter, val), lifted(lifter, clips)

    print("| Method | MPJPE | MPJAE, full-rate clips |\n|---|---|---|")
    row("Input: a single-frame lifter", inputs, clips)
    rivals = {
        name: min(settings, key=lambda smoother: mpjpe(list(map(smoother, val_inputs)), val))
        for name, settings in FILTERS.items()
    }
    rivals |= {"SmoothNet": smoothnet(args.smoothnet, args.predictions), "Refiner": refine}
    for name, smoother in rivals.items():
        row(name, list(map(smoother, inputs)), clips)
    own = lifted(Lifter(hypotheses=1), clips)
    row("Input: the shipped lifter", own, clips)
    row("The shipped lifter, refined", list(map(refine, own)), clips)

    truths = [clip.joints - clip.joints[:, :1] for clip in clips]
    refined = list(map(refine, truths))
    fast = [index for index, clip in enumerate(clips) if clip.full_rate]
    moved = np.concatenate([(result - truth)[1:-1] for result, truth in zip(refined, truths, strict=True)])
    velocity = np.concatenate([(truth[2:] - truth[:-2]) / 2 for truth in truths])
    kept = [
        np.linalg.norm(np.concatenate([np.diff(poses[i], 2, 0) for i in fast]), axis=-1).mean()
        for poses in (refined, truths)
    ]
    lag = -1000 / FPS * (moved * velocity).sum() / (velocity**2).sum()
    print(f"\nClean motion is moved by {mpjpe(refined, clips):.1f} mm, with a lag of {lag:.2f} ms.")
    print(f"On the full-rate clips it keeps {100 * kept[0] / kept[1]:.0f}% of its acceleration.")
    print(f"Half-second gaps in clean motion: {gap_errors(refine, truths, truths)}.")
    print(f"Half-second gaps in the single-frame lifter's output: {gap_errors(refine, inputs, truths)}.")


if __name__ == "__main__":
    main()
