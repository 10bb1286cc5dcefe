"""Make any estimator's 3D motion smoother and more accurate."""

import argparse
from pathlib import Path

from .shared import add_model_flags, add_output_flags, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="our .npz, an .npy of (frames, 17, 3) metres, or mmpose's 3D .json")
    add_output_flags(parser)
    add_model_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ..inference.refiner import Refiner
    from ..inference.scenes import read_scene
    from ..io.writers import check_output, check_scene_size, write_scene

    for output in args.output:
        check_output(output, [args.input, args.weights])
    refiner = Refiner(args.weights, steps=args.steps, precision=args.precision, device=args.device, seed=args.seed)
    scene = read_scene(args.input, args.fps)
    check_scene_size(args.output, len(scene.people), scene.frame_count)
    if scene.fps_assumed:
        say(f"Frame rate: assumed to be {scene.fps:g} fps (--fps)")
    scene = refiner.refine_scene(scene)
    for output in args.output:
        say(f"Wrote {', '.join(map(str, write_scene(output, scene)))}")
