from copy import copy

import numpy as np
import pytest
import torch
from mmpose.datasets.datasets.utils import parse_pose_metainfo
from mmpose.evaluation.functional import keypoint_mpjpe
from scenes import ROOT

from mmpose_diffusion import Scene, write_scene
from mmpose_diffusion.data.corpus import RIG, Corpus
from mmpose_diffusion.evaluation.metrics import aligned_errors
from mmpose_diffusion.geometry.camera import project
from mmpose_diffusion.geometry.skeletons import H36M, SKELETONS
from mmpose_diffusion.inference.weights import SHIPPED
from mmpose_diffusion.plugin.datasets.recorded import Human36mVideoDataset, MpiInf3dhpVideoDataset
from mmpose_diffusion.plugin.datasets.simulated import SimulatedLiftingBatches


@pytest.mark.parametrize("keypoints", ["gt", "cpn_ft_h36m_dbb"])
def test_both_h36m_layouts_give_the_same_videos(data, keypoints):
    first, second = (Human36mVideoDataset(data / name, ["S9", "S11"], keypoints) for name in ("h36m", "h36m_mmpose"))
    assert len(first) == len(second) == 16
    for ours, theirs in zip(first.videos, second.videos, strict=True):
        assert (ours.group, ours.camera, ours.image_size) == (theirs.group, theirs.camera, theirs.image_size)
        torch.testing.assert_close((ours.observed, ours.joints), (theirs.observed, theirs.joints))
        torch.testing.assert_close(project(ours.joints, ours.camera.to_tensor()), ours.observed, atol=0.01, rtol=0)


@pytest.mark.parametrize("subjects", [["S2"], ["TS1", "TS5"]])
def test_3dhp_reprojects(data, subjects):
    dataset = MpiInf3dhpVideoDataset(data / "mpi_inf_3dhp", subjects)
    assert len(dataset) == len(subjects)
    for item in (dataset[index] for index in range(len(dataset))):
        labels = item["data_samples"]
        pixels = project(labels["poses"] + labels["roots"][:, None], labels["camera"])
        torch.testing.assert_close(pixels, item["inputs"][..., :2], atol=0.01, rtol=0)
        assert not labels["poses"][:, 14].any() and labels["valid"].all() == (subjects == ["S2"])


def test_a_mirrored_window_is_a_true_view_of_the_mirrored_person(data):
    dataset = Human36mVideoDataset(data / "h36m", ["S1"], window=30)
    roots, labels = dataset.videos[0].joints[:, :1] * torch.tensor([-1, 1, 1]), dataset[1]["data_samples"]
    torch.testing.assert_close(
        project(labels["poses"] + roots, labels["camera"]), dataset[1]["inputs"][..., :2], atol=0.01, rtol=0
    )
    assert torch.equal(labels["poses"][:, 13, 1], dataset[0]["data_samples"]["poses"][:, 16, 1])


def test_missing_data_says_what_where_and_whence(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"data_3d_h36m\.npz.*vision\.imar\.ro.*--data-root"):
        Human36mVideoDataset(tmp_path, ["S1"])


def test_simulated_batches_are_seeded_and_finite(data):
    batches = SimulatedLiftingBatches(
        data / "cmu", ["corpus_12fps.npz"], "train", fps=15, lengths=[1, 16], frames=256, batches=9
    )
    torch.testing.assert_close(batches[3], batches[3], atol=0, rtol=0)
    assert not torch.equal(batches[3]["inputs"], batches[5]["inputs"])
    assert all(batches[index]["inputs"].isfinite().all() for index in range(9))


def test_windows_longer_than_the_footage_are_cut_down(data):
    batches = SimulatedLiftingBatches(
        data / "cmu", ["corpus_12fps.npz"], "train", fps=15, lengths=[16, 1000], frames=256, batches=2
    )
    assert batches[0]["inputs"].shape[1] == 16 and 100 < batches[1]["inputs"].shape[1] < 200


@pytest.mark.parametrize(
    "name",
    ["coco", "h36m", "mpi_inf_3dhp", "halpe26", "halpe", "coco_wholebody", "mpii", "aic", "crowdpose", "posetrack18"],
)
def test_joint_orders_agree_with_mmpose(name):
    theirs = parse_pose_metainfo(dict(from_file=f"configs/_base_/datasets/{name}.py"))["keypoint_id2name"]
    limbs = {
        index: joint for index, joint in enumerate(SKELETONS[name].joints) if joint in H36M.joints and "_" in joint
    }
    assert len(theirs) == len(SKELETONS[name])
    assert {index: theirs[index].replace("foot", "ankle") for index in limbs} == limbs


def test_p_mpjpe_agrees_with_mmpose():
    poses, truth = torch.randn(2, 20, 17, 3, generator=torch.Generator().manual_seed(0))
    expected = keypoint_mpjpe(poses.numpy(), truth.numpy(), np.ones((20, 17), bool), "procrustes")
    assert aligned_errors(poses, truth).mean().item() == pytest.approx(1000 * expected, rel=1e-5)


def test_bvh_files_become_a_corpus(tool, walk, upright, tmp_path):
    for name in ("a.bvh", "b.bvh", "C.BVH"):
        write_scene(tmp_path / "clips" / name, Scene.of(walk))
    tool("bvh_to_corpus.py", "clips", "-o", "corpus.npz")
    limbs = RIG.joints[4:]
    for split in ("train", "val", "test"):
        found = Corpus(["corpus.npz"], split).joints[:, RIG.indices(*limbs)]
        assert aligned_errors(found, torch.from_numpy(upright[:, H36M.indices(*limbs)])).max() < 1


def test_the_calibrated_radius_holds_nine_joints_in_ten(tool, data, lifter, capsys):
    corpus = data / "cmu" / "corpus_12fps.npz"
    script = tool("calibrate_radius.py", SHIPPED["lifter"], corpus)
    scale = float(capsys.readouterr().out.split()[-1])
    videos = list(script["film_held_out"](Corpus([corpus], "val")))
    errors, radii = script["errors_and_radii"](copy(lifter), videos, scale)
    assert np.mean(errors <= radii) == pytest.approx(0.9, abs=0.01)
    with pytest.raises(SystemExit):
        tool("calibrate_radius.py", ROOT / "tests" / "stored" / "mixste_v1.safetensors", corpus)
    assert "predicts no radius" in capsys.readouterr().err


def test_cmus_own_bvh_matches_its_clip_in_the_corpus(tool, shared):
    tool("bvh_to_corpus.py", shared / "samples", "-o", "corpus.npz", "--fps", 12)
    found, reference = Corpus(["corpus.npz"], "train").joints, np.load(shared / "cmu" / "corpus_12fps.npz")
    start = reference["clip_frames"][: reference["clip_names"].tolist().index("09_01")].sum()
    joints = [reference["joint_names"].tolist().index(joint) for joint in RIG.joints]
    expected = torch.from_numpy(reference["joints_mm"][start + 1 : start + 11, joints] / 1000).float()
    assert aligned_errors(found[1:11], expected).mean() < 60  # The BVH is retargeted to another body.
