"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each matrix's gradient covariance."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from .precision import autocast

_STATISTICS_EVERY = 2
_STATISTICS_DECAY = 0.97


class Soap(torch.optim.Optimizer):
    """Sides longer than `max_side`, and parameters that are not matrices, get plain AdamW.

    Its matrix products run in reduced precision where the device has it.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 3e-3,
        betas: tuple[float, float] = (0.95, 0.99),
        weight_decay: float = 0.0,
        max_side: int = 512,
        refresh_every: int = 20,
    ):
        options = {"betas": betas, "weight_decay": weight_decay, "max_side": max_side, "refresh_every": refresh_every}
        super().__init__(params, {"lr": lr, **options})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, parameter.grad, self.state[parameter], group)

    def _update(self, parameter: Tensor, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
        sides = [side for side in (0, 1) if gradient.ndim == 2 and gradient.shape[side] <= group["max_side"]]
        if not state:
            state.update(step=0, momentum=torch.zeros_like(gradient), variance=torch.zeros_like(gradient))
            for side in sides:
                state[f"basis{side}"] = torch.eye(gradient.shape[side]).to(gradient)
                state[f"covariance{side}"] = torch.zeros_like(state[f"basis{side}"])
        step = state["step"] = state["step"] + 1
        beta1, beta2 = group["betas"]

        rotated = _rotate(gradient, state, sides)
        state["momentum"].lerp_(rotated, 1 - beta1)
        state["variance"].mul_(beta2).addcmul_(rotated, rotated, value=1 - beta2)
        update = _rotate(state["momentum"] / state["variance"].sqrt().add_(1e-12), state, sides, back=True)
        if sides:
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
        parameter.add_(update, alpha=-group["lr"] * (1 - beta2**step) ** 0.5 / (1 - beta1**step))

        if step % _STATISTICS_EVERY == 0:
            for side in sides:
                rows = gradient.T if side else gradient
                with autocast(rows.device):
                    state[f"covariance{side}"].mul_(_STATISTICS_DECAY).add_(rows @ rows.T)
        if step % group["refresh_every"] == 0:
            _refresh_bases(state, sides)


def _rotate(matrix: Tensor, state: dict[str, Any], sides: list[int], back: bool = False) -> Tensor:
    with autocast(matrix.device):
        for side in sides:
            basis = state[f"basis{side}"].T if back else state[f"basis{side}"]
            matrix = matrix @ basis if side else basis.T @ matrix
    return matrix.float()


def _refresh_bases(state: dict[str, Any], sides: list[int]) -> None:
    """One power iteration for each side. Momentum and variance are carried over into the new basis."""
    for side in sides:
        basis = state[f"basis{side}"]
        powered = state[f"covariance{side}"] @ basis
        order = (basis * powered).sum(0).argsort(descending=True)
        state[f"basis{side}"] = torch.linalg.qr(powered[:, order]).Q.contiguous()
        change = basis.T @ state[f"basis{side}"]
        for name, weights in (("momentum", change), ("variance", change.square())):
            state[name] = state[name] @ weights if side else weights.T @ state[name]
