"""CSV for spreadsheets, and TRC for OpenSim."""

import re
from pathlib import Path

import numpy as np

from ..geometry.skeletons import H36M
from ..motion import Person, Scene


def write_csv(path: Path, scene: Scene) -> None:
    """One row for each person in each frame: metres, in the camera frame."""
    has_radii = all(person.motion.radius90 is not None for person in scene.people)
    columns = [f"{joint}_{axis}" for joint in H36M.joints for axis in "xyz"]
    columns += [f"{joint}_radius90" for joint in H36M.joints if has_radii]
    blocks = []
    for person in scene.people:
        frames = np.arange(person.frames.start, person.frames.stop)
        block = [
            frames,
            frames / scene.fps,
            np.full(len(frames), person.track_id),
            person.motion.joints.reshape(len(frames), -1),
        ]
        if has_radii and person.motion.radius90 is not None:
            block.append(person.motion.radius90)
        blocks.append(np.column_stack(block))
    table = np.concatenate(blocks)
    formats, header = ["%d", "%.5f", "%d", *["%.5f"] * len(columns)], ",".join(["frame", "time", "track_id", *columns])
    np.savetxt(path, table[table[:, 0].argsort(kind="stable")], formats, ",", header=header, comments="")


def write_trc(path: Path, person: Person, name: str) -> None:
    """One person, already on the floor: metres, y up. `name` is the file's final name."""
    joints, fps, first = person.motion.joints, person.motion.fps, person.start + 1
    frames = np.arange(first, first + len(joints))
    header: list[list[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", re.sub(r"[^\w.]", "_", name, flags=re.ASCII)],
        [
            "DataRate",
            "CameraRate",
            "NumFrames",
            "NumMarkers",
            "Units",
            "OrigDataRate",
            "OrigDataStartFrame",
            "OrigNumFrames",
        ],
        [f"{fps:g}", f"{fps:g}", len(joints), len(H36M), "m", f"{fps:g}", first, len(joints)],
        ["Frame#", "Time", *(cell for joint in H36M.joints for cell in (joint, "", ""))],
        ["", "", *(f"{axis}{number}" for number in range(1, len(H36M) + 1) for axis in "XYZ")],
    ]
    table = np.column_stack([frames, (frames - 1) / fps, joints.reshape(len(joints), -1)])
    text = "\n".join("\t".join(map(str, row)) for row in header)
    np.savetxt(path, table, ["%d", "%.6f", *["%.5f"] * (3 * len(H36M))], "\t", header=text, comments="")
