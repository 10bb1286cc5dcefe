"""Export the lifter's network and sampler to ONNX."""

import argparse
from pathlib import Path

from .shared import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.onnx")
    parser.add_argument("--weights", type=Path, metavar="FILE", help="a RayLifter (default: the shipped one)")
    parser.add_argument("--hypotheses", type=int, metavar="H")
    parser.add_argument("--steps", type=int, metavar="K")


def run(args: argparse.Namespace) -> None:
    from ..inference.export import export_onnx
    from ..inference.lifter import Lifter
    from ..io.writers import check_output

    check_output(args.output, [args.weights], [".onnx"])
    lifter = Lifter(args.weights, hypotheses=args.hypotheses, steps=args.steps, precision="float32", device="cpu")
    export_onnx(lifter, args.output)
    say(f"Wrote {args.output}")
