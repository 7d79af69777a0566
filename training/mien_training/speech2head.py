"""speech2head (after Xu et al., 2025), made causal. Each part takes a flat state and returns the next.

Parts take [batch, frames, width], or one frame as [batch, width], which exports to half as many operations.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mien.audio.mfcc import N_CEPSTRA, N_FEATURES
from mien.face.channels import BLENDSHAPES, EMOTIONS, N_POSE, NECK, columns
from mien.face.features import FEATURE_WIDTH
from mien_training.mlstm import MlstmLayer
from mien_training.teacher.phones import PHONES

LOOKAHEAD_FRAMES = 3
EMOTION_STRIDE = 5  # emotion changes slowly, so its encoder runs at 10 Hz
_EXPRESSION_FRAMES = 12
_PEAK_FRAMES = 50


class Stateful(nn.Module):
    state_sizes: list[int]

    @property
    def state_size(self) -> int:
        return sum(self.state_sizes)

    def unpack(self, state: Tensor) -> list[Tensor]:
        return list(state.split(self.state_sizes, dim=1))

    @staticmethod
    def pack(parts: Sequence[Tensor]) -> Tensor:
        return torch.cat([part.float() for part in parts], dim=1)


def _windows(past: Tensor, x: Tensor, dilation: int = 1) -> tuple[Tensor, Tensor]:
    """Return each frame with those before it, side by side and oldest first, and the flat past for the next call."""
    width = x.shape[-1]
    if x.dim() == 2:
        joined = torch.cat((past.to(x.dtype), x), dim=1)
        taps = joined if dilation == 1 else joined.unflatten(1, (-1, width))[:, ::dilation].flatten(1)
        return taps, joined[:, width:]
    reach = past.shape[1] // width
    joined = torch.cat((past.to(x.dtype).unflatten(1, (reach, width)), x), dim=1)
    places = torch.arange(x.shape[1], device=x.device)[:, None] + torch.arange(0, reach + 1, dilation, device=x.device)
    return joined.index_select(1, places.flatten()).view(len(x), x.shape[1], -1), joined[:, -reach:].flatten(1)


class Standardise(nn.Module):
    """Brings MFCCs near unit scale, and adds each hop's level below the recent peak, which no gain changes."""

    state_size = _PEAK_FRAMES - 1
    width = FEATURE_WIDTH + 2
    mean: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean, spread = torch.zeros(2, 3, N_CEPSTRA), torch.tensor([14.0, 6.0, 4.0])[:, None].repeat(2, 1, N_CEPSTRA)
        mean[:, 0, 0] = -7
        spread[:, :, 0] = torch.tensor([5.0, 0.6, 0.3])
        self.register_buffer("mean", mean.flatten())
        self.register_buffer("gain", 1 / spread.flatten())

    def forward(self, features: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        scaled = ((features - self.mean) * self.gain).clamp(-5, 5)  # digital silence has a log energy of -36
        levels = 2 * scaled[..., ::N_FEATURES] + 10  # from zero up, so that a state of zeros is silence
        recent, past = _windows(past, levels.amax(-1, keepdim=True))
        return torch.cat((scaled, (levels - recent.amax(-1, keepdim=True) + 1).clamp(min=-4)), dim=-1), past


class EmotionEncoder(Stateful):
    """Blocks of five frames -> emotion logits, through four mLSTM layers and a linear one."""

    def __init__(self, width: int = 80) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.frame = nn.Sequential(nn.Linear(Standardise.width, 128), nn.ReLU(), nn.Linear(128, 96), nn.ReLU())
        self.block = nn.Sequential(nn.Dropout(0.15), nn.Linear(2 * 96, width))
        layers = [MlstmLayer(width, 2, 24, forget_cap=0.97, dropout=0.15) for _ in range(4)]
        self.layers = nn.ModuleList(layers)
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(EMOTIONS)))
        self.state_sizes = [*(size for layer in layers for size in layer.state_sizes), Standardise.state_size]

    def forward(self, blocks: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        parts = self.unpack(state)
        frames, parts[-1] = self.standardise(blocks.flatten(1, -2), parts[-1])
        frames = self.frame(frames).view(*blocks.shape[:-1], -1)
        x = self.block(torch.cat((frames.mean(-2), frames.amax(-2)), dim=-1))
        for k, layer in enumerate(self.layers):
            x, *parts[2 * k : 2 * k + 2] = layer(x, *parts[2 * k : 2 * k + 2])
        return self.out(x).float(), self.pack(parts)


class CausalConv(nn.Module):
    """A convolution written as one matrix product, which is the fastest form for a single frame."""

    def __init__(self, width_in: int, width_out: int, taps: int, dilation: int = 1) -> None:
        super().__init__()
        self.dilation, self.state_size = dilation, (taps - 1) * dilation * width_in
        self.linear = nn.Linear(taps * width_in, width_out)

    def forward(self, x: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        taps, past = _windows(past, x, self.dilation)
        return self.linear(taps), past


class Face(NamedTuple):
    track: Tensor  # the channels of `TRACK`
    pose: Tensor  # before clamping, for the loss
    expression: Tensor  # the part of the pose that comes from the heard emotion
    speech_logit: Tensor
    seal_logit: Tensor
    hidden: Tensor
    state: Tensor


class FaceNetwork(Stateful):
    """The content encoder, the fusion with the heard emotion, and the decoder."""

    expressions: Tensor
    sealing: Tensor
    gate_bias: Tensor
    low: Tensor

    def __init__(self, width: int = 192) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.entry = CausalConv(Standardise.width, width, 3)
        convs = [CausalConv(width, width, 3, dilation) for dilation in (1, 2, 1)]
        self.convs = nn.ModuleList(convs)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.convs)
        self.mlstm = MlstmLayer(width, 4, 32, forget_cap=0.98)
        self.fusion = CausalConv(width + len(EMOTIONS), width, 2)
        self.fusion_norm = nn.BatchNorm1d(width)
        self.decoder = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.out = nn.Linear(width, N_POSE + 2)
        self.phones = nn.Linear(width, len(PHONES))  # a side task for training; not exported
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        self.state_sizes = [
            Standardise.state_size,
            *(conv.state_size for conv in (self.entry, *convs, self.fusion)),
            *self.mlstm.state_sizes,
            width,
            (_EXPRESSION_FRAMES - 1) * len(EMOTIONS),
        ]

        # `pose @ sealing` is the change that brings the lips together, wherever the jaw is.
        sealing = torch.zeros(N_POSE, N_POSE)
        parting = columns("mouthClose", "mouthLowerDown", "mouthUpperUp")
        sealing[parting, parting] = -1
        sealing[columns("jawOpen"), columns("mouthClose")] = 1
        self.register_buffer("sealing", sealing)
        self.register_buffer("low", torch.tensor([0.0] * len(BLENDSHAPES) + [-1.0] * len(NECK)))
        self.register_buffer("expressions", torch.zeros(len(EMOTIONS), N_POSE))
        # Chosen on val: in use, the speech gate opens later than in training, and the seal shuts sooner.
        self.register_buffer("gate_bias", torch.tensor([-2.5, 2.0]), persistent=False)

    def forward(self, features: Tensor, emotion: Tensor, state: Tensor) -> Face:
        levels, entry_past, *conv_pasts, fusion_past, memory, peak, pool_past, emotion_past = self.unpack(state)
        x, levels = self.standardise(features, levels)
        x, entry_past = self.entry(x, entry_past)
        for k, (norm, conv) in enumerate(zip(self.norms, self.convs, strict=True)):
            change, conv_pasts[k] = conv(norm(x).relu().to(x.dtype), conv_pasts[k])
            x = x + change
        content, memory, peak = self.mlstm(x, memory, peak)

        fused, fusion_past = self.fusion(torch.cat((content, emotion.to(content.dtype)), dim=-1), fusion_past)
        pair, pool_past = _windows(pool_past, fused)
        pooled = torch.maximum(pair[..., : fused.shape[-1]], fused)
        fused = self.fusion_norm(pooled.flatten(0, -2)).relu().view_as(pooled)
        # Pooling blurs time, so the decoder also sees the content as it is.
        hidden = self.decoder(torch.cat((fused, content), dim=-1))

        with torch.autocast(features.device.type, enabled=False):
            motion, logits = self.out(hidden.float()).split([N_POSE, 2], dim=-1)
            # Squared error alone mumbles. Two steep gates hold the mouth still in noise and seal it on p, b and m.
            speaking, sealed = (2 * logits + (1.0 if self.training else self.gate_bias)).sigmoid().split(1, dim=-1)
            motion = speaking * motion
            motion = motion + sealed * (motion @ self.sealing)

            # Cubed, so that a face shows the likeliest emotion and not a blur of all.
            leading = emotion * emotion * emotion
            recent, emotion_past = _windows(emotion_past, leading / leading.sum(-1, keepdim=True))
            expression = recent @ (torch.cat([self.expressions] * _EXPRESSION_FRAMES) / _EXPRESSION_FRAMES)

        pose = motion + expression
        speech_logit, seal_logit = logits.split(1, dim=-1)
        track = torch.cat((torch.maximum(pose, self.low).clamp(max=1), speech_logit.sigmoid(), emotion), dim=-1)
        state = self.pack([levels, entry_past, *conv_pasts, fusion_past, memory, peak, pool_past, emotion_past])
        return Face(track, pose, expression, speech_logit[..., 0], seal_logit[..., 0], hidden, state)


class Speech2Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.emotion = EmotionEncoder()
        self.face = FaceNetwork()

    def hear(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the emotion at each frame: that of the last whole block, and neutral before the first."""
        batch, n_frames = features.shape[:2]
        blocks = features[:, : n_frames - n_frames % EMOTION_STRIDE].unflatten(1, (-1, EMOTION_STRIDE))
        logits, state = self.emotion(blocks, state)
        neutral = torch.eye(len(EMOTIONS), device=features.device)[:1].expand(batch, 1, -1)
        heard = torch.cat((neutral, logits.softmax(-1)), dim=1)
        return heard[:, torch.arange(1, n_frames + 1) // EMOTION_STRIDE], state

    def forward(self, features: Tensor) -> Tensor:
        """Whole clips of features -> tracks, from rest. Row `k` depicts frame `k + 1 - LOOKAHEAD_FRAMES`."""
        emotion, _ = self.hear(features, features.new_zeros(len(features), self.emotion.state_size))
        return self.face(features, emotion, features.new_zeros(len(features), self.face.state_size)).track
