"""Run one of mmpose's own demo scripts, unmodified, with the plug-in loaded."""

import argparse
import runpy
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", help="such as body3d_pose_lifter_demo or inferencer_demo")
    parser.add_argument(
        "arguments",
        nargs=argparse.REMAINDER,
        help="the script's own. @config and @weights name the shipped lifter's, and @mmpose/ the folder that holds "
        "mmpose's configs/ and demo/",
    )


def run(args: argparse.Namespace) -> None:
    from ..plugin import SHIPPED_CONFIG, SHIPPED_WEIGHTS

    home = Path(sys.modules["mmpose"].__path__[0], ".mim")
    scripts = {path.stem: path for path in (home / "demo").glob("*.py")}
    script = scripts.get(args.script.removesuffix(".py"))
    if script is None:
        raise ValueError(f"mmpose has no demo {args.script}; choose from {', '.join(sorted(scripts))}")
    names = {"@config": SHIPPED_CONFIG, "@weights": SHIPPED_WEIGHTS}
    sys.argv = [str(script), *(names.get(word, word.replace("@mmpose/", f"{home}/")) for word in args.arguments)]
    runpy.run_path(str(script), run_name="__main__")
