"""`robot.toml`: which parts this robot is made of. Flags override it."""

import os
from pathlib import Path

import platformdirs
from pydantic import field_validator

from mien.config import Table, read_toml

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
