"""Hooks that write something for each test video."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmpose.registry import HOOKS

from ..data.predictions import save_prediction
from ..geometry.skeletons import get_skeleton
from ..viewer.comparison import draw_comparison
from .hooks import estimator_of


@HOOKS.register_module()
class SavePredictionsHook(Hook):
    """Saves the last post-processor's poses with their truth, as `SavedPredictionDataset` reads them."""

    def __init__(self, folder: str):
        self.folder = Path(folder)

    def after_test_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        name, group, truth, fps = (data_batch["data_samples"][key][0] for key in ("name", "group", "poses", "fps"))
        save_prediction(self.folder, name, group, outputs[0].poses(), truth, float(fps))


@HOOKS.register_module()
class HypothesisPictureHook(Hook):
    """Draws the hypotheses, the result and the truth; for a refiner, its input too."""

    def __init__(self, folder: str):
        self.folder = Path(folder)

    def after_test_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        estimator, labels, prediction = estimator_of(runner), data_batch["data_samples"], outputs[0]
        hypotheses = prediction.windowing.join(prediction.hypotheses.transpose(1, 2), prediction.indices)
        layers = {"hypotheses": hypotheses.transpose(0, 1)}
        if estimator.backbone.takes == "poses":
            layers["input"] = data_batch["inputs"][..., :3]
        layers |= {"truth": labels["poses"], "result": prediction.poses()[None]}
        name, skeleton = labels["name"][0], get_skeleton(estimator.head.spec.output_skeleton)
        arrays = {label: poses.cpu().numpy() for label, poses in layers.items()}
        draw_comparison(self.folder / f"{quote(name, safe=' ')}.png", name, arrays, skeleton)
