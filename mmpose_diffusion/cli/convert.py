"""Turn a checkpoint of D3DP's authors, or of tools/train.py, into a weights file."""

import argparse
from pathlib import Path

from .shared import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.safetensors")
    parser.add_argument("--preset", choices=["h36m", "3dhp", "wild"], help="which of the authors' checkpoints it is")
    parser.add_argument("--radius-scale", type=float, metavar="S", help="the factor that calibrates radius90")
    parser.add_argument("--half", action="store_true", help="store float16, for a file of half the size")


def run(args: argparse.Namespace) -> None:
    from ..inference.conversion import convert_checkpoint
    from ..io.writers import check_output

    check_output(args.output, [args.checkpoint], [".safetensors"])
    spec = convert_checkpoint(args.checkpoint, args.output, args.preset, args.radius_scale, args.half)
    say(f"Wrote {args.output}: {spec.denoiser['type']}, from {spec.input_skeleton} to {spec.output_skeleton} joints")
