import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scenes import EXAMPLE
from scipy.spatial.transform import Rotation

from mmpose_diffusion import Camera, Motion, Scene, read_scene, write_scene
from mmpose_diffusion.geometry.rig import fit_rig
from mmpose_diffusion.io.video import VideoFile
from mmpose_diffusion.motion import Person
from mmpose_diffusion.storage import replacing

BVH_JOINTS = """Hips RightUpLeg RightLeg RightFoot LeftUpLeg LeftLeg LeftFoot Spine1 Neck Head HeadTop
LeftArm LeftForeArm LeftHand RightArm RightForeArm RightHand"""


@pytest.fixture(scope="module")
def scene(walk):
    late = Motion(walk.joints[:40] + np.float32([0, 0, 1]), 30, None, walk.radius90[:40], walk.up)
    return Scene(
        (Person(0, 0, walk), Person(5, 20, late)),
        135,
        30,
        walk.up,
        Camera(9e2, 9e2, 5e2, 4e2, (0.1, 0, 0, 0)),
        (1000, 800),
    )


@pytest.mark.parametrize("suffix", ["npz", "json"])
def test_results_open_whole(scene, tmp_path, suffix):
    found = read_scene(*write_scene(tmp_path / f"out.{suffix}", scene))
    assert (found.frame_count, found.fps, found.camera, found.image_size) == (135, 30, scene.camera, (1000, 800))
    np.testing.assert_array_equal(found.up, scene.up)
    for person, original in zip(found.people, scene.people, strict=True):
        assert (person.track_id, person.start) == (original.track_id, original.start)
        np.testing.assert_array_equal(person.motion.joints, original.motion.joints)
        np.testing.assert_array_equal(person.motion.radius90, original.motion.radius90)


def test_csv(scene, tmp_path):
    with write_scene(tmp_path / "out.csv", scene)[0].open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 170 and (rows[21]["frame"], rows[21]["track_id"]) == ("20", "5")
    assert float(rows[21]["left_wrist_z"]) == pytest.approx(scene.people[1].motion.joints[0, 13, 2], abs=1e-5)


def assert_upright_on_the_floor_and_not_mirrored(found, original):
    assert np.median(found[:, 10, 1]) > 1.4 and abs(np.median(found[:, [3, 6], 1].min(1)) - 0.08) < 0.05
    source, target = (points.reshape(-1, 3) - points.mean((0, 1)) for points in (original, found))
    assert np.linalg.norm(Rotation.align_vectors(target, source)[0].apply(source) - target, axis=1).max() < 0.002


def test_trc(walk, tmp_path):
    (path,) = write_scene(tmp_path / "=a\tb.trc", Scene.of(walk))
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    assert lines[0][3] == "_a_b.trc" and lines[2][:5] == ["30", "30", "130", "17", "m"] and lines[3][5] == "right_hip"
    assert_upright_on_the_floor_and_not_mirrored(np.loadtxt(path, skiprows=5)[:, 2:].reshape(130, 17, 3), walk.joints)


def read_bvh(path):
    bvh = pytest.importorskip("pybvh").read_bvh_file(path)
    return bvh.node_positions()[:, [bvh.node_index[name] for name in BVH_JOINTS.split()]] / 100


def test_bvh_reads_back_in_another_library(walk, tmp_path):
    assert_upright_on_the_floor_and_not_mirrored(
        read_bvh(*write_scene(tmp_path / "out.bvh", Scene.of(walk))), walk.joints
    )


def test_bvh_of_refined_motion_is_within_a_centimetre(refiner, walk, tmp_path):
    scene = refiner.refine_scene(Scene.of(walk))
    found = read_bvh(*write_scene(tmp_path / "out.bvh", scene))
    assert np.linalg.norm(found - scene.on_floor().people[0].motion.joints, axis=-1).max() < 0.01


def test_twist_does_not_flip_as_limbs_straighten_and_the_body_tumbles(walk):
    pose = walk.joints[60] - walk.joints[60, 0]
    joints, time = np.repeat(pose[None], 240, 0), np.linspace(0, 2 * np.pi, 240)
    thigh = pose[2] - pose[1]
    hinge = np.cross(thigh, np.cross(pose[4] - pose[1], thigh))
    bends = Rotation.from_rotvec((0.6 + 0.9 * np.sin(3 * time))[:, None] * hinge / np.linalg.norm(hinge))
    joints[:, 3] = pose[2] + bends.apply(thigh)
    joints = joints @ Rotation.from_rotvec(time[:, None] * [0.6, 0, 0.8]).as_matrix()
    for rotations in fit_rig(joints, 30)[1]:
        assert np.degrees((rotations[:-1].inv() * rotations[1:]).magnitude()).max() < 10


def test_the_movie_shows_the_footage_beside_moving_poses(cli):
    cli("lift", EXAMPLE, "-o", "first.mp4")
    first = VideoFile.open(Path("first.mp4"))
    frames = list(first.frames())
    assert (len(frames), first.fps) == (130, 30)
    for half in (slice(0, 960), slice(960, None)):
        assert np.abs(frames[0][:, half].astype(int) - frames[60][:, half]).max() > 100
    cli("lift", EXAMPLE, "--video", "first.mp4", "-o", "second.mp4")
    assert (
        next(VideoFile.open(Path("second.mp4")).frames())[:100, 700:950].mean() > 200 > frames[0][:100, 700:950].mean()
    )


def test_outputs_are_checked_before_the_work(cli):
    shutil.copy(EXAMPLE, "in.npz")
    Path("link.npz").symlink_to("in.npz")
    Path("folder.npz").mkdir()
    for output, cause in [
        ("in.npz", "an input"),
        ("link.npz", "an input"),
        ("out.fbx", "extension"),
        ("folder.npz", "a folder"),
        ("in.npz/out.npz", "cannot write"),
    ]:
        assert len(cli("lift", "in.npz", "-o", "fine.csv", "-o", output, fails=cause).splitlines()) == 1
    assert Path("in.npz").read_bytes() == EXAMPLE.read_bytes() and not Path("fine.csv").exists()


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out.csv") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_viewer_plays_scrubs_and_orbits_offline(scene, tmp_path):
    playwright, chromium = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    name = "<img src=x onerror=alert(1)> $title"
    (path,) = write_scene(tmp_path / f"{name}.html", replace(scene, fps=10))
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        page, problems = browser.new_page(offline=True, viewport=dict(width=640, height=480)), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(path.as_uri())

        def drawn():
            return page.evaluate("plot.data.reduce((sum, trace) => sum + trace.x.length, 0)")

        assert page.title() == name and page.locator("img").count() == 0
        counts = [drawn()]
        page.fill("#frame", "30")
        for toggle in ("#hypotheses", "#radii"):
            counts.append(drawn())
            page.check(toggle)
        assert counts[0] < counts[1] < counts[2] < drawn() and "frame 30" in page.inner_text("#time")

        eye = "plot._fullLayout.scene._scene.getCamera().eye.x"
        # A drag that starts before the last redraw is painted is lost.
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        before = page.evaluate(eye)
        page.mouse.move(300, 200)
        page.mouse.down()
        for x in range(300, 420, 30):
            page.mouse.move(x, 200)
            page.wait_for_timeout(100)
        page.wait_for_function(f"Math.abs({eye} - {before}) > 0.1")
        page.mouse.up()
        page.click("#play")
        page.wait_for_function("slider.value != 30")
        assert abs(page.evaluate(eye) - before) > 0.1 and not problems
