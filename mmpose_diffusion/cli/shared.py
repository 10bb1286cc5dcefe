"""Flags and messages that several verbs have."""

import argparse
import sys
from pathlib import Path


def say(message: str) -> None:
    print(message, file=sys.stderr)


def add_output_flags(parser: argparse.ArgumentParser) -> None:
    formats = ".npz, .npy, .json, .csv, .bvh, .trc, .html or .mp4; may be repeated"
    parser.add_argument("-o", "--output", type=Path, action="append", required=True, metavar="OUT", help=formats)
    parser.add_argument("--fps", type=float, help="the frame rate (default: the input's, or 30)")


def add_model_flags(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("model")
    group.add_argument("--weights", type=Path, metavar="FILE", help="a .safetensors file (default: the shipped one)")
    group.add_argument("--steps", type=int, metavar="K", help="sampler steps")
    group.add_argument("--precision", default="auto", help="auto (default), float32, bfloat16, float16 or fast")
    group.add_argument("--device", help="such as cpu or cuda:1 (default: CUDA where there is one)")
    group.add_argument("--seed", type=int, default=0)
    return group
