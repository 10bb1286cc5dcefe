"""Named joint layouts, and conversion between them."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np


@dataclass(frozen=True)
class Skeleton:
    """An ordered list of joints. Equal names in two skeletons mean the same body part."""

    name: str
    joints: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.joints)

    def indices(self, *names: str) -> list[int]:
        return [self.joints.index(name) for name in names]

    @property
    def mirror(self) -> list[int]:
        """The permutation that swaps left and right."""
        other = {"left": "right", "right": "left"}
        return self.indices(*(re.sub("^(left|right)", lambda side: other[side[0]], joint) for joint in self.joints))

    @property
    def root(self) -> int:
        return self.joints.index("pelvis")


def _pairs(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


def _chains(sides: str, *parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for side in sides.split() for part in parts)


_ARM = ("shoulder", "elbow", "wrist")
_LEG = ("hip", "knee", "ankle")
_FOOT = ("big_toe", "small_toe", "heel")
_COCO = ("nose", *_pairs("eye", "ear", *_ARM, *_LEG))
_HALPE = (*_COCO, "head", "thorax", "pelvis", *_pairs(*_FOOT))
_FACE_AND_HANDS = (*(f"face_{i}" for i in range(68)), *_chains("left right", *(f"hand_{i}" for i in range(21))))

H36M = Skeleton(
    "h36m", ("pelvis", *_chains("right left", *_LEG), "spine", "thorax", "nose", "head", *_chains("left right", *_ARM))
)
H36M_PARENTS = (-1, 0, 1, 2, 0, 4, 5, 0, 7, 8, 9, 8, 11, 12, 8, 14, 15)
COCO = Skeleton("coco", _COCO)
MPI_INF_3DHP = Skeleton(
    "mpi_inf_3dhp",
    ("head", "thorax", *_chains("right left", *_ARM), *_chains("right left", *_LEG), "pelvis", "spine", "nose"),
)

# fmt: off
SKELETONS = {
    skeleton.name: skeleton
    for skeleton in (
        H36M,
        COCO,
        MPI_INF_3DHP,
        Skeleton("halpe26", _HALPE),
        Skeleton("halpe", (*_HALPE, *_FACE_AND_HANDS)),
        Skeleton("coco_wholebody", (*_COCO, *_chains("left right", *_FOOT), *_FACE_AND_HANDS)),
        Skeleton("aic", (*_chains("right left", *_ARM), *_chains("right left", *_LEG), "head", "thorax")),
        Skeleton("crowdpose", (*_pairs(*_ARM, *_LEG), "head", "thorax")),
        Skeleton("posetrack18", ("nose", "upper_neck", "head", *_COCO[3:])),
        Skeleton("openpose18", (
            "nose", "thorax", *_chains("right left", *_ARM), *_chains("right left", *_LEG),
            "right_eye", "left_eye", "right_ear", "left_ear",
        )),
        Skeleton("body25", (
            "nose", "thorax", *_chains("right left", *_ARM), "pelvis", *_chains("right left", *_LEG),
            "right_eye", "left_eye", "right_ear", "left_ear", *_chains("left right", *_FOOT),
        )),
        Skeleton("body25b", (*_COCO, "upper_neck", "head", *_chains("left right", *_FOOT))),
        Skeleton("mpii", (
            *_chains("right", *_LEG[::-1]), *_chains("left", *_LEG), "pelvis", "thorax", "upper_neck", "head",
            *_chains("right", *_ARM[::-1]), *_chains("left", *_ARM),
        )),
        Skeleton("mediapipe", (
            "nose", *_chains("left right", "eye_inner", "eye", "eye_outer"),
            *_pairs("ear", "mouth", *_ARM, "pinky", "index", "thumb", *_LEG, "heel", "big_toe"),
        )),
    )
}
# fmt: on

_ALIASES = {
    "coco17": "coco",
    "halpe136": "halpe",
    "blazepose": "mediapipe",
    "human36m": "h36m",
    "3dhp": "mpi_inf_3dhp",
    "wholebody": "coco_wholebody",
}

# What stands in for a joint that a layout lacks: the mean of the first group that it has.
_STAND_INS = {"nose": [("upper_neck",)]}
# The same, for networks that cannot be told that a joint is absent. These are mmpose's and MotionBERT's rules.
_APPROXIMATIONS = {
    "pelvis": [_pairs("hip")],
    "thorax": [_pairs("shoulder")],
    "spine": [_pairs("hip", "shoulder")],
    "head": [_pairs("eye")],
}


def get_skeleton(name: str) -> Skeleton:
    """Look a skeleton up, ignoring case and punctuation: "BODY_25B" is "body25b"."""

    def plain(text: str) -> str:
        return re.sub("[^a-z0-9]", "", str(text).lower())

    wanted = plain(_ALIASES.get(plain(name), name))
    for skeleton in SKELETONS.values():
        if plain(skeleton.name) == wanted:
            return skeleton
    raise ValueError(f"unknown skeleton {name!r}; choose from {', '.join(SKELETONS)}")


def convert_joints(
    points: np.ndarray, scores: np.ndarray, source: Skeleton, target: Skeleton, approximate: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Reorder points (..., joints, D) and scores (..., joints). Joints that `source` lacks get a score of 0.

    With `approximate`, they are made from their neighbours instead, or the conversion is refused.
    """
    converted = np.zeros((*points.shape[:-2], len(target), points.shape[-1]), points.dtype)
    converted_scores = np.zeros(converted.shape[:-1], scores.dtype)
    for targets, groups in _conversion(source, target, approximate):
        converted[..., targets, :] = points[..., groups, :].mean(-2)
        converted_scores[..., targets] = scores[..., groups].min(-1)
    return converted, converted_scores


@cache
def _conversion(source: Skeleton, target: Skeleton, approximate: bool) -> list[tuple[list[int], np.ndarray]]:
    """For each size of group: target joints, and the group of source joints (targets, size) that each is made of."""
    stand_ins = _STAND_INS | _APPROXIMATIONS if approximate else _STAND_INS
    by_size: dict[int, dict[int, list[int]]] = {}
    for index, joint in enumerate(target.joints):
        group = next((group for group in [(joint,), *stand_ins.get(joint, [])] if set(group) <= {*source.joints}), None)
        if group:
            by_size.setdefault(len(group), {})[index] = source.indices(*group)
        elif approximate:
            raise ValueError(f"these weights take {target.name} keypoints, and {source.name} has no {joint}")
    return [([*groups], np.array([*groups.values()])) for groups in by_size.values()]
