"""2D keypoints or a video to metric 3D human motion with error bars."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from . import convert, demo, export, lift, refine


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mmpose-diffusion", description=__doc__)
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")
    for verb in (lift, refine, convert, export, demo):
        subparser = verbs.add_parser(verb.__name__.rpartition(".")[2], help=verb.__doc__, description=verb.__doc__)
        verb.add_arguments(subparser)
        subparser.set_defaults(run=verb.run)
    args = parser.parse_args(argv)
    try:
        args.run(args)
    except (ValueError, OSError, ModuleNotFoundError, MemoryError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print("error:", *(cause or "out of memory").split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
