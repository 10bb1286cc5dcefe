"""Hooks that steer the sampler, and the one that makes training resumable."""

from collections import defaultdict
from dataclasses import asdict, replace
from typing import Any

import torch
from mmengine.dist import all_gather_object
from mmengine.hooks import EarlyStoppingHook, Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from mmpose.registry import HOOKS

from ..diffusion.sampler import Sampler
from ..evaluation.metrics import joint_errors
from ..geometry.skeletons import get_skeleton
from ..inference.weights import SHIPPED, read_weights


def estimator_of(runner: Runner) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


@HOOKS.register_module()
class DDIMSamplerHook(Hook):
    """For each phase, overrides the head's sampler: `hypotheses`, `steps`, `eta`, `flip`, `method` and `seed`."""

    def __init__(self, val: dict[str, Any] | None = None, test: dict[str, Any] | None = None):
        self.phases = {"val": dict(val or {}), "test": dict(test or {})}

    def _before_epoch(self, runner: Runner, mode: str = "train") -> None:
        if mode in self.phases:
            estimator, options = estimator_of(runner), dict(self.phases[mode])
            estimator.seed = options.pop("seed", 0)
            estimator.head.sampler = replace(Sampler(**estimator.head.spec.sampler), **options)
            runner.logger.info(f"Sampling with {estimator.head.sampler}")


@HOOKS.register_module()
class StepErrorHook(Hook):
    """Adds "step_K/MPJPE" to the test results: the mean hypothesis's error after each step, over all windows."""

    def before_test_epoch(self, runner: Runner) -> None:
        self._videos: dict[int, dict[int, tuple[float, int]]] = defaultdict(dict)

    def before_test_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        estimator, labels = estimator_of(runner), data_batch["data_samples"]
        indices = estimator.head.windowing.cut(labels["poses"].shape[1])
        truth, valid = labels["poses"][0, indices], labels["valid"][0, indices]
        root = get_skeleton(estimator.head.spec.output_skeleton).root

        def record(step: int, hypotheses: torch.Tensor) -> None:
            poses = hypotheses.mean(1).cpu()
            poses[..., root, :] = 0
            errors = joint_errors(poses, truth)[valid]
            self._videos[int(labels["index"])][step] = (float(errors.sum()), errors.numel())

        estimator.step_callback = record

    def after_test_epoch(self, runner: Runner, metrics: Any = None) -> None:
        estimator_of(runner).step_callback = None
        videos = {index: steps for part in all_gather_object(dict(self._videos)) for index, steps in part.items()}
        totals = torch.tensor([[*steps.values()] for steps in videos.values()], dtype=torch.float64).sum(0)
        metrics.update({f"step_{step}/MPJPE": total / count for step, (total, count) in enumerate(totals.tolist(), 1)})


@HOOKS.register_module()
class ResumableTrainingHook(Hook):
    """Makes a checkpoint enough to go on from exactly, and to build the model from.

    Each epoch's random state follows from the seed and the epoch, both of which a checkpoint holds.
    """

    def before_train_epoch(self, runner: Runner) -> None:
        torch.manual_seed(hash((runner.seed, runner.epoch, runner.rank)))

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        if not outputs["loss"].isfinite():
            raise FloatingPointError(f"the loss is not finite at step {runner.iter + 1}; the last checkpoint is kept")

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if not all(tensor.isfinite().all() for tensor in checkpoint["state_dict"].values()):
            raise FloatingPointError("the weights are not finite; the last checkpoint is kept")
        checkpoint["meta"]["model_spec"] = asdict(estimator_of(runner).head.spec)


@HOOKS.register_module()
class PriorWeightsHook(Hook):
    """Fills a `MotionRefiner`'s frozen lifter from a weights file; by default, the shipped lifter's."""

    def __init__(self, weights: str | None = None):
        self.weights = weights or SHIPPED["lifter"]

    def before_train(self, runner: Runner) -> None:
        estimator_of(runner).backbone.prior.load_state_dict(read_weights(self.weights)[1])


@HOOKS.register_module()
class ResumableEarlyStoppingHook(EarlyStoppingHook):
    """mmengine's own starts counting again after a resume."""

    def before_train(self, runner: Runner) -> None:
        # A checkpoint is written before its epoch's validation is counted, so a resumed run repeats that.
        loop = runner.train_loop
        if runner.val_loop and runner.epoch >= max(loop.val_begin, 1) and runner.epoch % loop.val_interval == 0:
            runner.val_loop.run()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"]["early_stopping"] = (self.best_score, self.wait_count)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if runner.cfg.get("resume") and "early_stopping" in checkpoint["meta"]:
            self.best_score, self.wait_count = checkpoint["meta"]["early_stopping"]
