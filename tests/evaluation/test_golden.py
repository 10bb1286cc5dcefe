"""Against values that the implementation of D3DP's authors computed."""

import numpy as np
import pytest
import torch

from mmpose_diffusion import Camera, Lifter
from mmpose_diffusion.diffusion.sampler import Sampler
from mmpose_diffusion.evaluation.protocols import Prediction, score_video, summarise
from mmpose_diffusion.geometry.camera import project
from mmpose_diffusion.inference.aggregation import best_joints, equal_shares, reprojection_errors
from mmpose_diffusion.inference.conversion import convert_checkpoint
from mmpose_diffusion.inference.windows import Windowing


@pytest.fixture(scope="module")
def golden(shared):
    return {name: torch.from_numpy(value) for name, value in np.load(shared / "d3dp" / "golden.npz").items()}


@pytest.fixture(scope="module")
def model(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("golden") / "tiny.safetensors"
    convert_checkpoint(shared / "d3dp" / "tiny_checkpoint.bin", path, "h36m")
    return Lifter(path, precision="float32", device="cpu").network.model


@pytest.fixture(scope="module")
def camera(golden):
    fx, fy, cx, cy, k1, k2, k3, p1, p2 = golden["camera_vector"].tolist()
    return Camera(fx, fy, cx, cy, (k1, k2, p1, p2, k3), "h36m").to_tensor()


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)


def test_denoiser(model, golden):
    features = model.denoiser.encode(golden["keypoints_normalised"])
    assert_close(
        model.denoiser.denoise(golden["denoiser_noisy"], golden["denoiser_t"], features), golden["denoiser_output"]
    )


def test_each_sampler_step(model, golden):
    draws, steps = list(golden["sampler_noise"]), []
    sampler = Sampler(4, 3, flip=True)
    model.sample(
        golden["keypoints_normalised"], sampler, lambda shape: draws.pop(0), lambda _, poses: steps.append(poses)
    )
    assert_close(torch.stack(steps, 1), golden["sampler_steps"])


def test_projection(golden, camera):
    assert_close(project(golden["joints_m"], camera), golden["keypoints_normalised"])
    roots = golden["joints_m"][:, None, :, :1]
    assert_close(project(golden["hypotheses"] + roots, camera), golden["hypotheses_reprojected"])


def test_official_metrics(golden, camera):
    hypotheses, joints, windowing = golden["hypotheses"], golden["joints_m"], Windowing(27)
    observed = torch.nn.functional.pad(golden["keypoints_normalised"], (0, 1), value=1)
    errors = reprojection_errors(hypotheses, observed, camera, joints[:, :, 0])
    shares = {"P-Agg": equal_shares(hypotheses), "J-Agg": best_joints(errors)}
    truth, valid = (joints - joints[:, :, :1]).flatten(0, 1), torch.ones(54, dtype=torch.bool)
    totals = score_video(Prediction(hypotheses, shares, windowing.cut(54), windowing), truth, valid, "official_h36m")
    figures, _ = summarise([("action", totals)], "official_h36m")
    for name in ("P-Agg/MPJPE", "J-Agg/MPJPE", "P-Best/MPJPE", "J-Best/MPJPE", "P-Agg/P-MPJPE"):
        key = "_".join(name.lower().replace("-", "_").split("/")[::-1])
        assert figures[name] / 1000 == pytest.approx(golden[key].item(), abs=1e-6)
