"""The viewer: one HTML file that needs no network."""

import base64
import html
import json
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from ..motion import Scene
from .style import BONES, COLOURS, LEFT

HYPOTHESES_SHOWN = 10
HYPOTHESIS_FRAMES_SHOWN = 20_000
"""Past this many frames of people, hypotheses are left out, since each such frame adds over a kilobyte."""


def _encode(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _millimetres(values: np.ndarray) -> str:
    return _encode(np.rint(1000 * values).clip(-32000, 32000), "<i2")


def write_page(path: Path, scene: Scene, title: str) -> None:
    """`scene` is already on the floor."""
    few = sum(len(person.motion.joints) for person in scene.people) <= HYPOTHESIS_FRAMES_SHOWN
    people = []
    for person in scene.people:
        motion, roots = person.motion, person.motion.joints[:, :1]
        entry = {"id": person.track_id, "start": person.start, "roots": _encode(roots, "<f4")}
        entry["poses"] = _millimetres(motion.joints - roots)
        if motion.radius90 is not None:
            entry["radii"] = _millimetres(motion.radius90)
        if motion.hypotheses is not None and few:
            entry["hypotheses"] = _millimetres(motion.hypotheses[:HYPOTHESES_SHOWN] - roots)
        people.append(entry)
    data = {"fps": float(scene.fps), "frames": scene.frame_count, "people": people}
    page = Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
        scene=json.dumps({**data, "bones": BONES, "left": LEFT, "colours": COLOURS}),
        script=files(__package__).joinpath("page.js").read_text("utf-8"),
    )
    path.write_text(page, "utf-8", errors="replace")
