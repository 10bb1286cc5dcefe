"""Whittaker's smoother: the curve that stays near weighted samples and bends least."""

import numpy as np
import torch
from scipy.linalg import solveh_banded
from torch import Tensor


def smooth(values: Tensor, weights: Tensor, stiffness: float, tension: float, grace: float = 0) -> Tensor:
    """Smooth `values` (..., frames, channels) with `weights` (..., frames), in time linear in their number.

    `tension` penalises speed, `stiffness` acceleration and `grace` jerk. Across a gap, they give a straight line, a
    cubic and a quintic. A series with no weight at all becomes zero.
    """
    frames, channels = values.shape[-2:]
    terms = [(tension, (-1, 1)), (stiffness, (1, -2, 1))]
    if grace:
        terms.append((grace, (-1, 3, -3, 1)))
    bands = np.zeros((len(terms) + 1, frames))
    for penalty, stencil in terms:
        count = max(frames - len(stencil) + 1, 0)
        for first, factor in enumerate(stencil):
            for band, other in enumerate(stencil[first:]):
                bands[band, first : first + count] += penalty * factor * other
    # All the series go end to end into one system; the bands are zero where they meet.
    trust = weights.double().cpu().numpy().reshape(-1, frames)
    system = np.tile(bands, len(trust))
    system[0] += (trust + ~trust.any(1, keepdims=True)).ravel()
    targets = values.cpu().numpy().reshape(-1, channels) * trust.reshape(-1, 1)
    solved = solveh_banded(system, targets, overwrite_ab=True, overwrite_b=True, lower=True, check_finite=False)
    return torch.from_numpy(solved).to(values).reshape(values.shape).contiguous()


def smooth_joints(points: Tensor, seen: Tensor, *penalties: float) -> Tensor:
    """The same for each joint of (..., frames, joints, channels), with `seen` (..., frames, joints)."""
    return smooth(points.transpose(-2, -3), seen.transpose(-1, -2), *penalties).transpose(-2, -3)


def fill_gaps(points: Tensor, seen: Tensor, stiffness: float = 0, tension: float = 1e-4, grace: float = 0) -> Tensor:
    """Join the seen points of each joint: by default with straight lines, holding the first and last."""
    if seen.all():
        return points
    return points.where(
        seen[..., None], smooth_joints(points.where(seen[..., None], 0), seen, stiffness, tension, grace)
    )
