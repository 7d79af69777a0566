"""`robot.toml`: which parts this robot is made of. Flags override it."""

import os
from collections.abc import Mapping
from pathlib import Path

import platformdirs
import tomlkit
from pydantic import field_validator

from mien.config import Table, read_toml
from mien.files import replacing

FORMAT = 1
_FILE_KEYS = ("rig", "model", "personality", "style")


def home() -> Path:
    """Return the folder of this robot's settings and stored things. `MIEN_HOME` moves it, say for a second head."""
    return Path(os.environ.get("MIEN_HOME") or platformdirs.user_config_path("mien"))


def settings_path() -> Path:
    return home() / "robot.toml"


class Settings(Table):
    version: int = FORMAT
    port: str | None = None
    rig: str = "reference"
    model: str | None = None
    personality: str | None = None
    style: str | None = None
    microphone: str | None = None
    speaker: str | None = None

    @field_validator("version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this Mien reads settings format {FORMAT}, not {version}")
        return version


def load_settings(**flags: object) -> Settings:
    """Return the saved settings, if any, under those `flags` that are not None."""
    saved = read_toml(settings_path(), Settings) if settings_path().exists() else Settings()
    # A file named in robot.toml is relative to it; any other name there is a shipped thing's.
    beside = {key: str(home() / name) for key in _FILE_KEYS if (name := getattr(saved, key)) and Path(name).suffix}
    return saved.model_copy(update=beside | {key: str(value) for key, value in flags.items() if value is not None})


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
