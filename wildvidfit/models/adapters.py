"""Low-rank changes to the backbone's later blocks, which teach it people without shipping a copy of its weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

GAIN = 2


class Adapter(nn.Module):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, inputs) / (3 * inputs) ** 0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    @torch.no_grad()
    def start_from(self, other: "Adapter") -> None:
        rank = min(len(self.down), len(other.down))
        self.down[:rank], self.up[:, :rank] = other.down[:rank], other.up[:, :rank]


class Layer:
    """A frozen linear layer, and a change to it that is still being learned."""

    def __init__(self, weight: Tensor, bias: Tensor, change: tuple[Tensor, Tensor] | None = None) -> None:
        self.weight, self.bias, self._change = weight, bias, change

    def __call__(self, tokens: Tensor) -> Tensor:
        result = functional.linear(tokens, self.weight, self.bias)
        if self._change is None:
            return result
        up, down = self._change
        return torch.addmm(result.flatten(0, 1), tokens.flatten(0, 1) @ down.T, up.T).view_as(result)

    def adapted(self, adapter: Adapter) -> "Layer":
        """Once learned, the change is folded in and costs nothing."""
        # Rows differ in size, so each is changed in proportion.
        up = GAIN * adapter.up.to(self.weight.device) * self.weight.norm(dim=1, keepdim=True)
        if adapter.up.requires_grad:
            return Layer(self.weight, self.bias, (up.to(self.weight), adapter.down.to(self.weight)))
        return Layer(torch.addmm(self.weight, up.to(self.weight), adapter.down.to(self.weight)), self.bias)
