"""A picture of poses over their truth."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..geometry.skeletons import H36M, H36M_PARENTS, Skeleton
from ..storage import replacing

# Colour, line width and opacity.
_STYLES = {
    "hypotheses": ("tab:blue", 0.7, 0.3),
    "input": ("tab:orange", 1.2, 0.9),
    "truth": ("black", 2.0, 1.0),
    "result": ("tab:red", 1.5, 1.0),
}
_MOMENTS = 4


def draw_comparison(path: Path, title: str, layers: dict[str, np.ndarray], skeleton: Skeleton) -> None:
    """Each layer is (copies, frames, joints, 3). Shows a few moments from two sides, and one wrist's depth."""
    bones = [skeleton.indices(H36M.joints[parent], H36M.joints[j]) for j, parent in enumerate(H36M_PARENTS) if j]
    figure = Figure(figsize=(11, 8.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    grid = figure.add_gridspec(3, _MOMENTS, height_ratios=(3, 3, 2))
    moments = np.linspace(0, layers["truth"].shape[1] - 1, _MOMENTS).astype(int)
    for row, (view, across) in enumerate([("from the camera", 0), ("from the side", 2)]):
        for column, frame in enumerate(moments):
            axes = figure.add_subplot(grid[row, column], xlim=(-0.9, 0.9), ylim=(1.1, -1.1), aspect="equal")
            axes.set_title(f"frame {frame}, {view}", fontsize=10)
            for label, poses in layers.items():
                colour, width, alpha = _STYLES[label]
                lines = poses[:, frame][:, bones][..., [across, 1]].reshape(-1, 2, 2)
                axes.add_collection(LineCollection(list(lines), colors=colour, linewidths=width, alpha=alpha))
    axes = figure.add_subplot(grid[2, :], xlabel="frame", ylabel="right wrist's depth (m)")
    for label, poses in layers.items():
        colour, width, alpha = _STYLES[label]
        depths = poses[:, :, skeleton.joints.index("right_wrist"), 2].T
        axes.plot(depths, color=colour, linewidth=width, alpha=alpha)[0].set_label(label)
    figure.legend(loc="outside lower center", ncols=len(layers))
    with replacing(path) as partial:
        figure.savefig(partial, dpi=80)
