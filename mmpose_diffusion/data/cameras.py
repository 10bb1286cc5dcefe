"""Simulated cameras."""

import math

import torch
from torch import Tensor

from ..geometry.transforms import axis_angle_to_matrix
from .randomness import Dice

_NEAREST_JOINT = 1.0
_SECONDS_PER_CUT = 200


def film(world: Tensor, dice: Dice, extreme: float = 0.35) -> tuple[Tensor, Tensor]:
    """Camera-frame joints (N, frames, joints, 3) and the up direction (N, 3), from world joints with y up.

    Each window gets a camera aimed near the person. A share `extreme` is steeply pitched, and as many are rolled;
    some travel with the person.
    """
    pitch = torch.where(dice.chance(extreme), dice.uniform(-20, 65), 9 + 9 * dice.normal())
    roll = torch.where(dice.chance(extreme), dice.uniform(-40, 40), 2 * dice.normal())
    x, y, z = torch.eye(3)
    rotation = (
        axis_angle_to_matrix(torch.deg2rad(roll)[:, None] * z)
        @ axis_angle_to_matrix(torch.deg2rad(pitch + 180)[:, None] * x)
        @ axis_angle_to_matrix(dice.uniform(-math.pi, math.pi, 1) * y)
    )
    path = world[:, :, :1] - world[:, :, :1].mean(1, keepdim=True)
    following = dice.chance(0.2, 1, 1, 1) * dice.uniform(0.6, 1.1, 1, 1, 1) * (x + z)
    joints = (world - world[:, :, :1] + path * (1 - following)) @ rotation[:, None].mT
    # Far enough that no joint comes too near, or lies more than about 50 degrees off the axis.
    needed = (0.85 * joints[..., :2].norm(dim=-1)).clamp(min=_NEAREST_JOINT) - joints[..., 2]
    distance = torch.maximum((math.log(4.8) + 0.45 * dice.normal()).exp(), needed.amax((1, 2)))
    position = distance[:, None] * (z + 0.08 * dice.normal(3) * (x + y))
    return joints + position[:, None, None], rotation[..., 1]


def move_camera(joints: Tensor, up: Tensor, dice: Dice, fps: float) -> tuple[Tensor, Tensor]:
    """What `film` gave, with an up direction (N, frames, 3) for each frame.

    Some cameras slowly tilt, roll and circle; some people come from afar or leave; and some videos have a cut.
    """
    frames, roots = joints.shape[1], joints[:, :, :1]
    seconds = (torch.arange(frames) / fps)[:, None]

    def sway(channels: int) -> Tensor:
        phase = seconds * dice.log_uniform(0.1, 0.6, 1, channels) + dice.uniform(0, 2 * math.pi, 1, channels)
        return phase.sin()

    # About as many cuts for each second, whatever the window's length.
    cut = dice.chance(frames / fps / _SECONDS_PER_CUT, 1, 1) & (seconds > dice.uniform(0, 1, 1, 1) * seconds[-1])
    angles = dice.chance(0.15, 1, 1) * dice.uniform(0, 0.3, 1, 3) * sway(3) + cut * 0.12 * dice.normal(1, 3)
    heading = cut * dice.uniform(-math.pi, math.pi, 1, 1) * up[:, None]
    turn = axis_angle_to_matrix(angles) @ axis_angle_to_matrix(heading)
    farther = dice.chance(0.15, 1, 1) * dice.uniform(0, 1, 1, 1) * (1 + sway(1))
    farther = farther + (cut ^ dice.chance(0.5, 1, 1)) * cut.any(1, keepdim=True) * dice.uniform(0, 1, 1, 1)
    moved = (joints - roots) @ turn.mT + roots * farther.exp()[..., None]
    # A turn must not swing a limb into the camera.
    moved[..., 2] += (_NEAREST_JOINT - moved[..., 2].amin((1, 2), keepdim=True)).clamp(min=0)
    return moved, (up[:, None, None] @ turn.mT)[:, :, 0]
