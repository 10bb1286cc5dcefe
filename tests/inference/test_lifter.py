"""What users of other lifters report, and the rest of the `Lifter`'s contract."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import CAMERA, ROOT, SIZE, VIDEO, as_skeleton, film, jitter, millimetres, relative, there_and_back
from scipy.spatial.transform import Rotation

from mmpose_diffusion import Camera, Lifter
from mmpose_diffusion.evaluation.benchmarks import LIMBS, pooled_errors, read_balance, read_cmu_benchmark
from mmpose_diffusion.geometry.body import bone_lengths
from mmpose_diffusion.geometry.resampling import interpolate
from mmpose_diffusion.geometry.skeletons import SKELETONS
from mmpose_diffusion.inference.aggregation import AGGREGATORS

LEGS = [2, 3, 5, 6]


@pytest.fixture(scope="module")
def keypoints(walk):
    return film(walk.joints)


@pytest.fixture(scope="module")
def motion(lifter, keypoints):
    return lifter.lift(keypoints, **VIDEO)


def test_the_example_is_a_person_who_walks_across_the_picture(walk):
    assert walk.joints.shape == (130, 17, 3) and walk.hypotheses.shape == (20, 130, 17, 3)
    assert walk.radius90.shape == (130, 17) and walk.up[1] < -0.95
    assert 3.5 < walk.joints[0, 0, 0] - walk.joints[-1, 0, 0] < 7
    assert 1.4 < np.median((walk.joints[:, 10] - walk.joints[:, 3]) @ walk.up) < 1.75


def test_metres_a_root_path_and_constant_bones(lifter, walk):
    joints = walk.joints + np.linspace(3, 0, 130, dtype=np.float32)[:, None, None] * [0, 0, 1]
    found = lifter.lift(film(joints), **VIDEO).joints
    assert millimetres(found, joints) < 45
    assert np.mean(np.linalg.norm(found[:, 0] - joints[:, 0], axis=1) / joints[:, 0, 2]) < 0.04
    assert bone_lengths(torch.from_numpy(found)).std(0).max() < 1e-4


def test_someone_who_comes_from_afar_is_lifted_as_well_as_from_near(lifter, walk):
    poses = relative(there_and_back(walk.joints, 760))
    errors = []
    for depths in (np.full(760, 5), np.linspace(30, 3, 760)):
        joints = poses + depths[:, None, None] * [0, 0, 1]
        errors.append(millimetres(lifter.lift(film(joints), **VIDEO).joints, joints))
    assert errors[1] < errors[0] + 4


def test_the_height_scales_the_person_and_narrows_the_radius(lifter, keypoints, motion):
    tall = lifter.lift(keypoints, height=1.72 * 1.1, **VIDEO)
    np.testing.assert_allclose(tall.joints, 1.1 * motion.joints, atol=0.01)
    assert tall.radius90.mean() < 1.1 * motion.radius90.mean()


@pytest.mark.parametrize("name", SKELETONS)
def test_every_skeleton_gives_the_same_limbs(lifter, keypoints, motion, name):
    points, scores = as_skeleton(keypoints, name)
    assert (
        millimetres(lifter.lift(points, scores=scores, **VIDEO | dict(skeleton=name)).joints, motion.joints, LIMBS) < 35
    )


def test_seeds_change_the_hypotheses_alone(lifter, keypoints, motion):
    assert np.array_equal(lifter.lift(keypoints, **VIDEO).hypotheses, motion.hypotheses)
    other = Lifter(precision="float32", seed=1).lift(keypoints, **VIDEO)
    assert np.array_equal(other.joints, motion.joints) and millimetres(other.hypotheses, motion.hypotheses) > 5
    np.testing.assert_allclose(motion.hypotheses.mean(0), motion.joints, atol=1e-4)


def test_reduced_precision_changes_little(keypoints, motion):
    assert millimetres(Lifter(precision="bfloat16").lift(keypoints, **VIDEO).joints, motion.joints) < 1


def test_no_step_at_a_seam(lifter, keypoints):
    frames = 6 * lifter.network.windowing.length
    still = np.repeat(keypoints[60:61], frames, 0) + np.linspace(0, 60, frames)[:, None, None]
    found = lifter.lift(still, **VIDEO)
    assert np.linalg.norm(np.diff(relative(found.joints), axis=0), axis=-1)[10:-10].max() < 0.003
    steps = np.linalg.norm(np.diff(relative(found.hypotheses), axis=1), axis=-1).mean((0, 2))
    assert steps[10:-10].max() < 2.5 * np.median(steps)


def test_hidden_legs_spoil_nothing_and_get_a_wide_radius(lifter, keypoints, motion):
    scores, garbage = np.ones(keypoints.shape[:2]), keypoints.copy()
    scores[:, LEGS], garbage[:, LEGS] = 0, 700
    found = lifter.lift(garbage, scores=scores, **VIDEO)
    assert millimetres(found.joints, motion.joints, slice(7, None)) < 45
    assert found.radius90[:, LEGS].mean() > 1.4 * motion.radius90[:, LEGS].mean()


def test_scores_count_only_relative_to_each_other(lifter, keypoints):
    scores = np.random.default_rng(0).uniform(0.5, 1, keypoints.shape[:2])
    first, second = (lifter.lift(keypoints, scores=scale * scores, **VIDEO).joints for scale in (1, 5000))
    assert millimetres(first, second) < 0.1


def test_swaps_and_bursts_are_ridden_out(lifter, keypoints, motion):
    faulty = keypoints.copy()
    faulty[40:42] = faulty[40:42][:, SKELETONS["h36m"].mirror]
    faulty[80:82, 13] += 90
    assert millimetres(lifter.lift(faulty, **VIDEO).joints, motion.joints) < 15


def test_the_frames_shape_and_the_lens_do_not_matter(lifter, walk, motion):
    camera = Camera(700, 700, 540, 1300, (-0.15, 0.04, 0.001, -0.002, 0))
    found = lifter.lift(film(walk.joints, camera), **VIDEO | dict(camera=camera, image_size=(1080, 1920)))
    np.testing.assert_allclose(found.joints, motion.joints, atol=2e-3)


@pytest.mark.parametrize(("axis", "degrees"), [("z", 30), ("x", 50)])
def test_rolled_and_steep_cameras(lifter, walk, axis, degrees):
    turn, centre = Rotation.from_euler(axis, degrees, degrees=True).as_matrix(), walk.joints[:, 0].mean(0)
    joints = (walk.joints - centre) @ turn.T + [0, 0, 7]
    found = lifter.lift(film(joints), **VIDEO)
    assert millimetres(found.joints, joints) < 55 and found.up @ turn @ walk.up > np.cos(np.radians(10))


@pytest.mark.parametrize("frames", [10, 44, 108, 259, 517])
def test_frame_rates(lifter, walk, frames):
    joints = interpolate(torch.from_numpy(walk.joints), frames).numpy()
    found = lifter.lift(film(joints), **VIDEO | dict(fps=30 * (frames - 1) / 129))
    assert millimetres(found.joints, joints) < (70 if frames == 10 else 45)


@pytest.mark.parametrize("frames", [1, 2, 3, 7, 27])
def test_short_clips_give_one_pose_for_each_frame(lifter, walk, keypoints, frames):
    found = lifter.lift(keypoints[60 : 60 + frames], **VIDEO)
    assert len(found.joints) == frames and millimetres(found.joints, walk.joints[60 : 60 + frames]) < 70


def test_a_frame_of_coinciding_joints_is_a_missing_frame(lifter, keypoints, motion):
    collapsed, missing = keypoints.copy(), keypoints.copy()
    collapsed[50], missing[50] = 400, np.nan
    found = lifter.lift(collapsed, **VIDEO).joints
    assert np.array_equal(found, lifter.lift(missing, **VIDEO).joints) and millimetres(found, motion.joints) < 3


def test_a_long_gap_is_bridged_and_marked_as_unknown(lifter, keypoints):
    long = there_and_back(keypoints, 900)
    long[:60] = long[200:700] = np.nan
    found = lifter.lift(long, **VIDEO)
    assert np.abs(found.joints).max() < 10 and found.radius90[450, 3] > 4 * found.radius90[130, 3]


@given(
    st.integers(0, 999),
    st.integers(1, 40),
    st.sampled_from([1, 12, 30, 240]),
    st.floats(0, 0.8),
    st.sampled_from([5, 300, 3000]),
)
def test_no_finite_input_gives_an_absurd_pose(lifter, seed, frames, fps, hidden, spread):
    rng = np.random.default_rng(seed)
    points, scores = rng.normal((900, 500), spread, (frames, 17, 2)), rng.random((frames, 17)) >= hidden
    try:
        found = lifter.lift(points, scores=scores, **VIDEO | dict(fps=fps))
    except ValueError as error:
        assert "nobody is seen" in str(error) or "outside" in str(error)
    else:
        assert np.isfinite(found.hypotheses).all() and np.isfinite(found.radius90).all()
        assert np.abs(relative(found.joints)).max() < 2.5 and found.joints[:, 0, 2].min() > 0


@pytest.mark.parametrize("name", AGGREGATORS)
def test_aggregators_stay_near_the_mean_and_the_coherent_one_adds_no_jitter(keypoints, motion, name):
    found = Lifter(aggregator=name, precision="float32").lift(keypoints, **VIDEO).joints
    assert (millimetres(found, motion.joints) > 0) == (name != "mean") and millimetres(found, motion.joints) < 40
    assert (jitter(found) < 1.1 * jitter(motion.joints)) == (name in ("mean", "coherent_jpma"))


def test_the_stream_keeps_up_in_bounded_memory(lifter, keypoints, motion):
    stream = lifter.stream(**VIDEO)
    assert stream.push(None) is None
    live = np.array([stream.push(frame).joints for frame in keypoints])
    assert millimetres(live, motion.joints) < 35 and millimetres(live[3:], motion.joints[3:]) < millimetres(
        live[3:], motion.joints[:-3]
    )
    assert len(stream._frames) == lifter.history_frames(30) < 130
    assert stream.push(None) is not None
    assert [stream.push(None) for _ in range(30)][-1] is None


def test_the_stream_calms_jitter_and_starts_afresh_after_an_absence(lifter, keypoints):
    noisy = keypoints[:50] + np.random.default_rng(0).normal(0, 3, (50, 17, 2))
    stream = lifter.stream(**VIDEO)
    live = np.array([stream.push(frame).joints for frame in noisy])
    each_alone = np.array([lifter.lift(noisy[: frame + 1], **VIDEO).joints[-1] for frame in range(50)])
    assert jitter(live[10:]) < 0.7 * jitter(each_alone[10:])
    for _ in range(70):
        stream.push(None)
    back, new = (session.push(keypoints[120]).joints for session in (stream, lifter.stream(**VIDEO)))
    assert np.linalg.norm(back[0] - new[0]) < 0.3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda k: dict(keypoints=k[:, :15]), "15 joints"),
        (lambda k: dict(keypoints=k[0]), "shape"),
        (lambda k: dict(keypoints=k[:0]), "shape"),
        (lambda k: dict(keypoints=np.dstack([k.reshape(130, 17, 2), k[..., :1]])), "three coordinates"),
        (lambda k: dict(keypoints=k / SIZE), "normalised"),
        (lambda k: dict(keypoints=k * np.inf), "infinities"),
        (lambda k: dict(keypoints=k * np.nan), "nobody"),
        (lambda k: dict(keypoints=np.broadcast_to(k[0], (10**9, 17, 2))), "too many frames"),
        (lambda k: dict(scores=np.ones(130)), "scores"),
        (lambda k: dict(fps=0), "frame rate"),
        (lambda k: dict(height=178), "metres"),
        (lambda k: dict(image_size=(320, 180), camera=None), "outside"),
        (lambda k: dict(camera=replace(CAMERA, fx=1.2)), "focal length"),
        (lambda k: dict(camera=replace(CAMERA, fx=0)), "focal length"),
    ],
)
def test_bad_input_names_its_cause(lifter, keypoints, change, cause):
    with pytest.raises(ValueError, match=cause):
        lifter.lift(**{"keypoints": keypoints, **VIDEO, **change(keypoints)})


def test_accuracy_and_calibration_hold_on_the_validation_benchmark(lifter, shared):
    clips = read_cmu_benchmark(shared, "val")[::3]
    motions = [lifter.lift(clip.keypoints, **clip.arguments) for clip in clips]
    errors = pooled_errors([motion.joints for motion in motions], clips)["MPJPE"]
    inside = errors <= 1000 * np.concatenate([motion.radius90 for motion in motions])
    assert errors.mean() < 60 and 0.85 < inside[:, 1:].mean() < 0.95


def test_real_detections(lifter, shared):
    clips = read_balance(shared)
    results = [lifter.lift(clip.keypoints, **clip.arguments).joints for clip in clips]
    assert pooled_errors(results, clips, LIMBS, ("left_hip", "right_hip"))["MPJPE"].mean() < 90


def test_the_hypotheses_spread_about_half_the_radius(lifter, walk):
    motion = lifter.lift(film(walk.joints), height=1.72, **VIDEO)
    distances = np.linalg.norm(motion.hypotheses - motion.joints, axis=-1)
    assert 0.35 < distances.mean() / motion.radius90.mean() < 0.6


def test_a_lifter_can_be_sent_to_another_process(walk):
    original = Lifter(hypotheses=1)
    first, second = (one.lift(film(walk.joints), **VIDEO) for one in (original, pickle.loads(pickle.dumps(original))))
    np.testing.assert_array_equal(first.joints, second.joints)


def test_a_papers_model_takes_a_face_that_looks_away(walk):
    paper = Lifter(ROOT / "tests/stored/mixste_v1.safetensors")
    keypoints, scores = as_skeleton(film(walk.joints[:9]), "coco")
    keypoints[:, 3], scores[:, 3], scores[:, 0] = keypoints[:, 0], 1, 0
    video = dict(VIDEO, skeleton="coco")
    assert np.isfinite(paper.lift(keypoints, scores=scores, **video).joints).all()
    scores[:, 3] = 0
    with pytest.raises(ValueError, match="nose, head is never seen"):
        paper.lift(keypoints, scores=scores, **video)
