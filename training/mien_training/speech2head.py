"""speech2head (after Xu et al., 2025), made causal. Each part takes a flat state and returns the next."""

import math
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
    state_shapes: list[tuple[int, ...]]

    @property
    def state_size(self) -> int:
        return sum(map(math.prod, self.state_shapes))

    def unpack(self, state: Tensor) -> list[Tensor]:
        parts = state.split([math.prod(shape) for shape in self.state_shapes], dim=1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, self.state_shapes, strict=True)]

    @staticmethod
    def pack(parts: Sequence[Tensor]) -> Tensor:
        return torch.cat([part.flatten(1).float() for part in parts], dim=1)


def _after(past: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """Return `x` [batch, frames, width] with its past in front, and the past for the next call."""
    joined = torch.cat((past.to(x.dtype), x), dim=1)
    return joined, joined[:, -past.shape[1] :]


class Standardise(nn.Module):
    """Brings MFCCs near unit scale, and adds each hop's level below the recent peak, which no gain changes."""

    state_shape = (_PEAK_FRAMES - 1, 1)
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
        joined, past = _after(past, levels.amax(-1, keepdim=True))
        peaks = nn.functional.max_pool2d(joined[:, None], (_PEAK_FRAMES, 1), 1)[:, 0]  # 1d would export a fixed length
        return torch.cat((scaled, (levels - peaks + 1).clamp(min=-4)), dim=-1), past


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
        self.state_shapes = [*(shape for layer in layers for shape in layer.state_shapes), Standardise.state_shape]

    def forward(self, blocks: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        parts = self.unpack(state)
        frames, parts[-1] = self.standardise(blocks.flatten(1, 2), parts[-1])
        frames = self.frame(frames).unflatten(1, (-1, EMOTION_STRIDE))
        x = self.block(torch.cat((frames.mean(2), frames.amax(2)), dim=-1))
        for k, layer in enumerate(self.layers):
            x, *parts[2 * k : 2 * k + 2] = layer(x, *parts[2 * k : 2 * k + 2])
        return self.out(x).float(), self.pack(parts)


class CausalConv(nn.Module):
    """A convolution written as one matrix product, which is the fastest form for a single frame."""

    def __init__(self, width_in: int, width_out: int, taps: int, dilation: int = 1) -> None:
        super().__init__()
        self.dilation, self.reach = dilation, (taps - 1) * dilation
        self.state_shape = (self.reach, width_in)
        self.linear = nn.Linear(taps * width_in, width_out)

    def forward(self, x: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        joined, past = _after(past, x)
        taps = [joined[:, first : first - self.reach] for first in range(0, self.reach, self.dilation)]
        return self.linear(torch.cat((*taps, x), dim=-1)), past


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
        self.state_shapes = [
            Standardise.state_shape,
            *(conv.state_shape for conv in (self.entry, *convs, self.fusion)),
            *self.mlstm.state_shapes,
            (1, width),
            (_EXPRESSION_FRAMES - 1, len(EMOTIONS)),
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
        joined, pool_past = _after(pool_past, fused)
        pooled = torch.maximum(joined[:, :-1], fused)
        fused = self.fusion_norm(pooled.flatten(0, 1)).relu().view_as(pooled)
        # Pooling blurs time, so the decoder also sees the content as it is.
        hidden = self.decoder(torch.cat((fused, content), dim=-1))

        with torch.autocast(features.device.type, enabled=False):
            motion, logits = self.out(hidden.float()).split([N_POSE, 2], dim=-1)
            # Squared error alone mumbles. Two steep gates hold the mouth still in noise and seal it on p, b and m.
            speaking, sealed = (2 * logits + (1.0 if self.training else self.gate_bias)).sigmoid().split(1, dim=-1)
            motion = speaking * motion
            motion = motion + sealed * (motion @ self.sealing)

            # Cubed, so that a face shows the likeliest emotion and not a blur of all.
            leading = emotion.pow(3)
            joined, emotion_past = _after(emotion_past, leading / leading.sum(-1, keepdim=True))
            expression = nn.functional.avg_pool1d(joined.mT, _EXPRESSION_FRAMES, 1).mT @ self.expressions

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
