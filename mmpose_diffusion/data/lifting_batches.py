"""Training batches for the shipped lifter, each simulated afresh."""

import torch
from torch import Tensor

from ..geometry.camera import Camera
from ..geometry.transforms import look_along
from ..networks.conditions import Lens
from ..networks.ray_lifter import BOX_SIDE_RADIANS
from .bodies import place_landmarks, vary_bodies
from .cameras import film, move_camera
from .corpus import Corpus
from .detectors import detect, draw_layouts, hide
from .randomness import Dice

_LENS_ODDS = (0.68, 0.2, 0.12)
# Live use reads only a window's last frame, so that frame carries this share of extra weight.
_NEWEST_FRAME_SHARE = 0.1


def simulate_lifting(corpus: Corpus, dice: Dice, frames: int, fps: float) -> tuple[Tensor, dict[str, Tensor]]:
    """Rays with scores (N, frames, 17, 3), and the truth about them."""
    layouts = draw_layouts(dice)
    rig = vary_bodies(corpus.draw(dice, frames, fps), dice)
    frozen = dice.chance(0.015, 1, 1, 1)
    joints, up = film(place_landmarks(torch.where(frozen, rig[:, :1], rig), dice, layouts), dice)
    joints, up = move_camera(joints, up, dice, fps)
    rays, scores = hide(*detect(joints, dice, fps), dice, fps)
    shake = dice.drift(dice.log_uniform(0.1 * fps, 1.5 * fps), frames, 1, 2) * dice.log_uniform(0.002, 0.03, 1, 1, 1)
    shake = shake * dice.chance(0.15, 1, 1, 1)

    lens = dice.choice(_LENS_ODDS)
    boxed, guessed = (lens.view(-1, 1, 1, 1) == kind for kind in (Lens.BOXED, Lens.GUESSED))
    zoom = torch.where(guessed, (0.3 * dice.normal(1, 1, 1)).clamp(-0.7, 0.7).exp(), 1.0)
    true_centre = joints[:, :, :1, :2] / joints[:, :, :1, 2:]
    shown = torch.where(boxed, _normalise_by_box(rays - true_centre, joints, dice), rays * zoom + shake)
    shown_centre = torch.where(boxed, 0.0, true_centre * zoom + shake)
    # Where in the picture the person really was cannot be known, so the truth is turned to where they are shown.
    turn = look_along(true_centre[:, :, 0]).mT @ look_along(shown_centre[:, :, 0])

    frame_weights = torch.ones(dice.count, frames, 1)
    frame_weights[:, -1] += (frames - 1) * _NEWEST_FRAME_SHARE * (1 + 2 * boxed.view(-1, 1))
    return torch.cat([shown, (scores * layouts[:, None])[..., None]], -1), {
        "poses": (joints - joints[:, :, :1]) @ turn,
        "up": (up[:, :, None] @ turn)[:, :, 0],
        "frame_weights": frame_weights / frame_weights.mean(),
        "camera": Camera(1, 1, 0, 0).to_tensor().expand(dice.count, -1),
        "image_size": torch.ones(dice.count, 2),
        "lens": lens,
    }


def _normalise_by_box(offsets: Tensor, joints: Tensor, dice: Dice) -> Tensor:
    """What mmpose's demos do: scale each frame by the long side of a detector's box, which jitters."""
    rays = joints[..., :2] / joints[..., 2:]
    side = (rays.amax(2, keepdim=True) - rays.amin(2, keepdim=True)).amax(3, keepdim=True)
    side = side * (dice.uniform(0, 0.03, 1, 1, 1) * dice.normal(joints.shape[1], 1, 1)).exp()
    side = torch.where(dice.chance(0.8, 1, 1, 1), side, side.mean(1, keepdim=True))
    return offsets / side * BOX_SIDE_RADIANS
