"""Input: keypoints as a file or a detector gives them, and sorted into people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from .geometry.camera import Camera
from .limits import MAX_FRAMES, check_height, check_limit


@dataclass(frozen=True)
class Detections:
    """Everyone who was detected in a video, one row for each person in each frame, and what the source states."""

    frames: np.ndarray
    """(rows,): counted from 0."""
    keypoints: np.ndarray
    """(rows, joints, 2) pixels; or (rows, joints, 3) metres."""
    scores: np.ndarray
    """(rows, joints); 0 where a joint was not seen."""
    frame_count: int
    track_ids: np.ndarray | None = None
    """(rows,): given only where the source has told people apart."""
    whole_image: np.ndarray | None = None
    """(rows, 2): where a row's box starts at the origin and has a score of 1, its far corner; otherwise NaN."""
    skeleton: str | None = None
    fps: float | None = None
    image_size: tuple[int, int] | None = None
    camera: Camera | None = None
    likely_skeleton: str | None = None
    """Where the source names none, but its format has only one usual layout of that many joints."""
    radius90: np.ndarray | None = None
    """(rows, joints), in this package's own 3D results."""

    def __post_init__(self) -> None:
        check_limit("frames", self.frame_count, MAX_FRAMES)
        if not len(self.frames):
            raise ValueError("there are no people in the input")


@dataclass(frozen=True)
class Track:
    """One person, from frame `start` to their last sighting."""

    track_id: int
    start: int
    keypoints: np.ndarray
    """(frames, joints, coordinates); NaN in frames without a detection."""
    scores: np.ndarray
    """(frames, joints)."""
    height: float | None = None
    """Metres, where it was given for this person alone."""


def with_heights(tracks: list[Track], heights: Mapping[int, float]) -> list[Track]:
    """`heights` maps track ids to metres."""
    ids = {track.track_id for track in tracks}
    for track_id, height in heights.items():
        if track_id not in ids:
            raise ValueError(f"a height is given for person {track_id!r}, who is not among the tracks")
        check_height(height)
    return [replace(track, height=heights.get(track.track_id)) for track in tracks]
