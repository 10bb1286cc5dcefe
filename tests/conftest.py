import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

from mmpose_diffusion import Camera, Lifter, Refiner
from mmpose_diffusion.cli.main import main

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def lifter():
    return Lifter(precision="float32")


@pytest.fixture(scope="session")
def refiner():
    return Refiner(precision="float32")


@pytest.fixture(scope="session")
def walk(lifter):
    """A plausible motion to film again: the example, as the shipped lifter sees it."""
    example = np.load(ROOT / "examples" / "walk.npz")
    size = tuple(example["image_size"])
    facts = dict(skeleton="mediapipe", fps=30, image_size=size, camera=Camera.guess(size))
    return lifter.lift(example["keypoints"], scores=example["scores"], **facts)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns what it said. With `fails`, that must be in one error line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=None):
        status = main([str(argument) for argument in arguments])
        said = capsys.readouterr().err
        if fails is None:
            assert status == 0, said
        else:
            last = said.splitlines()[-1]
            assert status == 1 and last.startswith("error: ") and fails in last, said
        return said

    return run
