"""What the refiner is measured against. Each maps poses (frames, joints, 3) at 30 fps to the same shape."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.signal import savgol_filter
from torch import Tensor, nn
from torch.nn import functional as F

from ..data.randomness import Dice
from ..data.refining_batches import ErrorLibrary, simulate_refining
from ..geometry.smoothing import fill_gaps
from ..inference.windows import Windowing
from ..networks.precision import autocast
from ..networks.soap import Soap

Smoother = Callable[[np.ndarray], np.ndarray]
FPS = 30
_WINDOW = 32


def one_euro(poses: np.ndarray, cutoff: float, beta: float) -> np.ndarray:
    """Casiez et al. (2012): a low-pass filter whose cutoff rises with speed."""

    def share(hertz: float | np.ndarray) -> float | np.ndarray:
        return 1 / (1 + FPS / (2 * np.pi * hertz))

    result, speed = poses.copy(), np.zeros_like(poses[0])
    for frame in range(1, len(poses)):
        step = poses[frame] - result[frame - 1]
        speed += share(1.0) * (step * FPS - speed)
        result[frame] = result[frame - 1] + share(cutoff + beta * np.abs(speed)) * step
    return result


FILTERS: dict[str, list[Smoother]] = {
    "Gaussian": [partial(gaussian_filter1d, sigma=s, axis=0, mode="nearest") for s in (1, 1.5, 2, 2.5, 3, 4, 6)],
    "Savitzky-Golay": [
        partial(savgol_filter, window_length=length, polyorder=order, axis=0, mode="nearest")
        for length, order in product((7, 11, 15, 21, 27, 35), (1, 2, 4))
    ],
    "One-Euro": [partial(one_euro, cutoff=c, beta=b) for c, b in product((0.3, 0.7, 1.5, 3, 6), (0, 1, 4, 10))],
}
"""The settings among which each filter is tuned."""


class SmoothNet(nn.Module):
    """Zeng et al.'s design (2022): an MLP over each coordinate's window. Centring and a skip make it train faster."""

    def __init__(self, width: int = 256, hidden: int = 128, blocks: int = 5):
        super().__init__()
        self.encoder, self.decoder = nn.Linear(_WINDOW, width), nn.Linear(width, _WINDOW)
        self.skip = nn.Linear(_WINDOW, _WINDOW, bias=False)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(width, hidden), nn.LeakyReLU(0.2), nn.Linear(hidden, width), nn.LeakyReLU(0.2))
            for _ in range(blocks)
        )

    def forward(self, windows: Tensor) -> Tensor:
        centre = windows.mean(1, keepdim=True)
        tracks = 10 * (windows - centre).movedim(1, -1)
        with autocast(windows.device, "auto" if self.training else "float32"):
            hidden = F.leaky_relu(self.encoder(tracks), 0.1)
            for block in self.blocks:
                hidden = hidden + block(hidden)
        return centre + (self.skip(tracks) + self.decoder(hidden.float())).movedim(-1, 1) / 10

    @torch.no_grad()
    def smooth(self, poses: np.ndarray) -> np.ndarray:
        windowing = Windowing(_WINDOW, 1, "uniform")
        indices = windowing.cut(len(poses))
        return windowing.join(self.eval()(torch.from_numpy(poses)[indices]), indices).numpy()

    def fit(self, library: ErrorLibrary, steps: int) -> None:
        """On the shipped refiner's own batches, with the paper's loss."""
        optimizer = Soap(self.parameters(), lr=2e-3)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, steps)
        for step in range(steps):
            inputs, labels = simulate_refining(library, Dice(step, 24), _WINDOW, FPS)
            error = self(fill_gaps(inputs[..., :3], inputs[..., 3] > 0)) - labels["poses"]
            optimizer.zero_grad()
            (error.abs().mean() + 0.1 * error.diff(n=2, dim=1).abs().mean()).backward()
            optimizer.step()
            schedule.step()
