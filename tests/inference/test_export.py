import numpy as np
import pytest
import torch
from scenes import film, there_and_back

from mmpose_diffusion import Camera
from mmpose_diffusion.inference.export import WindowLifter


def test_onnx_runtime_matches_torch_for_any_window(cli, lifter, walk):
    onnx, onnxruntime = map(pytest.importorskip, ("onnx", "onnxruntime"))
    cli("export", "-o", "lifter.onnx")
    session = onnxruntime.InferenceSession("lifter.onnx")
    # Other runtimes, such as OpenVINO, cannot read sequences.
    assert not [node for node in onnx.load("lifter.onnx").graph.node if "Sequence" in node.op_type]
    for frames in (1, 20, 64, 500):
        rays = np.zeros((1, frames, 17, 4), np.float32)
        rays[..., :2], rays[..., 2] = film(there_and_back(walk.joints[::2], frames), Camera(1, 1, 0, 0)), 1
        rays[:, 5:9, 3] = 0
        noise = np.random.default_rng(0).normal(size=(1, 20, frames, 17, 3)).astype(np.float32)
        expected = WindowLifter(lifter)(torch.from_numpy(rays), torch.from_numpy(noise))
        for found, wanted in zip(session.run(None, dict(rays=rays, noise=noise)), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=2e-4)
