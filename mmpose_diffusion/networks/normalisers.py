"""Maps between poses in metres and the space that diffuses."""

from torch import Tensor

from .base import Features

# 90% of a three-dimensional unit Gaussian lies within this distance of its centre.
RADIUS90_PER_SIGMA = 2.5


class ScaleNormaliser:
    """Poses times `scale`. With `limit`, what the network reads and predicts is clamped to that many metres."""

    def __init__(self, scale: float = 1.0, limit: float | None = None):
        self.scale = scale
        self.limit = limit

    def normalise(self, poses: Tensor, features: Features) -> Tensor:
        return poses * self.scale

    def denormalise(self, values: Tensor, features: Features) -> Tensor:
        return values / self.scale

    def clamp(self, values: Tensor) -> Tensor:
        return values if self.limit is None else values.clamp(-self.limit * self.scale, self.limit * self.scale)


class ResidualNormaliser:
    """The difference from the encoder's own pose, in units of the error that the encoder expects."""

    def __init__(self, limit: float = 8.0):
        self.limit = limit

    def normalise(self, poses: Tensor, features: Features) -> Tensor:
        return self.clamp((poses - features["mean"].detach()) / self._sigma(features))

    def denormalise(self, values: Tensor, features: Features) -> Tensor:
        return values * self._sigma(features) + features["mean"].detach()

    def clamp(self, values: Tensor) -> Tensor:
        return values.clamp(-self.limit, self.limit)

    @staticmethod
    def _sigma(features: Features) -> Tensor:
        return features["radius90"].detach()[..., None] / RADIUS90_PER_SIGMA
