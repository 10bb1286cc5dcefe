"""An estimator's saved 3D predictions with their truth: what a refiner is trained and tested on.

A folder holds one `.npz` for each video, with `prediction` and `truth` (frames, joints, 3) in metres, and
optionally `fps` and `group`.
"""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import torch
from torch import Tensor

from ..storage import replacing
from .files import require_files
from .videos import Video


def save_prediction(folder: Path, name: str, group: str, prediction: Tensor, truth: Tensor, fps: float) -> None:
    with replacing(folder / f"{quote(name, safe=' ')}.npz") as partial:
        np.savez(partial, prediction=prediction.cpu().numpy(), truth=truth.cpu().numpy(), fps=fps, group=group)


def read_predictions(folder: Path, root: int, default_fps: float) -> Iterator[Video]:
    paths = sorted(folder.glob("[!.]*.npz"))
    require_files(paths or [folder / "*.npz"], "tools/test.py --save-predictions writes these from a lifter.")
    for path in paths:
        with np.load(path) as file:
            if "prediction" not in file or "truth" not in file or file["prediction"].shape != file["truth"].shape:
                raise ValueError(f"{path} must hold `prediction` and `truth` of the same shape")
            prediction, truth = (torch.from_numpy(file[key]).float() for key in ("prediction", "truth"))
            name = unquote(path.stem)
            group, fps = str(file.get("group", name)), float(file.get("fps", default_fps))
        yield Video(name, group, prediction - prediction[:, root : root + 1], truth, fps)
