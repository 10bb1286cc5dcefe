"""The GPU path, as far as a machine without one can check it."""

import numpy as np
import pytest
import torch
from pretend_gpu import ATTENTION_BATCH, pretend_gpu
from scenes import ROOT, VIDEO, film

from mmpose_diffusion import Lifter, Refiner
from mmpose_diffusion.diffusion.sampler import Sampler, gaussian_noise
from mmpose_diffusion.networks import compilation
from mmpose_diffusion.networks.layers import MOST_SEQUENCES, SelfAttention
from mmpose_diffusion.networks.spec import ModelSpec

STORED = ROOT / "tests" / "stored"
MIXSTE = dict(type="MixSTE", frames=9, width=8, depth=2, heads=1)
THESIS = dict(type="JointTimeTransformer", frames=9, width=8, depth=1, heads=1, hidden=8)


def build(denoiser):
    torch.manual_seed(0)
    return ModelSpec(denoiser, {}, 50).build()


def loss_of(model, windows=2, device="cpu"):
    torch.manual_seed(1)
    poses = torch.randn(windows, 9, 17, 3, device=device)
    return model.losses(poses if model.denoiser.takes == "poses" else poses[..., :2], {"poses": poses})[
        "loss_diffusion"
    ]


@pytest.fixture
def compile_with(monkeypatch):
    """Traces as the package does, in one piece, and hands each graph to a backend of the test's."""
    compile_ = torch.compile

    def use(backend):
        monkeypatch.setattr(
            torch, "compile", lambda f, dynamic, options: compile_(f, dynamic=dynamic, fullgraph=True, backend=backend)
        )

    yield use
    compilation._compiled.cache_clear()
    torch.compiler.reset()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(3),
        lambda there: (2 * there)[1:].numpy(),
        lambda there: torch.ones(3)[there.long()],
        lambda there: torch.randn(3, device=there.device, generator=torch.Generator()),
    ],
)
def test_the_stand_in_refuses_what_cuda_would(mistake):
    with pretend_gpu():
        mistake(torch.ones(3))
        with pytest.raises((RuntimeError, TypeError), match=r"device|CUDA"):
            mistake(torch.ones(3).to("cuda"))


@pytest.mark.parametrize("weights", [None, STORED / "mixste_v1.safetensors"])
def test_lifting_gives_what_the_cpu_does(walk, weights):
    keypoints = film(walk.joints[:40])
    with pretend_gpu() as gpu:
        there = Lifter(weights, device="cuda", precision="float32").lift(keypoints, **VIDEO)
    here = Lifter(weights, device="cpu", precision="float32").lift(keypoints, **VIDEO)
    assert gpu.operations > 100
    np.testing.assert_allclose(there.hypotheses, here.hypotheses, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("weights", [None, STORED / "joint_time_transformer_v1.safetensors"])
def test_refining_gives_what_the_cpu_does(walk, weights):
    with pretend_gpu() as gpu:
        there = Refiner(weights, device="cuda", precision="float32").refine(walk.joints, fps=30)
    here = Refiner(weights, device="cpu", precision="float32").refine(walk.joints, fps=30)
    assert gpu.operations > 100
    np.testing.assert_allclose(there, here, atol=1e-3)


@torch.no_grad()
def test_attention_takes_more_sequences_than_cudas_kernel():
    layer, tokens = SelfAttention(4, 1), torch.randn(ATTENTION_BATCH + 1, 2, 4)
    expected = layer(tokens)
    with pretend_gpu():
        found = layer.to("cuda")(tokens.to("cuda")).cpu()
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(("free_bytes", "most_frames"), [(2**20, 72), (2**40, MOST_SEQUENCES)])
@torch.no_grad()
def test_a_pass_fits_the_free_memory_and_stays_bounded(monkeypatch, free_bytes, most_frames):
    model, passes = build(MIXSTE).eval(), []
    monkeypatch.setattr(model.denoiser, "denoise", lambda noisy, *_: passes.append(9 * len(noisy)) or noisy)
    with pretend_gpu(free_bytes):
        noise = gaussian_noise(torch.Generator(), torch.device("cuda"))
        model.sample(torch.zeros(100, 9, 17, 2, device="cuda"), Sampler(20), noise)
    assert most_frames - 9 < max(passes) <= most_frames


@pytest.mark.parametrize(("device", "expected"), [("cuda", [0, 0, 1, 2]), ("cpu", [0, 0, 0, 0])])
def test_only_a_long_job_on_a_gpu_is_compiled(monkeypatch, device, expected):
    model, calls, seen = build(MIXSTE), [], []
    monkeypatch.setattr(compilation, "LONG_JOB", 1.5 * 2 * 9 * model.denoiser.bytes_per_frame)
    monkeypatch.setattr(compilation, "_compiled", lambda: calls.append(1) or type(model.denoiser).denoise)
    with pretend_gpu():
        for _ in expected:
            loss_of(model.to(device), device=device)
            seen.append(len(calls))
    assert seen == expected


@pytest.mark.parametrize("denoiser", [MIXSTE, THESIS], ids=["mixste", "thesis"])
def test_one_compiled_graph_serves_every_batch_size(compile_with, denoiser):
    model, graphs = build(denoiser), []
    compile_with(lambda graph, inputs: graphs.append(graph) or graph.forward)
    expected = [loss_of(model, windows) for windows in (5, 7)]
    model.compiler.work = compilation.LONG_JOB
    torch.testing.assert_close([loss_of(model, windows) for windows in (5, 7)], expected)
    assert len(graphs) == 1


def test_a_job_goes_on_where_there_is_no_compiler(compile_with):
    def no_compiler(graph, inputs):
        raise FileNotFoundError("cc")

    compile_with(no_compiler)
    model = build(THESIS)
    expected, model.compiler.work = loss_of(model), compilation.LONG_JOB
    with pytest.warns(UserWarning, match="without compiling") as said:
        assert loss_of(model) == loss_of(model) == expected
    assert sum("without compiling" in str(warning.message) for warning in said) == 1
