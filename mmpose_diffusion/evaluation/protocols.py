"""Scoring one video's hypotheses under each setting, and summing videos up."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..inference.aggregation import best_joints, best_poses, combine
from ..inference.windows import Windowing
from . import metrics

PROTOCOLS = ("default", "official_h36m", "official_3dhp")
ORACLES = ("P-Best", "J-Best")
# For each official protocol: the windows in a mini-batch, over which P-Best picks one hypothesis.
_OFFICIAL_BATCH = {"official_h36m": 4, "official_3dhp": 2}
_OFFICIAL_3DHP_PCK_JOINTS = 14

Totals = dict[str, tuple[float, int]]
"""From "setting/measure" to a sum and the number of its terms."""


@dataclass(frozen=True)
class Prediction:
    """A model's answer for one video, window by window."""

    hypotheses: Tensor
    """(windows, H, length, joints, 3): root-relative metres."""
    shares: dict[str, Tensor]
    """For each named aggregator, (windows, H, length, joints)."""
    indices: Tensor
    """(windows, length): the frames of each window."""
    windowing: Windowing
    sampled: bool = True
    """Whether the hypotheses are samples, among which an oracle may pick."""

    def poses(self, shares: Tensor | None = None) -> Tensor:
        """(frames, joints, 3); by default from the last aggregator."""
        shares = [*self.shares.values()][-1] if shares is None else shares
        return self.windowing.join(combine(self.hypotheses, shares), self.indices)


def score_video(prediction: Prediction, truth: Tensor, valid: Tensor, protocol: str = "default") -> Totals:
    """`truth` is (frames, joints, 3), and `valid` (frames,) marks the frames that count."""
    hypotheses, indices = prediction.hypotheses, prediction.indices
    window_truth, settings = truth[indices], dict(prediction.shares)
    official = protocol != "default"
    if official:
        aligned = metrics.aligned_errors(hypotheses, window_truth[:, None])
    if prediction.sampled and hypotheses.shape[1] > 1:
        errors = metrics.joint_errors(hypotheses, window_truth[:, None])
        settings.update(_oracles(errors, protocol))

    def frames_that_count(windows: Tensor) -> Tensor:
        if protocol == "official_h36m":
            return windows[valid[indices]]
        return prediction.windowing.join(windows, indices)[valid]

    totals: Totals = {}
    for setting, shares in settings.items():
        windows = combine(hypotheses, shares)
        stitched = prediction.windowing.join(windows, indices)
        poses, targets = frames_that_count(windows), frames_that_count(window_truth)
        distances = metrics.joint_errors(poses, targets)
        if official and setting != "P-Agg":
            # The authors align whole hypotheses first, and pick afterwards.
            picked = _oracles(aligned, protocol).get(setting, shares)
            after_alignment = frames_that_count((aligned * picked).sum(1))
        else:
            after_alignment = metrics.aligned_errors(poses, targets)
        scored = distances[:, :_OFFICIAL_3DHP_PCK_JOINTS] if protocol == "official_3dhp" else distances
        measures = {
            "MPJPE": distances,
            "P-MPJPE": after_alignment,
            "MPJAE": metrics.acceleration_errors(stitched, truth)[valid[2:] & valid[1:-1] & valid[:-2]],
            "PCK": metrics.pck(scored),
            "AUC": metrics.auc(scored),
        }
        totals |= {f"{setting}/{name}": (float(v.sum(dtype=torch.float64)), v.numel()) for name, v in measures.items()}
    return totals


def _oracles(errors: Tensor, protocol: str) -> dict[str, Tensor]:
    """The settings that pick by the true error, which no user has."""
    pose_costs = errors
    if protocol in _OFFICIAL_BATCH:
        batches = errors.split(_OFFICIAL_BATCH[protocol])
        pose_costs = torch.cat([batch.mean((0, 2, 3), keepdim=True).expand_as(batch) for batch in batches])
    return dict(zip(ORACLES, (best_poses(pose_costs), best_joints(errors)), strict=True))


def summarise(
    videos: Iterable[tuple[str, Totals]], protocol: str = "default"
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """Overall figures, and those of each group. The official protocols weigh groups equally, the default frames."""
    sums: dict[str, dict[str, Tensor]] = defaultdict(lambda: defaultdict(lambda: torch.zeros(2, dtype=torch.float64)))
    for group, totals in videos:
        for name, pair in totals.items():
            if pair[1]:
                sums[name][group] += torch.tensor(pair, dtype=torch.float64)
    overall, by_group = {}, defaultdict[str, dict[str, float]](dict)
    for name, groups in sums.items():
        total, count = torch.stack([*groups.values()]).T
        overall[name] = float(total.sum() / count.sum() if protocol == "default" else (total / count).mean())
        for group, mean in zip(groups, (total / count).tolist(), strict=True):
            by_group[group][name] = mean
    return overall, dict(by_group)
