"""Files as earlier releases wrote them. The weights are small and random."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scenes import EXAMPLE, ROOT

from mmpose_diffusion import Camera, read_scene
from mmpose_diffusion.inference.weights import load_model

STORED = ROOT / "tests" / "stored"
ROLES = dict(
    ray_lifter="lifter",
    ray_lifter_horizon="lifter",
    mixste="lifter",
    motion_refiner="refiner",
    joint_time_transformer="refiner",
)


@pytest.mark.parametrize("suffix", ["npz", "json"])
def test_results_of_version_1_open_whole(suffix):
    scene, raw = read_scene(STORED / f"result_v1.{suffix}"), np.load(STORED / "result_v1.npz")
    assert (scene.frame_count, scene.fps, scene.image_size) == (4, 30, (1768, 994))
    assert scene.camera == Camera(1326, 1320, 884, 497, (0.1, 0, 0, 0)) and np.array_equal(scene.up, raw["up"])
    assert [(person.track_id, person.frames) for person in scene.people] == [(0, slice(0, 3)), (4, slice(1, 2))]
    for person, joints, radii in zip(scene.people, raw["joints"], raw["radius90"], strict=True):
        np.testing.assert_array_equal(person.motion.joints, joints[person.frames])
        np.testing.assert_array_equal(person.motion.radius90, radii[person.frames])


@pytest.mark.parametrize("name", ROLES)
def test_weights_of_version_1_compute_the_same(name):
    network = load_model(STORED / f"{name}_v1.safetensors", ROLES[name], "float32", "cpu")[1].model.denoiser
    arrays = {key: array for path in STORED.glob("network_outputs_*.npz") for key, array in np.load(path).items()}
    stored = {key.split(".")[1]: torch.from_numpy(arrays[key]) for key in arrays if key.startswith(f"{name}.")}
    features = network.encode(stored.pop("condition"))
    found = {**features, "denoised": network.denoise(stored.pop("noisy"), torch.tensor([500]), features)}
    torch.testing.assert_close({key: found[key] for key in stored}, stored, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "description, cause",
    [
        ('{"format_version": 2}', "upgrade"),
        ('{"format_version": 1}', "wrong type or size"),
        ('{"format_version": 1, "fps": 1, "windows": {}, "denoiser": {"type": "MixSTE", "wide": 1}}', "wide"),
    ],
)
def test_newer_or_damaged_weights_get_one_line(cli, description, cause):
    save_file({}, "weights.safetensors", {"mmpose_diffusion": description})
    cli("lift", EXAMPLE, "-o", "out.npz", "--weights", "weights.safetensors", fails=cause)
