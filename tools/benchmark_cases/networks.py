"""The papers' networks at full size, with random weights, against the plain way of running them."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import torch
from torch import Tensor

from mmpose_diffusion import Camera
from mmpose_diffusion.diffusion.sampler import Sampler
from mmpose_diffusion.inference.sequences import SequenceModel
from mmpose_diffusion.inference.windows import Windowing
from mmpose_diffusion.networks.compilation import LONG_JOB
from mmpose_diffusion.networks.layers import Product, SelfAttention
from mmpose_diffusion.networks.pose_diffusion import PoseDiffusion
from mmpose_diffusion.networks.precision import autocast, resolve_precision, store_products_in
from mmpose_diffusion.networks.spec import ModelSpec

from .timing import Case, Sides, Timing, fastest

D3DP = ModelSpec({"type": "MixSTE"}, {"length": 243}, 50, normaliser={"type": "ScaleNormaliser", "limit": 1.1})
THESIS = ModelSpec(
    {"type": "JointTimeTransformer"},
    {"length": 16, "stride": 8, "overlap": "tapered"},
    50,
    normaliser={"type": "ScaleNormaliser", "scale": 4.0, "limit": 1.5},
    schedule={"kind": "linear"},
    prediction="noise",
)


class ExplicitAttention(SelfAttention):
    def forward(self, tokens: Tensor, bias: None = None) -> Tensor:  # type: ignore[override]
        query, key, value = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind(0)
        weights = (query @ key.mT * query.shape[-1] ** -0.5).softmax(-1)
        return self.proj((weights @ value).transpose(1, 2).flatten(2))


class OneFlipAtATime(PoseDiffusion):
    """All of a flip's windows and hypotheses in one batch."""

    flips = 1

    def _denoise_in_chunks(self, state: Tensor, t: int, features: dict[str, Tensor]) -> Tensor:
        outputs = []
        for half, condition in zip(state.chunk(self.flips), features["condition"].chunk(self.flips), strict=True):
            rows, repeated = half.flatten(0, 1), condition.repeat_interleave(state.shape[1], 0)
            outputs.append(
                self._denoise(rows, torch.full((len(rows),), t, device=rows.device), {"condition": repeated})
            )
        return torch.cat(outputs).view_as(state)


def build(spec: ModelSpec, device: torch.device, plain: bool, compiled: bool = False, flips: int = 1) -> PoseDiffusion:
    torch.manual_seed(0)
    model: Any = spec.build().to(device)
    model.compiler.work = LONG_JOB if compiled else 0
    if plain:
        model.__class__, model.flips, model.denoiser.values_per_thread = OneFlipAtATime, flips, 2**40
        for module in model.modules():
            if isinstance(module, SelfAttention):
                module.__class__ = ExplicitAttention
    return model


def sample(
    spec: ModelSpec,
    sampler: Sampler,
    frames: int,
    device: torch.device,
    precision: str,
    plain: bool,
    compiled: bool = False,
) -> Timing:
    model = build(spec, device, plain, compiled, 1 + bool(sampler.flip)).eval().requires_grad_(False)
    if not plain:
        store_products_in(model, precision, device)
    sampler = sampler.for_precision(precision)
    network = SequenceModel(model, Windowing(**spec.windows), precision)
    condition = 0.3 * torch.randn(frames, 17, 2 if spec == D3DP else 4, generator=torch.Generator().manual_seed(0))
    seconds, results = fastest(lambda: network.run(condition, sampler), _repeats(sampler, device))
    # Untrained noise prediction amplifies any difference, and the fast mode flips differently.
    comparable = spec == D3DP and precision != "fast"
    return Timing(seconds, frames, (results["mean"] - results["mean"][:, :1]).numpy() if comparable else None)


@torch.no_grad()
def sample_in_plugin(sampler: Sampler, frames: int, device: torch.device, precision: str) -> Timing:
    """One video's step of `tools/test.py`."""
    from mmpose_diffusion.plugin.estimators import DiffusionPoseEstimator

    head, size = {"type": "DiffusionHead", **asdict(D3DP), "sampler": asdict(sampler)}, (1000, 1000)
    estimator = DiffusionPoseEstimator(head.pop("denoiser"), head, precision=precision).to(device).eval()
    labels = {
        "index": torch.tensor(0),
        "camera": Camera.guess(size).to_tensor(),
        "image_size": torch.tensor(size),
        "roots": torch.zeros(frames, 3),
    }
    video = 1000 * torch.rand(1, frames, 17, 3, device=device)
    batch = {name: value[None].to(device) for name, value in labels.items()}
    return Timing(fastest(lambda: estimator.predict(video, batch), _repeats(sampler, device))[0], frames)


def _repeats(sampler: Sampler, device: torch.device) -> int:
    return 3 if sampler.hypotheses * sampler.steps == 1 or device.type == "cuda" else 1


def _once_compiled(default: Callable[..., Timing], device: torch.device) -> Sides:
    return {"default in a long job, once compiled": partial(default, compiled=True)} if device.type == "cuda" else {}


@torch.inference_mode()
def products_alone(frames: int, device: torch.device) -> Timing:
    """A CPU's limit at the default precision: both flips' linear layers, on inputs that stay in the cache."""
    model = build(D3DP, device, plain=False).requires_grad_(False)
    widths = {name: layer.in_features for name, layer in model.named_modules() if isinstance(layer, Product)}
    store_products_in(model, "auto", device)
    dtype = resolve_precision("auto", device)
    inputs = {width: torch.randn(frames, width, device=device).to(dtype) for width in set(widths.values())}

    def multiply() -> None:
        for name, width in widths.items():
            layer = model.get_submodule(name)
            for _ in range(2 * 17):
                layer(inputs[width])

    return Timing(fastest(multiply, 3)[0], frames)


def mixste_cases(device: torch.device) -> list[Case]:
    cases = []
    for hypotheses, steps in [(1, 1), (5, 5), *([(20, 10)] if device.type == "cuda" else [])]:
        frames = 243 * (4 if device.type == "cuda" else 1)
        sampler = Sampler(hypotheses, steps, flip=True)
        run, test = partial(sample, D3DP, sampler, frames, device), partial(sample_in_plugin, sampler, frames, device)
        sides: Sides = {
            "plain float32": partial(run, "float32", True),
            "plain, under autocast": partial(run, "auto", True),
            "default": partial(run, "auto", False),
            **_once_compiled(partial(run, "auto", False), device),
            '`precision="fast"`': partial(run, "fast", False),
        }
        if resolve_precision("auto", device) == torch.float32:
            del sides["plain, under autocast"]
        if hypotheses == 1:
            sides["default, in `tools/test.py`"] = partial(test, "auto")
            sides['`"fast"`, in `tools/test.py`'] = partial(test, "fast")
            sides['`precision="float32"`'] = partial(run, "float32", False)
        if hypotheses == 1 and device.type == "cpu":
            sides["the limit: the default's linear layers alone"] = partial(products_alone, frames, device)
        cases.append(Case(f"MixSTE, H = {hypotheses}, K = {steps}, flipped", sides))
    return cases


def thesis_cases(device: torch.device) -> list[Case]:
    run = partial(sample, THESIS, Sampler(steps=50, eta=0), 2048 if device.type == "cuda" else 48, device)
    sides: Sides = {
        "plain float32": partial(run, "float32", True),
        "default": partial(run, "auto", False),
        **_once_compiled(partial(run, "auto", False), device),
        '`precision="fast"`': partial(run, "fast", False),
    }
    return [Case("The thesis's refiner, 50 steps, stride 8", sides)]


def train(device: torch.device, plain: bool, compiled: bool = False) -> Timing:
    if not plain:
        from mmpose_diffusion.plugin.launch import keep_freed_memory

        keep_freed_memory()
    model, clips = build(D3DP, device, plain, compiled), 4 if device.type == "cuda" else 1
    optimizer = torch.optim.AdamW(model.parameters(), 6e-5, weight_decay=0.1, fused=None if plain else True)
    poses = 0.25 * torch.randn(clips, 1, 17, 3).expand(-1, 243, -1, -1).to(device)
    losses = []

    def step() -> None:
        with autocast(device, "float32" if plain else "auto"):
            loss = model.losses(poses[..., :2], {"poses": poses})["loss_diffusion"]
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(f"{loss.item():.3f}")

    seconds, _ = fastest(step, 4)
    return Timing(seconds, 243 * clips, note=f"losses {', '.join(losses)}")


def training_cases(device: torch.device) -> list[Case]:
    default = partial(train, device, False)
    sides: Sides = {
        "plain float32": partial(train, device, True),
        "default": default,
        **_once_compiled(default, device),
    }
    return [Case("A training step of MixSTE", sides)]
