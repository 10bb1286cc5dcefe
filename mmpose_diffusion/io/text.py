"""The size check that comes before any read, and JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..limits import MAX_FILE_BYTES, check_limit

_ARRAY_KEYS = {"keypoints", "keypoint_scores", "pose_keypoints_2d", "radius90"}


def check_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    size = path.stat().st_size
    if not size:
        raise ValueError("the file is empty")
    check_limit("bytes", size, limit)


def _compact(record: dict[str, Any]) -> dict[str, Any]:
    # As arrays at once, a long file's numbers take a tenth of the memory.
    for key in record.keys() & _ARRAY_KEYS:
        try:
            record[key] = np.array(record[key], np.float32)
        except (ValueError, TypeError, OverflowError):
            raise ValueError(f"a `{key}` entry is not an array of numbers") from None
    return record


def read_json(path: Path) -> Any:
    check_size(path)
    try:
        with np.errstate(over="ignore"):
            return json.loads(path.read_bytes(), object_hook=_compact)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"not valid JSON, or cut off ({error})") from error
