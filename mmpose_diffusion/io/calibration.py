"""Camera files: Pose2Sim's and Anipose's TOML, and OpenCV's YAML."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli
import yaml

from ..geometry.camera import Camera
from .text import check_size

_LARGEST_BYTES = 16 * 2**20
_MATRIX_KEYS = ("matrix", "cameramatrix", "intrinsicmatrix", "k", "mtx")
_DISTORTION_ENDINGS = ("s", "coefficients", "coeffs", "coeff", "coefs", "coef", "parameters", "params", "")
_DISTORTION_KEYS = (*(start + end for start in ("distortion", "dist") for end in _DISTORTION_ENDINGS), "d")
_OPENCV_MODELS = ("", "opencv", "pinhole", "plumbbob", "rational", "rationalpolynomial", "radtan", "brownconrady")
_FISHEYE_MODELS = ("equidistant", "fisheye", "opencvfisheye", "kannalabrandt", "kannalabrandt4")


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def _lookup(fields: dict[str, Any], keys: tuple[str, ...]) -> np.ndarray:
    value: Any = next((fields[key] for key in keys if key in fields), [])
    if isinstance(value, dict):
        value = {_plain(key): entry for key, entry in value.items()}["data"]
    return np.array(value, float).ravel()


def read_camera(path: Path, name: str | None = None, hint: str = "") -> tuple[Camera, tuple[int, int] | None, str]:
    """A camera, its image size if stated, and its name. Of several, the one called `name` or named in `hint`."""
    check_size(path, _LARGEST_BYTES)
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix.lower() == ".toml":
        document = tomli.loads(text)
    elif path.suffix.lower() in (".yml", ".yaml"):
        try:
            # OpenCV's "%YAML:1.0" is not a valid directive. The base loader builds only text, lists and mappings.
            document = yaml.load(re.sub(r"(?m)^%YAML.*", "", text), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(f"not valid YAML ({error})") from error
    else:
        raise ValueError("a camera file must be .toml, .yml or .yaml")
    tables = {path.stem: document, **document} if isinstance(document, dict) else {}
    cameras = {}
    for title, table in tables.items():
        fields = {_plain(key): value for key, value in table.items()} if isinstance(table, dict) else {}
        if fields.keys() & _MATRIX_KEYS:
            cameras[str(fields.get("name", title))] = fields
    if not cameras:
        raise ValueError("there is no camera matrix in the file")
    if name is not None:
        chosen = [title for title in cameras if _plain(title) == _plain(name)]
    else:
        named = [t for t in cameras if re.search(r"\D", _plain(t)) and re.search(_plain(t) + r"(?!\d)", _plain(hint))]
        chosen = list(cameras) if len(cameras) == 1 else named
    if len(chosen) != 1:
        raise ValueError(f"choose one of its cameras with --camera-name: {', '.join(cameras)}")
    return *_camera(cameras[chosen[0]]), chosen[0]


def _camera(fields: dict[str, Any]) -> tuple[Camera, tuple[int, int] | None]:
    model = _plain(fields.get("distortionmodel", ""))
    fisheye = model in _FISHEYE_MODELS or _plain(fields.get("fisheye", fields.get("fisheyemodel"))) in ("true", "1")
    matrix, distortion = _lookup(fields, _MATRIX_KEYS), _lookup(fields, _DISTORTION_KEYS)
    if distortion.any() and not fisheye and model not in _OPENCV_MODELS:
        raise ValueError(f"the distortion model {fields['distortionmodel']!r} is neither OpenCV's nor a fisheye")
    if matrix.size != 9 or matrix[6:].tolist() != [0, 0, 1]:
        raise ValueError("the camera matrix must be 3 x 3, with a last row of 0, 0, 1")
    fx, fy, cx, cy = matrix[[0, 4, 2, 5]].tolist()
    size = [*_lookup(fields, ("imagewidth",)), *_lookup(fields, ("imageheight",))] or [
        *_lookup(fields, ("size", "imagesize"))
    ]
    if size and (len(size) != 2 or not all(1 <= side < 1e6 for side in size)):
        raise ValueError("the image size must be a width and a height")
    camera = Camera(fx, fy, cx, cy, tuple(distortion), "fisheye" if fisheye else "opencv")
    return camera, (int(size[0]), int(size[1])) if size else None


def fit_to_image(camera: Camera, calibrated: tuple[int, int], actual: tuple[int, int]) -> Camera:
    """The camera for a scaled copy of the picture that it was calibrated on."""
    if max(abs(a - b) for a, b in zip(calibrated, actual, strict=True)) < 16:
        return camera  # Codecs pad a side to a multiple of 16.
    x, y = actual[0] / calibrated[0], actual[1] / calibrated[1]
    if abs(x / y - 1) > 0.02:
        raise ValueError("the camera was calibrated at {} x {}, and the image is {} x {}".format(*calibrated, *actual))
    return replace(camera, fx=camera.fx * x, fy=camera.fy * y, cx=camera.cx * x, cy=camera.cy * y)
