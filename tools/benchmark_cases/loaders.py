"""The configs' training data loaders, on generated files as large as the real ones."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from mmpose_diffusion import Lifter, Scene
from mmpose_diffusion.data.corpus import RIG, save_corpus
from mmpose_diffusion.geometry.skeletons import H36M

from .everyday import VIDEO, walk
from .timing import Case, Sides, Timing, fastest

_BATCHES = 64
_RIG_AS_H36M = {"root": "pelvis", "thorax": "spine", "upper_neck": "thorax", "head_top": "head"}


def write_h36m(folder: Path) -> None:
    """The training subjects' 1.5 M frames, in VideoPose3D's layout."""
    rng = np.random.default_rng(0)
    takes, subjects = [f"Walking {take}" for take in range(30)], ["S1", "S5", "S6", "S7", "S8"]
    world = {subject: {take: rng.random((2500, 32, 3), np.float32) for take in takes} for subject in subjects}
    pixels = {subject: {take: [*rng.random((4, 2500, 17, 2), np.float32)] for take in takes} for subject in subjects}
    np.savez(folder / "data_3d_h36m.npz", positions_3d=np.array(world))
    np.savez(folder / "data_2d_h36m_cpn_ft_h36m_dbb.npz", positions_2d=np.array(pixels))


def write_corpus(folder: Path) -> None:
    """Eight hours at 12 fps, and eight minutes at 60."""
    upright = Scene.of(Lifter(hypotheses=1).lift(walk(200), **VIDEO)).on_floor().people[0].motion.joints
    clip = upright[:, H36M.indices(*(_RIG_AS_H36M.get(joint, joint) for joint in RIG.joints))]
    for fps, clips in ((12, 1728), (60, 144)):
        names = [f"1_{index}" for index in range(clips)]
        save_corpus(folder / f"corpus_{fps}fps.npz", [clip] * clips, fps, names, ["train"] * clips)


def load(config_name: str, write: Callable[[Path], None]) -> Timing:
    import mmpose_diffusion.plugin  # noqa: F401

    # isort: split
    from mmengine import Config, init_default_scope
    from mmengine.runner import Runner

    config = Config.fromfile(Path(__file__).parents[2] / "configs" / f"{config_name}.py")
    init_default_scope(config.default_scope)
    with TemporaryDirectory() as folder:
        write(Path(folder))
        config.train_dataloader.dataset.data_root = folder
        opening, loader = fastest(partial(Runner.build_dataloader, config.train_dataloader, seed=0), 1)
    seconds, frames = fastest(lambda: sum(batch["inputs"].shape[:2].numel() for batch in islice(loader, _BATCHES)), 2)
    return Timing(seconds / _BATCHES, frames // _BATCHES, note=f"opens in {opening:.1f} s")


def loader_cases(device: torch.device) -> list[Case]:
    sides: Sides = {
        f"`{name}`": partial(load, name, write)
        for name, write in [
            ("d3dp_mixste_h36m", write_h36m),
            ("d3dp_mixste_cmu_small", write_corpus),
            ("ray_lifter_cmu", write_corpus),
        ]
    }
    return [Case("Loading a training batch", sides, compared=False)]
