"""Video files, through the ffmpeg that imageio-ffmpeg ships. A phone's rotation is applied."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".flv", ".gif")


@dataclass(frozen=True)
class VideoFile:
    path: Path
    image_size: tuple[int, int]
    fps: float
    approximate_frames: int

    @classmethod
    def open(cls, path: Path) -> "VideoFile":
        path.stat()
        try:
            with closing(_reader(path)) as reader:
                facts = next(reader)
        except (OSError, StopIteration, IndexError) as error:
            raise ValueError(f"{path}: not a video that ffmpeg can read") from error
        return cls(path, tuple(facts["size"]), facts["fps"], round(facts["duration"] * facts["fps"]))

    def frames(self) -> Iterator[np.ndarray]:
        """(height, width, 3) RGB."""
        with closing(_reader(self.path)) as reader:
            next(reader)
            for data in reader:
                yield np.frombuffer(data, np.uint8).reshape(*self.image_size[::-1], 3)


def _reader(path: Path) -> Generator[Any, None, None]:
    # An absolute path cannot be taken for an option or a protocol.
    return imageio_ffmpeg.read_frames(str(path.resolve()), input_params=["-protocol_whitelist", "file"])


def write_video(path: Path, frames: Iterable[bytes], size: tuple[int, int], fps: float) -> None:
    """H.264 from RGB frames whose sides are even."""
    options = ["-preset", "veryfast", "-crf", "22"]
    writer = imageio_ffmpeg.write_frames(
        str(path.resolve()), size, fps=fps, quality=None, macro_block_size=2, output_params=options
    )
    with closing(writer):
        writer.send(None)
        for frame in frames:
            writer.send(frame)
