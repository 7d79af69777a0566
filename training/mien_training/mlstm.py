"""The mLSTM of Beck et al. (2024), in a parallel form that starts from a state and returns one."""

import torch
from torch import Tensor, nn

# The floor keeps sums of log gates small enough for float32.
FORGET_FLOOR = 0.3
_LARGEST = 16.0  # now and then the terms of nᵀq cancel, and the quotient would jerk the face
_CHUNK_FRAMES = 50  # the parallel form costs the square of this


def mlstm(
    q: Tensor, k: Tensor, v: Tensor, log_i: Tensor, log_f: Tensor, *, memory: Tensor, peak: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `C q / max(|nᵀq|, 1)` for each frame, then the new `memory` and `peak`.

    `q`, `k` and `v` are [..., frames, d] and the gates [..., frames, 1]. `memory` [..., d, d + 1] holds `Cᵀ` with `n`
    as its last column, both divided by `exp(peak)`: `peak` [..., 1, 1] is the paper's running maximum `m`.
    """
    decay = log_f.cumsum(-2)
    source = (log_i - decay).mT
    frames = torch.arange(q.shape[-2], device=q.device)
    log_weights = source + torch.where(frames[:, None] >= frames, 0, -1e30)
    top = torch.maximum(log_weights.amax(-1, keepdim=True), peak).detach()
    # The floor changes nothing that float32 can show, and exp is ten times slower where it underflows.
    weights, kept = (log_weights - top).clamp(min=-40).exp(), (peak - top).exp()
    peaks = decay + top

    v = nn.functional.pad(v, (0, 1), value=1.0)
    read, norm = ((q @ k.mT * weights) @ v + kept * (q @ memory)).split([v.shape[-1] - 1, 1], dim=-1)
    hidden = read / torch.maximum(norm.abs(), (-peaks).exp())
    return hidden, kept[..., -1:, :] * memory + (k.mT * weights[..., -1:, :]) @ v, peaks[..., -1:, :]


class MlstmLayer(nn.Module):
    """A residual mLSTM over [batch, frames, width]. The cap on its forget gate bounds the state."""

    def __init__(self, width: int, heads: int, head_width: int, forget_cap: float, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.head_width, self.forget_cap = heads, head_width, forget_cap
        self.state_shapes = [(heads, head_width, head_width + 1), (heads, 1, 1)]
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, heads * (4 * head_width + 2))
        self.out = nn.Sequential(nn.Linear(heads * head_width, width), nn.Dropout(dropout))
        with torch.no_grad():
            self.project.bias.view(heads, -1)[:, -1] = torch.linspace(1, 4, heads)  # a spread of memory lengths

    def forward(self, x: Tensor, memory: Tensor, peak: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        projected = self.project(self.norm(x)).float().unflatten(-1, (self.heads, -1)).transpose(1, 2)
        with torch.autocast(x.device.type, enabled=False):
            q, k, v, o, log_i, f = projected.split([self.head_width] * 4 + [1, 1], dim=-1)
            log_f = (FORGET_FLOOR + (self.forget_cap - FORGET_FLOOR) * f.sigmoid()).log()
            inputs, pieces = (q, k * self.head_width**-0.5, v, log_i, log_f), []
            chunks = (
                zip(*(part.split(_CHUNK_FRAMES, -2) for part in inputs), strict=True) if self.training else [inputs]
            )
            for chunk in chunks:
                hidden, memory, peak = mlstm(*chunk, memory=memory, peak=peak)
                pieces.append(hidden)
            hidden = torch.cat(pieces, dim=-2).clamp(-_LARGEST, _LARGEST)
        return x + self.out((o.sigmoid() * hidden).transpose(1, 2).flatten(2)), memory, peak
