"""The teacher's head: three convolutions from wav2vec2 layers to phones and measured lips."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn

from mien.errors import MienError
from mien_training.corpus import Clip
from mien_training.store import Store
from mien_training.teacher.encoder import WIDTH
from mien_training.teacher.measures import MEASURES, measure
from mien_training.teacher.phones import PHONES

_HIDDEN = 192
_FRAMES = 100
_BATCH = 32
_MEASURE_WEIGHTS = (10.0, 3.0, 0.2, 0.2, 0.2)


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.squeeze = nn.Sequential(nn.Dropout1d(0.15), nn.Conv1d(WIDTH, _HIDDEN, 1), nn.BatchNorm1d(_HIDDEN))
        self.context = nn.ModuleList(
            nn.Sequential(nn.GELU(), nn.Conv1d(_HIDDEN, _HIDDEN, 5, padding=2 * gap, dilation=gap), nn.Dropout(0.1))
            for gap in (1, 2)
        )
        self.out = nn.Sequential(nn.GELU(), nn.Conv1d(_HIDDEN, len(PHONES) + len(MEASURES), 1))

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, frames, WIDTH] -> the log probabilities of `PHONES`, and `MEASURES`."""
        hidden = self.squeeze(encoded.mT)
        for layer in self.context:
            hidden = hidden + layer(hidden)
        phones, measures = self.out(hidden).mT.float().split([len(PHONES), len(MEASURES)], dim=-1)
        return phones.log_softmax(-1), measures

    @torch.inference_mode()
    def label(self, encoded: np.ndarray) -> np.ndarray:
        """Return one clip's phone probabilities, then its measures."""
        phones, measures = self(torch.tensor(encoded, device=next(self.parameters()).device).float()[None])
        return torch.cat((phones.exp(), measures), dim=-1)[0].half().cpu().numpy()


def _chances(clips: Sequence[Clip]) -> np.ndarray:
    """A speaker with a hundred times the clips is drawn ten times as often."""
    counts = Counter(clip.speaker for clip in clips)
    weights = np.array([counts[clip.speaker] ** -0.5 for clip in clips])
    return weights / weights.sum()


def fit_head(
    clips: Sequence[Clip], encoded: Store, phones: Store, steps: int, seed: int, device: torch.device, bfloat16: bool
) -> Head:
    """Fit on batches that are half measured faces and half known phones."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    measures = measure(clips)
    pools = [[clip for clip in clips if clip.id in measures], [clip for clip in clips if not phones[clip].all()]]
    if not all(pools):
        raise MienError('fitting a teacher needs tracked faces, and English text or phones; or set teacher = "shipped"')
    draws = [(pool, _chances(pool)) for pool in pools]

    def window(clip: Clip) -> list[np.ndarray]:
        n_frames = len(phones[clip])
        known = measures.get(clip.id, np.full((n_frames, len(MEASURES)), np.nan, np.float32))
        frames = np.minimum(rng.integers(max(n_frames - _FRAMES, 0) + 1) + np.arange(_FRAMES), n_frames - 1)
        return [array[frames] for array in (encoded[clip], phones[clip], known)]

    head = Head().to(device)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps, pct_start=0.1)
    weights = torch.tensor(_MEASURE_WEIGHTS, device=device)
    for _ in track(range(steps), "Fitting the teacher"):
        drawn = [pool[k] for pool, chances in draws for k in rng.choice(len(pool), _BATCH // len(draws), p=chances)]
        columns = zip(*map(window, drawn), strict=True)
        heard, possible, real = (torch.from_numpy(np.stack(column)).to(device) for column in columns)
        with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
            log_phones, guess = head(heard.float())
        phone_loss = -log_phones.masked_fill(~possible, -torch.inf).logsumexp(-1).mean()
        error = torch.where(real.isnan(), 0, guess - real.nan_to_num())
        loss = phone_loss + ((error.square() + 2 * error.diff(dim=1, prepend=error[:, :1]).square()) @ weights).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.eval()
