"""2D keypoints to metric 3D human motion with error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .geometry.camera import Camera
    from .inference.lifter import Lifter
    from .inference.refiner import Refiner
    from .inference.scenes import read_scene
    from .io.writers import write_scene
    from .motion import Motion, Scene

__version__ = "0.1.0"
__all__ = ["Camera", "Lifter", "Motion", "Refiner", "Scene", "read_scene", "write_scene"]

_HOMES = {
    "Camera": ".geometry.camera",
    "Lifter": ".inference.lifter",
    "Motion": ".motion",
    "Refiner": ".inference.refiner",
    "Scene": ".motion",
    "read_scene": ".inference.scenes",
    "write_scene": ".io.writers",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that `--help` does not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
