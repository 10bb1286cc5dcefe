import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import EXAMPLE, SIZE, as_skeleton, film, flat_triples, mmpose_records, write_json

from mmpose_diffusion import Camera, Scene, read_scene, write_scene
from mmpose_diffusion.io.calibration import fit_to_image, read_camera
from mmpose_diffusion.io.readers import read_detections, reading

FLAGS = ("--image-size", *SIZE, "-o", "out.npz")
NUMBERS = [0, 1, 2, 9, 10, 11]
TOML = """
[cam_1]
name = "cam_1"
size = [1920.0, 1080.0]
matrix = [[1200.0, 0.0, 960.0], [0.0, 1210.0, 540.0], [0.0, 0.0, 1.0]]
distortions = [-0.1, 0.02, 0.001, 0.002]
fisheye = false
[cam_12]
matrix = [[900, 0, 960], [0, 900, 540], [0, 0, 1]]
[metadata]
adjusted = false
"""
YAML = """%YAML:1.0
---
image_width: 1920
image_height: 1080
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 1.2e+03, 0., 960., 0., 1210.,
       540., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 4
   cols: 1
   dt: d
   data: [ -1.e-01, 0.02, 0.001, 0.002 ]
"""


@pytest.fixture(scope="module")
def keypoints(walk):
    return film(walk.joints[:12])


@pytest.fixture(scope="module")
def files(keypoints, walk, tmp_path_factory):
    """The same six frames, with a gap between them, in each format."""
    folder = tmp_path_factory.mktemp("formats")
    people = [[points] if frame in NUMBERS else [] for frame, points in enumerate(keypoints)]
    write_json(folder / "inferencer.json", mmpose_records(people))
    write_json(folder / "demo.json", dict(meta_info=dict(dataset_name="coco"), instance_info=mmpose_records(people, 1)))
    rows = {frame: flat_triples(keypoints[frame], "coco") for frame in NUMBERS[::-1]}
    write_json(
        folder / "alphapose.json", [dict(image_id=f"v2_{i}.jpg", keypoints=row, idx=[0.0]) for i, row in rows.items()]
    )
    write_json(folder / "coco.JSON", [dict(image_id=i, keypoints=row) for i, row in rows.items()])
    (folder / "openpose").mkdir()
    for frame, row in rows.items():
        write_json(folder / "openpose" / f"cam2_{frame}_keypoints.json", dict(people=[dict(pose_keypoints_2d=row)]))
    points, scores = as_skeleton(keypoints, "coco")
    scores[3:9] = 0
    np.savez(folder / "arrays.npz", keypoints=points[None], scores=scores[None])
    np.save(folder / "triples.npy", np.dstack([points, scores]))
    (folder / "camera.toml").write_text(TOML)
    (folder / "camera.yaml").write_text(YAML)
    write_scene(folder / "result.json", Scene.of(replace(walk, joints=walk.joints[:3], radius90=walk.radius90[:3])))
    return folder


KEYPOINT_FILES = [
    "inferencer.json",
    "demo.json",
    "alphapose.json",
    "coco.JSON",
    "openpose",
    "arrays.npz",
    "triples.npy",
]


@pytest.mark.parametrize("name", KEYPOINT_FILES)
def test_every_format_gives_the_same_frames(files, keypoints, name):
    found = read_detections(files / name)
    rows = np.flatnonzero(found.scores.any(1))
    rows = rows[found.frames[rows].argsort()]
    assert found.frame_count == 12 and found.frames[rows].tolist() == NUMBERS
    np.testing.assert_array_equal(found.keypoints[rows], as_skeleton(keypoints, "coco")[0][NUMBERS])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(files, tmp_path, encoding):
    text = json.dumps(json.loads((files / "demo.json").read_text()), indent=2).replace("\n", "\r\n")
    (tmp_path / "in.json").write_bytes(text.encode(encoding))
    np.testing.assert_array_equal(
        read_detections(tmp_path / "in.json").keypoints, read_detections(files / "demo.json").keypoints
    )


@pytest.mark.parametrize(("name", "hint"), [("camera.toml", "walk_cam1"), ("camera.yaml", "")])
def test_camera_files(files, name, hint):
    camera, size, _ = read_camera(files / name, hint=hint)
    assert (camera, size) == (Camera(1200, 1210, 960, 540, (-0.1, 0.02, 0.001, 0.002)), SIZE)
    assert fit_to_image(camera, size, (960, 540)).intrinsics == (600, 605, 480, 270)
    with pytest.raises(ValueError, match="calibrated at"):
        fit_to_image(camera, size, (1080, 1920))


@pytest.mark.parametrize("suffix", ["npz", "json"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lens.toml", TOML.replace("fisheye = false", "fisheye = true")),
        ("lens.yaml", f"{YAML}\ndistortion_model: Equidistant"),
    ],
    ids=["toml", "yaml"],
)
def test_a_fisheye_is_lifted_and_kept(cli, walk, name, text, suffix):
    camera = Camera(1200, 1210, 960, 540, (-0.1, 0.02, 0.001, 0.002), "fisheye")
    joints = walk.joints[:30] - walk.joints[:30, :1] + (2, 0, 3)
    np.savez("cam1.npz", keypoints=film(joints, camera), skeleton="h36m")
    Path(name).write_text(text)
    cli("lift", "cam1.npz", "--camera", name, "-o", f"out.{suffix}")
    scene = read_scene(f"out.{suffix}")
    assert scene.camera == camera
    assert np.abs(scene.people[0].motion.joints[:, 0] - joints[:, 0]).max() < 0.15


@pytest.mark.parametrize("key", ["distortion_coeffs", "distCoefs", "Distortion Parameters", "D"])
def test_distortion_is_never_dropped_or_misread(tmp_path, key):
    path, text = tmp_path / "camera.yaml", YAML.replace("distortion_coefficients", key)
    path.write_text(f"{text}distortion_model: plumb_bob")
    assert read_camera(path)[0].distortion == (-0.1, 0.02, 0.001, 0.002)
    path.write_text(f"{text}distortion_model: inverse_brown_conrady")
    with pytest.raises(ValueError, match="inverse_brown_conrady"):
        read_camera(path)


def test_one_of_several_cameras_must_be_named(files):
    assert (
        read_camera(files / "camera.toml", "CAM12")[0].fx
        == read_camera(files / "camera.toml", hint="cam12")[0].fx
        == 900
    )
    with pytest.raises(ValueError, match="cam_1, cam_12"):
        read_camera(files / "camera.toml", hint="walk")


def test_camera_names_in_any_script_are_told_apart(tmp_path):
    path = tmp_path / "camera.toml"
    path.write_text(TOML.replace('"cam_1"', '"Левая 1"').replace("[cam_12]", '["Правая 1"]'), "utf-8")
    assert read_camera(path, "правая 1")[0].fx == read_camera(path, hint="Правая_1")[0].fx == 900


def test_assumptions_are_told_and_doubts_are_asked(cli, files):
    said = cli("lift", files / "inferencer.json", *FLAGS)
    assert "coco, assumed" in said and "(--fps)" in said and "(--camera)" in said
    cli("lift", files / "inferencer.json", "-o", "out.npz", fails="--image-size")
    cli("lift", files / "arrays.npz", *FLAGS, fails="h36m or coco")
    cli("lift", files / "demo.json", *FLAGS, "--skeleton", "halpe26", fails="17 joints")


def test_files_of_other_tools(cli, shared):
    assert "halpe26" in cli(
        "lift", shared / "samples" / "alphapose_halpe26.json", "--image-size", 480, 640, "-o", "a.npz"
    )
    assert np.isfinite(np.load("a.npz")["joints"]).all((2, 3)).any(0).sum() == 60
    demo, inferencer = (
        read_detections(shared / "samples" / f"mmpose_{name}.json") for name in ("demo_2d", "inferencer")
    )
    assert demo.frames.tolist() == inferencer.frames.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    cli(
        "lift",
        shared / "samples" / "mmpose_nobody_detected.json",
        "--image-size",
        320,
        180,
        "-o",
        "b.npz",
        fails="no people",
    )
    cli("lift", shared / "samples" / "mmpose_demo_3d.json", *FLAGS, fails="3D")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.json", "", "empty"),
        ("in.json", '[{"frame_id": 0, "inst', "cut off"),
        ("in.json", "[" * 100_000, "not valid JSON"),
        ("in.json", "[]", "no people"),
        ("in.json", '{"a": 1}', "not the JSON"),
        ("in.json", '[{"frame_id": 0}]', "lacks the field 'instances'"),
        ("in.json", '[{"image_id": 1000000000000, "keypoints": [1, 2, 1]}]', "too many frames"),
        ("in.json", '[{"frame_id": 1e12, "instances": [{"keypoints": [[1, 2]]}]}]', "too many frames"),
        ("in.json", json.dumps([dict(image_id=0, keypoints=[float("inf")] * 51)]), "infinities"),
        ("in.npz", "PK\x03\x04 cut", "not a whole NumPy file"),
        ("in.mp4", "text", "not a video"),
        ("in.txt", "text", "must be a video"),
    ],
    ids=range(12),
)
def test_bad_files_get_one_line(cli, name, content, cause):
    Path(name).write_text(content)
    cli("lift", name, *FLAGS, fails=cause)
    assert not Path("out.npz").exists()


def test_bad_arrays_get_one_line(cli, walk, keypoints):
    for array, cause in [
        (walk.joints, "3D"),
        (1000 * walk.joints, "3D"),
        (keypoints / SIZE, "normalised"),
        (keypoints[0], "shape"),
    ]:
        np.save("in.npy", array)
        cli("lift", "in.npy", *FLAGS, "--skeleton", "h36m", fails=cause)
    np.savez("in.npz", keypoints=np.array([{}], object))
    cli("lift", "in.npz", *FLAGS, fails="never loaded")
    np.savez("in.npz", keypoints=keypoints, intrinsics=[0, 0, 960, 540])
    cli("lift", "in.npz", *FLAGS, fails="focal length")
    cli("lift", "absent.npz", *FLAGS, fails="No such file")
    cli("lift", EXAMPLE, *FLAGS, "--weights", "in.npz", fails="not a whole safetensors file")
    cli("lift", EXAMPLE, *FLAGS, "--hypotheses", 10**6, fails="too many hypotheses")


@pytest.mark.parametrize(
    "name", [*KEYPOINT_FILES[:4], *KEYPOINT_FILES[5:], "camera.toml", "camera.yaml", "result.json"]
)
@settings(max_examples=80)
@given(
    edits=st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 9),
            st.sampled_from([b"", b"null", b"[", b"]", b'"', b"-", b"1e99", b"{}", b"\xff", b","]),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_damaged_files_are_read_or_refused(files, name, edits):
    data, damaged = (files / name).read_bytes(), files / f"damaged_{name}"
    for place, length, insert in edits:
        start = int(place**3 * len(data))
        data = data[:start] + insert + data[start + length :]
    damaged.write_bytes(data)
    try:
        if name.startswith("camera"):
            with reading(damaged):
                assert read_camera(damaged, hint="cam1")[0].fx > 0
        elif name.startswith("result"):
            assert read_scene(damaged).people
        else:
            found = read_detections(damaged)
            assert found.scores.shape == found.keypoints.shape[:2] and found.frames.max() < found.frame_count
    except ValueError as error:
        assert str(error).startswith(str(damaged))
