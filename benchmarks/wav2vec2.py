"""The CPU cost of the wav2vec2-base encoder alone, which most speech-to-face models start with, on one thread."""

import time

import numpy as np
import torch
from transformers import Wav2Vec2Model

from mien.audio import RATE_HZ
from mien.audio.file import AudioFile
from mien.demo import CLIP
from mien_training.teacher.encoder import MODEL

torch.set_num_threads(1)
encoder = Wav2Vec2Model.from_pretrained(MODEL).eval()
samples = torch.tensor(np.concatenate(list(AudioFile(CLIP).blocks())))[None]
times_s = []
with torch.inference_mode():
    for _ in range(3):
        start_s = time.process_time()
        encoder(samples)
        times_s.append(time.process_time() - start_s)
print(f"{1000 * min(times_s) * RATE_HZ / samples.numel():.0f} ms of CPU for each second of sound")
