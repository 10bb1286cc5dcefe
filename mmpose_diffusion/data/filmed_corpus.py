"""Motion capture as videos: each clip seen through fixed simulated cameras, by a simulated detector."""

from collections.abc import Iterator

import torch

from ..geometry.camera import Camera
from .bodies import place_landmarks, vary_bodies
from .cameras import film
from .corpus import Corpus
from .detectors import detect
from .randomness import Dice
from .videos import Video

_IMAGE_SIZE = (1000, 1000)
_CAMERA = Camera(1100, 1100, 500, 500)
_SHORTEST_SECONDS = 1.0


def film_corpus(
    corpus: Corpus, fps: float, views: int, noise: float, longest: float, extreme: float, seed: int
) -> Iterator[Video]:
    """`views` videos of each stretch of up to `longest` seconds. `noise` is the worst detector's error in metres."""
    lens = _CAMERA.to_tensor()
    for clip, (name, duration) in enumerate(zip(corpus.names, corpus.durations.tolist(), strict=True)):
        for part, seconds in enumerate(torch.arange(0, duration, 1 / fps).split(round(longest * fps))):
            if len(seconds) < _SHORTEST_SECONDS * fps:
                continue
            dice = Dice(hash((seed, clip, part)), views)
            rig = corpus.at(torch.tensor([clip]), seconds[None]).expand(views, -1, -1, -1)
            world = place_landmarks(vary_bodies(rig, dice), dice, torch.ones(views, 17, dtype=torch.bool))
            joints, _ = film(world, dice, extreme)
            pixels = detect(joints, dice, fps, noise)[0] * lens[:2] + lens[2:4]
            for view in range(views):
                label = f"{name}.{clip}.{part}.{view}"
                yield Video(label, name.split("_")[0], pixels[view], joints[view], fps, _CAMERA, _IMAGE_SIZE)
