"""Changing the frame rate of sequences (frames, ...). The first and last frames keep their times."""

import torch
from torch import Tensor
from torch.nn import functional as F


def frames_at_rate(frames: int, fps: float, new_fps: float) -> int:
    return round((frames - 1) * new_fps / fps) + 1


def cubic_at(values: Tensor, positions: Tensor, first: Tensor | int, last: Tensor | int) -> Tensor:
    """`values` (frames, ...) at fractional frames `positions`, reading no frame outside `first` to `last`."""
    index = positions.floor()
    x = (positions - index).to(values)
    before, start = -x * (x - 1) * (x - 2) / 6, (x * x - 1) * (x - 2) / 2
    end, after = -x * (x + 1) * (x - 2) / 2, x * (x * x - 1) / 6
    # A frame past an end is taken to continue in a straight line.
    past_start, past_end = before * (index - 1 < first), after * (index + 2 > last)
    weights = [
        before - past_start,
        start + 2 * past_start - past_end,
        end - past_start + 2 * past_end,
        after - past_end,
    ]
    taps = torch.stack([(index.long() + tap).clamp(min=first).clamp(max=last) for tap in (-1, 0, 1, 2)], -1)
    mixed = F.embedding_bag(
        taps.view(-1, 4),
        values.reshape(len(values), -1),
        mode="sum",
        per_sample_weights=torch.stack(weights, -1).view(-1, 4),
    )
    return mixed.view(*positions.shape, *values.shape[1:])


def interpolate(values: Tensor, frames: int) -> Tensor:
    if frames == len(values):
        return values
    return cubic_at(values, torch.linspace(0, len(values) - 1, frames, dtype=torch.float64), 0, len(values) - 1)


def pool(observed: Tensor, frames: int) -> Tensor:
    """Fewer frames of `observed` (frames, joints, coordinates and a score), where a score of 0 means unseen.

    Each is a straight-line fit to its seen neighbours, so it averages noise away without lagging beside a gap.
    """
    if frames == len(observed):
        return observed
    position = torch.linspace(0, frames - 1, len(observed), dtype=torch.float64)
    left = position.floor().long().clamp(max=max(frames - 2, 0))
    seen = (observed[..., -1:] > 0).to(observed)
    values = torch.cat([observed * seen, seen], -1)
    moments = values.new_zeros(3, frames + 1, *values.shape[1:])
    for node in (left, left + 1):
        offset = (position - node).to(values)[:, None, None]
        weighted = values * (1 - offset.abs())
        for moment in moments:
            moment.index_add_(0, node, weighted)
            weighted = weighted * offset
    sums, timed, twice_timed = moments[:, :frames]
    weight = sums[..., -1:].clamp_min(1e-9)
    mean, centre = sums / weight, timed[..., -1:] / weight
    slope = (timed / weight - centre * mean) / (twice_timed[..., -1:] / weight - centre**2 + 2e-3)
    enough = weight >= 0.2 * len(observed) / frames
    return torch.cat([(mean - centre * slope)[..., :-2], mean[..., -2:-1]], -1) * enough
