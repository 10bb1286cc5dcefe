"""COCO's keypoint results, which AlphaPose writes too: one record for each person in each image."""

from typing import Any

from ..tracks import Detections
from .rows import frame_array, frame_number, split_triples


def detections_from_records(records: list[dict[str, Any]]) -> Detections:
    """The frame is the number in `image_id`."""
    numbers = {label: frame_number(label) for label in {record["image_id"] for record in records}}
    if len({*numbers.values()}) < len(numbers):
        raise ValueError("different images have the same frame number; keep one video in a file")
    frames = frame_array([numbers[record["image_id"]] for record in records])
    return Detections(frames, *split_triples([record["keypoints"] for record in records]), int(frames.max()) + 1)
