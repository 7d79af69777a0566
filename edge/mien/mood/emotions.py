"""The emotions that mood models have, and how they meet the eight that are heard."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from mien.face.channels import EMOTIONS

HEARD_AS = {name: name for name in EMOTIONS} | {
    "joy": "happy",
    "acceptance": "calm",
    "surprise": "surprised",
    "fear": "fearful",
    "sadness": "sad",
    "disgust": "disgusted",
    "interest": "surprised",
    "anger": "angry",
}
# The emotions that have a face of their own. Any other wears that of the emotion it is heard as.
SHOWN = (*EMOTIONS, "interest")
GRADES = ("none", "slight", "medium", "strong", "extreme")


def _known(name: str) -> str:
    if name not in HEARD_AS:
        raise ValueError(f"no emotion is called {name!r}; there are {', '.join(HEARD_AS)}")
    return name


Emotion = Annotated[str, AfterValidator(_known)]


def _picking(names: Iterable[str], among: Sequence[str]) -> np.ndarray:
    return np.eye(len(among))[[among.index(name) for name in names]]


def to_heard(emotions: Sequence[str]) -> np.ndarray:
    """Return the matrix from these emotions to the eight that are heard."""
    return _picking((HEARD_AS[name] for name in emotions), EMOTIONS)


def to_shown(emotions: Sequence[str]) -> np.ndarray:
    """Return the matrix from these emotions to those of `SHOWN`."""
    return _picking((name if name in SHOWN else HEARD_AS[name] for name in emotions), SHOWN)


def grade(intensity: float) -> int:
    """Return the place in `GRADES` of an intensity from 0 to 1."""
    return int(min(intensity, 1) * (len(GRADES) - 1) + 0.5)
