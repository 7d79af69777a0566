"""The mLSTM of Beck et al. (2024), in its parallel and its recurrent form. Each starts from a state and returns one."""

import torch
from torch import Tensor, nn

# The floor keeps sums of log gates small enough for float32.
FORGET_FLOOR = 0.3
_LARGEST = 16.0  # now and then the terms of nᵀq cancel, and the quotient would jerk the face
_CHUNK_FRAMES = 50  # the parallel form costs the square of this


def _with_one(v: Tensor) -> Tensor:
    return torch.cat((v, torch.ones_like(v[..., :1])), dim=-1)


def _normalised(read: Tensor, peaks: Tensor) -> Tensor:
    read, norm = read.split([read.shape[-1] - 1, 1], dim=-1)
    return read / torch.maximum(norm.abs(), (-peaks).exp())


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

    v = _with_one(v)
    hidden = _normalised((q @ k.mT * weights) @ v + kept * (q @ memory), peaks)
    return hidden, kept[..., -1:, :] * memory + (k.mT * weights[..., -1:, :]) @ v, peaks[..., -1:, :]


def mlstm_step(
    q: Tensor, k: Tensor, v: Tensor, log_i: Tensor, log_f: Tensor, *, memory: Tensor, peak: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """As `mlstm`, for one frame."""
    kept = log_f + peak
    peak = torch.maximum(kept, log_i)
    key = (k * (log_i - peak).exp()).view(*k.shape[:-2], -1, 1)
    memory = (kept - peak).exp() * memory + key @ _with_one(v)
    return _normalised(q @ memory, peak), memory, peak


class MlstmLayer(nn.Module):
    """A residual mLSTM over [batch, frames, width] or [batch, width]. The cap on its forget gate bounds the state."""

    def __init__(self, width: int, heads: int, head_width: int, forget_cap: float, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.head_width, self.forget_cap = heads, head_width, forget_cap
        self.state_sizes = [heads * head_width * (head_width + 1), heads]
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, heads * (4 * head_width + 2))
        self.out = nn.Sequential(nn.Linear(heads * head_width, width), nn.Dropout(dropout))
        with torch.no_grad():
            self.project.bias.view(heads, -1)[:, -1] = torch.linspace(1, 4, heads)  # a spread of memory lengths

    def forward(self, x: Tensor, memory: Tensor, peak: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        is_one, by_head = x.dim() == 2, (len(x), self.heads)
        memory, peak = memory.view(*by_head, self.head_width, -1), peak.view(*by_head, 1, 1)
        projected = self.project(self.norm(x)).float()
        projected = (
            projected.view(*by_head, 1, -1) if is_one else projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)
        )
        with torch.autocast(x.device.type, enabled=False):
            q, k, v, o, log_i, f = projected.split([self.head_width] * 4 + [1, 1], dim=-1)
            log_f = (FORGET_FLOOR + (self.forget_cap - FORGET_FLOOR) * f.sigmoid()).log()
            inputs, pieces = (q, k * self.head_width**-0.5, v, log_i, log_f), []
            chunks = (
                zip(*(part.split(_CHUNK_FRAMES, -2) for part in inputs), strict=True) if self.training else [inputs]
            )
            for chunk in chunks:
                hidden, memory, peak = (mlstm_step if is_one else mlstm)(*chunk, memory=memory, peak=peak)
                pieces.append(hidden)
            hidden = o.sigmoid() * torch.cat(pieces, dim=-2).clamp(-_LARGEST, _LARGEST)
        hidden = hidden.flatten(1) if is_one else hidden.transpose(1, 2).flatten(2)
        return x + self.out(hidden), memory.flatten(1), peak.flatten(1)
