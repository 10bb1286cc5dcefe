"""Choosing the reader for a file, and naming the file in whatever goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..tracks import Detections
from .arrays import read_keypoint_arrays
from .coco_results import detections_from_records
from .mmpose_results import detections_from_json
from .openpose import read_openpose
from .text import read_json


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except KeyError as error:
        raise ValueError(f"{path}: a record lacks the field {error}") from error
    except (TypeError, AttributeError, IndexError, OverflowError) as error:
        raise ValueError(f"{path}: a field has the wrong type or size ({error})") from error


def read_detections(path: str | Path) -> Detections:
    """2D keypoints from mmpose's, AlphaPose's or COCO's JSON, an OpenPose folder, `.npz` or `.npy`."""
    path = Path(path)
    path.stat()
    with reading(path):
        if path.is_dir():
            return read_openpose(path)
        if path.suffix.lower() in (".npz", ".npy"):
            return read_keypoint_arrays(path)
        if path.suffix.lower() != ".json":
            raise ValueError("the input must be a video, .json, .npz, .npy or a folder of OpenPose files")
        document = read_json(path)
        if isinstance(document, dict) and "people" in document:
            return read_openpose(path)
        if isinstance(document, list) and document and "image_id" in document[0]:
            detections = detections_from_records(document)
        elif isinstance(document, list) or (isinstance(document, dict) and "instance_info" in document):
            detections = detections_from_json(document)
        else:
            raise ValueError("not the JSON of mmpose, OpenPose, AlphaPose or COCO results")
        if detections.keypoints.shape[-1] == 3:
            raise ValueError("these are 3D results, not 2D keypoints; did you mean `refine`?")
        if detections.skeleton is None and detections.keypoints.shape[1] == 17:
            # These detectors have no other usual layout of 17 joints.
            return replace(detections, likely_skeleton="coco")
        return detections
