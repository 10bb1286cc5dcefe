"""Data sets that are simulated from motion capture."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mmengine.dataset import DefaultSampler
from mmengine.registry import FUNCTIONS
from mmpose.registry import DATA_SAMPLERS, DATASETS
from torch import Tensor

from ...data.corpus import Corpus
from ...data.filmed_corpus import film_corpus
from ...data.lifting_batches import simulate_lifting
from ...data.predictions import read_predictions
from ...data.randomness import Dice
from ...data.refining_batches import ErrorLibrary, simulate_refining
from ...geometry.skeletons import H36M
from .base import PoseDataset, VideoDataset

Simulator = Callable[[Dice, int, float], tuple[Tensor, dict[str, Tensor]]]
# Single frames are all different poses, so fewer of them teach as much.
_FEWEST_FRAMES_COUNTED = 4


@DATASETS.register_module()
class MocapVideoDataset(VideoDataset):
    """Motion capture seen through simulated cameras that stay the same from epoch to epoch; see `film_corpus`."""

    def __init__(
        self,
        data_root: str,
        files: Sequence[str],
        split: str,
        fps: float = 30,
        views: int = 1,
        noise: float = 0.03,
        longest: float = 10,
        extreme: float = 0.0,
        seed: int = 0,
        **kwargs: Any,
    ):
        corpus = Corpus([Path(data_root, name) for name in files], split)
        super().__init__(film_corpus(corpus, fps, views, noise, longest, extreme, seed), **kwargs)


class SimulatedBatches(PoseDataset):
    """An item is a whole batch of about `frames` frames, simulated afresh, in windows of one of `lengths`.

    Use it with `FreshIndexSampler`, a batch size of 1 and the `whole_batch` collate function.
    """

    def __init__(
        self, simulate: Simulator, fps: float, lengths: Sequence[int], frames: int, batches: int, seed: int = 0
    ):
        self.simulate = simulate
        self.fps, self.lengths, self.frames, self.batches, self.seed = fps, lengths, frames, batches, seed

    def __len__(self) -> int:
        return self.batches

    def __getitem__(self, index: int) -> dict[str, Any]:
        length = self.lengths[index % len(self.lengths)]
        dice = Dice(hash((self.seed, index)), max(self.frames // max(length, _FEWEST_FRAMES_COUNTED), 1))
        inputs, labels = self.simulate(dice, length, self.fps)
        return {"inputs": inputs, "data_samples": labels}


@DATASETS.register_module()
class SimulatedLiftingBatches(SimulatedBatches):
    """`lengths` that most of the footage is too short for are cut down."""

    def __init__(
        self, data_root: str, files: Sequence[str], split: str, fps: float, lengths: Sequence[int], **kwargs: Any
    ):
        corpus = Corpus([Path(data_root, name) for name in files], split)
        longest = max(corpus.longest_window(fps), 1)
        super().__init__(partial(simulate_lifting, corpus), fps, [min(n, longest) for n in lengths], **kwargs)


@DATASETS.register_module()
class SimulatedRefiningBatches(SimulatedBatches):
    """Draws on the saved predictions in each of `folders`."""

    def __init__(self, data_root: str, folders: Sequence[str], fps: float, **kwargs: Any):
        videos = [video for name in folders for video in read_predictions(Path(data_root, name), H36M.root, fps)]
        super().__init__(partial(simulate_refining, ErrorLibrary(videos)), fps, **kwargs)


@DATA_SAMPLERS.register_module()
class FreshIndexSampler(DefaultSampler):
    """Counts on from epoch to epoch, so that a simulator never repeats a seed."""

    def __iter__(self) -> Iterator[int]:
        start = self.epoch * self.total_size
        return iter(range(start + self.rank, start + self.total_size, self.world_size))


@FUNCTIONS.register_module()
def whole_batch(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
    if len(items) != 1:
        raise ValueError("an item is a whole batch, so the batch size must be 1; set the data set's `frames` instead")
    return items[0]
