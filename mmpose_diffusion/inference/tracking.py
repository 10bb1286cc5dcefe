"""Sorting detections into people."""

import numpy as np

from ..geometry.skeletons import H36M, Skeleton
from ..limits import MAX_PEOPLE, MAX_PEOPLE_IN_A_FRAME, MAX_PERSON_FRAMES, check_limit
from ..tracks import Detections, Track

_LONGEST_ABSENCE_SECONDS = 1.5
_SHORTEST_TRACK_SECONDS = 0.25
_FEWEST_JOINTS = 3
# How far from where they were expected a person may be found, in body sizes: at once, and for each second unseen.
_REACH, _REACH_PER_SECOND = 0.45, 1.0
_VELOCITY_SECONDS = 0.2


def track_people(
    detections: Detections,
    skeleton: Skeleton,
    fps: float,
    image_size: tuple[int, int] | None = None,
    drop_strays: bool = True,
) -> tuple[list[Track], int]:
    """Everyone's track, and the number of stray detections that were dropped."""
    if detections.keypoints.shape[1] != len(skeleton):
        raise ValueError(
            f"the keypoints have {detections.keypoints.shape[1]} joints, and the {skeleton.name} skeleton has "
            f"{len(skeleton)}"
        )
    if np.isinf(detections.keypoints).any() or np.isinf(detections.scores).any():
        raise ValueError("the keypoints or scores hold infinities")
    if detections.track_ids is not None:
        rows, ids = np.arange(len(detections.frames)), detections.track_ids
    else:
        body = [index for index, joint in enumerate(skeleton.joints) if joint in H36M.joints]
        points = detections.keypoints[:, body]
        seen = (detections.scores[:, body] > 0) & ~np.isnan(points).any(-1) & points.any(-1)
        usable = (seen.sum(1) >= _FEWEST_JOINTS) & ~_is_whole_image(detections, image_size)
        rows = np.flatnonzero(usable)[np.argsort(detections.frames[usable], kind="stable")]
        ids = _follow(detections.frames[rows], np.where(seen[..., None], points, 0)[rows], seen[rows], fps)
        lasting = np.bincount(ids)[ids] >= drop_strays * min(_SHORTEST_TRACK_SECONDS * fps, detections.frame_count / 2)
        rows, ids = rows[lasting], np.unique(ids[lasting], return_inverse=True)[1]
    if not len(rows):
        why = "stray or empty"
        if _is_whole_image(detections, image_size).all():
            why = "the whole image, which means nobody; if mmpose had no detector, add --det-model whole_image"
        raise ValueError(f"there are no people in the input: all {len(detections.frames)} detections are {why}")
    return _gather(detections, rows, ids), len(detections.frames) - len(rows)


def _is_whole_image(detections: Detections, image_size: tuple[int, int] | None) -> np.ndarray:
    """mmpose reports the whole image as a person when its detector finds nobody, or when it runs without one."""
    if detections.whole_image is None or image_size is None:
        return np.zeros(len(detections.frames), bool)
    return (np.abs(detections.whole_image - image_size) <= 1).all(1)


def _follow(frames: np.ndarray, points: np.ndarray, seen: np.ndarray, fps: float) -> np.ndarray:
    """An id for each row: the assignment, frame by frame, nearest to where each person was heading."""
    ids = np.zeros(len(frames), int)
    if not len(frames):
        return ids
    weights = seen.astype(np.float32)
    sizes = np.where(seen[..., None], points, -np.inf).max(1) - np.where(seen[..., None], points, np.inf).min(1)
    sizes = np.maximum(sizes.max(1), 1e-6)
    starts = np.flatnonzero(np.diff(frames, prepend=-1))
    check_limit("people in one frame", int(np.diff(starts, append=len(frames)).max()), MAX_PEOPLE_IN_A_FRAME)
    velocities = np.zeros((len(frames), points.shape[-1]), np.float32)
    # The last second of a lone stretch is followed as usual, to learn the person's speed again.
    skip_to = _ends_of_lone_stretches(frames, points, weights, sizes) - int(fps) - 1
    latest, count, done = np.zeros(0, int), 0, 0
    for start, stop in zip(starts.tolist(), [*starts[1:].tolist(), len(frames)], strict=True):
        if start >= done and len(latest) == 1 and skip_to[start] > start:
            done = int(skip_to[start])
            ids[start:done], latest[0] = ids[latest[0]], done - 1
        if start < done:
            continue
        latest = latest[frames[start] - frames[latest] <= _LONGEST_ABSENCE_SECONDS * fps + 1]
        waited = (frames[start] - frames[latest])[:, None] / fps
        both = weights[latest, None] * weights[start:stop]
        shared = both.sum(-1)
        miss = points[start:stop] - (points[latest] + (velocities[latest] * waited)[:, None])[:, None]
        distance = _mean_length(miss, both) / np.maximum(sizes[latest, None], sizes[start:stop])
        allowed = (distance < _REACH + _REACH_PER_SECOND * waited) & (shared > 0)
        # Someone seen a moment ago has the better claim.
        known, found = _assign(np.where(allowed, distance + np.minimum(waited, 0.15), 1e3))
        known, found = known[allowed[known, found]], found[allowed[known, found]]

        before, rows = latest[known], start + found
        surprise = (miss[known, found] * both[known, found, :, None]).sum(1) / shared[known, found, None]
        velocities[rows] = velocities[before] + surprise / (waited[known] + _VELOCITY_SECONDS)
        ids[rows], latest[known] = ids[before], rows
        if len(rows) < stop - start:
            new = np.setdiff1d(np.arange(start, stop), rows)
            ids[new] = count + np.arange(len(new))
            latest, count = np.concatenate([latest, new])[-4 * MAX_PEOPLE_IN_A_FRAME :], count + len(new)
    return ids


def _mean_length(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (np.sqrt(np.einsum("...c,...c->...", vectors, vectors)) * weights).sum(-1) / np.maximum(weights.sum(-1), 1)


def _ends_of_lone_stretches(
    frames: np.ndarray, points: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """For each row, the next that needs an assignment. Until then, each frame has one person, who barely moves."""
    alone = (np.diff(frames, prepend=-1) > 0) & (np.diff(frames, append=frames[-1] + 1) > 0)
    both = weights[1:] * weights[:-1]
    near = (_mean_length(np.diff(points, axis=0), both) < _REACH / 3 * sizes[1:]) & both.any(1)
    plain = np.append(False, near & alone[1:] & alone[:-1] & (np.diff(frames) == 1))
    return np.minimum.accumulate(np.where(plain, len(frames), np.arange(len(frames)))[::-1])[::-1]


def _assign(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if min(costs.shape) <= 1:
        # The usual case needs no solver, and importing one costs a short job a third of a second.
        return np.divmod(costs.ravel().argsort()[:1], max(costs.shape[1], 1))
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(costs)


def _gather(detections: Detections, rows: np.ndarray, ids: np.ndarray) -> list[Track]:
    order = np.argsort(ids, kind="stable")
    track_ids, firsts = np.unique(ids[order], return_index=True)
    check_limit("people", len(track_ids), MAX_PEOPLE)
    groups = np.split(rows[order], firsts[1:])
    check_limit("people times frames", sum(np.ptp(detections.frames[group]) + 1 for group in groups), MAX_PERSON_FRAMES)
    tracks = []
    for track_id, group in zip(track_ids.tolist(), groups, strict=True):
        frames = detections.frames[group]
        start = int(frames.min())
        keypoints = np.full((frames.max() - start + 1, *detections.keypoints.shape[1:]), np.nan, np.float32)
        scores = np.zeros(keypoints.shape[:2], np.float32)
        keypoints[frames - start], scores[frames - start] = detections.keypoints[group], detections.scores[group]
        tracks.append(Track(track_id, start, keypoints, scores))
    return tracks
