import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmpose_diffusion import Camera
from mmpose_diffusion.data.videos import training_windows
from mmpose_diffusion.evaluation import metrics
from mmpose_diffusion.evaluation.protocols import Prediction, score_video, summarise
from mmpose_diffusion.geometry.camera import project
from mmpose_diffusion.inference.aggregation import best_joints, best_poses, combine, equal_shares, reprojection_errors
from mmpose_diffusion.inference.windows import Windowing


@given(
    st.integers(1, 120),
    st.integers(1, 30),
    st.floats(0, 1),
    st.sampled_from(["last", "uniform", "tapered"]),
    st.booleans(),
)
def test_windows_join_to_what_was_cut(frames, length, step, overlap, pad):
    windowing, values = (
        Windowing(length, max(1, round(step * length)), overlap, pad),
        torch.arange(frames)[:, None] + 1.0,
    )
    indices = windowing.cut(frames)
    torch.testing.assert_close(windowing.join(values[indices], indices), values)


@given(st.integers(1, 700))
def test_training_clips_cover_a_video_with_padding_at_both_ends(frames):
    indices = training_windows(frames, 243, 243).flatten()
    padding = -frames % 243
    assert indices.tolist() == [0] * (padding // 2) + list(range(frames)) + [frames - 1] * (padding - padding // 2)


def test_pck_and_auc_count_errors_strictly_below_each_threshold():
    errors = torch.tensor([0.0, 5, 7, 149.9, 150])
    assert metrics.pck(errors).tolist() == [100, 100, 100, 100, 0]
    torch.testing.assert_close(metrics.auc(errors), torch.tensor([30, 29, 29, 1, 0]) * 100 / 31, atol=1e-4, rtol=0)


def scored(window_errors, frames, protocol, valid=None):
    """One hypothesis that is off along x by the given millimetres in each window."""
    windowing, truth = Windowing(4), torch.randn(frames, 17, 3, generator=torch.Generator().manual_seed(0))
    indices = windowing.cut(frames)
    hypotheses = truth[indices][:, None] + torch.tensor(window_errors).view(-1, 1, 1, 1, 1) * torch.tensor([1e-3, 0, 0])
    prediction = Prediction(hypotheses, {"P-Agg": equal_shares(hypotheses)}, indices, windowing)
    return score_video(prediction, truth, torch.ones(frames, dtype=torch.bool) if valid is None else valid, protocol)


@pytest.mark.parametrize(("protocol", "expected"), [("default", 34), ("official_h36m", 25), ("official_3dhp", 34)])
def test_overlapped_frames_count_twice_only_for_official_h36m(protocol, expected):
    figures, _ = summarise([("a", scored([10, 40], 5, protocol))], protocol)
    assert figures["P-Agg/MPJPE"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("protocol", "expected"), [("default", 30), ("official_h36m", 25)])
def test_official_figures_weigh_groups_equally(protocol, expected):
    figures, groups = summarise([("a", scored([10], 4, protocol)), ("b", scored([40, 40], 8, protocol))], protocol)
    assert (figures["P-Agg/MPJPE"], groups["b"]["P-Agg/MPJPE"]) == pytest.approx((expected, 40), abs=0.01)


def test_a_seam_counts_in_mpjae_and_invalid_frames_do_not():
    assert summarise([("a", scored([0, 30], 8, "default"))])[0]["P-Agg/MPJAE"] == pytest.approx(10, abs=0.01)
    figures, _ = summarise([("a", scored([0, 30], 8, "default", torch.arange(8) < 4))])
    assert figures["P-Agg/MPJPE"] == figures["P-Agg/MPJAE"] == 0


@pytest.mark.parametrize("distortion", [(), (-0.2, 0.1, 0.002, 0.001, 0)])
def test_jpma_finds_the_true_joints_without_the_true_root(distortion):
    generator, camera = torch.Generator().manual_seed(0), Camera(1100, 1100, 500, 500, distortion).to_tensor()
    truth, miss = 0.3 * torch.randn(6, 17, 3, generator=generator), 0.05 * torch.randn(6, 17, 3, generator=generator)
    hypotheses = torch.stack([truth + miss, truth, truth - miss])
    observed = torch.nn.functional.pad(project(truth + torch.tensor([1, 0.2, 5]), camera), (0, 1), value=1)
    observed[:, 3] = 0
    errors = reprojection_errors(hypotheses, observed, camera)
    for choose in (best_joints, best_poses):
        torch.testing.assert_close(combine(hypotheses, choose(errors)), truth, atol=1e-5, rtol=0)
    assert best_joints(errors)[1, :, 4].eq(1).all()
