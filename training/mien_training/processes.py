"""Where this process stands among those that torchrun started. Alone, it is the first of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if distributed.is_torchelastic_launched() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def meet() -> None:
    """Wait until every process has come here."""
    if distributed.is_initialized():
        distributed.barrier()


@contextmanager
def joined() -> Iterator[torch.device]:
    """Join the other processes, if torchrun started this one, and yield its device."""
    cuda = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if cuda else torch.device("cpu")
    if not distributed.is_torchelastic_launched():
        yield device
        return
    if cuda:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if cuda else "gloo", timeout=timedelta(days=2))  # the teacher is slow
    try:
        yield device
    finally:
        distributed.destroy_process_group()
