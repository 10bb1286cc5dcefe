"""Keypoints and files made from a known motion."""

import json
from pathlib import Path

import numpy as np
import torch

from mmpose_diffusion import Camera
from mmpose_diffusion.geometry.camera import project
from mmpose_diffusion.geometry.skeletons import H36M, convert_joints, get_skeleton

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples" / "walk.npz"
SIZE = (1920, 1080)
CAMERA = Camera(1200, 1200, 960, 540)
VIDEO = dict(skeleton="h36m", fps=30, image_size=SIZE, camera=CAMERA)


def film(joints, camera=CAMERA):
    return project(torch.from_numpy(np.float32(joints)), camera.to_tensor()).numpy()


def as_skeleton(keypoints, name):
    """Keypoints and scores in another layout. Its other joints are unseen."""
    return convert_joints(keypoints, np.ones(keypoints.shape[:-1], np.float32), H36M, get_skeleton(name))


def relative(joints):
    return joints - joints[..., :1, :]


def millimetres(first, second, joints=slice(None)):
    """The mean pelvis-relative distance."""
    return 1000 * np.linalg.norm(relative(first) - relative(second), axis=-1)[..., joints].mean()


def jitter(joints):
    return 1000 * np.linalg.norm(np.diff(relative(joints), 2, axis=0), axis=-1).mean()


def there_and_back(values, frames):
    return np.resize(np.concatenate([values, values[-2:0:-1]]), (frames, *values.shape[1:]))


def mmpose_records(people_by_frame, first=0):
    """Frame records from lists of Human3.6M keypoints, in COCO's layout."""

    def instance(keypoints):
        points, scores = as_skeleton(keypoints, "coco")
        box = [*keypoints.min(0).tolist(), *keypoints.max(0).tolist()]
        return dict(keypoints=points.tolist(), keypoint_scores=scores.tolist(), bbox=[box], bbox_score=0.9)

    return [dict(frame_id=i, instances=list(map(instance, people))) for i, people in enumerate(people_by_frame, first)]


def flat_triples(keypoints, skeleton):
    points, scores = as_skeleton(keypoints, skeleton)
    return np.column_stack([points, scores]).ravel().tolist()


def write_json(path, document, **options):
    Path(path).write_text(json.dumps(document, **options))
    return path
