"""The teacher's ears: frozen wav2vec2 layers, cached on disk because they are slow."""

import numpy as np
import torch

MODEL = "facebook/wav2vec2-base-960h"
LAYERS = (4, 8)
WIDTH = 768 * len(LAYERS)
_HOP = 320
_FIELD = 400
# Attention costs the square of the length, so long clips go through in overlapping pieces.
_PIECE_FRAMES = 800
_MARGIN_FRAMES = 50


class Encoder:
    def __init__(self, device: torch.device, bfloat16: bool) -> None:
        from transformers import Wav2Vec2Model, logging

        logging.set_verbosity_error()  # it would list every weight of the layers that we leave out
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        self._device = device
        self._model = Wav2Vec2Model.from_pretrained(MODEL, num_hidden_layers=max(LAYERS)).eval()
        torch.nn.Module.to(self._model, device, self._dtype)

    @torch.inference_mode()
    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return one row per 20 ms; row `k` is centred on sample `320 k`."""
        n_frames = -(-len(samples) // _HOP)
        scaled = (samples - samples.mean()) / (samples.std() + 1e-7)
        padded = torch.from_numpy(np.pad(scaled, (_FIELD // 2, _FIELD))).to(self._device, self._dtype)
        pieces = []
        for start in range(0, n_frames, _PIECE_FRAMES):
            stop = min(start + _PIECE_FRAMES, n_frames)
            first, last = max(start - _MARGIN_FRAMES, 0), min(stop + _MARGIN_FRAMES, n_frames)
            piece = padded[None, first * _HOP : (last - 1) * _HOP + _FIELD]
            hidden = self._model(piece, output_hidden_states=True).hidden_states
            pieces.append(torch.cat([hidden[n][0] for n in LAYERS], dim=1)[start - first : stop - first])
        return torch.cat(pieces).half().cpu().numpy()
