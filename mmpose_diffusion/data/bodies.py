"""Other bodies for the same motion, and landmarks placed on them as different data sets and detectors do."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..geometry.body import bones_to_joints, joints_to_bones
from ..geometry.skeletons import H36M
from ..geometry.transforms import axis_angle_to_matrix, frame_from, mirror
from .corpus import RIG, RIG_PARENTS
from .randomness import Dice

# Metres: (hip width, shoulder width), then (up, forward) from the mid-shoulder for the pelvis, spine, thorax, nose
# and head. The first two rows are measured; the detectors' rows are estimates.
_CONVENTIONS = 1e-3 * torch.tensor(
    [
        [[264, 330], [-450, 0], [-198, -28], [48, 9], [115, 93], [225, 83]],  # Human3.6M
        [[224, 258], [-409, 0], [-203, -26], [30, -5], [106, 14], [260, 0]],  # MPI-INF-3DHP
        [[195, 345], [-495, 0], [-245, 0], [35, 0], [150, 115], [290, 15]],  # Halpe, OpenPose
        [[195, 345], [-495, 0], [-245, 0], [0, 0], [150, 115], [185, 95]],  # COCO, converted by mmpose
        [[210, 340], [-480, 0], [-230, -15], [0, 0], [90, 20], [290, 20]],  # MPII
    ]
)
_CONVENTION_ODDS = (0.42, 0.15, 0.25, 0.12, 0.06)
# Where the rig's own joints usually are, in the same terms.
_RIG_SHOULDER_WIDTH, _RIG_HIP_LEVEL = 0.36, -0.499
_RIG_SPINE, _RIG_NECK_BASE, _RIG_UPPER_NECK = torch.tensor([[-0.199, -0.014], [0.046, 0.004], [0.122, 0.006]])
_RIG_HEAD_TILT = math.radians(12)

# For each rig bone: the group that shares a change of length, and how far its direction is bent, in degrees.
_LENGTH_GROUPS = [0, 0, 1, 1, 2, 3, 4, 2, 3, 4, 5, 6, 7, 5, 6, 7]
_BEND_DEGREES = torch.tensor([0.0, 2, 4, 7, 3, 6, 8, 3, 6, 8, 0, 2.5, 3, 0, 2.5, 3])
_SHARE_OF_HEIGHT = torch.tensor([0.33, 0.12, 0, 0, 0, 0, 0.27, 0.28])
_ARMS = RIG.indices("left_elbow", "left_wrist", "right_elbow", "right_wrist")
_TRUNK_LANDMARKS = H36M.indices("spine", "thorax", "nose", "head")


def vary_bodies(rig: Tensor, dice: Dice) -> Tensor:
    """Mirror windows (N, frames, rig joints, 3), change their proportions and posture, and swap some arms."""
    rig = torch.where(dice.chance(0.5, 1, 1, 1), mirror(rig, RIG.mirror), rig)
    bones = joints_to_bones(rig, RIG_PARENTS)

    chest = frame_from(rig[:, :, 2] - rig[:, :, 0], rig[:, :, 4] - rig[:, :, 7])
    borrowed = (bones[:, :, _ARMS] @ chest.mT).roll(1, 0) @ chest
    bones[:, :, _ARMS] = torch.where(dice.chance(0.15, 1, 1, 1), borrowed, bones[:, :, _ARMS])

    # A habit of posture turns with the body, and is much alike on both sides. An axis mirrors with a change of sign.
    habit = dice.normal(1, len(RIG), 3)
    habit = (habit - dice.uniform(0, 1, 1, 1, 1).sqrt() * mirror(habit, RIG.mirror)) * 0.8
    bend = habit * torch.deg2rad(_BEND_DEGREES)[:, None] * dice.uniform(0, 1.3, 1, 1, 1) @ chest
    bones = normalize(bones + torch.linalg.cross(bend, bones), dim=-1) * bones.norm(dim=-1)[..., None]

    stretch = (dice.normal(8) * torch.tensor([0.04, 0.08, 0.05, 0.045, 0.06, 0.03, 0.03, 0.03])).exp()
    # CMU's forearms are about 18 cm long, where detectors and other data sets see about 25.
    stretch[:, 4] *= torch.where(dice.chance(0.4), 1.0, dice.uniform(1.1, 1.45))
    stretch = stretch / (stretch @ _SHARE_OF_HEIGHT)[:, None]
    stretch = stretch[:, _LENGTH_GROUPS] * (1 + 0.008 * dice.normal(len(RIG)))
    return rig[:, :, :1] + bones_to_joints(bones * stretch[:, None, :, None], RIG_PARENTS)


def place_landmarks(rig: Tensor, dice: Dice, detected: Tensor) -> Tensor:
    """Human3.6M-order joints (N, frames, 17, 3) under a random convention for each window.

    Joints that `detected` (N, 17) rules out follow the Human3.6M convention, since nothing tells of another.
    """
    first, second = (_CONVENTIONS[dice.choice(_CONVENTION_ODDS)] for _ in range(2))
    layout = torch.lerp(first, second, 0.6 * dice.uniform(0, 1, 1, 1) ** 2) + 0.008 * dice.normal(6, 2)
    layout[:, 2:] = torch.where(detected[:, _TRUNK_LANDMARKS, None], layout[:, 2:], _CONVENTIONS[0, 2:])
    widths, pelvis_at, spine_at, thorax_at, nose_at, head_at = layout[:, None].unbind(2)
    root, chest, neck, crown, l_shoulder, l_elbow, l_wrist, r_shoulder, r_elbow, r_wrist, *legs = rig.unbind(2)
    l_hip, l_knee, l_ankle, r_hip, r_knee, r_ankle = legs

    mid_shoulder, mid_hip = (l_shoulder + r_shoulder) / 2, (l_hip + r_hip) / 2
    upper = frame_from(mid_shoulder - mid_hip, l_shoulder - r_shoulder)
    lower = frame_from(mid_shoulder - mid_hip, l_hip - r_hip)
    skull = frame_from(crown - neck, l_shoulder - r_shoulder)
    skull = axis_angle_to_matrix(torch.tensor([_RIG_HEAD_TILT, 0, 0])) @ skull
    glance = dice.drift(dice.log_uniform(8, 40), rig.shape[1], 1) * dice.uniform(-0.2, 0.45, 1, 1).clamp(min=0)
    skull = axis_angle_to_matrix(glance * torch.tensor([0, 1.0, 0])) @ skull

    def offset(frame: Tensor, up_forward: Tensor) -> Tensor:
        return (up_forward[..., None] * frame[:, :, 1:]).sum(2)

    pelvis = mid_hip + offset(lower, pelvis_at - torch.tensor([_RIG_HIP_LEVEL, 0]))
    half_hips = normalize(l_hip - r_hip, dim=-1) * widths[..., :1] / 2
    half_shoulders = (l_shoulder - r_shoulder) / 2 * widths[..., 1:] / _RIG_SHOULDER_WIDTH
    spine = torch.lerp(root, chest, 0.62) + offset((upper + lower) / 2, spine_at - _RIG_SPINE)
    neck_base = torch.lerp(chest, neck, 0.6) - offset(upper, _RIG_NECK_BASE)
    thorax = torch.lerp(mid_shoulder, neck_base, dice.uniform(-0.3, 1, 1, 1).clamp(min=0)) + offset(upper, thorax_at)
    nose, head = (neck + offset(skull, at - _RIG_UPPER_NECK) for at in (nose_at, head_at))
    joints = torch.stack(
        [
            *(pelvis, pelvis - half_hips, r_knee, r_ankle, pelvis + half_hips, l_knee, l_ankle),
            *(spine, thorax, nose, head),
            *(mid_shoulder + half_shoulders, l_elbow, l_wrist, mid_shoulder - half_shoulders, r_elbow, r_wrist),
        ],
        2,
    )
    # Fitted skeletons have rigid bones; landmarks on the skin do not.
    bones = joints_to_bones(joints)
    rigid = normalize(bones, dim=-1) * bones.norm(dim=-1, keepdim=True).mean(1, keepdim=True)
    return pelvis[:, :, None] + bones_to_joints(torch.lerp(bones, rigid, dice.uniform(-1, 2, 1, 1, 1).clamp(0, 1)))
