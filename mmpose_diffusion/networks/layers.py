"""Layers that the networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .base import full_precision

# CUDA's fused attention fails on more than 65,535 sequences, and its backward pass on fewer.
MOST_SEQUENCES = 2**14


class Product(nn.Linear):
    """A linear layer inside a block, which may run in reduced precision."""

    bears_int8 = True

    def forward(self, tokens: Tensor, gelu: bool = False) -> Tensor:
        """The activation is an argument, so that a CPU's kernel can apply it as it writes."""
        product = super().forward(tokens)
        return F.gelu(product) if gelu else product


class SelfAttention(nn.Module):
    exact_projection: Tensor | None = None
    """`proj`'s weights in float32, where `proj` itself rounds. What all of a sequence's values share is most of
    their size, so sending it through these leaves far less to round."""

    def __init__(self, width: int, heads: int):
        super().__init__()
        self.heads = heads
        self.qkv = Product(width, 3 * width)
        self.proj = Product(width, width)

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        """(N, tokens, width) to the same. `bias` (heads, tokens, tokens) is added to the logits."""
        if tokens.is_cuda and tokens.shape[0] > MOST_SEQUENCES:
            return torch.cat([self(part, bias) for part in tokens.split(MOST_SEQUENCES)])
        parts = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = None if bias is None else bias.to(parts.dtype)
        if not (parts.is_cpu and parts.dtype == torch.bfloat16):
            query, key, value = parts.unbind(0)
            mixed = F.scaled_dot_product_attention(query, key, value, None if bias is None else bias[None])
            return self.proj(_join_heads(mixed))
        query, key, value = parts.contiguous().unbind(0)
        if self.exact_projection is None:
            return self.proj(_attend_explicitly(query, key, value, bias))
        shared = value.mean(2, keepdim=True)
        branch = self.proj(_attend_explicitly(query, key, value.sub_(shared), bias))
        with full_precision(tokens):
            return branch.float().add_(F.linear(_join_heads(shared).float(), self.exact_projection))


def _join_heads(parts: Tensor) -> Tensor:
    return parts.transpose(1, 2).flatten(2)


def _attend_explicitly(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """The fused CPU kernel is slower than this in bfloat16, and its backward pass up to seven times so."""
    scale = query.shape[-1] ** -0.5
    logits = torch.baddbmm(query.new_zeros(()), query.flatten(0, 1), key.flatten(0, 1).mT, beta=0, alpha=scale)
    logits = logits.unflatten(0, query.shape[:2])
    return _join_heads((logits if bias is None else logits + bias).softmax(-1) @ value)


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int):
        super().__init__()
        self.fc1 = Product(width, hidden)
        self.fc2 = Product(hidden, width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(self.fc1(tokens, gelu=True))


class TransformerBlock(nn.Module):
    """Pre-norm attention and MLP. The residual stream keeps its input's precision."""

    def __init__(self, width: int, heads: int, hidden: int, drop_path: float = 0.0, dropout: float = 0.0):
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.attn = SelfAttention(width, heads)
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = Mlp(width, hidden)
        self.drop_path = drop_path
        self.dropout = nn.Dropout(dropout)

    def _drop(self, branch: Tensor) -> Tensor:
        if self.training and self.drop_path:
            branch = branch * F.dropout(torch.ones_like(branch[:, :1, :1]), self.drop_path)
        return self.dropout(branch)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self._drop(self.attn(self.norm1(tokens)))
        return tokens + self._drop(self.mlp(self.norm2(tokens)))
