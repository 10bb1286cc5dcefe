"""Choosing the writer for a file. Each is imported only when it is used."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from ..limits import MAX_PERSON_FRAMES, check_limit
from ..motion import Scene
from ..storage import replacing
from ..tracks import Track
from .arrays import write_npy, write_npz
from .mmpose_results import write_json
from .tables import write_csv, write_trc

if TYPE_CHECKING:
    from .video import VideoFile

_SCENE_WRITERS = {".npz": write_npz, ".npy": write_npy, ".json": write_json, ".csv": write_csv}
_PER_PERSON = (".bvh", ".trc")
SUFFIXES = (*_SCENE_WRITERS, *_PER_PERSON, ".html", ".mp4")


def check_output(path: Path, inputs: Iterable[Path | None], suffixes: Sequence[str] = SUFFIXES) -> None:
    """Call this before the long work."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: the extension must be {', '.join(suffixes)}")
    for source in filter(None, inputs):
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(f"cannot write {path}: it is an input")
        if path.suffix.lower() == ".json" and path.resolve().parent == source.resolve():
            raise ValueError(f"cannot write {path}: it would be among the input's frames")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    try:
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(0, "the file is read-only")
        with TemporaryFile(dir=folder):
            pass
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from error


def check_scene_size(paths: Iterable[Path], people: int, frames: int) -> None:
    """These formats hold every frame for every person."""
    if any(path.suffix.lower() in (".npz", ".npy", ".bvh") for path in paths):
        check_limit("people times frames (use --person, or write .json or .csv)", people * frames, MAX_PERSON_FRAMES)


def write_scene(
    path: str | Path, scene: Scene, tracks: Sequence[Track] = (), video: "VideoFile | None" = None
) -> list[Path]:
    """Write by extension, and return the files. With several people, BVH and TRC give NAME_person<ID> files.

    An `.mp4` shows `tracks` over `video` beside the 3D poses.
    """
    path = Path(path)
    check_output(path, [video.path] if video else [])
    check_scene_size([path], len(scene.people), scene.frame_count)
    suffix = path.suffix.lower()
    if suffix in _PER_PERSON:
        return _write_each_person(path, scene.on_floor())
    with replacing(path) as partial:
        if suffix == ".html":
            from ..viewer.page import write_page

            write_page(partial, scene.on_floor(), path.stem)
        elif suffix == ".mp4":
            from ..viewer.movie import write_movie

            write_movie(partial, scene.on_floor(), tracks, video, scene.image_size)
        else:
            _SCENE_WRITERS[suffix](partial, scene)
    return [path]


def _write_each_person(path: Path, scene: Scene) -> list[Path]:
    paths = [
        path if len(scene.people) == 1 else path.with_stem(f"{path.stem}_person{p.track_id}") for p in scene.people
    ]
    for person, own_path in zip(scene.people, paths, strict=True):
        with replacing(own_path) as partial:
            if path.suffix.lower() == ".trc":
                write_trc(partial, person, own_path.name)
            else:
                from .bvh import write_bvh

                write_bvh(partial, person)
    return paths
