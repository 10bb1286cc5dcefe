"""What the readers of per-person records share."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..limits import MAX_FRAMES, check_limit


def frame_number(label: Any) -> int:
    """A whole number, or the last number in a file's name."""
    if isinstance(label, str) and (numbers := re.findall(r"\d+", re.sub(r"\.[A-Za-z]\w*$", "", label))):
        label = int(numbers[-1])
    if not isinstance(label, int | float | np.integer) or label < 0 or label % 1:
        raise ValueError(f"{label!r} is not a frame number")
    return int(label)


def frame_array(frames: Sequence[int]) -> np.ndarray:
    check_limit("frames", max(frames, default=0), MAX_FRAMES)
    return np.array(frames, int)


def stack(rows: Sequence[Any], what: str) -> np.ndarray:
    if not rows:
        raise ValueError("there are no people in the input")
    if len({np.shape(row) for row in rows}) > 1:
        raise ValueError(f"the people have different numbers of {what}")
    return np.array(rows, np.float32)


def split_triples(rows: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Flat rows of x, y, score, ... to keypoints and scores."""
    flat = stack(rows, "keypoints")
    if flat.ndim != 2 or flat.shape[1] % 3 or not flat.shape[1]:
        raise ValueError("each person's keypoints must be a flat list of x, y and score")
    triples = flat.reshape(len(flat), -1, 3)
    return triples[..., :2], triples[..., 2]
