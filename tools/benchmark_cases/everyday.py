"""The shipped models, and each step around them."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from mmpose_diffusion import Camera, Lifter, Refiner, read_scene, write_scene
from mmpose_diffusion.evaluation.protocols import Prediction, score_video, summarise
from mmpose_diffusion.geometry.skeletons import COCO, convert_joints, get_skeleton
from mmpose_diffusion.inference.aggregation import best_joints, equal_shares, reprojection_errors
from mmpose_diffusion.inference.keypoints import Footage
from mmpose_diffusion.inference.tracking import track_people
from mmpose_diffusion.inference.windows import Windowing
from mmpose_diffusion.io.mmpose_results import write_detections
from mmpose_diffusion.io.readers import read_detections
from mmpose_diffusion.tracks import Detections

from .timing import Case, Sides, Timing, fastest

FIVE_MINUTES, SIZE = 9000, (1768, 2000)
VIDEO: dict[str, Any] = {"skeleton": "coco", "fps": 30, "image_size": SIZE}


def walk(frames: int) -> np.ndarray:
    """The example's walk as COCO keypoints, there and back for as long as needed."""
    example = np.load(Path(__file__).parents[2] / "examples" / "walk.npz")
    points, _ = convert_joints(example["keypoints"], example["scores"], get_skeleton("mediapipe"), COCO)
    points = np.resize(np.concatenate([points, points[::-1]]), (frames, *points.shape[1:]))
    return points + np.random.default_rng(0).normal(size=points.shape).astype(np.float32)


def crowd(frames: int, people: int) -> Detections:
    path = walk(frames + 13 * people) / (1 if people == 1 else 2)
    points = np.stack(
        [path[13 * i : 13 * i + frames] + np.array([800 * (i % 2), 150 * (i // 2)], np.float32) for i in range(people)],
        1,
    )
    rows = points.reshape(-1, 17, 2)
    scores = np.random.default_rng(1).uniform(0.6, 1, rows.shape[:2]).astype(np.float32)
    return Detections(np.arange(frames).repeat(people), rows, scores, frames, **VIDEO)


def peer(name: str, device: torch.device) -> Timing:
    """mmpose's networks alone, in float32 with flipping, over a whole clip at once."""
    import mmpose_diffusion.plugin  # noqa: F401

    # isort: split
    from mmpose.models import TCN, DSTFormer

    if name == "VideoPose3D":
        frames, model = FIVE_MINUTES, TCN(34, 1024, num_blocks=4, kernel_sizes=(3,) * 5)
        inputs = torch.randn(1, 34, frames + 242)
    else:
        frames, model, inputs = 243, DSTFormer(3, 512, depth=5, mlp_ratio=2), torch.randn(1, 243, 17, 3)
    model.to(device).eval()
    with torch.inference_mode():
        return Timing(fastest(lambda: [model(sign * inputs.to(device)) for sign in (1, -1)], 2)[0], frames)


def lift(device: torch.device, frames: int = FIVE_MINUTES, **options: Any) -> Timing:
    lifter, keypoints = Lifter(device=device, **options), walk(frames)
    return Timing(fastest(lambda: lifter.lift(keypoints, **VIDEO), 4)[0], frames)


def onnx_runtime() -> Timing:
    """The exported graph alone, on the windows that the lifter would cut."""
    import onnxruntime

    from mmpose_diffusion.inference.export import export_onnx

    lifter = Lifter(precision="float32", device="cpu")
    with TemporaryDirectory() as folder:
        export_onnx(lifter, Path(folder, "lifter.onnx"))
        session = onnxruntime.InferenceSession(Path(folder, "lifter.onnx").read_bytes())
    windows, length = lifter.network.windowing.cut(FIVE_MINUTES // 2).shape
    feed = {"rays": torch.rand(1, length, 17, 4).numpy(), "noise": torch.randn(1, 20, length, 17, 3).numpy()}
    return Timing(fastest(lambda: [session.run(None, feed) for _ in range(windows)], 2)[0], FIVE_MINUTES)


def refine(device: torch.device) -> Timing:
    refiner, joints = Refiner(device=device), Lifter(hypotheses=1).lift(walk(FIVE_MINUTES), **VIDEO).joints
    return Timing(fastest(lambda: refiner.refine(joints, fps=30), 3)[0], FIVE_MINUTES)


def stream(device: torch.device) -> Timing:
    session = Lifter(device=device).stream(**VIDEO)
    times = [fastest(partial(session.push, keypoints), 1)[0] for keypoints in walk(400)][100:]
    return Timing(float(np.median(times)), 1, note=f"the median; 95% within {1000 * np.quantile(times, 0.95):.1f} ms")


def lifter_cases(device: torch.device) -> list[Case]:
    sides: Sides = {
        "mmpose's VideoPose3D-243": partial(peer, "VideoPose3D", device),
        "mmpose's MotionBERT (243 frames)": partial(peer, "MotionBERT", device),
        "`Lifter().lift`, H = 20": partial(lift, device),
        "the same on ten seconds": partial(lift, device, 300),
        "the same in float32": partial(lift, device, precision="float32"),
        "its ONNX graph alone, ONNX Runtime": onnx_runtime,
    }
    others: Sides = {
        "`Refiner().refine`, five minutes": partial(refine, device),
        "`Stream.push`, one frame": partial(stream, device),
    }
    return [Case("Lifting five minutes", sides), Case("Other calls", others, compared=False)]


def command(*arguments: str, frames: int = 0) -> Timing:
    with TemporaryDirectory() as folder:
        if frames:
            # Indented and with boxes, as mmpose writes it.
            with Path(folder, "in.json").open("w") as file:
                for frame, points in enumerate(walk(frames).astype(float)):
                    person = {"keypoints": points.tolist(), "keypoint_scores": (points[:, 1] / 2e3).tolist()}
                    record = {"frame_id": frame, "instances": [{**person, "bbox": [[1, 2, 3, 4]], "bbox_score": 0.9}]}
                    file.write(("," if frame else "[") + json.dumps(record, indent="\t"))
                file.write("]")
        run = partial(subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        return Timing(fastest(run, 1 if frames > FIVE_MINUTES else 4)[0], frames)


def evaluate(frames: int = 500_000, video_frames: int = 2500) -> Timing:
    windowing, camera = (
        Windowing(243),
        Camera(1145, 1144, 512, 515, (-0.2, 0.25, -0.001, -0.001, -0.003), "h36m").to_tensor(),
    )
    indices, truth = windowing.cut(video_frames), 0.3 * torch.randn(video_frames, 17, 3)
    hypotheses = truth[indices][:, None] + 0.03 * torch.randn(len(indices), 20, 243, 17, 3)
    observed = torch.cat([512 + 230 * truth[..., :2], torch.ones(video_frames, 17, 1)], -1)[indices]

    def score() -> Any:
        shares = {
            "P-Agg": equal_shares(hypotheses),
            "J-Agg": best_joints(reprojection_errors(hypotheses, observed, camera)),
        }
        return "action", score_video(
            Prediction(hypotheses, shares, indices, windowing), truth, torch.ones(video_frames, dtype=torch.bool)
        )

    return Timing(fastest(lambda: summarise(score() for _ in range(frames // video_frames)), 1)[0], frames)


def job_cases(device: torch.device) -> list[Case]:
    job = partial(
        command, "-m", "mmpose_diffusion", "lift", "in.json", "-o", "out.npz", "--image-size", *map(str, SIZE)
    )
    processes: Sides = {
        '`python -c "import torch"`': partial(command, "-c", "import torch"),
        "`--help`": partial(command, "-m", "mmpose_diffusion", "--help"),
        "`lift`, ten seconds of JSON": partial(job, frames=300),
        "`lift`, half an hour": partial(job, frames=54_000),
        "`lift`, an hour": partial(job, frames=108_000),
    }
    scoring: Sides = {"500,000 frames, H = 20, JPMA and every metric": evaluate}
    return [Case("Whole processes", processes, compared=False), Case("Evaluation", scoring, compared=False)]


def print_steps() -> None:
    """Milliseconds for each step of `lift`, on short and long input with one person and with twenty."""
    shapes, rows = [(300, 1), (18_000, 1), (300, 20), (1800, 20)], defaultdict(list)
    lifter, refiner, footage = Lifter(), Refiner(), Footage(COCO, 30, SIZE)

    def timed(step: str, work: Callable[..., Any], *arguments: Any) -> Any:
        seconds, result = fastest(partial(work, *arguments), 2)
        rows[step].append(f"{1000 * seconds:,.0f}")
        return result

    for frames, people in shapes:
        with TemporaryDirectory() as name:
            folder, detections = Path(name), crowd(frames, people)
            for source in _write_inputs(folder, detections, people):
                timed(f"Read {source.name}", read_detections, source)
            tracks, _ = timed("Track", track_people, detections, COCO, 30, SIZE)
            scene = timed("**Lift**", lifter.lift_tracks, tracks, frames, footage, False)
            timed("Refine", refiner.refine_scene, scene)
            for suffix in ("npz", "json", "csv", "trc", "bvh", "html"):
                timed(f"Write .{suffix}", write_scene, folder / f"out.{suffix}", scene)
            timed("Read 3D .json", read_scene, folder / "out.json")
            timed(
                "Write .mp4 (the first 60 frames)",
                write_scene,
                folder / "out.mp4",
                replace(scene, frame_count=60),
                tracks,
            )
    print("\n| Milliseconds | " + " | ".join(f"{frames:,} frames x {people}" for frames, people in shapes) + " |")
    print("|---" * (len(shapes) + 1) + "|")
    for step, cells in rows.items():
        print(f"| {step} | {' | '.join(cells)} |", flush=True)


def _write_inputs(folder: Path, detections: Detections, people: int) -> list[Path]:
    paths = [folder / name for name in ("mmpose.json", "alphapose.json", "openpose", "keypoints.npz")]
    write_detections(paths[0], detections)
    flat = np.dstack([detections.keypoints, detections.scores]).reshape(-1, people, 51).astype(float).round(3).tolist()
    paths[1].write_text(
        json.dumps([{"image_id": f"{i}.jpg", "keypoints": row} for i, rows in enumerate(flat) for row in rows])
    )
    paths[2].mkdir()
    for frame, rows in enumerate(flat):
        (paths[2] / f"{frame}.json").write_text(json.dumps({"people": [{"pose_keypoints_2d": row} for row in rows]}))
    np.savez(paths[3], keypoints=detections.keypoints.reshape(-1, people, 17, 2).swapaxes(0, 1))
    return paths
