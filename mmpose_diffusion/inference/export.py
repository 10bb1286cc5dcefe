"""The lifter's network and sampler as one ONNX graph."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from ..geometry.skeletons import H36M
from ..networks.precision import with_plain_products
from ..storage import replacing
from .lifter import Lifter


class WindowLifter(nn.Module):
    """`rays` (1, frames, 17, 4) and unit Gaussian `noise` (1, H, frames, 17, 3) to poses, hypotheses, radii and up."""

    def __init__(self, lifter: Lifter):
        super().__init__()
        self.model = with_plain_products(lifter.network.model)
        self.model.chunked = False
        self._network = replace(lifter.network, model=self.model)
        self._sampler = replace(lifter.sampler, eta=0.0, method="ddim")
        self._radius_scale = lifter.spec.radius_scale or 1.0

    def forward(self, rays: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        results = self._network.sample(rays, self._sampler, lambda shape: noise)
        hypotheses = results["hypotheses"].transpose(1, 2)
        return results["mean"], hypotheses, results["radius90"] * self._radius_scale, results["up"]


def export_onnx(lifter: Lifter, path: Path) -> None:
    if not lifter.network.predicts_mean:
        raise ValueError(f"only a RayLifter can be exported, not {lifter.spec.denoiser['type']}")
    if find_spec("onnxscript") is None:
        raise ModuleNotFoundError(
            'exporting needs onnxscript; run pip install ".[onnx]" in the mmpose_diffusion folder'
        )
    length = lifter.network.windowing.length
    example = torch.rand(1, length, len(H36M), 4), torch.randn(1, lifter.sampler.hypotheses, length, len(H36M), 3)
    program = torch.onnx.export(
        WindowLifter(lifter).eval(),
        example,
        input_names=["rays", "noise"],
        output_names=["poses", "hypotheses", "radius90", "up"],
        dynamic_shapes=({1: "frames"}, {2: torch.export.Dim.DYNAMIC}),
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # These hold stack traces, with the paths of the exporting machine.
    with replacing(path) as partial:
        program.save(partial, external_data=False)
