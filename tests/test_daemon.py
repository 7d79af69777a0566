import subprocess

import pytest

from mien import MienError, daemon
from mien.demo import CLIP
from mien.loop import Loop
from mien.settings import load_settings
from support import MIEN, mien, wait_until


def test_other_processes_work_through_the_daemon(board, home):
    (home / "robot.toml").write_text(f'port = "{board.port}"\n')
    assert daemon.running() is None
    with subprocess.Popen([*MIEN, "run", "--input", CLIP]) as run:
        try:
            robot = wait_until(daemon.running)
            assert robot.state()["board"] == board.port
            assert "already running" in mien("run", "--input", CLIP).stderr
            robot.call(Loop.jog, {"jaw": 9999})
            wait_until(lambda: board.levels()["PA8"] == 1900)
            with pytest.raises(MienError, match="no emotion"):
                robot.feel("hungry")
            robot.stop()
            wait_until(board.is_off)
            robot.wake()
            wait_until(lambda: not board.is_off())
        finally:
            run.terminate()
    with pytest.raises(MienError, match="not running"):
        robot.state()


def test_flags_override_the_settings_whose_files_lie_beside_them(home):
    (home / "robot.toml").write_text('port = "/dev/a"\nrig = "mine.toml"\n')
    settings = load_settings(port="/dev/b", rig=None)
    assert (settings.port, settings.rig) == ("/dev/b", str(home / "mine.toml"))
