"""One stage of training: the optimisers, an average of the weights, and the best of those on validation."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from rich.progress import Progress
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from mien.errors import MienError
from mien.files import replacing
from mien_training.batches import Batch, Batches
from mien_training.config import Stage
from mien_training.objectives import Objective
from mien_training.processes import count, meet, rank

_WARM_UP_STEPS = 200


def _rate_share(step: int, steps: int) -> float:
    """A short climb, a plateau, then a straight fall over the last 60%."""
    return min((step + 1) / min(_WARM_UP_STEPS, steps / 10), 1, (steps - step) / (0.6 * steps))


def _optimisers(part: nn.Module, stage: Stage) -> dict[str, torch.optim.Optimizer]:
    """Muon, if wanted, takes the hidden matrices. AdamW takes the rest."""
    hidden: list[nn.Parameter] = []
    rest: list[nn.Parameter] = []
    for name, value in part.named_parameters():
        is_hidden = stage.muon and value.ndim == 2 and not name.startswith(("out.", "phones."))
        (hidden if is_hidden else rest).append(value)
    adamw = torch.optim.AdamW(rest, weight_decay=stage.weight_decay, betas=(0.9, 0.98), fused=True)
    if not hidden:
        return {"adamw": adamw}
    return {
        "adamw": adamw,
        "muon": torch.optim.Muon(hidden, weight_decay=stage.weight_decay, adjust_lr_fn="match_rms_adamw"),
    }


def fit(
    objective: Objective,
    stage: Stage,
    batches_from: Callable[[int], Batches],
    validation: Sequence[Batch],
    checkpoint: Path,
    bfloat16: bool,
) -> None:
    """Train `objective.part` in place, going on from `checkpoint` if it is there."""
    part, device = objective.part, validation[0].features.device
    optimisers = _optimisers(part, stage)
    # A short run must not be dragged down by its first, random weights.
    decay = min(stage.ema, 1 - 1 / max(stage.steps / 10, 1))
    average = AveragedModel(objective, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True).eval()
    resumable: dict[str, Any] = {"part": part, "average": average, **optimisers}
    done, best_loss, best = 0, math.inf, part.state_dict()
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        done, best_loss, best = saved["done"], saved["best_loss"], saved["best"]
        for name, thing in resumable.items():
            thing.load_state_dict(saved[name])

    if done < stage.steps:
        batches = batches_from(done)
        shared = DistributedDataParallel(objective.train()) if count() > 1 else objective.train()
        with Progress(disable=rank() > 0) as progress:
            bar = progress.add_task(checkpoint.stem, total=stage.steps, completed=done)
            for step in range(done, stage.steps):
                progress.advance(bar)
                with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
                    loss = shared(batches(device))
                part.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(part.parameters(), 1.0)
                for optimiser in optimisers.values():
                    optimiser.param_groups[0]["lr"] = stage.learning_rate * _rate_share(step, stage.steps)
                    optimiser.step()
                average.update_parameters(objective)
                if ((step + 1) % stage.check_every and step + 1 < stage.steps) or rank():
                    continue
                with torch.no_grad():
                    val_loss = sum(average(batch).item() for batch in validation) / len(validation)
                progress.print(f"{checkpoint.stem} step {step + 1}: loss {loss.item():.4f}, validation {val_loss:.4f}")
                if not math.isfinite(val_loss):
                    raise MienError(f"training has diverged at step {step + 1}; lower the learning_rate")
                if val_loss < best_loss:
                    best_loss, best = val_loss, copy.deepcopy(average.get_submodule("module.part").state_dict())
                state = {name: thing.state_dict() for name, thing in resumable.items()}
                with replacing(checkpoint) as scratch:
                    torch.save({"done": step + 1, "best_loss": best_loss, "best": best, **state}, scratch)
    meet()
    part.load_state_dict(torch.load(checkpoint, map_location=device, weights_only=True)["best"])
