"""The paper's residual LSTM, in PyTorch, giving a result at every pulse."""

from typing import TypeAlias

import torch
from torch import Tensor, nn

State: TypeAlias = tuple[tuple[Tensor, Tensor] | None, tuple[Tensor, Tensor] | None]
BLANK: State = (None, None)
HEAD_WIDTHS = (32, 16)


class ResidualLstm(nn.Module):
    """Takes features shaped (pulses, runs, features). Its one logit is the difference of the paper's two."""

    feature_mean: Tensor
    feature_spread: Tensor

    def __init__(
        self, feature_mean: Tensor, feature_spread: Tensor, units: int, head: tuple[int, int] = HEAD_WIDTHS
    ) -> None:
        super().__init__()
        self.register_buffer("feature_mean", feature_mean)
        self.register_buffer("feature_spread", feature_spread)
        self.input_norm = nn.LayerNorm(len(feature_mean))
        self.lstm1 = nn.LSTM(len(feature_mean), units)
        self.lstm2 = nn.LSTM(units, units)
        self.output_norm = nn.LayerNorm(units)
        self.head1 = nn.Linear(units, head[0])
        self.head2 = nn.Linear(*head)
        self.head3 = nn.Linear(head[1], 1)

    def activations(self, features: Tensor, state: State = BLANK) -> tuple[list[Tensor], State]:
        """The inputs of the lower LSTM and of the three head layers, and the state to carry on from."""
        normalised = self.input_norm((features - self.feature_mean) / self.feature_spread)
        lower, lower_state = self.lstm1(normalised, state[0])
        upper, upper_state = self.lstm2(lower, state[1])
        return [normalised, *self.head_inputs(self.output_norm(upper) + lower)], (lower_state, upper_state)

    def head_inputs(self, fused: Tensor) -> list[Tensor]:
        first = torch.relu(self.head1(fused))
        return [fused, first, torch.relu(self.head2(first))]

    def forward(self, features: Tensor, state: State = BLANK) -> tuple[Tensor, State]:
        activations, state = self.activations(features, state)
        return self.head3(activations[-1]).squeeze(-1), state
