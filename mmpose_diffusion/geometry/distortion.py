"""Lens distortion as OpenCV models it, and its inverse.

`lenses` (..., 11) holds the radial numerator's k1 to k3, the tangential px and py and their factor, the numerator's
fourth term, the denominator's three, and 1 for a fisheye.
"""

import torch
from torch import Tensor

_NUMERATOR, _DENOMINATOR = (0, 1, 2, 6), (7, 8, 9)
_NEWTON_STEPS = 12
_TOLERANCE = 1e-3
# Just under a right angle: anything wider is not in front of the camera.
_WIDEST_RADIANS = 1.55


def _polynomial(x: Tensor, lenses: Tensor, terms: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """1 + a x + b x^2 + ..., and its slope."""
    value = slope = x.new_zeros(())
    for term in reversed(terms):
        value = value + lenses[..., term, None]
        value, slope = value * x, slope * x + value
    return 1 + value, slope


def _bend(points: Tensor, lenses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The distorted points, the radial gain, and the gain's slope over the squared radius."""
    square = points.square().sum(-1, keepdim=True)
    above, above_slope = _polynomial(square, lenses, _NUMERATOR)
    below, below_slope = _polynomial(square, lenses, _DENOMINATOR)
    gain, tangential = above / below, lenses[..., 3:5]
    skew = lenses[..., 5:6] * (tangential * points).sum(-1, keepdim=True)
    return points * (gain + skew) + tangential * square, gain, (above_slope - gain * below_slope) / below


def _distorts(lenses: Tensor) -> bool:
    return bool(lenses[..., :5].any() or lenses[..., 6:].any())


def distort(rays: Tensor, lenses: Tensor) -> Tensor:
    """Rays (..., 2), as x/z and y/z, to where the lens shows them."""
    if not _distorts(lenses):
        return rays
    radius = rays.norm(dim=-1, keepdim=True).clamp_min(1e-9)
    return _bend(torch.where(lenses[..., 10:] > 0, rays * radius.atan() / radius, rays), lenses)[0]


def undistort(shown: Tensor, lenses: Tensor) -> Tensor:
    """The inverse of `distort`, by Newton's method. NaN where the model folds back or shows no ray."""
    if not _distorts(lenses):
        return shown
    points = shown
    for _ in range(_NEWTON_STEPS):
        bent, gain, slope = _bend(points, lenses)
        miss = shown - bent
        # The Jacobian, less its small tangential part, is `gain` across the radius and `stretch` along it.
        stretch = gain + 2 * slope * points.square().sum(-1, keepdim=True)
        points = points + (miss - 2 * slope * points * (points * miss).sum(-1, keepdim=True) / stretch) / gain
    angle, fisheye = points.norm(dim=-1, keepdim=True).clamp_min(1e-9), lenses[..., 10:] > 0
    found = (miss.norm(dim=-1, keepdim=True) < _TOLERANCE) & (gain > 0) & (stretch > 0)
    found = found & ~(fisheye & (angle > _WIDEST_RADIANS))
    return torch.where(fisheye, points * angle.tan() / angle, points).where(found, torch.nan)
