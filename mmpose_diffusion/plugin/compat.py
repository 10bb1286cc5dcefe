"""Lets mmpose 1.3.2 run on current packages. Each patch applies only where its fault exists."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np
import torch

_INSTALL = (
    "This needs mmpose, which is not fully installed ({} is missing). In a new environment, run "
    'pip install ".[mmpose]" in the mmpose_diffusion folder.'
)


def activate() -> None:
    """Call this before mmpose is imported."""
    for package in ("mmpose", "mmengine", "mmcv", "mmdet"):
        if find_spec(package) is None:
            raise ModuleNotFoundError(_INSTALL.format(package), name=package)
    _stand_in_for_mmcv_ops()
    _replace_xtcocotools_mask()
    _restore_tostring_rgb()
    _flatten_circle_radii()


def _stand_in_for_mmcv_ops() -> None:
    """Fault: mmpose imports mmcv's compiled ops on load, and mmcv-lite has none."""
    if find_spec("mmcv._ext") is not None:
        return

    def nms(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float, offset: int) -> torch.Tensor:
        from torchvision.ops import nms as suppress

        return suppress(boxes + boxes.new_tensor([0, 0, offset, offset]), scores, iou_threshold)

    def absent_op(name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*args: Any, **kwargs: Any) -> None:
            raise RuntimeError(f"this model needs the compiled mmcv op {name}; RTMDet, RTMPose and RTMO need none")

        return refuse

    stand_in = sys.modules["mmcv._ext"] = module_from_spec(ModuleSpec("mmcv._ext", None))
    vars(stand_in).update(nms=nms, __getattr__=absent_op)


def _replace_xtcocotools_mask() -> None:
    """Fault: the xtcocotools wheel was built for NumPy 1. pycocotools has the same extension."""
    try:
        import_module("xtcocotools._mask")
    except ValueError:
        sys.modules["xtcocotools._mask"] = vars(sys.modules["xtcocotools"])["_mask"] = import_module(
            "pycocotools._mask"
        )


def _restore_tostring_rgb() -> None:
    """Fault: the 3D visualizer calls a method that matplotlib 3.10 removed."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    if not hasattr(FigureCanvasAgg, "tostring_rgb"):
        canvas: Any = FigureCanvasAgg
        canvas.tostring_rgb = lambda self: np.asarray(self.buffer_rgba())[..., :3].tobytes()


def _flatten_circle_radii() -> None:
    """Fault: the 2D visualizer calls int() on an array of one radius, which NumPy 2.4 refuses."""
    if np.lib.NumpyVersion(np.__version__) < "2.4.0":
        return
    from mmpose.visualization.opencv_backend_visualizer import OpencvBackendVisualizer

    original = OpencvBackendVisualizer.draw_circles

    def draw_circles(self: Any, center: Any, radius: Any, *args: Any, **kwargs: Any) -> Any:
        return original(self, center, np.squeeze(radius) if self.backend == "opencv" else radius, *args, **kwargs)

    OpencvBackendVisualizer.draw_circles = draw_circles
