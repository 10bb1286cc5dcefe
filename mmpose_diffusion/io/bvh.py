"""BVH for animation programs: centimetres, y up, a T-pose at rest."""

from pathlib import Path

import numpy as np

from ..geometry.rig import BONES, fit_rig
from ..geometry.skeletons import H36M, H36M_PARENTS
from ..motion import Person

_ENDS = {
    "left_ankle": "LeftFoot",
    "right_ankle": "RightFoot",
    "left_wrist": "LeftHand",
    "right_wrist": "RightHand",
    "head": "HeadTop",
}
_END_CENTIMETRES = {"ankle": (0, -6, 14), "head": (0, 3, 0)}


def write_bvh(path: Path, person: Person) -> None:
    """One person, already on the floor. Before they appear, they hold their first pose, so files stay in step."""
    offsets, rotations = fit_rig(person.motion.joints, person.motion.fps)
    offsets *= 100
    channels = [100 * person.motion.joints[:, 0]]

    def block(title: str, offset: np.ndarray, inside: list[str]) -> list[str]:
        return [title, "{", *(f"\t{line}" for line in ["OFFSET {:.4f} {:.4f} {:.4f}".format(*offset), *inside]), "}"]

    def describe(joint: int) -> list[str]:
        name, parent = H36M.joints[joint], H36M_PARENTS[joint]
        # The middle axis locks at 90 degrees, so it is the one that turns least.
        order = "YZX" if not joint else "ZXY" if BONES[name].rest[0] else "ZYX"
        channels.append(np.unwrap(rotations[joint].as_euler(order, degrees=True), period=360, axis=0))
        turns = " ".join(f"{axis}rotation" for axis in order)
        inside = [f"CHANNELS 3 {turns}" if joint else f"CHANNELS 6 Xposition Yposition Zposition {turns}"]
        for child in (child for child, its_parent in enumerate(H36M_PARENTS) if its_parent == joint):
            inside += describe(child)
        if name in _ENDS:
            channels.append(np.zeros_like(channels[0]))
            tip = np.array(_END_CENTIMETRES.get(name.split("_")[-1], 0.4 * offsets[joint]))
            inside += block(
                f"JOINT {_ENDS[name]}", offsets[joint], [f"CHANNELS 3 {turns}", *block("End Site", tip, [])]
            )
        return (
            block(f"JOINT {BONES[name].name}", offsets[parent], inside)
            if joint
            else block("ROOT Hips", offsets[0], inside)
        )

    hierarchy = describe(0)
    table = np.pad(np.concatenate(channels, 1), ((person.start, 0), (0, 0)), "edge")
    header = ["HIERARCHY", *hierarchy, "MOTION", f"Frames: {len(table)}", f"Frame Time: {1 / person.motion.fps:.8f}"]
    np.savetxt(path, table, "%.3f", header="\n".join(header), comments="")
