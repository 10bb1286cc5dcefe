"""Lift a video, or a file of 2D keypoints, to 3D."""

import argparse
from pathlib import Path

from .shared import add_model_flags, add_output_flags, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a video; .json, .npz or .npy keypoints; or an OpenPose folder")
    add_output_flags(parser)
    parser.add_argument("--image-size", type=int, nargs=2, metavar=("W", "H"), help="in pixels")
    parser.add_argument(
        "--video", type=Path, help="the keypoints' video: gives the size, the rate and an .mp4's picture"
    )
    parser.add_argument("--skeleton", metavar="NAME", help="coco, h36m, halpe26, body25, body25b, mediapipe, ...")
    parser.add_argument("--camera", type=Path, metavar="FILE", help="Pose2Sim or Anipose .toml, or OpenCV .yaml")
    parser.add_argument("--camera-name", metavar="NAME", help="which of the file's cameras")
    parser.add_argument("--height", type=float, metavar="M", help="the person's, in metres (default: 1.72)")
    parser.add_argument(
        "--person-height",
        nargs=2,
        action="append",
        default=[],
        metavar=("ID", "M"),
        help="one track's height, in place of --height; give it once for each",
    )
    parser.add_argument("--person", type=int, metavar="ID", help="lift only this track")
    parser.add_argument("--refine", action="store_true", help="pass the result through the shipped refiner")

    model = add_model_flags(parser)
    model.add_argument("--hypotheses", type=int, metavar="H")
    model.add_argument("--aggregator", help="mean (default), jpma, pose_jpma or coherent_jpma")

    detector = parser.add_argument_group("2D poses for a video, as in mmpose's inferencer")
    detector.add_argument("--pose2d", default="human", help="an alias, a model's name or a config (default: human)")
    detector.add_argument("--pose2d-weights", metavar="FILE")
    detector.add_argument("--det-model", help="the person detector, or whole_image for none")
    detector.add_argument("--det-weights", metavar="FILE")
    detector.add_argument(
        "--det-cat-ids", type=int, nargs="+", metavar="ID", help="the detector's classes of people (default: 0)"
    )
    detector.add_argument("--bbox-thr", type=float, metavar="T")
    detector.add_argument("--nms-thr", type=float, metavar="T")
    detector.add_argument("--save-2d", type=Path, metavar="FILE.json", help="keep the keypoints, to lift them again")


def _heights(pairs: list[list[str]]) -> dict[int, float]:
    try:
        return {int(track_id): float(height) for track_id, height in pairs}
    except ValueError as error:
        raise ValueError("--person-height takes a track's id and then metres, such as 0 1.8") from error


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ..inference.lifter import Lifter
    from ..inference.refiner import Refiner
    from ..inference.tracking import track_people
    from ..io.writers import check_output, check_scene_size, write_scene
    from ..tracks import with_heights
    from ..viewer.page import HYPOTHESIS_FRAMES_SHOWN
    from .sources import gather_input

    inputs = [args.input, args.video, args.camera, args.weights]
    for output in args.output:
        check_output(output, inputs)
    if args.save_2d:
        check_output(args.save_2d, inputs, [".json"])
        if args.save_2d.resolve() in [output.resolve() for output in args.output]:
            raise ValueError(f"{args.save_2d} is named both for the keypoints and for the result")
    heights = _heights(args.person_height)
    runtime = {"precision": args.precision, "device": args.device, "seed": args.seed}
    lifter = Lifter(args.weights, hypotheses=args.hypotheses, steps=args.steps, aggregator=args.aggregator, **runtime)

    detections, footage, video = gather_input(args)
    tracks, strays = track_people(detections, footage.skeleton, footage.fps, footage.image_size)
    spans = [f"{t.track_id} (frames {t.start}-{t.start + len(t.keypoints) - 1})" for t in tracks[:20]]
    say(f"People: {', '.join(spans)}{f' and {len(tracks) - 20} more' if tracks[20:] else ''}")
    if strays:
        say(f"Dropped {strays} stray detection{'s' * (strays > 1)}")
    tracks = with_heights(tracks, heights)
    if args.person is not None:
        tracks = [track for track in tracks if track.track_id == args.person]
        if not tracks:
            raise ValueError(f"there is no person {args.person}")
    check_scene_size(args.output, len(tracks), detections.frame_count)

    viewed = any(output.suffix.lower() == ".html" for output in args.output) and not args.refine
    keep_hypotheses = viewed and sum(len(track.keypoints) for track in tracks) <= HYPOTHESIS_FRAMES_SHOWN
    progress = tqdm(tracks, "Lifting", unit="person", disable=None, leave=False)
    scene = lifter.lift_tracks(progress, detections.frame_count, footage, keep_hypotheses)
    if args.refine:
        scene = Refiner(**runtime).refine_scene(scene)
    for output in args.output:
        say(f"Wrote {', '.join(map(str, write_scene(output, scene, tracks, video)))}")
