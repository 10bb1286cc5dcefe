import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from mmpose_diffusion import Lifter
from mmpose_diffusion.networks.mixste import MixSTE
from mmpose_diffusion.safe_pickle import load_checkpoint, load_npz_object, load_pickle


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


SAVERS = {
    "pkl": (lambda path, value: path.write_bytes(pickle.dumps(value)), load_pickle),
    "npz": (lambda path, value: np.savez(path, data=value), lambda path: load_npz_object(path, "data")),
    "pth": (lambda path, value: torch.save(value, path), load_checkpoint),
    "bin": (lambda path, value: torch.save(value, path, _use_new_zipfile_serialization=False), load_checkpoint),
}


@pytest.mark.parametrize("kind", SAVERS)
def test_data_loads_and_calls_are_refused(tmp_path, kind):
    (save, load), path = SAVERS[kind], tmp_path / f"file.{kind}"
    save(path, {"S1": [np.arange(4.0), np.float32(2)], "state": np.random.RandomState(0)})
    found = load(path)["S1"]
    assert found[0].tolist() == [0, 1, 2, 3] and found[1] == 2
    save(path, {"S1": LeavesAMark(tmp_path / "mark")})
    with pytest.raises(ValueError, match="not allowed"):
        load(path)
    assert not (tmp_path / "mark").exists()
    path.write_bytes(path.read_bytes()[:30])
    with pytest.raises(ValueError, match=path.name):
        load(path)


def test_torchscript_is_refused(tmp_path):
    torch.jit.save(torch.jit.trace(torch.nn.ReLU(), torch.zeros(1)), tmp_path / "program.pth")
    with pytest.raises(ValueError, match="TorchScript"):
        load_checkpoint(tmp_path / "program.pth")


@pytest.mark.parametrize(("preset", "skeleton"), [("h36m", "coco"), ("3dhp", "h36m"), ("wild", "halpe26")])
def test_the_authors_layout_converts_and_takes_other_skeletons(cli, preset, skeleton):
    state = {f"module.pose_estimator.{name}": t for name, t in MixSTE(9, width=32, depth=2).state_dict().items()}
    torch.save(
        {"model_pos": state | {"module.betas": torch.zeros(9)}, "random_state": np.random.RandomState(0)}, "a.bin"
    )
    cli("convert", "a.bin", "-o", "a.safetensors", fails="--preset")
    cli("convert", "a.bin", "-o", "a.safetensors", "--preset", preset)
    lifter, rng = Lifter("a.safetensors", hypotheses=3, steps=2), np.random.default_rng(0)
    video = dict(fps=25, image_size=(1000, 1000))
    motion = lifter.lift(rng.uniform(300, 700, (20, 26 if preset == "wild" else 17, 2)), skeleton=skeleton, **video)
    assert motion.hypotheses.shape == (3, 20, 17, 3) and np.isfinite(motion.joints).all()
    assert motion.radius90 is None and motion.up is None
    if preset == "wild":
        with pytest.raises(ValueError, match="take coco keypoints"):
            lifter.lift(rng.uniform(300, 700, (20, 17, 2)), skeleton="h36m", **video)
