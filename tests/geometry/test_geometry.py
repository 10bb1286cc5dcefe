import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from mmpose_diffusion.data.cameras import film, move_camera
from mmpose_diffusion.data.randomness import Dice
from mmpose_diffusion.geometry.alignment import align
from mmpose_diffusion.geometry.body import bone_lengths, bones_to_joints, joints_to_bones, with_bone_lengths
from mmpose_diffusion.geometry.camera import Camera, pixels_to_rays, project
from mmpose_diffusion.geometry.jitter import calm_jitter
from mmpose_diffusion.geometry.resampling import interpolate, pool
from mmpose_diffusion.geometry.rigidity import settle_bones
from mmpose_diffusion.geometry.root import misses_of, solve_root, solve_root_path
from mmpose_diffusion.geometry.skeletons import COCO, H36M, SKELETONS, convert_joints, get_skeleton
from mmpose_diffusion.geometry.smoothing import fill_gaps, smooth
from mmpose_diffusion.geometry.transforms import axis_angle_to_matrix, look_along, mirror

seeds = st.integers(0, 2**31)


def normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("skeleton", SKELETONS.values(), ids=SKELETONS)
def test_mirroring_twice_changes_nothing(skeleton):
    points = normal(0, len(skeleton), 3)
    assert len(set(skeleton.joints)) == len(skeleton)
    assert not torch.equal(mirror(points, skeleton.mirror)[:, 1], points[:, 1])
    assert torch.equal(mirror(mirror(points, skeleton.mirror), skeleton.mirror), points)


def test_skeleton_names_ignore_case_and_punctuation():
    assert get_skeleton("BODY_25B").name == "body25b"
    assert get_skeleton("COCO-17") is COCO
    with pytest.raises(ValueError, match="choose from h36m"):
        get_skeleton("horse")


def test_absent_joints_are_unseen_or_approximated():
    points, scores = normal(0, 17, 2).numpy(), np.ones(17, np.float32)
    assert convert_joints(points, scores, COCO, H36M)[1][[0, 7, 8, 10]].tolist() == [0, 0, 0, 0]
    np.testing.assert_allclose(convert_joints(points, scores, COCO, H36M, True)[0][0], points[11:13].mean(0))


@given(seeds, st.sampled_from([("opencv", 8), ("fisheye", 4), ("h36m", 5)]))
def test_rays_undo_projection(seed, lens):
    distortion = (normal(seed, 8) * torch.tensor([0.1, 0.03, 0.002, 0.002, 0.005, 0.05, 0.02, 0.005])).tolist()
    camera = Camera(1100, 1090, 500, 520, distortion[: lens[1]], lens[0]).to_tensor()
    rays = 0.4 * normal(seed + 1, 50, 2).tanh()
    found = pixels_to_rays(project(3 * torch.cat([rays, torch.ones(50, 1)], 1), camera), camera)
    torch.testing.assert_close(found, rays, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("distortion", "model", "widest"),
    [
        ((-0.2, 0.1, 0.004, -0.003, 0.01), "opencv", 1.3),
        ((-0.28, 0.09, 0.001, -0.001, -0.012), "opencv", 1.7),
        ((0.4, 0.3), "opencv", 1.2),
        ((0.6, -0.02, 0.001, -0.001, 0.001, 0.95, 0.1, -0.003), "opencv", 2),
        ((0.05, 0.02, -0.015, 0.003), "fisheye", 8),
        ((0, 0, 0, 0), "fisheye", 8),
    ],
)
def test_wide_lenses_agree_with_opencv_to_their_edge(distortion, model, widest):
    cv2 = pytest.importorskip("cv2")
    rays = torch.nn.functional.normalize(normal(0, 60, 2)) * torch.linspace(0, widest, 60)[:, None]
    points, matrix = torch.cat([rays, torch.ones(60, 1)], 1), np.array([[900, 0, 500], [0, 890, 520], [0, 0, 1.0]])
    padded = np.pad(np.float64(distortion), (0, max(4 - len(distortion), 0)))
    reference = cv2.fisheye if model == "fisheye" else cv2
    pixels = reference.projectPoints(points[None].double().numpy(), np.zeros(3), np.zeros(3), matrix, padded)[0]
    pixels = torch.from_numpy(pixels).float().view(-1, 2)
    camera = Camera(900, 890, 500, 520, distortion, model).to_tensor()
    torch.testing.assert_close(project(points, camera), pixels, atol=2e-3, rtol=0)
    torch.testing.assert_close(pixels_to_rays(pixels, camera), rays, atol=1e-4, rtol=1e-4)


@given(st.floats(1.6, 50), st.sampled_from([((-0.3,), "opencv"), ((), "fisheye")]))
def test_a_pixel_beyond_the_lens_has_no_ray(radius, lens):
    assert pixels_to_rays(torch.tensor([0, radius]), Camera(1, 1, 0, 0, *lens).to_tensor()).isnan().all()


@given(seeds)
def test_rotations(seed):
    vector, ray = normal(seed, 3), normal(seed + 1, 2)
    np.testing.assert_allclose(
        axis_angle_to_matrix(vector), Rotation.from_rotvec(vector.numpy()).as_matrix(), atol=1e-5
    )
    turn = look_along(ray)
    torch.testing.assert_close(turn @ turn.T, torch.eye(3), atol=1e-5, rtol=0)
    assert (turn @ torch.cat([ray, torch.ones(1)]))[:2].abs().max() < 1e-5


@given(seeds)
def test_alignment_undoes_a_similarity_but_not_a_reflection(seed):
    pose = normal(seed, 17, 3)
    moved = 1.7 * pose @ axis_angle_to_matrix(normal(seed + 1, 3)) + normal(seed + 2, 3)
    torch.testing.assert_close(align(moved, pose), pose, atol=1e-4, rtol=0)
    assert (align(-moved, pose) - pose).norm(dim=-1).mean() > 0.1


@given(seeds)
def test_bones(seed):
    poses, lengths = normal(seed, 4, 17, 3), normal(seed + 1, 17).abs()
    torch.testing.assert_close(bones_to_joints(joints_to_bones(poses)), poses - poses[:, :1], atol=1e-5, rtol=0)
    torch.testing.assert_close(bone_lengths(with_bone_lengths(poses, lengths))[:, 1:], lengths[1:].expand(4, -1))


@given(seeds)
def test_the_root_is_found_from_the_seen_joints(seed):
    poses, root = 0.3 * normal(seed, 5, 17, 3), normal(seed + 1, 5, 3).tanh() + torch.tensor([0, 0, 5.0])
    placed, seen = poses + root[:, None], (torch.arange(17) % 3 > 0).expand(5, -1)
    rays = (placed[..., :2] / placed[..., 2:]).where(seen[..., None], 9)
    torch.testing.assert_close(solve_root(poses, rays, seen), root, atol=1e-3, rtol=0)


def test_the_root_path_ignores_a_stray_joint_and_crosses_a_gap():
    poses = 0.3 * normal(0, 1, 17, 3).expand(60, -1, -1)
    root = torch.tensor([-1, 0, 4.0]) + torch.linspace(0, 2, 60)[:, None] * torch.tensor([1, 0, 1.0])
    placed, weights = poses + root[:, None], torch.ones(60, 17)
    rays = placed[..., :2] / placed[..., 2:]
    rays[10:20, 3] += 0.2
    weights[30:36] = 0
    assert (solve_root_path(poses, rays, weights, 15) - root).norm(dim=-1).max() < 0.05


@given(st.integers(2, 40), st.integers(2, 90))
def test_resampling_keeps_a_steady_motion(frames, new_frames):
    line, expected = (torch.linspace(1, 5, n)[:, None, None].expand(-1, 2, 2) for n in (frames, new_frames))
    torch.testing.assert_close(interpolate(line, new_frames), expected, atol=1e-4, rtol=0)
    if new_frames <= frames:
        pooled = pool(torch.cat([line, torch.ones(frames, 2, 1)], -1), new_frames)
        assert (pooled[..., 2] > 0).all()
        assert (pooled[..., :2] - expected).abs().max() < 0.06 * 4 / (new_frames - 1)


def test_pooling_ignores_unseen_points_and_keeps_long_gaps():
    observed = torch.ones(41, 1, 3)
    observed[[3, *range(16, 29)]] = torch.tensor([1e6, 1e6, 0])
    pooled = pool(observed, 11)[:, 0]
    assert (pooled[:, 2] == 0).nonzero().flatten().tolist() == [5, 6]
    torch.testing.assert_close(pooled[pooled[:, 2] > 0], torch.ones(9, 3))


@given(seeds)
def test_smoothing_crosses_a_gap_as_a_cubic_or_a_line(seed):
    time = torch.arange(40.0)
    values, seen = torch.sin(time / 9 + normal(seed, 1))[:, None], (time < 15) | (time > 24)
    cubic = CubicSpline(time[seen], values[seen])(time)
    np.testing.assert_allclose(smooth(values, seen, 1e-3, 0), cubic, atol=5e-3)
    line = np.interp(time, time[seen], values[seen, 0])
    np.testing.assert_allclose(fill_gaps(values[:, None], seen[:, None]).flatten(), line, atol=1e-3)


@given(st.integers(0, 1000))
def test_constant_bones_mend_depth(seed):
    generator = torch.Generator().manual_seed(seed)
    time = torch.arange(90.0)[:, None, None] / 15
    bones = torch.sin(time * (1 + torch.rand(17, 3, generator=generator)) + 6 * torch.rand(17, 3, generator=generator))
    bones = 0.25 * torch.nn.functional.normalize(bones, dim=-1) * (torch.arange(17) > 0)[:, None]
    truth, roots = bones_to_joints(bones), torch.tensor([0, 0, 50.0]).expand(90, 1, 3)
    flattened, placed = truth * torch.tensor([1, 1, 0.7]), truth + roots
    seen = torch.ones(90, 17, dtype=torch.bool)
    misses = misses_of(flattened + roots, placed[..., :2] / placed[..., 2:])
    poses, lengths = settle_bones(flattened, roots, misses, seen, 15)
    assert (poses - truth).norm(dim=-1).mean() < 0.65 * (flattened - truth).norm(dim=-1).mean()
    assert (lengths[1:] - 0.25).abs().mean() < 0.01


@given(seeds)
def test_jitter_goes_and_a_fast_joint_keeps_its_swing(seed):
    truth, seen = normal(seed, 17, 3).repeat(90, 1, 1), normal(seed + 1, 90, 17) > -1
    truth[:, 16, 0] += 0.3 * torch.sin(torch.arange(90.0))
    noise = 0.01 * normal(seed + 2, 90, 17, 3)
    error = (calm_jitter(truth + noise, noise[..., :2], seen) - truth).norm(dim=-1).mean(0) / noise.norm(dim=-1).mean(0)
    assert error[:16].mean() < 0.6 and error[16] < 1


@given(seeds, st.integers(1, 40))
def test_a_steady_miss_or_a_shaking_camera_is_no_jitter(seed, frames):
    poses, seen = 0.05 * normal(seed, frames, 17, 3), torch.ones(frames, 17, dtype=torch.bool)
    misses = 0.05 * (normal(seed + 1, 1, 17, 2) + normal(seed + 2, frames, 1, 2))
    assert (calm_jitter(poses, misses, seen) - poses).norm(dim=-1).mean() < 1e-3


@given(seeds, st.sampled_from([1, 2, 300]))
def test_a_moving_camera_keeps_the_body_and_its_heights(seed, frames):
    world, dice = 0.4 * normal(seed, 1, frames, 17, 3).expand(60, -1, -1, -1), Dice(seed, 60)
    still, up = film(world, dice)
    joints, up = move_camera(still, up, dice, 15)
    heights = ((joints - joints[:, :, :1]) * up[:, :, None]).sum(-1)
    torch.testing.assert_close(heights, (world - world[:, :, :1])[..., 1], atol=1e-4, rtol=0)
    torch.testing.assert_close(bone_lengths(joints), bone_lengths(world), atol=1e-4, rtol=0)
    assert joints[..., 2].min() > 0.99 and not torch.allclose(joints, still, atol=0.01)
