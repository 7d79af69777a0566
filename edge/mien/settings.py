"""`robot.toml`: which parts this robot is made of. Flags override it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import platformdirs
import tomlkit
from pydantic import AfterValidator, Field, ValidationError

from mien.config import Table, format_of, read_toml
from mien.errors import MienError
from mien.files import replacing

FORMAT = 1
_FILE_KEYS = ("rig", "model", "personality", "style")
Phrase = Annotated[str, Field(pattern=r"\w", max_length=2000)]


def home() -> Path:
    """Return the folder of this robot's settings and stored things. `MIEN_HOME` moves it, say for a second head."""
    return Path(os.environ.get("MIEN_HOME") or platformdirs.user_config_path("mien"))


def settings_path() -> Path:
    return home() / "robot.toml"


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.username or parts.password:
        raise ValueError("a key belongs in the variable MIEN_API_KEY, not in the address")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("not a web address, such as http://127.0.0.1:8080/v1")
    return url


class Settings(Table):
    version: Annotated[int, format_of("settings", FORMAT)] = FORMAT
    port: str | None = None
    rig: str = "reference"
    model: str | None = None
    personality: str | None = None
    style: str | None = None
    microphone: str | None = None
    speaker: str | None = None
    role: Literal["puppet", "speaking", "listening", "conversing"] = "puppet"
    camera: str | None = None
    echo_cancelled: bool = False
    sleep_after_s: float = Field(default=300, ge=0)
    wake_words: list[Phrase] = Field(default=[], max_length=10)
    voice: str = "en_US-ljspeech-medium"
    language: str | None = None
    whisper: str = "tiny"
    end_of_speech_s: float = Field(default=0.6, ge=0.15, le=5)
    server: Annotated[str, AfterValidator(_web_address)] | None = None
    server_model: str = "default"
    patience_s: float = Field(default=15, gt=0, le=300)
    prompt: str = "You are Mien, a friendly companion robot."
    script: str | None = None
    greeting: Phrase = "Hello, {name}!"
    apology: Phrase = "Sorry, I cannot think of an answer just now."


def load_settings(**flags: object) -> Settings:
    """Return the saved settings, if any, under those `flags` that are not None."""
    saved = read_toml(settings_path(), Settings) if settings_path().exists() else Settings()
    # A file named in robot.toml is relative to it; any other name there is a shipped thing's.
    beside = {key: str(home() / name) for key in _FILE_KEYS if (name := getattr(saved, key)) and Path(name).suffix}
    paths = {"voice": saved.voice.lower().endswith(".onnx"), "whisper": (home() / saved.whisper).is_dir()}
    paths |= {"script": bool(saved.script)}
    beside |= {key: str(home().absolute() / getattr(saved, key)) for key, is_path in paths.items() if is_path}
    given = {key: str(value) for key, value in flags.items() if value is not None}
    try:
        return Settings.model_validate(saved.model_dump() | beside | given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise MienError(f"--{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}") from None


def save_settings(changes: Mapping[str, str | None]) -> None:
    """Set these keys in robot.toml, or with None remove them. Its other keys and its comments stay."""
    path = settings_path().resolve()
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else f"version = {FORMAT}\n")
    for key, value in changes.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    with replacing(path) as scratch:
        scratch.write_text(tomlkit.dumps(document), encoding="utf-8")
