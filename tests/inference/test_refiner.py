from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import jitter, millimetres, mmpose_records, there_and_back, write_json
from scipy.stats import ortho_group

from mmpose_diffusion import Lifter, Refiner, Scene, write_scene
from mmpose_diffusion.geometry.resampling import interpolate
from mmpose_diffusion.inference.weights import SHIPPED
from mmpose_diffusion.io.mmpose_results import camera_to_mmpose
from mmpose_diffusion.io.text import read_json


def shaken(joints):
    noise = np.random.default_rng(0).normal(0, (0.015, 0.015, 0.03), joints.shape).astype(np.float32)
    noise[:, 0] = 0
    return joints + noise


@pytest.mark.parametrize("frames", [44, 130, 216, 517])
def test_jitter_goes_and_the_root_path_stays(refiner, walk, frames):
    truth = interpolate(torch.from_numpy(walk.joints), frames).numpy()
    noisy = shaken(truth)
    refined = refiner.refine(noisy, fps=30 * (frames - 1) / 129)
    assert millimetres(refined, truth) < (0.9 if frames == 44 else 0.65) * millimetres(noisy, truth)
    assert jitter(refined) < 0.6 * jitter(noisy) and np.array_equal(refined[:, 0], noisy[:, 0])


def test_clean_motion_is_left_alone(refiner, walk):
    assert millimetres(refiner.refine(walk.joints, fps=30), walk.joints) < 5


@given(st.integers(0, 999))
def test_any_axes_give_the_same_motion(refiner, walk, seed):
    noisy, axes = shaken(walk.joints[:60]), ortho_group.rvs(3, random_state=seed)
    assert millimetres(refiner.refine(noisy @ axes, fps=30), refiner.refine(noisy, fps=30) @ axes) < 0.2


@pytest.mark.parametrize("frames", [1, 2, 3, 9, 129])
def test_any_length(refiner, walk, frames):
    assert millimetres(refiner.refine(walk.joints[:frames], fps=50), walk.joints[:frames]) < 25


def test_gaps_are_filled(refiner, walk):
    truth = there_and_back(walk.joints, 700)
    gappy = truth.copy()
    gappy[:3] = gappy[50:60] = gappy[300:600] = gappy[90:100, 13] = np.nan
    refined = refiner.refine(gappy, fps=30)
    assert np.abs(refined).max() < 10 and millimetres(refined[:110], truth[:110]) < 8
    assert np.linalg.norm(refined[50:60, 0] - truth[50:60, 0], axis=1).max() < 0.06


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda j: 1000 * j, "millimetres"),
        (lambda j: j[:, :15], "15 joints"),
        (lambda j: j[..., :2], "shape"),
        (lambda j: j * np.inf, "infinities"),
        (lambda j: j * 0, "no frame"),
    ],
)
def test_bad_input_names_its_cause(refiner, walk, change, cause):
    with pytest.raises(ValueError, match=cause):
        refiner.refine(change(walk.joints), fps=30)


def test_weights_of_the_other_kind_are_refused():
    with pytest.raises(ValueError, match="holds a lifter"):
        Refiner(SHIPPED["lifter"])
    with pytest.raises(ValueError, match="holds a refiner"):
        Lifter(SHIPPED["refiner"])


def test_the_command_keeps_each_formats_axes_and_drops_the_radii(cli, refiner, walk):
    noisy = shaken(walk.joints)
    expected = refiner.refine(noisy, fps=30)
    np.save("in.npy", noisy)
    assert "assumed" in cli("refine", "in.npy", "-o", "out.npy")
    assert millimetres(np.load("out.npy"), expected) < 1

    frames = [dict(frame_id=i, instances=[dict(keypoints=p.tolist())]) for i, p in enumerate(camera_to_mmpose(noisy))]
    cli("refine", write_json("in.json", frames), "-o", "out.json")
    found = np.array([frame["instances"][0]["keypoints"] for frame in read_json(Path("out.json"))["instance_info"]])
    np.testing.assert_allclose(found, camera_to_mmpose(expected), atol=0.01)

    write_scene("in.npz", Scene.of(walk))
    cli("refine", "in.npz", "-o", "out.npz")
    assert "radius90" in np.load("in.npz") and "radius90" not in np.load("out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["up"], walk.up)
    cli("refine", write_json("2d.json", mmpose_records([[noisy[0, :, :2]]])), "-o", "x.npz", fails="2D keypoints")


def test_mmposes_own_3d_file(cli, shared):
    cli("refine", shared / "samples" / "mmpose_demo_3d.json", "-o", "out.npz")
    assert np.isfinite(np.load("out.npz")["joints"]).all((2, 3)).sum(0).tolist() == [2] * 5
