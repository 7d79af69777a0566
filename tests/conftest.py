import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from mien.audio.file import AudioFile
from mien.demo import CLIP
from mien.rig.schema import load_rig
from programs import find_program
from support import ROOT, Board
from virtual_card import VirtualCard

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """No test sees the settings or the daemon of a real robot, or of another test."""
    with tempfile.TemporaryDirectory() as folder:  # short, as a socket's path must be
        monkeypatch.setenv("MIEN_HOME", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    need((folder / "data/clips.csv").exists(), "the real data in ../shared")
    return folder


@pytest.fixture(scope="session")
def micropython():
    return need(find_program("micropython"), "micropython")


@pytest.fixture
def board(micropython, tmp_path_factory):
    board = Board(micropython, tmp_path_factory.mktemp("board"))
    yield board
    board.close()


@pytest.fixture(scope="session")
def rig():
    return load_rig()


@pytest.fixture(scope="session")
def speech():
    """The demo's clip at 16 kHz."""
    return np.concatenate(list(AudioFile(CLIP).blocks()))


@pytest.fixture(scope="session")
def short_wav(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "short.wav"
    soundfile.write(path, speech[:40_000], 16_000)
    return path


@pytest.fixture
def no_sound_card(home, tmp_path_factory):
    """An environment in which PortAudio finds no device."""
    empty = tmp_path_factory.mktemp("alsa") / "asound.conf"
    empty.write_text("pcm.unplugged { type pulse }\n")
    return os.environ | {"ALSA_CONFIG_PATH": str(empty), "PULSE_SERVER": f"unix:{empty}"}


@pytest.fixture
def virtual_card(home):
    need(shutil.which("pulseaudio"), "pulseaudio and libasound2-plugins")
    with VirtualCard() as card:
        yield card


@pytest.fixture
def card(virtual_card):
    """An environment in which PortAudio's default devices are the virtual card's."""
    return os.environ | virtual_card.variables
