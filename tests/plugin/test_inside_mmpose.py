"""mmpose's own models, inferencers and demo scripts. The 2D networks are real, with weights made here."""

import json
import subprocess
import sys
from pathlib import Path

import mmpose
import numpy as np
import pytest
import torch
from manual import python_of
from mmdet.apis import init_detector
from mmengine.structures import InstanceData
from mmpose.apis import MMPoseInferencer, extract_pose_sequence, inference_pose_lifter_model, init_model
from mmpose.structures import PoseDataSample
from scenes import ROOT, film, millimetres

from mmpose_diffusion.io.video import write_video
from mmpose_diffusion.plugin import SHIPPED_CONFIG, SHIPPED_WEIGHTS, TrackingPose3DInferencer

HOME = Path(mmpose.__path__[0], ".mim")
POSE = "configs/body_2d_keypoint/rtmpose/coco/rtmpose-t_8xb256-420e_coco-256x192.py"
DETECTOR = "demo/mmdetection_cfg/rtmdet_nano_320-8xb32_coco-person.py"
FRAMES, SIZE = 5, (320, 180)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A video, a 2D model whose poses follow the picture, and a detector that finds one large person."""
    folder, rng = tmp_path_factory.mktemp("mmpose"), np.random.default_rng(0)
    # Alike enough from frame to frame that the poses make one track.
    blocks = rng.integers(0, 225, (9, 16, 3), np.uint8) + rng.integers(0, 30, (FRAMES, 9, 16, 3), np.uint8)
    pictures = blocks.repeat(20, 1).repeat(20, 2)
    write_video(folder / "clip.mp4", (picture.tobytes() for picture in pictures), SIZE, 25)
    torch.manual_seed(0)
    pose = init_model(str(HOME / POSE), device="cpu").train()
    with torch.no_grad():
        for _ in range(25):  # Untrained batch statistics would give the same pose for every picture.
            pose.extract_feat(torch.randn(2, 3, 4, 3).repeat_interleave(16, 2).repeat_interleave(16, 3))
    torch.save(dict(state_dict=pose.state_dict()), folder / "pose.pth")
    detector = init_detector(str(HOME / DETECTOR), device="cpu")
    with torch.no_grad():
        for level, (score, box) in enumerate(zip(detector.bbox_head.rtm_cls, detector.bbox_head.rtm_reg, strict=True)):
            score.weight.zero_(), score.bias.fill_(2 if level == 2 else -20)
            box.weight.zero_(), box.bias.fill_(20)
    torch.save(
        dict(state_dict=detector.state_dict(), meta=dict(dataset_meta=dict(classes=["person"]))), folder / "det.pth"
    )
    return folder


@pytest.fixture(scope="module")
def models(made):
    return dict(
        pose2d=str(HOME / POSE),
        pose2d_weights=str(made / "pose.pth"),
        det_model=str(HOME / DETECTOR),
        det_weights=str(made / "det.pth"),
    )


def as_flags(options):
    return [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]


def assert_poses_vary(poses):
    assert poses.shape == (FRAMES, 17, 3) and np.isfinite(poses).all() and millimetres(poses[1:], poses[:-1]) > 1


def test_a_video_is_lifted_and_its_saved_keypoints_give_the_same(cli, made, models):
    cli("lift", made / "clip.mp4", "-o", "a.npz", "-o", "a.mp4", "--save-2d", "2d.json", "--refine", *as_flags(models))
    cli("lift", "2d.json", "-o", "b.npz", "--refine")
    first, second = np.load("a.npz"), np.load("b.npz")
    assert_poses_vary(first["joints"][0])
    assert first["fps"] == second["fps"] == 25 and np.array_equal(first["joints"], second["joints"])


def test_the_inferencers_results_go_straight_into_the_lifter(lifter, made, models):
    results = MMPoseInferencer(**models, det_cat_ids=[0])(str(made / "clip.mp4"))
    assert_poses_vary(lifter.lift_results(results, skeleton="coco", fps=25, image_size=SIZE).people[0].motion.joints)


def test_the_subclass_keeps_its_tracks(made, models):
    options = {
        name.replace("pose2d", "pose2d_model") if name == "pose2d" else name: value for name, value in models.items()
    }
    inferencer = TrackingPose3DInferencer(SHIPPED_CONFIG, SHIPPED_WEIGHTS, det_cat_ids=[0], **options)
    poses = []
    for result in inferencer(str(made / "clip.mp4")):
        poses.append(result["predictions"][0][0]["keypoints"])
        assert [frame[0].track_id for frame in inferencer._buffer["pose_est_results_list"]] == [0] * len(poses)
    assert_poses_vary(np.array(poses))
    assert [result["predictions"][0][0]["keypoints"] for result in inferencer(str(made / "clip.mp4"))] == poses


@pytest.mark.parametrize("script", ["body3d_pose_lifter_demo", "inferencer_demo"])
def test_the_unmodified_demos_run(made, models, tmp_path, script):
    if script == "inferencer_demo":
        arguments = [made / "clip.mp4", *as_flags(models), "--pose3d", "@config", "--pose3d-weights", "@weights"]
        arguments += ["--det-cat-ids", "0", "--pred-out-dir", tmp_path, "--vis-out-dir", tmp_path]
    else:
        arguments = [
            f"@mmpose/{DETECTOR}",
            made / "det.pth",
            f"@mmpose/{POSE}",
            made / "pose.pth",
            "@config",
            "@weights",
        ]
        arguments += ["--input", made / "clip.mp4", "--output-root", tmp_path, "--save-predictions"]
    subprocess.run(
        [sys.executable, "-m", "mmpose_diffusion", "demo", script, *arguments, "--device", "cpu"], check=True
    )
    document = json.loads(next(tmp_path.glob("*.json")).read_text())
    frames = document["instance_info"] if isinstance(document, dict) else document
    assert_poses_vary(np.array([frame["instances"][0]["keypoints"] for frame in frames]))
    assert (tmp_path / "clip.mp4").stat().st_size > 1000


def through_the_api(model, keypoints, frame, normalised):
    history = []
    for points in keypoints[: frame + 1]:
        instances = InstanceData(
            keypoints=points[None], bboxes=np.concatenate([points.min(0) - 30, points.max(0) + 30])[None]
        )
        history.append([PoseDataSample(pred_instances=instances, gt_instances=InstanceData(), track_id=0)])
    window = extract_pose_sequence(history, frame, True, model.cfg.test_dataloader.dataset.seq_len)
    return inference_pose_lifter_model(model, window, True, (1080, 1920), normalised)[0].pred_instances.keypoints


@pytest.mark.parametrize("frame", [0, 70])
def test_poses_are_right_with_or_without_box_normalisation(walk, frame):
    model, joints = init_model(SHIPPED_CONFIG, SHIPPED_WEIGHTS, "cpu"), walk.joints - walk.joints[:, :1] + [0, 0, 5]
    boxed, plain = (through_the_api(model, film(joints), frame, normalised) for normalised in (True, False))
    assert millimetres(boxed[0], joints[frame]) < 65 and millimetres(boxed, plain) < 2


def test_a_papers_config_runs_in_the_demo_path_with_no_data(walk):
    small = {"model.backbone.width": 16, "model.backbone.depth": 1}
    model = init_model(str(ROOT / "configs/d3dp_mixste_h36m.py"), device="cpu", cfg_options=small)
    first, second = (through_the_api(model, film(walk.joints), frame, True) for frame in (3, 20))
    assert first.shape == (1, 17, 3) and millimetres(first, second) > 0.1


def test_the_manuals_examples_run(made, models, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("video.mp4").symlink_to(made / "clip.mp4")
    program = python_of("docs/mmpose.md").replace('"human"', "POSE, **LOCAL")
    local = {name: value for name, value in models.items() if name != "pose2d"}
    names = dict(POSE=models["pose2d"], LOCAL=dict(local, det_cat_ids=[0]))
    exec(program, names)
    assert len(names["poses"]) == FRAMES and Path("out.html").is_file()
    assert np.shape(names["first"]["predictions"][0][0]["keypoints"]) == (17, 3)
