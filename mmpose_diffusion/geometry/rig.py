"""Joint positions to the rotations of a fixed skeleton in a T-pose, with y up, z forward and x to its left."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from .body import bone_lengths
from .skeletons import H36M, H36M_PARENTS
from .smoothing import smooth
from .transforms import frame_from

Vector = tuple[float, float, float]
_TWIST_SECONDS = 0.08


@dataclass(frozen=True)
class Bone:
    """The bone that ends at a joint."""

    name: str
    rest: Vector
    middle: Vector | None = None
    """The middle of its range. Swinging from there, it never nears the opposite pole, where its twist would flip."""
    bend: Vector | None = None
    """Where the next bone bends to, at rest."""


def _side(side: str, x: float) -> dict[str, Bone]:
    name = side.title()
    return {
        f"{side}_hip": Bone(f"{name}HipJoint", (x, 0, 0)),
        f"{side}_knee": Bone(f"{name}UpLeg", (0, -1, 0), (0, -1, 1), (0, 0, -1)),
        f"{side}_ankle": Bone(f"{name}Leg", (0, -1, 0), (0, -1, -2)),
        f"{side}_shoulder": Bone(f"{name}Shoulder", (x, 0, 0)),
        f"{side}_elbow": Bone(f"{name}Arm", (x, 0, 0), (x, -0.4, 0.8), (0, 0, 1)),
        f"{side}_wrist": Bone(f"{name}ForeArm", (x, 0, 0), (x, 0, 2)),
    }


BONES = {
    **_side("left", 1),
    **_side("right", -1),
    "spine": Bone("Spine", (0, 1, 0)),
    "thorax": Bone("Spine1", (0, 1, 0)),
    "nose": Bone("Neck", (0, 0.7, 0.7)),
    "head": Bone("Head", (0, 1, 0)),
}


def _unit(vectors: np.ndarray | Vector) -> np.ndarray:
    return np.divide(vectors, np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def _swing(source: np.ndarray, target: np.ndarray) -> Rotation:
    """The least rotation between unit vectors."""
    return Rotation.from_quat(
        np.concatenate([np.cross(source, target), 1 + 1e-9 + (source * target).sum(-1)[..., None]], -1)
    )


def _compose(outer: Rotation, inner: Rotation) -> Rotation:
    """`outer * inner`, which takes several times as long in SciPy."""
    (x, y, z, w), (i, j, k, r) = outer.as_quat().T, inner.as_quat().T
    vector = w * i + x * r + y * k - z * j, w * j + y * r + z * i - x * k, w * k + z * r + x * j - y * i
    return Rotation.from_quat(np.stack([*vector, w * r - x * i - y * j - z * k], -1))


def _twist(frame: Rotation, axis: np.ndarray, usual: np.ndarray, actual: np.ndarray, fps: float) -> Rotation:
    """`frame` turned about its own `axis`, so that `usual` follows `actual` as far as that is well defined."""
    local = frame.apply(actual, inverse=True)
    sine, cosine = local @ np.cross(axis, usual), local @ usual
    angle = np.arctan2(sine, cosine)
    # A straight or over-extended limb says nothing of its twist, which then eases back to none.
    weight = (sine**2 + cosine**2) * np.cos(angle / 2) ** 4
    targets, trust = torch.from_numpy(angle * weight / (weight + 0.005)), torch.from_numpy(weight + 0.005)
    steady = smooth(targets[:, None], trust, 0, 0.1 * (_TWIST_SECONDS * fps) ** 2).numpy()
    return _compose(frame, Rotation.from_rotvec(steady * axis))


def fit_rig(joints: np.ndarray, fps: float) -> tuple[np.ndarray, list[Rotation]]:
    """For poses (frames, 17, 3): each bone's vector at rest (17, 3), and its rotation from its parent bone.

    Entry 0 is the pelvis, whose rotation is from the world.
    """
    joints = joints.astype(float)
    at = dict(zip(H36M.joints, joints.transpose(1, 0, 2), strict=True))
    lengths = bone_lengths(torch.from_numpy(joints)).median(0).values.numpy()
    hips, trunk = at["left_hip"] - at["right_hip"], at["spine"] + at["thorax"] - 2 * at["pelvis"]
    pelvis = frame_from(torch.from_numpy(np.cross(np.cross(hips, trunk), hips)), torch.from_numpy(hips)).mT
    pelvis = pelvis.where(torch.linalg.det(pelvis)[:, None, None] > 0.5, torch.eye(3))
    frames, reached, offsets = [Rotation.from_matrix(pelvis.numpy())], [at["pelvis"]], np.zeros((len(H36M), 3))
    for index, (joint, parent) in enumerate(zip(H36M.joints, H36M_PARENTS, strict=True)):
        if not index:
            continue
        bone = BONES[joint]
        rest, middle = _unit(bone.rest), _unit(bone.middle or bone.rest)
        # Aimed from where the rig's own parent ended, so that errors of length do not add up sideways.
        aim = frames[parent].apply(_unit(at[joint] - reached[parent]), inverse=True)
        frame = _compose(frames[parent], _compose(_swing(middle, aim), _swing(rest, middle)))
        if bone.bend:
            frame = _twist(frame, rest, np.array(bone.bend), _unit(joints[:, index + 1] - at[joint]), fps)
        elif joint == "thorax":
            frame = _twist(frame, rest, np.eye(3)[0], _unit(at["left_shoulder"] - at["right_shoulder"]), fps)
        offsets[index] = rest * lengths[index]
        frames.append(frame)
        reached.append(reached[parent] + frame.apply(offsets[index]))
    turns = [_compose(frames[parent].inv(), frames[j]) for j, parent in enumerate(H36M_PARENTS) if j]
    return offsets, [frames[0], *turns]
