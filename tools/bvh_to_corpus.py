"""Turn a folder of BVH files into a corpus to train or fine-tune on."""

import argparse
import zlib
from pathlib import Path

import numpy as np

from mmpose_diffusion.data.bvh_clips import read_bvh_clip
from mmpose_diffusion.data.corpus import save_corpus
from mmpose_diffusion.io.writers import check_output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched with its subfolders")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.npz")
    parser.add_argument("--fps", type=float, default=30)
    parser.add_argument("--held-out", type=float, default=0.05, help="the share of clips for val, and as many for test")
    parser.add_argument("--joint", nargs="+", default=[], metavar="OURS=THEIRS", help="such as left_knee=Bip01_L_Calf")
    args = parser.parse_args()
    paths = sorted(path for path in args.folder.rglob("[!.]*") if path.suffix.lower() == ".bvh")
    if not paths:
        parser.error(f"there are no .bvh files in {args.folder}")
    try:
        check_output(args.output, paths, [".npz"])
        clips = [read_bvh_clip(path, args.fps, dict(pair.split("=", 1) for pair in args.joint)) for path in paths]
    except ValueError as error:
        parser.exit(1, f"error: {error}\n")
    names = [path.relative_to(args.folder).with_suffix("").as_posix() for path in paths]
    splits = np.full(len(clips), "train")
    order = np.argsort([zlib.crc32(name.encode()) for name in names])
    held_out = min(int(np.ceil(args.held_out * len(clips))), (len(clips) - 1) // 2)
    splits[order[:held_out]], splits[order[held_out : 2 * held_out]] = "val", "test"
    save_corpus(args.output, clips, args.fps, names, splits.tolist())
    print(f"Wrote {args.output}: {len(clips)} clips, of which {held_out} are val and {held_out} test")


if __name__ == "__main__":
    main()
