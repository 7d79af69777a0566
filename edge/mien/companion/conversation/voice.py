"""Text to speech, by Piper on one thread."""

import json
from collections.abc import Iterator

import numpy as np
import onnxruntime

from mien.companion.conversation.downloads import voice_file
from mien.errors import MienError
from mien.extras import needing
from mien.files import MIB, within
from mien.settings import home

_BREATH_S = 0.2  # after each sentence
_ONSET_S = 0.02
_AUDIBLE = 200


class Voice:
    def __init__(self, name: str, fetch: bool = False) -> None:
        with needing("voice"):
            from piper import PiperConfig, PiperVoice
        path, options = voice_file(name, fetch), onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            described = json.loads(within(path.with_name(path.name + ".json"), 16 * MIB).read_bytes())
            session = onnxruntime.InferenceSession(
                within(path, 1024 * MIB), options, providers=["CPUExecutionProvider"]
            )
            self._piper = PiperVoice(session, PiperConfig.from_dict(described), download_dir=home())
        except MienError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise MienError(f"{path}: not a Piper voice, with its {path.name}.json beside it") from error
        if described.get("phoneme_type") == "pinyin" and not fetch and not (home() / "g2pW").exists():
            raise MienError(f"the voice {name} needs its dictionary; run: mien setup --download")
        self.rate_hz: int = self._piper.config.sample_rate
        self.language: str | None = described.get("language", {}).get("family")
        with needing("voice"):
            list(self.speak("a"))  # the first call is slow

    def speak(self, text: str) -> Iterator[bytes]:
        """Yield PCM for each sentence, without the silence that Piper puts before it."""
        for chunk in self._piper.synthesize(text.replace("[[", " ")):  # which would start raw phonemes
            samples = chunk.audio_int16_array
            start = max(int(np.argmax(np.abs(samples) > _AUDIBLE)) - round(_ONSET_S * self.rate_hz), 0)
            yield np.pad(samples[start:], (0, round(_BREATH_S * self.rate_hz))).astype("<i2").tobytes()
