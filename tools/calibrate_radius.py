"""Find the --radius-scale at which a lifter's radius90 holds 90% of the joints of held-out motion capture.

The motion is seen through simulated cameras and detectors, and the height is given.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmpose_diffusion import Lifter
from mmpose_diffusion.data.corpus import Corpus
from mmpose_diffusion.data.filmed_corpus import film_corpus
from mmpose_diffusion.data.videos import Video
from mmpose_diffusion.geometry.body import STANDARD_HEIGHT

film_held_out = partial(film_corpus, fps=30, views=4, noise=0.045, longest=20, extreme=0.35, seed=0)


def errors_and_radii(lifter: Lifter, videos: list[Video], scale: float) -> tuple[np.ndarray, np.ndarray]:
    """For every joint but the pelvis, which is the origin."""
    lifter.spec = replace(lifter.spec, radius_scale=scale)
    errors, radii = [], []
    for video in videos:
        view: dict[str, Any] = {"fps": video.fps, "image_size": video.image_size, "camera": video.camera}
        motion = lifter.lift(video.observed, skeleton="h36m", height=STANDARD_HEIGHT, **view)
        assert motion.radius90 is not None
        miss = motion.joints - video.joints.numpy()
        errors.append(np.linalg.norm(miss[:, 1:] - miss[:, :1], axis=-1))
        radii.append(motion.radius90[:, 1:])
    return np.concatenate(errors), np.concatenate(radii)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="from `mmpose-diffusion convert`")
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS", help="only their val split is read")
    args = parser.parse_args()
    try:
        lifter, corpus = Lifter(args.weights, hypotheses=1), Corpus(args.corpora, "val")
    except (ValueError, OSError) as error:
        parser.error(str(error))
    if not lifter.network.predicts_mean:
        parser.error(f"a {lifter.spec.denoiser['type']} predicts no radius")
    videos = list(film_held_out(corpus))
    if not videos:
        parser.error("no clip of the val split lasts a second")
    # The radius is the root of two squares: the network's, which the scale multiplies, and the doubt about size.
    (errors, doubt), (_, whole) = (errors_and_radii(lifter, videos, scale) for scale in (0, 1))
    needed = np.sqrt((errors**2 - doubt**2).clip(min=0) / (whole**2 - doubt**2).clip(min=1e-12))
    print(f"At a scale of 1, {np.mean(errors <= whole):.0%} of the joints in {len(errors):,} frames are inside.")
    print(f"--radius-scale {np.quantile(needed, 0.9):.2f}")


if __name__ == "__main__":
    main()
