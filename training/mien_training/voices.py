"""Make a corpus of synthesised speech, since a robot's own voice is synthetic."""

import io
import subprocess
import wave
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soundfile
from rich.progress import track

from mien.audio import RATE_HZ
from mien.audio.resample import Resampler
from mien.errors import MienError
from mien.files import replacing
from mien_training.corpus import COLUMNS, write_table

# Text and pace (1 is the voice's own) -> a WAV file.
Voice = Callable[[str, float], bytes]


def espeak_voice(name: str) -> Voice:
    def speak(text: str, pace: float) -> bytes:
        command = ["espeak-ng", "--stdout", "--stdin", "-v", name, "-s", str(round(165 * pace))]
        result = subprocess.run(command, input=text.encode(), capture_output=True)
        if result.returncode:
            raise MienError(f"espeak-ng has no voice called {name}")
        return result.stdout

    return speak


def piper_voice(model: Path) -> Voice:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(model)

    def speak(text: str, pace: float) -> bytes:
        sound = io.BytesIO()
        with wave.open(sound, "wb") as file:
            voice.synthesize_wav(text, file, SynthesisConfig(length_scale=1 / pace))
        return sound.getvalue()

    return speak


def synthesise(lines: Sequence[str], voices: Sequence[str], split: str, folder: Path) -> None:
    """Have the voices take turns at English `lines`. A voice is a Piper `.onnx` file or an espeak-ng name."""
    speakers = [piper_voice(Path(name)) if name.endswith(".onnx") else espeak_voice(name) for name in voices]
    paces = np.random.default_rng(0).uniform(0.85, 1.15, len(lines))
    rows = []
    for k, line in enumerate(track(lines, "Synthesising")):
        name = Path(voices[k % len(voices)]).stem
        clip_id = f"{name}-{split}-{k}"
        path = folder / "audio" / f"{clip_id}.flac"
        if not path.exists():
            samples, rate_hz = soundfile.read(io.BytesIO(speakers[k % len(voices)](line, paces[k])), dtype="float32")
            with replacing(path) as scratch:
                soundfile.write(scratch, 0.9 * Resampler(rate_hz).step(samples), RATE_HZ)
        row = {"id": clip_id, "corpus": "synthetic", "speaker": name, "split": split, "language": "en", "text": line}
        rows.append(row | {"seconds": f"{soundfile.info(path).duration:.2f}", "audio": f"audio/{path.name}"})
    write_table(folder / "clips.csv", COLUMNS, rows)
