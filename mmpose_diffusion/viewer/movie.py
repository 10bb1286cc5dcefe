"""A video: the footage with its keypoints, beside the 3D poses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw
from tqdm import tqdm

from ..io.video import VideoFile, write_video
from ..motion import Person, Scene
from ..tracks import Track
from .style import BONES, COLOURS, LEFT

_HEIGHT = 540
_STAGE_WIDTH = 640
_YAW, _PITCH = np.radians(35), np.radians(14)
_GRID_LINES = 24


class _Stage:
    """Draws the people from a raised corner, wide enough for all their paths."""

    def __init__(self, scene: Scene):
        right = np.array([np.cos(_YAW), 0, -np.sin(_YAW)])
        down = np.array([np.sin(_YAW) * np.sin(_PITCH), -np.cos(_PITCH), np.cos(_YAW) * np.sin(_PITCH)])
        self._view = np.stack([right, down], 1)
        points = np.concatenate([person.motion.joints.reshape(-1, 3) for person in scene.people])
        flat = points @ self._view
        self._centre = (flat.min(0) + flat.max(0)) / 2
        self._scale = (np.array([_STAGE_WIDTH, _HEIGHT]) / (np.ptp(flat, axis=0) + 0.8)).min()

        self.background = Image.new("RGB", (_STAGE_WIDTH, _HEIGHT), "white")
        canvas = ImageDraw.Draw(self.background)
        step = max(0.5, np.ceil(2 * (np.abs(points[:, ::2]).max() + 1) / _GRID_LINES * 2) / 2)
        ticks = step * np.arange(-_GRID_LINES, _GRID_LINES + 1)
        for tick in ticks:
            for ends in ([[tick, 0, ticks[0]], [tick, 0, ticks[-1]]], [[ticks[0], 0, tick], [ticks[-1], 0, tick]]):
                canvas.line(self.pixels(np.array(ends)).ravel().tolist(), "#dde2e7")
        for index, person in enumerate(scene.people):
            path = self.pixels(person.motion.joints[:, 0] * [1, 0, 1])
            canvas.line(path.ravel().tolist(), _shades(index)[1], 2)
        canvas.text((8, _HEIGHT - 22), f"grid: {step:g} m", "#555555", font_size=14)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return (points @ self._view - self._centre) * self._scale + (_STAGE_WIDTH / 2, _HEIGHT / 2)


def _shades(index: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    colour = ImageColor.getrgb(COLOURS[index % len(COLOURS)])
    return colour, tuple((channel + 255) // 2 for channel in colour)


def write_movie(
    path: Path, scene: Scene, tracks: Sequence[Track], video: VideoFile | None, image_size: tuple[int, int] | None
) -> None:
    """`scene` is already on the floor. Without footage the keypoints are on grey; without either, there is only 3D."""
    zoom = _HEIGHT / image_size[1] if image_size else 0
    width = 2 * round(min(zoom * image_size[0], 4 * _HEIGHT) / 2) if image_size and (tracks or video) else 0
    stage, by_id = _Stage(scene), {track.track_id: track for track in tracks}
    present: dict[int, list[tuple[int, Person]]] = defaultdict(list)
    for index, person in enumerate(scene.people):
        for frame in range(person.frames.start, person.frames.stop):
            present[frame].append((index, person))

    def pictures() -> Iterator[bytes]:
        footage = islice(chain(video.frames() if video and width else (), repeat(None)), scene.frame_count)
        for frame, pixels in enumerate(tqdm(footage, "Drawing", scene.frame_count, disable=None, leave=False)):
            picture = Image.new("RGB", (width + _STAGE_WIDTH, _HEIGHT), "#444444")
            if pixels is not None:
                picture.paste(
                    Image.fromarray(pixels).resize((width, _HEIGHT), Image.Resampling.BILINEAR, reducing_gap=1)
                )
            canvas = ImageDraw.Draw(picture)
            for index, person in present[frame]:
                if track := by_id.get(person.track_id):
                    row = frame - track.start
                    for x, y in (track.keypoints[row][track.scores[row] > 0] * zoom).tolist():
                        if 0 <= x < width and 0 <= y < _HEIGHT:
                            canvas.ellipse((x - 3, y - 3, x + 3, y + 3), _shades(index)[0], "white")
            picture.paste(stage.background, (width, 0))
            for index, person in present[frame]:
                joints = (stage.pixels(person.motion.joints[frame - person.start]) + np.array([width, 0])).tolist()
                for parent, joint in BONES:
                    canvas.line(joints[parent] + joints[joint], _shades(index)[LEFT[joint]], 4)
            yield picture.tobytes()

    write_video(path, pictures(), (width + _STAGE_WIDTH, _HEIGHT), scene.fps)
