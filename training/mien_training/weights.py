"""Trained weights on disk, and the ones that ship."""

from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from mien.errors import MienError
from mien.files import MIB, replacing, within

FORMAT = 1
SHIPPED_STUDENT = Path(__file__).with_name("speech2head.pt")
SHIPPED_TEACHER = Path(__file__).with_name("teacher") / "head.pt"

ModuleT = TypeVar("ModuleT", bound=nn.Module)


def save_weights(module: nn.Module, path: Path) -> None:
    """Save in half precision, which halves the file and changes no figure."""
    weights = {
        name: (value.half() if value.is_floating_point() else value).cpu()
        for name, value in module.state_dict().items()
    }
    with replacing(path) as scratch:
        torch.save({"format": FORMAT, "kind": type(module).__name__, "weights": weights}, scratch)


def load_weights(module: ModuleT, path: Path) -> ModuleT:
    kind = type(module).__name__
    try:
        saved = torch.load(within(path, 1024 * MIB), map_location="cpu", weights_only=True)
        found = saved["format"], saved["kind"]
    except MienError:
        raise
    except OSError as error:
        raise MienError(f"{path}: {error.strerror or 'cut off'}") from error
    except Exception as error:  # torch raises half a dozen kinds for a file that is not its own
        raise MienError(f"{path}: not a file of weights from mien train") from error
    if found != (FORMAT, kind):
        raise MienError(f"{path}: holds {found[1]} weights in format {found[0]}, not {kind} weights in format {FORMAT}")
    module.load_state_dict(saved["weights"])
    return module.eval()
