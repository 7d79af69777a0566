"""Where the voice and Whisper are. Only `fetch=True` uses the network."""

import os
import re
from pathlib import Path

from mien.errors import MienError
from mien.extras import needing

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the hub's client loads


def _missing(what: str, fetch: bool, error: Exception) -> MienError:
    if fetch:
        return MienError(f"cannot download {what} ({type(error).__name__}); check its name and the network")
    return MienError(f"{what} is not on this device; run: mien setup --download")


def voice_file(voice: str, fetch: bool = False) -> Path:
    """Return the model of a Piper voice, given its name or its file. Its `.json` lies beside it."""
    if voice.lower().endswith(".onnx"):
        return Path(voice)
    if not (parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", voice)):
        raise MienError(f"{voice!r} is neither a Piper voice, such as en_US-ljspeech-medium, nor an .onnx file")
    with needing("voice"):
        from huggingface_hub import hf_hub_download
    stem = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{voice}.onnx"
    try:
        files = [
            hf_hub_download("rhasspy/piper-voices", stem + end, local_files_only=not fetch) for end in (".json", "")
        ]
    except Exception as error:  # the hub's errors share no narrower base
        raise _missing(f"the voice {voice}", fetch, error) from error
    return Path(files[1])


def whisper_folder(whisper: str, fetch: bool = False) -> Path:
    """Return the folder of a Whisper in CTranslate2's format, given its size, its repository or the folder."""
    folder = Path(whisper)
    if not folder.is_absolute():
        with needing("voice"):
            from faster_whisper import download_model
        try:
            folder = Path(download_model(whisper, local_files_only=not fetch))
        except Exception as error:
            raise _missing(f"Whisper {whisper}", fetch, error) from error
    for name in ("model.bin", "tokenizer.json"):  # without a tokenizer, faster-whisper would go online for one
        if not (folder / name).exists():
            raise MienError(f"{folder}: not a Whisper in CTranslate2's format, since it has no {name}")
    return folder
