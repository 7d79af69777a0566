"""Phone targets for the teacher: a corpus's own labels, or English text aligned by PocketSphinx."""

from functools import cache
from typing import Any

import numpy as np

from mien.audio import FRAME_HZ, RATE_HZ
from mien_training.corpus import Clip, Phone

# ARPAbet by lip shape. RELEASE is ours: the end of p and b, when the lips have already parted.
SHAPES = {
    "silence": "SIL",
    "closed": "P B M",
    "lipteeth": "F V",
    "open": "AA AE AW AY",
    "round": "W UW UH OW AO OY",
    "spread": "IY",
    "other": "AH CH D DH EH ER EY G HH IH JH K L N NG R S SH T TH Y Z ZH RELEASE",
}
PHONES = tuple(name for names in SHAPES.values() for name in names.split())
_RELEASE_SHARE = {"P": 0.4, "B": 0.2}
# The aligner's frames are 25.6 ms long and 10 ms apart, so a boundary falls this far into a frame.
_BOUNDARY_S = 0.008


def phone_columns(names: str) -> list[int]:
    return [PHONES.index(name) for name in names.split()]


@cache
def _aligner() -> Any:
    from pocketsphinx import Decoder

    return Decoder(samprate=RATE_HZ, lm=None, bestpath=False, loglevel="FATAL")


def _align(clip: Clip) -> list[tuple[float, float, str]]:
    """Return (start, end, phone), or nothing if a word is not in the dictionary or the text does not fit."""
    samples = clip.samples()
    # Dither, because the aligner's features are undefined on digital silence.
    dither = np.random.default_rng(0).normal(0, 2, len(samples))
    pcm = (samples / max(np.abs(samples).max(), 1e-9) * 20_000 + dither).astype("<i2").tobytes()
    aligner = _aligner()

    def listen() -> None:
        aligner.start_utt()
        aligner.process_raw(pcm, full_utt=True)
        aligner.end_utt()

    try:
        aligner.set_align_text(clip.text.lower())
        listen()  # words
        aligner.set_alignment()
        listen()  # phones
    except RuntimeError:
        return []
    spans = []
    for phone in aligner.get_alignment().phones():
        start_s, length_s = phone.start / 100 + _BOUNDARY_S, phone.duration / 100
        release_s = start_s + length_s * (1 - _RELEASE_SHARE.get(phone.name, 0))
        spans.append((start_s, release_s, phone.name if phone.name in PHONES else "SIL"))
        spans.append((release_s, start_s + length_s, "RELEASE"))
    return spans


def aligned_shapes(clip: Clip) -> list[Phone]:
    """Return the lip shapes of an English clip with text."""
    shapes = {name: shape for shape, names in SHAPES.items() for name in names.split()}
    return [Phone(start_s, end_s, shapes[name]) for start_s, end_s, name in _align(clip) if end_s > start_s]


def possible_phones(clip: Clip, n_frames: int) -> np.ndarray:
    """Return which of `PHONES` each frame may be: one if aligned, a shape's if labelled, all if unknown."""
    spans = [(phone.start_s, phone.end_s, SHAPES[phone.shape]) for phone in clip.phones()]
    if not spans and clip.text and clip.language == "en":
        spans = _align(clip)
    possible = np.ones((n_frames, len(PHONES)), bool)
    time_s = np.arange(n_frames) / FRAME_HZ
    for start_s, end_s, names in spans:
        first, last = np.searchsorted(time_s, (start_s, end_s))
        possible[first:last] = np.isin(PHONES, names.split())
    return possible
