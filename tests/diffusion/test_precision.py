import pickle
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmpose_diffusion.diffusion.sampler import Sampler, gaussian_noise
from mmpose_diffusion.networks.cpu_products import DraftedProduct, Int8Product, PackedProduct
from mmpose_diffusion.networks.layers import Product, SelfAttention, TransformerBlock
from mmpose_diffusion.networks.mixste import MixSTE
from mmpose_diffusion.networks.precision import autocast, store_products_in, with_plain_products
from mmpose_diffusion.networks.spec import ModelSpec

CPU = torch.device("cpu")
needs_kernels = pytest.mark.skipif(not Int8Product.pays_for(Product(512, 512)), reason="needs oneDNN on x86")


@pytest.mark.parametrize(("precision", "metres"), [("float32", 1e-5), ("bfloat16", 0.005), ("fast", 0.015)])
@pytest.mark.parametrize("width", [64, 256])
def test_the_tuned_paths_agree_with_the_plain_one(precision, metres, width):
    torch.manual_seed(0)
    network = MixSTE(frames=27, width=width, depth=2).eval()
    inputs = torch.randn(2, 27, 17, 3), torch.tensor([10, 900]), {"condition": torch.randn(2, 27, 17, 2)}
    expected = network.denoise(*inputs)
    network.values_per_thread = 2000
    with torch.no_grad(), autocast(CPU, precision):
        store_products_in(network, precision, CPU)
        found = network.denoise(*inputs)
    assert found.dtype == torch.float32 and (found - expected).norm(dim=-1).mean() < metres


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@torch.no_grad()
def test_a_bias_steers_each_head_of_attention(precision):
    torch.manual_seed(0)
    layer, tokens = SelfAttention(8, 2), torch.randn(3, 5, 8)
    # The first head sees only its own token, and the second only the first token.
    bias = torch.stack([torch.eye(5), torch.eye(5)[:1].expand(5, -1)]).log()
    values = layer.qkv(tokens)[..., 16:]
    expected = layer.proj(torch.cat([values[..., :4], values[:, :1, 4:].expand(-1, 5, -1)], -1))
    with autocast(CPU, precision):
        torch.testing.assert_close(layer(tokens, bias).float(), expected, atol=0.02, rtol=0)


@torch.no_grad()
def test_what_tokens_share_is_not_rounded():
    torch.manual_seed(0)
    block, tokens = TransformerBlock(64, 2, 64), torch.randn(4, 1, 64) + 0.1 * torch.randn(4, 30, 64)
    layer, expected, errors = block.attn, block.attn(tokens), []
    store_products_in(block, "bfloat16", CPU)
    for weights in (layer.exact_projection, None):
        layer.exact_projection = weights
        with autocast(CPU, "bfloat16"):
            errors.append((layer(tokens) - expected).std(1).mean())
    assert errors[0] < errors[1] / 2


@needs_kernels
@pytest.mark.parametrize("vnni", [False, True])
@given(st.floats(-3, 3), st.sampled_from([0, 1e-3, 1, 100]), st.sampled_from([torch.float32, torch.bfloat16]))
@torch.no_grad()
def test_integers_cover_any_range_of_inputs(vnni, centre, spread, dtype):
    torch.manual_seed(0)
    layer, tokens = Product(64, 64), (centre + spread * torch.randn(9, 64)).to(dtype)
    layer.weight.copy_(torch.eye(64))
    error = in_integers(layer, vnni)(tokens) - layer(tokens.float())
    assert error.abs().max() <= tokens.float().abs().max() / 100 + 1e-6


@needs_kernels
@torch.no_grad()
def test_seven_bit_weights_leave_no_bias():
    torch.manual_seed(0)
    layer, tokens = Product(64, 64), 5 * torch.randn(64) + torch.randn(4, 500, 64)
    error = (in_integers(layer, vnni=False)(tokens) - layer(tokens)).flatten(0, 1)
    assert error.mean(0).abs().mean() < error.std(0).mean() / 10


@needs_kernels
@pytest.mark.parametrize(("precision", "kind"), [("fast", Int8Product), ("auto", DraftedProduct)])
def test_mixstes_first_block_never_runs_in_integers(precision, kind):
    network = wide_model(precision).denoiser
    first, later = ({type(layer) for layer in blocks[0].modules()} for blocks in (network.STEblocks, network.TTEblocks))
    assert kind in later - first


@needs_kernels
@pytest.mark.parametrize(("instructions", "packed"), [("AVX512", True), ("AVX2", False)])
def test_float32_is_packed_only_where_that_is_faster(monkeypatch, instructions, packed):
    expected = sample(wide_model("float32"), "float32", 1)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    model = wide_model("float32")
    assert any(isinstance(layer, PackedProduct) for layer in model.modules()) == packed
    torch.testing.assert_close(sample(pickle.loads(pickle.dumps(model)), "float32", 1), expected, atol=1e-5, rtol=0)


def test_a_plain_copy_has_no_converted_layers():
    kinds = {type(layer) for layer in with_plain_products(wide_model("auto")).modules()}
    assert Product in kinds and not kinds & {DraftedProduct, Int8Product, PackedProduct}


def in_integers(layer, vnni):
    with patch.object(torch.cpu, "_is_vnni_supported", lambda: vnni, create=True):
        return Int8Product(layer, torch.float32)


def wide_model(precision):
    torch.manual_seed(0)
    model = ModelSpec(dict(type="MixSTE", frames=3, width=512, depth=1), {}, 50).build().eval().requires_grad_(False)
    store_products_in(model, precision, CPU)
    return model


def sample(model, precision, steps, callback=None):
    noise = gaussian_noise(torch.Generator().manual_seed(0), CPU)
    with autocast(CPU, precision):
        return model.sample(0.3 * noise((1, 3, 17, 2)), Sampler(2, steps), noise, callback)[0]


@needs_kernels
@pytest.mark.parametrize(
    ("precision", "steps", "drafted"),
    [("auto", 1, []), ("auto", 5, [0, 1, 2]), ("float32", 5, []), ("bfloat16", 5, [])],
)
def test_the_default_drafts_only_steps_that_noise_drowns(monkeypatch, precision, steps, drafted):
    calls, counts, forward = [], [], Int8Product.forward
    monkeypatch.setattr(Int8Product, "forward", lambda *arguments: calls.append(1) or forward(*arguments))
    found = sample(wide_model(precision), precision, steps, lambda *_: (counts.append(len(calls)), calls.clear()))
    assert [step for step, count in enumerate(counts) if count] == drafted
    assert (found - sample(wide_model("float32"), "float32", steps)).norm(dim=-1).mean() < 0.004


@pytest.mark.parametrize("precision", ["auto", "fast"])
def test_a_used_model_can_go_to_another_process(precision):
    model = wide_model(precision)
    expected = sample(model, precision, 3)
    assert torch.equal(sample(pickle.loads(pickle.dumps(model)), precision, 3), expected)
