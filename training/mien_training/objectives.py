"""What each stage of training minimises."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from mien.face.channels import N_POSE, PARTING
from mien_training.batches import Batch
from mien_training.config import FaceStage
from mien_training.speech2head import EMOTION_STRIDE, Speech2Head, Stateful
from mien_training.teacher.targets import PHONE, SEALED, SPEAKING

_OPENING_WEIGHT = 6.0  # the gap between the lips counts this many times a single channel


class Objective(nn.Module):
    """Batch -> loss, for one `part` of the model."""

    part: nn.Module

    def __init__(self) -> None:
        super().__init__()
        self._left: dict[type, Tensor] = {}

    def start_state(self, network: Stateful, batch: Batch) -> Tensor:
        """Half the examples start where the last batch ended, as on a robot that has been listening for hours."""
        state = batch.features.new_zeros(len(batch.features), network.state_size)
        if self.training and type(network) in self._left:
            state[::2] = self._left[type(network)][::2]
        return state

    def keep_state(self, network: Stateful, state: Tensor) -> None:
        self._left[type(network)] = state.detach()


class EmotionObjective(Objective):
    def __init__(self, model: Speech2Head) -> None:
        super().__init__()
        self.part = self._encoder = model.emotion

    def forward(self, batch: Batch) -> Tensor:
        blocks = batch.features.unflatten(1, (-1, EMOTION_STRIDE))
        logits, state = self._encoder(blocks, self.start_state(self._encoder, batch))
        self.keep_state(self._encoder, state)
        ends = slice(EMOTION_STRIDE - 1, None, EMOTION_STRIDE)
        losses = cross_entropy(logits.mT, batch.emotion[:, ends], reduction="none", label_smoothing=0.05)
        if not self.training:  # the loss on new voices rises with confidence, even as the mistakes fall
            losses = (logits.argmax(-1) != batch.emotion[:, ends]).float()
        return (losses * batch.emotion_weight[:, ends]).sum() / batch.emotion_weight[:, ends].sum()


class FaceObjective(Objective):
    parting: Tensor

    def __init__(self, model: Speech2Head, stage: FaceStage) -> None:
        super().__init__()
        self._model, self._stage = model, stage
        self.part = model.face
        model.emotion.requires_grad_(False)
        self.register_buffer("parting", torch.tensor(PARTING, dtype=torch.float32))

    def _squared(self, error: Tensor) -> Tensor:
        return error.square().sum(-1).mean() + _OPENING_WEIGHT * (error @ self.parting).square().mean()

    def forward(self, batch: Batch) -> Tensor:
        model, targets = self._model, batch.targets
        model.emotion.eval()
        emotion, state = model.hear(batch.features, self.start_state(model.emotion, batch))
        self.keep_state(model.emotion, state)
        face = model.face(batch.features, emotion, self.start_state(model.face, batch))
        self.keep_state(model.face, face.state)
        phones = model.face.phones(face.hidden).float()
        with torch.autocast(targets.device.type, enabled=False):
            error = face.pose - face.expression - targets[..., :N_POSE]
            return (
                self._stage.reconstruction * self._squared(error)
                + self._stage.velocity * self._squared(error.diff(dim=1))
                + binary_cross_entropy_with_logits(face.speech_logit, targets[..., SPEAKING])
                + 1.5 * binary_cross_entropy_with_logits(face.seal_logit, targets[..., SEALED])
                + 0.12 * cross_entropy(phones.flatten(0, 1), targets[..., PHONE].flatten(0, 1))
            )
