import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import CAMERA, SIZE, VIDEO, film, mmpose_records, there_and_back, write_json

from mmpose_diffusion.geometry.skeletons import COCO, H36M
from mmpose_diffusion.inference import tracking
from mmpose_diffusion.inference.tracking import track_people
from mmpose_diffusion.io.mmpose_results import detections_from_json
from mmpose_diffusion.tracks import Detections

FLAGS = ("--image-size", *SIZE, "--fps", 30)


@pytest.fixture(scope="module")
def pair(walk):
    """Two people who cross, one a metre behind the other."""
    return np.stack([walk.joints, walk.joints[::-1] + np.float32([0, 0, 1])])


@pytest.fixture(scope="module")
def frames(pair):
    """In a changing order; the far one is hidden as they cross, and three strays flash up."""
    rng, keypoints = np.random.default_rng(0), film(pair)
    people = [[keypoints[i, frame] for i in rng.permutation(2) if not (i and 58 < frame < 72)] for frame in range(130)]
    for frame in (20, 90, 91):
        people[frame].append(keypoints[0, frame] / 3)
    return people


def test_tracks_survive_crossing_absence_and_reordering(frames, pair):
    tracks, strays = track_people(detections_from_json(mmpose_records(frames)), COCO, 30, SIZE)
    assert strays == 3 and [len(track.keypoints) for track in tracks] == [130, 130]
    for track, joints in zip(sorted(tracks, key=lambda track: -track.keypoints[0, 0, 0]), pair, strict=True):
        assert np.nanmax(np.abs(track.keypoints[:, 0] - film(joints)[:, 9])) < 0.01


@given(st.integers(0, 999), st.sampled_from([10, 30]))
def test_skipping_lone_stretches_changes_no_track(pair, seed, fps):
    rng = np.random.default_rng(seed)
    keypoints = np.stack([there_and_back(person, 500) for person in film(pair)], 1)
    keypoints[rng.integers(500) :, 0] += rng.uniform(0, 300)
    present = np.ones((500, 2), bool)
    present[:, 1] = np.repeat(rng.random(20) < 0.15, 25)
    present[rng.integers(500) :][: rng.integers(60), 0] = False
    rows = np.float32(keypoints[present])
    detections = Detections(present.nonzero()[0], rows, np.ones(rows.shape[:2], np.float32), 500)

    def follow():
        return [(track.start, track.keypoints.tobytes()) for track in track_people(detections, H36M, fps)[0]]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tracking, "_ends_of_lone_stretches", lambda frames, *_: np.zeros_like(frames))
        frame_by_frame = follow()
    assert follow() == frame_by_frame


def test_everyone_stands_in_one_frame(lifter, frames, pair):
    results = (dict(predictions=[record["instances"]]) for record in mmpose_records(frames))
    scene = lifter.lift_results(results, **VIDEO | dict(skeleton="coco"))
    roots = sorted((person.motion.joints[:, 0] for person in scene.people), key=lambda path: -path[0, 0])
    assert np.linalg.norm(roots - pair[:, :, 0], axis=-1).mean() < 0.3 and scene.camera == CAMERA


def test_the_command_reports_strays_and_picks_a_person(cli, frames):
    source = write_json("in.json", mmpose_records(frames))
    assert "Dropped 3 stray" in cli("lift", source, *FLAGS, "-o", "all.npz", "-o", "all.bvh")
    cli("lift", source, *FLAGS, "-o", "one.npz", "--person", 1)
    assert np.load("one.npz")["track_ids"].tolist() == [1]
    np.testing.assert_array_equal(np.load("one.npz")["joints"][0], np.load("all.npz")["joints"][1])
    assert sorted(path.name for path in Path().glob("*.bvh")) == ["all_person0.bvh", "all_person1.bvh"]
    cli("lift", source, *FLAGS, "-o", "x.npz", "--person", 7, fails="no person 7")


def test_each_person_can_have_a_height(cli, lifter, frames):
    records = mmpose_records(frames)
    lift = "lift", write_json("in.json", records), *FLAGS, "--precision", "float32", "--height", 1.6, "-o"
    cli(*lift, "same.npz")
    cli(*lift, "own.npz", "--person-height", 1, 2)
    same, own = np.load("same.npz")["joints"], np.load("own.npz")["joints"]
    np.testing.assert_array_equal(own[0], same[0])
    np.testing.assert_allclose(own[1], 1.25 * same[1], atol=0.05)
    results = [dict(predictions=[record["instances"]]) for record in records]
    scene = lifter.lift_results(results, skeleton="coco", fps=30, image_size=SIZE, height=1.6, heights={1: 2})
    np.testing.assert_allclose([person.motion.joints for person in scene.people], own, atol=1e-4)
    cli(*lift, "x.npz", "--person-height", 7, 1.8, fails="person 7")
    cli(*lift, "x.npz", "--person-height", 1.8, 1, fails="id and then metres")
    cli(*lift, "x.npz", "--person-height", 1, 180, fails="in metres")


def test_the_whole_image_is_nobody(cli, walk):
    records = mmpose_records([[keypoints] for keypoints in film(walk.joints[:40])])
    for record in records[:12]:
        record["instances"][0].update(bbox=[[0, 0, *SIZE]], bbox_score=1.0)
    cli("lift", write_json("in.json", records), *FLAGS, "-o", "out.npz")
    assert np.isnan(np.load("out.npz")["joints"][0]).all((1, 2)).tolist() == [True] * 12 + [False] * 28
    cli("lift", write_json("in.json", records[:12]), *FLAGS, "-o", "out.npz", fails="no people")
    cli("lift", "in.json", *FLAGS, "-o", "out.npz", "--det-model", "whole_image")


def test_a_real_bystander_is_kept_apart(cli, shared):
    with tarfile.open(shared / "pose2sim" / "openpose_json.tar.gz") as archive:
        archive.extractall(filter="data")
    flags = "--camera", shared / "pose2sim" / "calibration.toml", "--fps", 60, "-o", "out.npz"
    cli("lift", "balance_cam01", *flags, fails="body25 or body25b")
    assert "cam_01" in cli("lift", "balance_cam01", *flags, "--skeleton", "body25b")
    roots = np.load("out.npz")["joints"][:, :, 0]
    assert len(roots) >= 2 and np.isfinite(roots[0]).all() and np.ptp(roots[0], axis=0).max() < 0.8
    assert np.nanmin(roots[1:, :, 2]) > roots[0, :, 2].max() + 1
