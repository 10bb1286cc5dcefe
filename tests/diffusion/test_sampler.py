import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmpose_diffusion.diffusion.sampler import Sampler, gaussian_noise
from mmpose_diffusion.diffusion.schedule import Schedule
from mmpose_diffusion.geometry.skeletons import H36M
from mmpose_diffusion.geometry.transforms import mirror
from mmpose_diffusion.networks.base import Denoiser
from mmpose_diffusion.networks.mixste import MixSTE
from mmpose_diffusion.networks.spec import ModelSpec

CPU = torch.device("cpu")


def noise(seed=0):
    return gaussian_noise(torch.Generator().manual_seed(seed), CPU)


def gaussian_posterior(schedule, mean=2.0, spread=0.5):
    def predict(state, t):
        a = schedule.alpha_bar(t)
        return mean + a**0.5 * spread**2 / (a * spread**2 + 1 - a) * (state - a**0.5 * mean)

    return predict


def test_the_cosine_schedule_has_the_published_values():
    schedule = Schedule()
    expected = [0.972092737, 0.493843590, 0.0240917241, 2.42876691e-9]
    assert [schedule.alpha_bar(t) for t in (99, 499, 899, 999)] == pytest.approx(expected, rel=1e-7)
    assert schedule.times(3) == [999, 665, 332]


@pytest.mark.parametrize("kind", ["cosine", "linear"])
@pytest.mark.parametrize("options", [dict(steps=200, eta=0), dict(steps=200, eta=0.6), dict(method="ddpm")])
def test_an_exact_denoiser_gives_its_distribution(kind, options):
    schedule = Schedule(kind)
    samples = Sampler(**options).run(gaussian_posterior(schedule), schedule, (5000,), noise())
    assert (samples.mean().item(), samples.std().item()) == pytest.approx((2, 0.5), abs=0.03)


@given(st.integers(1, 30), st.floats(0, 2), st.integers(0, 99))
def test_sampling_is_seeded_and_reports_each_step(steps, eta, seed):
    schedule, seen = Schedule(), []
    arguments = gaussian_posterior(schedule), schedule, (8,)
    first = Sampler(steps=steps, eta=eta).run(*arguments, noise(seed), lambda *step: seen.append(step))
    assert torch.equal(first, Sampler(steps=steps, eta=eta).run(*arguments, noise(seed)))
    assert [index for index, _ in seen] == list(range(steps))
    assert torch.equal(seen[-1][1], first) and first.isfinite().all()


class KnowsTheAnswer(Denoiser):
    def denoise(self, noisy, t, features):
        signal, rest = Schedule("linear").mix(t, noisy)
        return (noisy - signal * features["condition"]) / rest


@pytest.mark.parametrize("flip", [False, True, "alternate"])
def test_noise_prediction_leaves_no_noise_behind(flip):
    model = ModelSpec({}, {}, 50, schedule=dict(kind="linear"), prediction="noise").build(KnowsTheAnswer())
    answer = 0.3 * noise(1)((2, 4, 17, 3))
    hypotheses, _ = model.sample(answer, Sampler(3, 50, eta=0, flip=flip), noise())
    torch.testing.assert_close(hypotheses, answer[:, None].expand(-1, 3, -1, -1, -1), atol=1e-5, rtol=0)


@torch.no_grad()
def test_flipping_makes_the_model_symmetric_whatever_the_batch_size():
    torch.manual_seed(0)
    model = ModelSpec(dict(type="MixSTE", frames=5, width=32, depth=1), {}, 50).build().eval()
    keypoints, start, sampler = noise(1)((3, 5, 17, 2)), noise(2)((3, 2, 5, 17, 3)), Sampler(2, 2, eta=0, flip=True)
    plain, _ = model.sample(keypoints, sampler, lambda shape: start)
    model.denoiser.bytes_per_frame = 2**40
    flipped, _ = model.sample(mirror(keypoints, H36M.mirror), sampler, lambda shape: mirror(start, H36M.mirror))
    torch.testing.assert_close(mirror(flipped, H36M.mirror), plain, atol=1e-5, rtol=0)


class Echo(Denoiser):
    """Returns its condition, shifted along x by a bias that flipping cancels, and along y by the frame's index."""

    can_skip_frames, frames_seen = True, 0

    def denoise(self, noisy, t, features):
        self.frames_seen += noisy.shape[:2].numel()
        places = features.get("places", torch.arange(noisy.shape[1]))
        return features["condition"] + torch.tensor([0.1, 0, 0]) + places[..., None, None] * torch.tensor([0, 0.01, 0])


@given(st.integers(3, 12), st.integers(1, 3))
def test_alternate_frames_do_the_work_of_both_flips_on_steady_motion(frames, steps):
    start, speed = 0.1 * noise(frames)((2, 2, 1, 17, 3))
    motion, results = start + speed * torch.arange(frames)[:, None, None], []
    for flip, passes in ((True, 2), ("alternate", 1)):
        model = ModelSpec({}, {}, 50).build(Echo())
        results.append(model.sample(motion, Sampler(1, steps, flip=flip), noise())[0][:, :, 1:-1])
        assert model.denoiser.frames_seen == 2 * frames * steps * passes
    torch.testing.assert_close(*results, atol=1e-5, rtol=0)


@torch.no_grad()
def test_mixste_knows_each_frame_by_its_place():
    torch.manual_seed(0)
    network, order, t = MixSTE(frames=5, width=32, depth=2).eval(), [3, 0, 4, 1, 2], torch.tensor([10, 900])
    network.Temporal_pos_embed.normal_()
    noisy, condition = noise()((2, 5, 17, 3)), noise(1)((2, 5, 17, 2))
    shuffled = {"condition": condition[:, order], "places": torch.tensor([order, order])}
    expected = network.denoise(noisy, t, {"condition": condition})[:, order]
    torch.testing.assert_close(network.denoise(noisy[:, order], t, shuffled), expected, atol=1e-5, rtol=0)


def test_the_full_mixste_has_the_authors_parameters():
    with torch.device("meta"):
        parameters = list(MixSTE().parameters())
    assert (len(parameters), sum(p.numel() for p in parameters)) == (208, 34_835_459)
