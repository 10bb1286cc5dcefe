"""Lens distortion as OpenCV models it, and its inverse.

`lenses` (..., 11) holds the radial numerator's k1 to k3, the tangential px and py and their factor, the numerator's
fourth term, the denominator's three, and 1 for a fisheye.
"""

from functools import reduce

import torch
from torch import Tensor

_NUMERATOR, _DENOMINATOR = (0, 1, 2, 6), (7, 8, 9)
_NEWTON_STEPS = 12
_CONVERGED, _TOLERANCE = 1e-5, 1e-3
_NUDGE = 1e-3
# Just under a right angle: anything wider is not in front of the camera.
_WIDEST_RADIANS = 1.55


def _polynomial(x: Tensor, lenses: Tensor, terms: tuple[int, ...]) -> Tensor:
    """1 + a x + b x^2 + ..., for x (...)."""
    coefficients = [x.new_ones(()), *(lenses[..., term] for term in terms)]
    while not coefficients[-1].any():
        coefficients.pop()
    return reduce(lambda value, coefficient: torch.addcmul(coefficient, value, x), reversed(coefficients))


def _gain(square: Tensor, lenses: Tensor) -> Tensor:
    """The radial stretch at a squared radius (...)."""
    return _polynomial(square, lenses, _NUMERATOR) / _polynomial(square, lenses, _DENOMINATOR)


def _bend(points: Tensor, lenses: Tensor) -> Tensor:
    (x, y), (px, py, factor) = points.unbind(-1), lenses[..., 3:6].unbind(-1)
    square = torch.addcmul(x * x, y, y)
    gain = _gain(square, lenses).addcmul(x, factor * px).addcmul(y, factor * py)
    return torch.stack([torch.addcmul(px * square, x, gain), torch.addcmul(py * square, y, gain)], -1)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return torch.addcmul(first[..., :1] * second[..., :1], first[..., 1:], second[..., 1:])


def _distorts(lenses: Tensor) -> bool:
    return bool(lenses[..., :5].any() or lenses[..., 6:].any())


def distort(rays: Tensor, lenses: Tensor) -> Tensor:
    """Rays (..., 2), as x/z and y/z, to where the lens shows them."""
    if not _distorts(lenses):
        return rays
    if (fisheye := lenses[..., 10:] > 0).any():
        radius = rays.norm(dim=-1, keepdim=True).clamp_min(1e-9)
        rays = torch.where(fisheye, rays * radius.atan() / radius, rays)
    return _bend(rays, lenses)


def undistort(shown: Tensor, lenses: Tensor) -> Tensor:
    """The inverse of `distort`, by Newton's method. NaN where the model folds back or shows no ray."""
    if not _distorts(lenses):
        return shown
    points = shown
    for _ in range(_NEWTON_STEPS):
        miss, square = shown - _bend(points, lenses), _dot(points, points)
        gain = _gain(square[..., 0], lenses)[..., None]
        slope = (_gain(square[..., 0] + _NUDGE, lenses)[..., None] - gain) / _NUDGE
        # The Jacobian, less its small tangential part, is `gain` across the radius and `stretch` along it.
        stretch = gain + 2 * slope * square
        points = points + (miss - 2 * slope * points * _dot(points, miss) / stretch) / gain
        if not (miss.abs() > _CONVERGED).any():
            break
    angle, fisheye = points.norm(dim=-1, keepdim=True).clamp_min(1e-9), lenses[..., 10:] > 0
    found = (miss.norm(dim=-1, keepdim=True) < _TOLERANCE) & (gain > 0) & (stretch > 0)
    found = found & ~(fisheye & (angle > _WIDEST_RADIANS))
    return torch.where(fisheye, points * angle.tan() / angle, points).where(found, torch.nan)
